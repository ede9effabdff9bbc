"""Remove what is past its time, in transactions small enough not to hold up the daemon."""

from collections.abc import Collection

from sqlalchemy import Connection, case, delete, func, literal, select, update

from monitor.store import readings, schema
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
    assets = schema.assets
    with database.transaction() as connection:
        own = update(assets).where(assets.c.name == asset.name)
        # This also locks it.
        connection.execute(
            own.values(kept_since=case((assets.c.kept_since > edge, assets.c.kept_since), else_=edge))
        )
        for time in (schema.refits.c.time, versions.c.time):
            connection.execute(delete(time.table).where(time.table.c.asset == asset.name, time < edge))
        return readings.remove_before(connection, asset.name, edge)


def _edge(connection: Connection, asset: AssetRecord, limit: int, warmup: int) -> int | None:
    """What its earliest checkpoint lacks is always kept, and so is enough to warm a rebuilt model up."""
    name, models = asset.name, schema.models.c
    first = connection.scalar(select(readings.first_time_of(literal(name))))
    if first is None or first >= limit:
        return None
    snapshot = connection.scalar(select(models.time).where(models.asset == name))
    enough = readings.times_in(connection, name, None, None, "on time", limit=asset.warmup + 1, newest=True)
    long_enough = readings.times_before(connection, name, asset.last_time - warmup + 1, 1)
    if snapshot is None or len(enough) <= asset.warmup or not long_enough:
        return None
    own = model_checkpoints.c.asset == name
    checkpoint = connection.scalar(select(func.min(model_checkpoints.c.time)).where(own)) or snapshot
    step = readings.times_in(connection, name, None, limit, limit=_READINGS_AT_ONCE + 1)[_READINGS_AT_ONCE:]
    edge: int = min(limit, *step, snapshot, checkpoint, enough[0], long_enough[0])
    return edge if first < edge else None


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
