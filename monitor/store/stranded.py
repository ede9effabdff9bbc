"""Assets whose latest reading came from a source that the config lacks."""

from collections import Counter
from collections.abc import Collection

from sqlalchemy import Connection, func, select

from monitor.store.assets import IS_RESTING, past_probation
from monitor.store.schema import assets, partitions

_ASSET = assets.c


def counts(connection: Connection, sources: Collection[str], listed: Collection[str]) -> Counter[str]:
    """Of those that readings are expected of, by each source but these."""
    query = select(_ASSET.source, func.count()).where(_ASSET.source.not_in(sources), ~IS_RESTING)
    parts = (connection.execute(query.where(one).group_by(_ASSET.source)) for one in past_probation(listed))
    return sum((Counter(dict(part.all())) for part in parts), Counter())


def last_times(
    connection: Connection, source: str, listed: Collection[str], limit: int | None = None
) -> dict[str, int]:
    """Of the same, in the order of their names."""
    query = select(_ASSET.name, _ASSET.last_time).where(_ASSET.source == source, ~IS_RESTING)
    parts = (query.where(one).order_by(_ASSET.name).limit(limit) for one in past_probation(listed))
    return dict(sorted((name, time) for part in parts for name, time in connection.execute(part))[:limit])


def ever_read(connection: Connection) -> set[str]:
    """The sources that have a position."""
    return set(connection.scalars(select(partitions.c.source).distinct()))
