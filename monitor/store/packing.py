"""Move an asset's older readings from rows into blocks, in transactions too short to hold up the daemon."""

from sqlalchemy import Connection, delete, func, select

from monitor.store import blocks, readings, schema
from monitor.store.assets import AssetRecord
from monitor.store.database import Database
from monitor.store.runs import COLUMNS, Run, in_order

# Fewer rows are not worth a transaction. More would slow a report, as a row takes ten times as long to read.
_DUE = 512
_AT_ONCE = 8 * blocks.FULL
_ROW, _BLOCK, _ASSET = schema.readings.c, schema.blocks.c, schema.assets.c


def progress(asset: AssetRecord) -> int:
    """Changes when the asset has had enough readings, or writes of any kind, to be worth another look."""
    return (asset.readings + asset.revision) // _DUE


def pack_some(database: Database, asset: str) -> int:
    """Gives the number of rows that have gone into blocks; 0 when too few are left."""
    with database.transaction() as connection:
        last = connection.scalar(select(_ASSET.last_time).where(_ASSET.name == asset).with_for_update())
        if last is None or not (due := _due(connection, asset, last)):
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
