"""Where each asset stands."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from sqlalchemy import BigInteger, ColumnElement, Connection, bindparam, func, select, update

from connectors.errors import Unavailable
from monitor.engine.coverage import Coverage
from monitor.engine.lapses import LastDay
from monitor.ingest.probation import PROBATION
from monitor.store.database import in_parts, now, upsert
from monitor.store.maintenance.windows import is_out_of_service
from monitor.store.schema import aliases, assets

# The other columns belong to retention and to people.
_WRITTEN = [column.name for column in assets.c if column.name not in ("name", "kept_since", "retired")]
# The opposite of `AssetRecord.on_probation`.
HAS_SERVED = (assets.c.readings >= PROBATION) | assets.c.set_aside
# No reading is expected of it, at the time of the query.
IS_RESTING = is_out_of_service(bindparam("now", type_=BigInteger, callable_=now)) | assets.c.retired.is_not(
    None
)


class Outdated(Unavailable):
    """Another worker, or a person, has changed an asset since this one read it."""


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
        """By its own readings. `Store.on_probation` also knows which names the config vouches for."""
        return self.readings < PROBATION and not self.set_aside


def named(connection: Connection, names: Sequence[str]) -> dict[str, AssetRecord]:
    queries = (select(assets).where(assets.c.name.in_(part)) for part in in_parts(names))
    return {row.name: AssetRecord(*row) for query in queries for row in connection.execute(query)}


def past_probation(listed: Collection[str]) -> list[ColumnElement[bool]]:
    """A condition for each query that it takes to find them all. No asset meets two."""
    return [HAS_SERVED, *(~HAS_SERVED & assets.c.name.in_(part) for part in in_parts(sorted(listed)))]


def established(connection: Connection, listed: Collection[str]) -> list[AssetRecord]:
    """Those that are not on probation, by name."""
    queries = (select(assets).where(condition) for condition in past_probation(listed))
    found = (AssetRecord(*row) for query in queries for row in connection.execute(query))
    return sorted(found, key=lambda record: record.name)


def count(connection: Connection, listed: Collection[str] = ()) -> int:
    """Of those that are neither on probation nor retired."""
    query = select(func.count()).where(assets.c.retired.is_(None))
    return sum(connection.execute(query.where(one)).scalar_one() for one in past_probation(listed))


def any_in_partition(connection: Connection, source: str, partition: str) -> bool:
    own = select(assets.c.name).where(assets.c.source == source, assets.c.partition == partition)
    return connection.scalar(own.limit(1)) is not None


def advance(connection: Connection, records: Sequence[AssetRecord]) -> None:
    """Each must be the revision after the stored one. The rows stay locked until the transaction ends."""
    ordered = sorted(records, key=lambda record: record.name)
    old, new = [one for one in ordered if one.revision > 1], [one for one in ordered if one.revision == 1]
    if not (_follow(connection, old) and all(_enter(connection, part) for part in in_parts(new))):
        raise Outdated(
            "an asset was changed meanwhile, by a person or by another worker; "
            "if this goes on, key the messages by asset"
        )


def hold(connection: Connection, names: Collection[str]) -> None:
    """Lock them for a change to their past, which takes no new revision and so has none to guard it."""
    query = select(assets.c.name).order_by(assets.c.name).with_for_update()
    for part in in_parts(sorted(names)):
        if gone := set(part).difference(connection.scalars(query.where(assets.c.name.in_(part)))):
            raise Outdated(f"{min(gone)} has just been renamed or deleted")


def _follow(connection: Connection, records: Sequence[AssetRecord]) -> bool:
    """Never an insert, which would bring back an asset that has been deleted or renamed."""
    statement = update(assets).where(
        assets.c.name == bindparam("own_name"),
        assets.c.revision == bindparam("before"),
        assets.c.retired.is_(None) | (assets.c.last_time == bindparam("until")),
    )
    rows = [
        {name: getattr(one, name) for name in _WRITTEN}
        | {"own_name": one.name, "before": one.revision - 1, "until": one.last_time}
        for one in records
    ]
    return not rows or connection.execute(statement, rows).rowcount == len(rows)


def _enter(connection: Connection, records: Sequence[AssetRecord]) -> bool:
    insert = upsert(connection, assets).on_conflict_do_nothing().returning(assets.c.name)
    entered = connection.scalars(insert, [vars(record) for record in records]).all()
    # Asked afterwards, as the insert has waited for any renaming that was under way.
    former = select(aliases.c.name).where(aliases.c.name.in_(entered)).limit(1)
    return len(entered) == len(records) and connection.scalar(former) is None
