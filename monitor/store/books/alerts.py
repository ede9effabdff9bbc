"""The incidents that may count against a period."""

from sqlalchemy import Connection

from monitor.alerts.incident import Incident
from monitor.store import incidents, schema

_COLUMN = schema.incidents.c


def under_way(connection: Connection, start: int, end: int) -> list[Incident]:
    """At some time between the two, counted from their onset. One that was withdrawn was no fault."""
    # The sum keeps SQLite off the index of onsets, by which it would visit every earlier incident.
    during = _COLUMN.onset + 0 < end, incidents.IS_OPEN | (_COLUMN.cleared > start)
    return incidents.find(connection, *during, ~_COLUMN.withdrawn)
