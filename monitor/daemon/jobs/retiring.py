"""Close the incidents that no reading will ever clear, as their assets are retired, deleted or merged."""

from collections.abc import Sequence

from monitor.alerts.incident import Incident, closed_unresolved
from monitor.daemon.commit import update_incidents
from monitor.daemon.judging import silence
from monitor.store.database import Connection, now
from monitor.store.register import standing
from monitor.store.store import Store
from monitor.store.updates import IncidentUpdates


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
    time, why = now(), f"the asset was {how} and is no longer watched"
    closed = [closed_unresolved(one, time, why) for one in incidents]
    standing.close_in_settlements(connection, store.site, [change.incident for change in closed])
    settled = standing.settled_among(connection, [one.id for one in incidents])
    for is_settled in (False, True):
        own = [change for change in closed if (change.incident.id in settled) == is_settled]
        update_incidents(store.site, connection, IncidentUpdates(live=own, settled=is_settled))
