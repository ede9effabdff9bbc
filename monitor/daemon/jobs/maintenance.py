"""The chore that sees to the beginnings and ends of maintenance windows."""

from collections.abc import Sequence

from monitor.alerts.incident import Incident
from monitor.alerts.registry import LOSSES
from monitor.alerts.rules.limit import is_overfill, is_possible, limit_of
from monitor.alerts.rules.silence import as_of
from monitor.alerts.timeline import patience
from monitor.config.site import Site
from monitor.daemon.commit import update_incidents
from monitor.daemon.judging import silence
from monitor.daemon.suppressing import may_hold
from monitor.store import assets, incidents, silences
from monitor.store.database import Connection
from monitor.store.maintenance import suppressions, windows
from monitor.store.maintenance.windows import Window
from monitor.store.operators import handling
from monitor.store.operators.audit import record_by_daemon
from monitor.store.ranges import UNBOUNDED
from monitor.store.store import Store
from monitor.store.updates import IncidentUpdates, Restatement

_STILL_OPEN = "It was suppressed during maintenance, which is over, and it is still open."
_LOST = "It was suppressed during maintenance, which is over. Check that the work accounts for the loss."
_OVERFILL = "It was suppressed while the gauge was out of range. Now it is in range, and beyond the limit."


def tend_windows(store: Store, now: int) -> None:
    _close_silences(store, now)
    _release_overfills(store, now)
    with store.reading() as connection:
        due = suppressions.due(connection, now)
    for key in due:
        with store.transaction() as connection:
            # Locked first, so that a batch that clears it comes wholly before or after.
            found = incidents.locked(connection, [key])
            if found and _is_held_on(store.site, connection, found[0], now):
                continue
            if suppressions.release(connection, key, now) and found:
                _bring_back(store, connection, found[0], now)


def _release_overfills(store: Store, now: int) -> None:
    """One that a gauge's glitch has raised stays open, and so would hide a real one that follows."""
    with store.reading() as connection:
        held = incidents.find(connection, *suppressions.IS_OPEN_LIMIT)
    for key in [one.id for one in held if _reads_overfilled(store, one)]:
        with store.transaction() as connection:
            found = incidents.locked(connection, [key])
            if found and suppressions.release(connection, key, now):
                _bring_back(store, connection, found[0], now, _OVERFILL)


def _reads_overfilled(store: Store, incident: Incident) -> bool:
    site, asset = store.site, incident.asset
    if not (is_overfill(site, incident) and (limit := limit_of(site, incident))):
        return False
    latest = store.before(asset, UNBOUNDED, 1).readings.numbers[:, site.field_names.index(limit.field)]
    return any(
        is_possible(site, asset, limit.field, one) and limit.side * (one - limit.value) > 0 for one in latest
    )


def _is_held_on(site: Site, connection: Connection, incident: Incident, now: int) -> bool:
    """The work goes on in another window, or no reading has yet shown how it has left the tank."""
    if incident.cleared is not None and incident.kind not in LOSSES:
        return False
    own = [*windows.by_id(connection, now, suppressions.holders(connection, incident.id)).values()]
    tanks = {window.asset for window in own}
    lasting = sorted(windows.ending_after(connection, now, sorted(tanks), now), key=lambda one: one.end)
    going_on = {one.asset: one for one in lasting if one.stage == "active" and may_hold(site, one, incident)}
    if not tanks or going_on.keys() != tanks:
        return _awaits_reading(site, connection, incident, own, now)
    # Another worker may have released it meanwhile.
    if suppressions.suppressed(connection, [incident.id]):
        suppressions.add(connection, {incident.id: [one.id for one in going_on.values() if one not in own]})
    return True


def _awaits_reading(
    site: Site, connection: Connection, incident: Incident, own: Sequence[Window], now: int
) -> bool:
    """A tank that stood empty is beyond its low limits until it has reported for their delay."""
    ends = [window.end for window in own if window.out_of_service and window.stage == "ended"]
    limit, record = limit_of(site, incident), assets.named(connection, [incident.asset]).get(incident.asset)
    if not (ends and limit and record):
        return False
    told_by = max(ends) + limit.delay
    return record.last_time <= told_by and now < told_by + patience(site.spacing_of(record.source))


def _bring_back(
    store: Store, connection: Connection, incident: Incident, now: int, note: str = _STILL_OPEN
) -> None:
    """What is still open, and any loss, needs attention anew, and people are told of it."""
    key = incident.id
    if incident.cleared is not None:
        if incident.kind not in LOSSES or incidents.withdrawn(connection, [key]):
            return
        note = _LOST
        # The end of a shelving brings back only what is open.
        handling.shelve(connection, key, None)
    handling.forget_acknowledgement(connection, key)
    record_by_daemon(connection, now, "end_maintenance", incident.asset, key, note)
    restatement = Restatement(as_of(incident, now), True, note, bool(incidents.unresolved(connection, [key])))
    update_incidents(store.site, connection, IncidentUpdates(revised=[restatement]))


def _close_silences(store: Store, now: int) -> None:
    """Those that were open when their assets went out of service."""
    with store.reading() as connection:
        silent = silences.of_assets(connection)
        lasting = windows.ending_after(connection, now, [one.asset for one in silent], now)
    resting = {window.asset for window in lasting if window.out_of_service and window.stage == "active"}
    if due := [one.id for one in silent if one.asset in resting]:
        with store.transaction() as connection:
            still_open = [one for one in incidents.locked(connection, due) if one.cleared is None]
            changes = [
                silence.out_of_service(one, "It has been taken out of service.", now) for one in still_open
            ]
            update_incidents(store.site, connection, IncidentUpdates(live=changes))
