"""Move an asset's older readings from rows into blocks, in transactions too short to hold up the daemon."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, delete, func, select, text

from monitor.store import blocks, readings, schema
from monitor.store.assets import AssetRecord
from monitor.store.database import Database, is_postgres
from monitor.store.ranges import UNBOUNDED
from monitor.store.runs import COLUMNS, Run, in_order

# Fewer rows are not worth a transaction. More would slow a report, as a row takes ten times as long to read.
_DUE = 512
_AT_ONCE = 8 * blocks.FULL
_ROW, _BLOCK, _ASSET = schema.readings.c, schema.blocks.c, schema.assets.c


def progress(asset: AssetRecord) -> int:
    """Changes when the asset has had enough readings, or writes of any kind, to be worth another look."""
    return (asset.readings + asset.revision) // _DUE


def pack_some(database: Database, asset: str, until: int = UNBOUNDED) -> int:
    """Of the rows that were old by that reading. Gives their number; 0 when too few are left."""
    with database.transaction() as connection, _shrinking(connection):
        last = connection.scalar(select(_ASSET.last_time).where(_ASSET.name == asset).with_for_update())
        if last is None or not (due := _due(connection, asset, min(last, until))):
            return 0
        start, end = due
        before = select(_BLOCK.first, _BLOCK.last, _BLOCK.readings).where(
            _BLOCK.asset == asset, _BLOCK.first < start
        )
        previous = connection.execute(before.order_by(_BLOCK.first.desc()).limit(1)).first()
        runs = []
        if previous and (previous.last > start or previous.readings < blocks.FULL):
            runs = blocks.take_out(connection, asset, previous.first, start)
        taken = delete(schema.readings).where(_ROW.asset == asset, _ROW.time >= start, _ROW.time < end)
        rows = connection.execute(taken.returning(*(_ROW[name] for name in COLUMNS))).all()
        blocks.put(connection, asset, in_order([*runs, *Run.of_rows(sorted(rows, key=lambda row: row[1]))]))
        return len(rows)


@contextmanager
def _shrinking(connection: Connection) -> Iterator[None]:
    """Cut a SQLite file by the pages that are freed meanwhile, or it would keep the size of its backlog.

    Only by those, as each costs a search of all free pages. A store from before format 12 ignores this.
    """
    if is_postgres(connection):
        yield
        return
    free = text("PRAGMA freelist_count")
    before = connection.scalar(free)
    yield
    driver: Any = connection.connection.driver_connection
    # Asked for more pages at once, Python's driver still stops after the first.
    for _ in range(connection.scalar(free) - before):
        driver.execute("PRAGMA incremental_vacuum(1)").fetchall()


def _due(connection: Connection, asset: str, last_time: int) -> tuple[int, int] | None:
    """The range of its oldest rows. It ends before the next block, and before what must stay a row."""
    times = select(_ROW.time).where(_ROW.asset == asset).limit(1)
    newest_first, oldest_first = times.order_by(_ROW.time.desc()), times.order_by(_ROW.time)
    enough = connection.scalar(newest_first.where(~_ROW.late).offset(readings.RECENT_READINGS - 1))
    long_enough = connection.scalar(newest_first.where(_ROW.time <= last_time - readings.RECENT_TIME))
    if enough is None or long_enough is None:
        return None
    old = oldest_first.where(_ROW.time < (edge := min(enough, long_enough)))
    if connection.scalar(old.offset(_DUE - 1)) is None:
        return None
    start = connection.scalars(old).one()
    following = select(func.min(_BLOCK.first)).where(_BLOCK.asset == asset, _BLOCK.first > start)
    ends = edge, connection.scalar(old.offset(_AT_ONCE)), connection.scalar(following)
    return start, min(end for end in ends if end is not None)
