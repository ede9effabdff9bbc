"""Tell cheaply whether the settlement has changed a month: a few index look-ups for each pool."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import Connection, ScalarSelect, func, select

from monitor.store.books.schema import closed_months
from monitor.store.settlement import refusals
from monitor.store.settlement.schema import entries, settlements, unsettled


@dataclass(frozen=True)
class Mark:
    """How one pool's settlement stands for one month."""

    # Of the entries at the month's two ends, whose totals give its figures, and of the tickets left out.
    digest: str
    # These two tell which versions of the tickets it has counted.
    serial: int
    horizon: int


def writes(connection: Connection) -> list[int]:
    """Of the settlement, of closed months and of refusals. While these stay, no month has changed."""
    counts = select(func.sum(settlements.c.revision)), select(func.count()).select_from(closed_months)
    return [*(int(connection.scalar(count) or 0) for count in counts), refusals.writes(connection)]


def _entry_at(time: int) -> ScalarSelect[bytes]:
    earlier = select(entries.c.numbers).where(entries.c.pool == settlements.c.pool, entries.c.time <= time)
    return earlier.order_by(entries.c.time.desc()).limit(1).scalar_subquery()


def marks_of(connection: Connection, start: int, end: int) -> dict[str, Mark]:
    column, left_out = settlements.c, defaultdict(list)
    late = select(unsettled.c.pool, unsettled.c.serial).where(
        unsettled.c.end > start, unsettled.c.start <= end
    )
    for pool, serial in connection.execute(late.order_by(unsettled.c.serial)):
        left_out[pool].append(serial)
    rows = connection.execute(
        select(column.pool, column.serial, column.horizon, *map(_entry_at, (start, end)))
    )
    return {
        pool: Mark(hashlib.sha256(repr((ends, left_out[pool])).encode()).hexdigest()[:16], serial, horizon)
        for pool, serial, horizon, *ends in rows
    }
