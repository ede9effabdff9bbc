"""Remove what is past its time, in transactions small enough not to hold up the daemon."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, func, select, update

from monitor.store import schema
from monitor.store.amending.schema import model_checkpoints, versions
from monitor.store.assets import AssetRecord
from monitor.store.database import Database, now

MAX_REJECTED = 100_000
_READINGS_AT_ONCE = 20_000


def prune_readings(database: Database, asset: AssetRecord, keep: int, warmup: int = 0) -> int:
    """Remove some of the readings more than `keep` before the asset's latest; 0 when there are no more.

    `warmup` is the length of a warm-up that is given as a duration.
    """
    with database.reading() as connection:
        edge = _edge(connection, asset, asset.last_time - keep, warmup)
    if edge is None:
        return 0
    readings, assets = schema.readings, schema.assets
    with database.transaction() as connection:
        own = update(assets).where(
            assets.c.name == asset.name, func.coalesce(assets.c.kept_since, edge) <= edge
        )
        connection.execute(own.values(kept_since=edge))
        for time in (schema.refits.c.time, versions.c.time):
            connection.execute(delete(time.table).where(time.table.c.asset == asset.name, time < edge))
        return connection.execute(
            delete(readings).where(readings.c.asset == asset.name, readings.c.time < edge)
        ).rowcount


def _edge(connection: Connection, asset: AssetRecord, limit: int, warmup: int) -> int | None:
    """What its earliest checkpoint lacks is always kept, and so is enough to warm a rebuilt model up."""
    column, models = schema.readings.c, schema.models.c
    times = select(column.time).where(column.asset == asset.name).limit(1)
    old = times.where(column.time < limit).order_by(column.time)
    if connection.scalar(old) is None:
        return None
    snapshot = connection.scalar(select(models.time).where(models.asset == asset.name))
    newest_first = times.where(~column.late).order_by(column.time.desc())
    enough = connection.scalar(newest_first.offset(asset.warmup))
    long_enough = connection.scalar(newest_first.where(column.time <= asset.last_time - warmup))
    if snapshot is None or enough is None or long_enough is None:
        return None
    own = model_checkpoints.c.asset == asset.name
    snapshot = min(
        connection.scalar(select(func.min(model_checkpoints.c.time)).where(own)) or snapshot, snapshot
    )
    step = connection.scalar(old.offset(_READINGS_AT_ONCE))
    edge: int = min(limit if step is None else step, snapshot, enough, long_enough)
    return edge if connection.scalar(old.where(column.time < edge)) is not None else None


def prune_rejected(connection: Connection, keep: int) -> None:
    column = schema.rejected.c
    newest = connection.scalar(select(func.max(column.id))) or 0
    connection.execute(
        delete(schema.rejected).where((column.id <= newest - MAX_REJECTED) | (column.time < now() - keep))
    )


def prune_outbox(connection: Connection, channels: Collection[str], keep: int) -> int:
    """Only messages for channels that have left the config. The others wait however long it takes."""
    column = schema.outbox.c
    orphans = delete(schema.outbox).where(column.channel.not_in(channels), column.queued < now() - keep)
    return connection.execute(orphans).rowcount
