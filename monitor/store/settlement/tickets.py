"""Every version of every ticket."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, fields
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, insert, or_, select

from monitor.ingest.ticket import LONGEST_TICKET, Ticket
from monitor.store import memos
from monitor.store.database import now
from monitor.store.settlement.schema import tickets

_COLUMN = tickets.c
_FIELDS = [field.name for field in fields(Ticket)]


def _ticket_of(row: Row[Any]) -> Ticket:
    return Ticket(**{name: getattr(row, name) for name in _FIELDS})


def add(connection: Connection, versions: Sequence[Ticket], *, source: str = "", by: str = "") -> int:
    """From a source or by a person. Gives the number of versions that were new."""
    # One writer at a time, so that a serial is never committed after a higher one.
    memos.recall_locked(connection, "tickets")
    origin = {"entered": now(), "source": source, "entered_by": by}
    rows = [
        {key: value for key, value in asdict(one).items() if key != "serial"} | origin for one in versions
    ]
    if rows:
        connection.execute(insert(tickets), rows)
    return len(rows)


def last_serial(connection: Connection) -> int:
    return connection.scalar(select(func.max(_COLUMN.serial))) or 0


def _of_tickets_with(connection: Connection, condition: ColumnElement[bool]) -> list[Ticket]:
    """Every version of the tickets of which some version meets the condition, in the order of arrival."""
    query = select(tickets).where(_COLUMN.id.in_(select(_COLUMN.id).where(condition).correlate(None)))
    return [_ticket_of(row) for row in connection.execute(query.order_by(_COLUMN.serial))]


def touching(connection: Connection, places: Collection[str], start: int, end: int) -> list[Ticket]:
    """Every version of the tickets that were, in some version, at one of the places between those times."""
    during = _COLUMN.end.between(start, end + LONGEST_TICKET) & (_COLUMN.start <= end)
    ends = (_COLUMN.origin, _COLUMN.destination)
    return _of_tickets_with(connection, or_(*(column.in_(places) & during for column in ends)))


def news(connection: Connection, serial: int, after: int, until: int) -> list[Ticket]:
    """Every version of the tickets with one that arrived after `serial`, or was posted between the times."""
    return _of_tickets_with(connection, (_COLUMN.serial > serial) | _COLUMN.posted.between(after + 1, until))
