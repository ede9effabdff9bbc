"""Every write to the table of incidents. Only `monitor.daemon.commit` may import it."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict

from sqlalchemy import Connection, update

from monitor.alerts.incident import Incident
from monitor.store import schema
from monitor.store.database import in_parts, storable, upsert

_TABLE = schema.incidents


def save(connection: Connection, incidents: Iterable[Incident], *, settled: bool = False) -> set[str]:
    """The last version of each counts. Once it is stored, only `set_priority` changes its priority.

    Gives the ids written: once a settlement has saved an incident, nothing else may.
    """
    latest = {incident.id: incident for incident in incidents}
    rows = [
        asdict(incident)
        | {"id": key, "message": storable(incident.message), "told": False, "settled": settled}
        for key, incident in sorted(latest.items())
    ]
    if not rows:
        return set()
    insert = upsert(connection, _TABLE)
    changes = {name: insert.excluded[name] for name in rows[0] if name not in ("id", "priority", "told")}
    allowed = insert.excluded.settled | ~_TABLE.c.settled
    statement = insert.on_conflict_do_update(index_elements=["id"], set_=changes, where=allowed)
    return set(connection.scalars(statement.returning(_TABLE.c.id), rows))


def mark_told(connection: Connection, ids: Sequence[str]) -> set[str]:
    """Gives those that had not been told before."""
    mark = update(_TABLE).where(~_TABLE.c.told).values(told=True).returning(_TABLE.c.id)
    return {key for part in in_parts(ids) for key in connection.scalars(mark.where(_TABLE.c.id.in_(part)))}


def mark_withdrawn(connection: Connection, ids: Sequence[str]) -> None:
    for part in in_parts(ids):
        connection.execute(update(_TABLE).where(_TABLE.c.id.in_(part)).values(withdrawn=True))


def reinstate(connection: Connection, ids: Sequence[str]) -> None:
    for part in in_parts(ids):
        connection.execute(update(_TABLE).where(_TABLE.c.id.in_(part)).values(withdrawn=False, told=False))


def set_priority(connection: Connection, incident: Incident) -> None:
    connection.execute(update(_TABLE).where(_TABLE.c.id == incident.id).values(priority=incident.priority))
