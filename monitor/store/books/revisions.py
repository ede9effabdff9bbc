"""Closed months and their revisions. None is ever changed or removed."""

from dataclasses import asdict, dataclass, fields
from typing import Any

from sqlalchemy import Connection, insert, select, update

from monitor.store.books.schema import closed_months, revisions
from monitor.store.database import upsert

_COLUMN = revisions.c
Plain = dict[str, Any]


@dataclass(frozen=True)
class ClosedMonth:
    month: str
    zone: str
    basis: Plain


@dataclass(frozen=True)
class Revision:
    month: str
    # The one that closed the month is 1.
    number: int
    issued: int
    who: str = ""
    note: str = ""
    delivered: bool = False


@dataclass(frozen=True)
class Draft:
    """A month's books as they stand, for a person to close."""

    closed: ClosedMonth
    start: int
    end: int
    statement: Plain
    # Why they cannot be closed.
    obstacle: str | None


def close(connection: Connection, closed: ClosedMonth) -> bool:
    """False if it was closed before."""
    statement = upsert(connection, closed_months).on_conflict_do_nothing().returning(closed_months.c.month)
    return connection.scalar(statement, asdict(closed)) is not None


def closed(connection: Connection, month: str | None = None) -> list[ClosedMonth]:
    query = select(closed_months).order_by(closed_months.c.month)
    query = query if month is None else query.where(closed_months.c.month == month)
    return [ClosedMonth(*row) for row in connection.execute(query)]


def rebase(connection: Connection, seen: ClosedMonth, basis: Plain) -> bool:
    """False if another worker has done so since `seen` was read."""
    own = closed_months.c.month == seen.month
    if connection.scalar(select(closed_months.c.basis).where(own).with_for_update()) != seen.basis:
        return False
    connection.execute(update(closed_months).where(own).values(basis=basis))
    return True


def add(connection: Connection, revision: Revision, statement: Plain) -> None:
    connection.execute(insert(revisions), asdict(revision) | {"statement": statement})


def listed(connection: Connection, month: str | None = None) -> list[Revision]:
    """Oldest first."""
    query = select(*(_COLUMN[field.name] for field in fields(Revision)))
    query = query if month is None else query.where(_COLUMN.month == month)
    return [Revision(*row) for row in connection.execute(query.order_by(_COLUMN.month, _COLUMN.number))]


def statement(connection: Connection, revision: Revision) -> Plain:
    own = (_COLUMN.month == revision.month) & (_COLUMN.number == revision.number)
    plain: Plain = connection.execute(select(_COLUMN.statement).where(own)).scalar_one()
    return plain


def mark_delivered(connection: Connection, revision: Revision) -> bool:
    """False if another worker has done so."""
    own = (_COLUMN.month == revision.month) & (_COLUMN.number == revision.number) & ~_COLUMN.delivered
    return connection.execute(update(revisions).where(own).values(delivered=True)).rowcount > 0
