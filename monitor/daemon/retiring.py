"""Close the incidents that no reading will ever clear, as their assets are retired, deleted or merged."""

from collections.abc import Sequence
from dataclasses import replace

from monitor.alerts.incident import Change, Incident
from monitor.daemon import silence
from monitor.daemon.commit import update_incidents
from monitor.store.database import Connection, now
from monitor.store.register import standing
from monitor.store.store import Store
from monitor.store.updates import IncidentUpdates

_UNWATCHED = "Closed because the asset was {} and is no longer watched. That does not show that it has ended."


def close_unwatched(store: Store) -> None:
    site = store.site
    with store.reading() as connection:
        is_due = standing.open_of_retired(connection, site) or standing.open_of_deleted(connection, site)
    if is_due:
        with store.transaction() as connection:
            _close(store, connection, standing.open_of_retired(connection, site), "retired")
            _close(store, connection, deleted := standing.open_of_deleted(connection, site), "deleted")
            standing.remove_incidents(connection, [incident.id for incident in deleted])
    if ended := silence.of_merged_assets(store, now()):
        with store.transaction() as connection:
            update_incidents(site, connection, IncidentUpdates(live=ended))


def _close(store: Store, connection: Connection, incidents: Sequence[Incident], how: str) -> None:
    time, note = now(), _UNWATCHED.format(how)
    closed = [
        replace(one, cleared=max(time, one.raised), message=f"{one.message} {note}") for one in incidents
    ]
    standing.close_in_settlements(connection, store.site, closed)
    settled = standing.settled_among(connection, [one.id for one in closed])
    for is_settled in (False, True):
        own = [one for one in closed if (one.id in settled) == is_settled]
        changes = [Change("cleared", max(time, one.raised), one, unresolved=True) for one in own]
        update_incidents(store.site, connection, IncidentUpdates(live=changes, settled=is_settled))
