"""Each pool's ledger as settled with its tickets, and how far that has come."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sqlalchemy import BigInteger, Connection, bindparam, delete, func, insert, select

from monitor.arrays import Ints
from monitor.ingest.tickets.ticket import Ticket
from monitor.inventory.ledger import as_matrix, blank_ledger
from monitor.records import Records
from monitor.store.database import put_rows
from monitor.store.schema import Key
from monitor.store.settlement.schema import entries, settlements, unsettled

_COLUMN = entries.c
_POOL = bindparam("name", type_=Key)
_START, _END = (bindparam(name, type_=BigInteger) for name in ("first", "last"))
# Built once: every round of every pool runs these, and building a statement costs more than running it.
_HORIZONS = select(settlements.c.pool, settlements.c.horizon)
_HORIZON = select(settlements.c.horizon).where(settlements.c.pool == _POOL)
_OWN = _COLUMN.pool == _POOL
_OPENING = (
    select(func.max(_COLUMN.time)).where(_OWN, _COLUMN.time <= _START).correlate(None).scalar_subquery()
)
_BETWEEN = (
    select(_COLUMN.time, _COLUMN.numbers)
    .where(_OWN, _COLUMN.time.between(func.coalesce(_OPENING, _START), _END))
    .order_by(_COLUMN.time)
)
_ENTER = insert(entries)
_DELETE_AFTER = delete(entries).where(_OWN, _COLUMN.time > _START)
_DELETE_BEFORE = delete(entries).where(_OWN, _COLUMN.time < _END)
_DELETE_JUDGED = delete(unsettled).where(unsettled.c.pool == _POOL, unsettled.c.start > _START)
_LEFT_OUT = (
    select(unsettled.c.ticket)
    .where(unsettled.c.pool == _POOL, unsettled.c.end > _START, unsettled.c.start <= _END)
    .distinct()
    .order_by(unsettled.c.ticket)
)


def horizons(connection: Connection) -> dict[str, int]:
    """By pool: the time up to which its readings have been judged with their tickets."""
    return dict(connection.execute(_HORIZONS).all())


def horizon_of(connection: Connection, pool: str) -> int | None:
    horizon: int | None = connection.scalar(_HORIZON, {"name": pool})
    return horizon


def between(connection: Connection, pool: str, start: int, end: int) -> tuple[Ints, Records]:
    """The last entry up to `start`, and those after it up to `end`. Each is booked."""
    rows = connection.execute(_BETWEEN, {"name": pool, "first": start, "last": end}).all()
    ledger = blank_ledger(len(rows))
    for entry, row in zip(as_matrix(ledger), rows, strict=True):
        numbers = np.frombuffer(row.numbers, "<f8")
        entry[: len(numbers)] = numbers
    return np.array([row.time for row in rows], np.int64), ledger


def rewrite(connection: Connection, pool: str, after: int, times: Ints, ledger: Records) -> None:
    """These entries take the place of all that are later than `after`."""
    connection.execute(_DELETE_AFTER, {"name": pool, "first": after})
    numbers = (entry.tobytes() for entry in as_matrix(ledger).astype("<f8"))
    rows = [{"pool": pool, "time": t, "numbers": n} for t, n in zip(times.tolist(), numbers, strict=True)]
    if rows:
        connection.execute(_ENTER, rows)


def forget(connection: Connection, pool: str, before: int) -> None:
    connection.execute(_DELETE_BEFORE, {"name": pool, "last": before})


def leave_out(connection: Connection, pool: str, after: int, late: Sequence[tuple[Ticket, int, int]]) -> None:
    """Note versions that came too late, and their times. Those after `after` have now been judged."""
    connection.execute(_DELETE_JUDGED, {"name": pool, "first": after})
    rows = [
        {"pool": pool, "serial": version.serial, "ticket": version.id, "start": start, "end": end}
        for version, start, end in late
    ]
    put_rows(connection, unsettled, rows)


def tickets_left_out(connection: Connection, pool: str, start: int, end: int) -> Sequence[str]:
    """The tickets of that time which came, or were corrected, too late for the ledger."""
    return connection.scalars(_LEFT_OUT, {"name": pool, "first": start, "last": end}).all()


def left_out_by_pool(connection: Connection, start: int, end: int) -> dict[str, set[str]]:
    column, found = unsettled.c, defaultdict(set)
    query = select(column.pool, column.ticket).where(column.end > start, column.start <= end)
    for pool, ticket in connection.execute(query):
        found[pool].add(ticket)
    return found
