"""Where each asset stands."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, func, select

from connectors.errors import Unavailable
from monitor.engine.coverage import Coverage
from monitor.engine.lapses import LastDay
from monitor.store.database import in_parts, upsert
from monitor.store.schema import acceptances, assets

# The other columns belong to retention and to people.
_WRITTEN = [column.name for column in assets.c if column.name not in ("name", "kept_since", "retired")]
# A new name is on probation until it has had this many readings.
PROBATION = 3
# An operator has accepted its silence, and no reading has come since.
IS_OUT_OF_SERVICE = assets.c.name.in_(
    select(acceptances.c.asset)
    .join(assets, (assets.c.name == acceptances.c.asset) & (assets.c.last_time == acceptances.c.after))
    .where(acceptances.c.kind == "silence")
    .correlate(None)
)


class Outdated(Unavailable):
    """Another worker has written an asset since this one read it."""


@dataclass(frozen=True)
class AssetRecord:
    name: str
    source: str
    partition: str
    revision: int
    # Seen by its model. Scoring starts after `warmup` of them: an estimate while a duration runs.
    readings: int
    warmup: int
    last_time: int
    # Retention has removed the readings before this time; None while all are kept.
    kept_since: int | None = None
    last_day: LastDay = field(default_factory=LastDay)
    # The table explains these.
    live: bool = False
    set_aside: bool = False
    coverage: Coverage = field(default_factory=Coverage)
    retired: int | None = None

    @property
    def on_probation(self) -> bool:
        return self.readings < PROBATION


def named(connection: Connection, names: Sequence[str]) -> dict[str, AssetRecord]:
    queries = (select(assets).where(assets.c.name.in_(part)) for part in in_parts(names))
    return {row.name: AssetRecord(*row) for query in queries for row in connection.execute(query)}


def count(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(assets)).scalar_one()


def any_in_partition(connection: Connection, source: str, partition: str) -> bool:
    own = select(assets.c.name).where(assets.c.source == source, assets.c.partition == partition)
    return connection.scalar(own.limit(1)) is not None


def advance(connection: Connection, records: Sequence[AssetRecord]) -> None:
    """Each must be the revision after the stored one. The rows stay locked until the transaction ends."""
    for part in in_parts(sorted(records, key=lambda record: record.name)):
        insert = upsert(connection, assets)
        changes = {name: insert.excluded[name] for name in _WRITTEN}
        follows = assets.c.revision + 1 == insert.excluded.revision
        statement = insert.on_conflict_do_update(index_elements=["name"], set_=changes, where=follows)
        written = connection.execute(statement.returning(assets.c.name), [vars(record) for record in part])
        if len(written.all()) < len(part):
            raise Outdated("another worker keeps writing the same assets; key the messages by asset")
