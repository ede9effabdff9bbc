"""Queries on names as such: those on probation, former ones, and those that were refused."""

from collections.abc import Collection, Sequence

from sqlalchemy import ColumnElement, Connection, func, select

from monitor.store.assets import HAS_SERVED, AssetRecord
from monitor.store.database import in_parts
from monitor.store.schema import aliases, assets, rejected

_ASSET = assets.c


def stored(connection: Connection) -> list[str]:
    return list(connection.scalars(select(_ASSET.name).order_by(_ASSET.name)))


def count(connection: Connection) -> tuple[int, int]:
    """Of all stored names, and of those that have served their probation."""
    every, served = connection.execute(select(func.count(), func.count().filter(HAS_SERVED))).one()
    return every, served


def retired_among(connection: Connection, names: Sequence[str]) -> dict[str, int | None]:
    """For each of them that is stored: the time of its last reading if it is retired, or else None."""
    query = select(_ASSET.name, _ASSET.retired, _ASSET.last_time)
    rows = (row for part in in_parts(names) for row in connection.execute(query.where(_ASSET.name.in_(part))))
    return {name: None if retired is None else last_time for name, retired, last_time in rows}


def former(connection: Connection) -> dict[str, str]:
    """By former name, the asset that its readings and tickets go to."""
    return dict(connection.execute(select(aliases).order_by(aliases.c.name)).all())


def _exempt(connection: Connection, listed: Collection[str]) -> set[str]:
    """The listed ones that would be on probation otherwise."""
    query = select(_ASSET.name).where(~HAS_SERVED)
    parts = in_parts(sorted(listed))
    return {name for part in parts for name in connection.scalars(query.where(_ASSET.name.in_(part)))}


def on_probation(
    connection: Connection, listed: Collection[str], limit: int, offset: int = 0
) -> tuple[int, list[AssetRecord]]:
    """How many there are, and some of them: the nearest to ending it first."""
    spared = _exempt(connection, listed)
    total = connection.execute(select(func.count()).where(~HAS_SERVED)).scalar_one() - len(spared)
    order = _ASSET.readings.desc(), _ASSET.last_time.desc(), _ASSET.name
    query = select(assets).where(~HAS_SERVED).order_by(*order).limit(offset + limit + len(spared))
    rows = [row for row in connection.execute(query) if row.name not in spared]
    return total, [AssetRecord(*row) for row in rows[offset : offset + limit]]


def least_promising(
    connection: Connection, listed: Collection[str], *among: ColumnElement[bool]
) -> list[str]:
    """Names on probation: those with the fewest readings first, and of these the longest unheard."""
    query = select(_ASSET.name).where(~HAS_SERVED, *among)
    found = connection.scalars(query.order_by(_ASSET.readings, _ASSET.last_time, _ASSET.name))
    return [name for name in found if name not in listed]


def left_behind(connection: Connection, listed: Collection[str], source: str, length: int) -> list[str]:
    """Names on probation that their source has gone on without for that long, by its readings' times."""
    own = _ASSET.source == source
    latest = connection.scalar(select(func.max(_ASSET.last_time)).where(own)) or 0
    return least_promising(connection, listed, own, _ASSET.last_time < latest - length)


def sources_on_probation(connection: Connection) -> list[str]:
    return list(connection.scalars(select(_ASSET.source).where(~HAS_SERVED).distinct()))


def last_refusals(connection: Connection, reason: str) -> dict[str, int]:
    """By source: when a reading was last set aside for that reason."""
    query = select(rejected.c.source, func.max(rejected.c.time)).where(rejected.c.reason == reason)
    return dict(connection.execute(query.group_by(rejected.c.source)).all())


def still_reporting(connection: Connection, reason: str, since: int) -> set[str]:
    """The retired assets of which a reading has been set aside for that reason since then."""
    retired = select(_ASSET.name).where(_ASSET.retired.is_not(None))
    query = select(rejected.c.place).where(rejected.c.reason == reason, rejected.c.time > since)
    return set(connection.scalars(retired)).intersection(connection.scalars(query.distinct()))
