"""Incidents, together with what operators have done about them."""

from collections.abc import Sequence

from monitor.alerts.incident import Incident, Kind
from monitor.alerts.registry import STAYING
from monitor.alerts.rules.silence import as_of
from monitor.alerts.wording import PRIORITIES, severity
from monitor.config.site import Site
from monitor.operations.errors import NotFound
from monitor.operations.views.incidents import IncidentView, State
from monitor.operations.windows import stored_window, view_of
from monitor.store import incidents
from monitor.store.database import Connection, now
from monitor.store.feedback import assessments
from monitor.store.maintenance import suppressions, windows
from monitor.store.operators import handling, verdicts
from monitor.store.operators.alarm_line import AlarmLine, alarm_line
from monitor.store.operators.handling import Selection
from monitor.store.store import Store


def list_incidents(
    store: Store,
    selection: Selection = "on_show",
    *,
    asset: str | None = None,
    kind: Kind | None = None,
    search: str = "",
    limit: int | None = None,
    offset: int = 0,
) -> list[IncidentView]:
    """Those on show come worst first, and any other selection newest first."""
    stop = None if limit is None else offset + limit
    with store.reading() as connection:
        if selection == "on_show":
            found = handling.selected(connection, selection, now(), asset, kind, search=search)
            views = _views(store.site, connection, sorted(found, key=severity))
            return sorted(views, key=urgency)[offset:stop]
        found = handling.selected(connection, selection, now(), asset, kind, stop, search)
        return _views(store.site, connection, found[::-1][offset:])


def newest_alarms(store: Store, most: int) -> AlarmLine:
    """Those that nobody has acknowledged, bare and so cheap enough for every page."""
    with store.reading() as connection:
        return alarm_line(connection, now(), most)


def raised_in(store: Store, window: int) -> list[IncidentView]:
    """What a maintenance window suppresses or has suppressed, newest first."""
    with store.reading() as connection:
        own = suppressions.is_raised_in([one.id for one in stored_window(connection, window)])
        return _views(store.site, connection, incidents.find(connection, own)[::-1])


def urgency(incident: IncidentView) -> tuple[bool, bool, int, bool]:
    return (
        incident.suppressed,
        incident.state == "shelved",
        PRIORITIES.index(incident.priority),
        incident.acknowledged is not None,
    )


def stored_incident(connection: Connection, incident_id: str) -> Incident:
    if incident := incidents.by_id(connection, incident_id):
        return incident
    raise NotFound(f"there is no incident {incident_id[:40]!r}; take its id from the list of incidents")


def one_incident(store: Store, incident_id: str) -> IncidentView:
    with store.reading() as connection:
        return _views(store.site, connection, [stored_incident(connection, incident_id)])[0]


def _views(site: Site, connection: Connection, found: Sequence[Incident]) -> list[IncidentView]:
    ids, moment = [incident.id for incident in found], now()
    handled, accepted = handling.handling_of(connection, ids), handling.accepted(connection, ids)
    given, assessed = verdicts.about(connection, ids), assessments.of(connection, ids)
    unresolved, suppressed = incidents.unresolved(connection, ids), suppressions.suppressed(connection, ids)
    holders = suppressions.raised_in(connection, ids)
    held_in = windows.by_id(connection, moment, sorted(set(holders.values())))
    views = []
    for key, incident in zip(ids, incidents.with_links(site, connection, found), strict=True):
        done = handled.get(key, handling.Handling())
        state = _state(incident, done, moment)
        window = held_in.get(holders[key]) if key in holders else None
        more = {
            "id": key,
            "state": state,
            "on_show": state != "cleared" or (incident.kind in STAYING and done.acknowledged is None),
            "shelved_until": done.shelved_until if state == "shelved" else None,
            "accepted": key in accepted,
            "verdict": given.get(key),
            "assessment": assessed.get(key),
            "unresolved": key in unresolved,
            "suppressed": key in suppressed,
            "maintenance": window and view_of(window),
        }
        views.append(IncidentView.model_validate(vars(as_of(incident, moment)) | vars(done) | more))
    return views


def _state(incident: Incident, done: handling.Handling, moment: int) -> State:
    if incident.cleared is not None:
        return "cleared"
    if (done.shelved_until or 0) > moment:
        return "shelved"
    return "raised" if done.acknowledged is None else "acknowledged"
