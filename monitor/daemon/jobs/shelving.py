"""Shelving is for a time. What is still open afterwards needs attention anew, as in ISA-18.2."""

from monitor.alerts.incident import Change
from monitor.alerts.rules.silence import as_of
from monitor.daemon.commit import update_incidents
from monitor.store import incidents
from monitor.store.maintenance import suppressions
from monitor.store.operators import handling
from monitor.store.operators.audit import record_by_daemon
from monitor.store.store import Store
from monitor.store.updates import IncidentUpdates

_NOTE = "Its time was up, and it is still open."


def bring_back(store: Store, now: int) -> None:
    """Each such incident becomes unacknowledged, and people are told of it, once."""
    with store.reading() as connection:
        due = handling.shelving_over(connection, now)
    for key in due:
        with store.transaction() as connection:
            if not handling.end_shelving(connection, key, now):
                continue
            incident = incidents.by_id(connection, key)
            # One that is suppressed comes back when its maintenance window ends.
            if incident and incident.cleared is None and not suppressions.suppressed(connection, [key]):
                handling.forget_acknowledgement(connection, key)
                record_by_daemon(connection, now, "unshelve", incident.asset, key, _NOTE)
                updates = IncidentUpdates(unshelved=[Change("raised", now, as_of(incident, now))])
                update_incidents(store.site, connection, updates)
