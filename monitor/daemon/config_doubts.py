"""An incident that stops showing soon after its settings were changed is not known to have ended.

The model goes on through a new unit, range or sensitivity, and cannot tell their effect from a recovery.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from connectors.words import some_of
from monitor.alerts.handover import GRACE
from monitor.alerts.incident import Change, Incident, closed_unresolved
from monitor.alerts.registry import DETECTED
from monitor.alerts.rules.limit import limit_of
from monitor.clock import DAY, NEVER
from monitor.config.changes import Changes, Key, described
from monitor.config.site import Site
from monitor.store import assets, incidents, memos, models
from monitor.store.database import Connection
from monitor.store.updates import IncidentUpdates

_CONFIG, _REINTERPRETED = "config", "config:reinterpreted"
# Twice the longest calm that a run of outliers needs to close, in time and in readings.
_SETTLING, _SETTLING_READINGS = DAY, 12


def changes_since_last_run(connection: Connection, site: Site) -> Changes | None:
    """None where no run has recorded its config."""
    earlier = memos.recall(connection, _CONFIG)
    return Changes(earlier, site) if earlier else None


def bearing_on(site: Site, incident: Incident, changed: Sequence[Key]) -> list[str]:
    """The changed keys that could make it stop showing."""
    if limit := limit_of(site, incident):
        own = (key for key in changed if key[:2] == ("fields", limit.field))
        return [".".join(key) for key in own if key[2] != "limits" or key[3] in (limit.name, "deadband")]
    if incident.kind not in DETECTED:
        return []
    changed = [key for key in changed if key[2:3] != ("limits",)]
    if incident.lost_m3 is None:
        sections, fields = {"inventory", "instances", "model"}, {item.field for item in incident.evidence}
    else:
        sections, fields = {"inventory"}, set(site.inventory_of(incident.asset).values())
    return [
        ".".join(key) for key in changed if key[0] in sections or (key[0] == "fields" and key[1] in fields)
    ]


def note_config(connection: Connection, site: Site) -> None:
    """Record the config that comes into force, and the open incidents that its changes bear on."""
    doubted = memos.recall_locked(connection, memos.DOUBTED) or {}
    if changes := changes_since_last_run(connection, site):
        still_open = incidents.find(connection, incidents.IS_OPEN)
        doubted = {one.id: doubted[one.id] for one in still_open if one.id in doubted}
        for one in still_open:
            if keys := bearing_on(site, one, changes.of(one.asset)):
                doubted[one.id] = _doubt(connection, site, one, keys)
        memos.remember(connection, memos.DOUBTED, doubted)
        if fields := changes.reinterpreted():
            latest = max((record.last_time for record in assets.established(connection, ())), default=NEVER)
            memos.remember(
                connection, _REINTERPRETED, reinterpreted(connection) | dict.fromkeys(fields, latest)
            )
    memos.remember(connection, _CONFIG, described(site))


def reinterpreted(connection: Connection) -> dict[str, int]:
    """By field: the time up to which its values were read under other settings."""
    return dict(memos.recall(connection, _REINTERPRETED) or {})


def _doubt(connection: Connection, site: Site, incident: Incident, keys: Sequence[str]) -> dict[str, Any]:
    records = assets.named(connection, site.tanks_in(incident.asset)).values()
    spacing = max((site.spacing_of(record.source) for record in records), default=0)
    lasting = max(_SETTLING if incident.lost_m3 is None else GRACE, _SETTLING_READINGS * spacing)
    return {
        "until": max((record.last_time for record in records), default=incident.raised) + lasting,
        "why": f"it stopped showing soon after a change of {some_of(keys)} in the config",
        "figures": {"message": incident.message, "lost_m3": incident.lost_m3, "lost_t": incident.lost_t},
    }


def with_doubts(connection: Connection, updates: IncidentUpdates) -> IncidentUpdates:
    """The same, with such clearings as unresolved. What a ticket or a person has ended stays as it is."""
    cleared = [
        change
        for change in (*updates.past, *updates.live)
        if change.state == "cleared" and not (change.withdrawn or change.unresolved)
    ]
    if not (cleared and (doubted := memos.recall(connection, memos.DOUBTED))):
        return updates
    accepted = {request.incident for request in models.requested(connection)}
    closed = {
        change: unresolved
        for change in cleared
        if (key := change.incident.id) in doubted and key not in accepted
        if (unresolved := _unresolved(change, doubted[key]))
    }
    by_id = {change.incident.id: change.incident for change in closed.values()}
    return replace(
        updates,
        live=[closed.get(change, change) for change in updates.live],
        past=[closed.get(change, change) for change in updates.past],
        figures=[by_id.get(one.id, one) for one in updates.figures],
    )


def _unresolved(change: Change, doubt: dict[str, Any]) -> Change | None:
    incident, before = change.incident, doubt["figures"]["lost_m3"]
    is_counted_elsewhere = before is not None and incident.lost_m3 is None
    if change.time > doubt["until"] or is_counted_elsewhere:
        return None
    # A new offset or unit can seem to bring the product back.
    if abs(incident.lost_m3 or 0) < abs(before or 0):
        incident = replace(incident, **doubt["figures"])
    return closed_unresolved(incident, change.time, doubt["why"])
