"""Every write to the table of incidents. Only `monitor.daemon.commit` may import it."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict

from sqlalchemy import Connection, update

from monitor.alerts.incident import Incident
from monitor.store import schema
from monitor.store.database import in_parts, put_rows, storable

_TABLE = schema.incidents


def save(connection: Connection, incidents: Iterable[Incident]) -> None:
    """The last version of each counts. Once it is stored, only `set_priority` changes its priority."""
    latest = {incident.id: incident for incident in incidents}
    rows = [
        asdict(incident) | {"id": key, "message": storable(incident.message), "told": False}
        for key, incident in sorted(latest.items())
    ]
    put_rows(connection, _TABLE, rows, keep=("priority", "told"))


def mark_told(connection: Connection, ids: Sequence[str]) -> set[str]:
    """Gives those that had not been told before."""
    mark = update(_TABLE).where(~_TABLE.c.told).values(told=True).returning(_TABLE.c.id)
    return {key for part in in_parts(ids) for key in connection.scalars(mark.where(_TABLE.c.id.in_(part)))}


def set_priority(connection: Connection, incident: Incident) -> None:
    connection.execute(update(_TABLE).where(_TABLE.c.id == incident.id).values(priority=incident.priority))
