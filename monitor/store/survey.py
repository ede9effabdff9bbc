"""What `check` compares a config with. It reads only columns that the store's format has."""

import re
import zlib
from dataclasses import dataclass

from sqlalchemy import Column, ColumnElement, Connection, LargeBinary, case, func, select

from monitor.ingest.probation import PROBATION
from monitor.store.assets import IS_RESTING
from monitor.store.schema import acceptances, assets, blocks, incidents, models, readings, shapes
from monitor.store.settlement.schema import settlements

# The first formats with settlements, with retired assets, with maintenance windows, and with blocks.
_SETTLING, _RETIRING, _MAINTAINING, _PACKING = 5, 7, 8, 12
# A snapshot's fingerprints stand near its start, so thousands can be compared without being fetched whole.
_HEAD = 8192
_STAMP = re.compile(rb'"(version|layout|settings|gauging)":"?(\w+)')


@dataclass(frozen=True)
class Surveyed:
    """An asset of which readings are expected."""

    name: str
    source: str
    readings: int
    warmup: int
    first_time: int
    last_time: int
    # Those that its first and its latest stored reading have.
    first_fields: tuple[str, ...]
    last_fields: tuple[str, ...]
    # Its snapshot's `version`, `layout` and, once it has a balance, `gauging`. None without a snapshot.
    stamps: dict[str, str] | None


def of_assets(connection: Connection, store_format: int) -> list[Surveyed]:
    asset = assets.c
    fields = {key: tuple(names["fields"]) for key, names in connection.execute(select(shapes))}
    own = readings.c.asset == asset.name

    def of_first(time: Column[int]) -> list[ColumnElement[int]]:
        stored = time.table.c
        queries = (select(column).where(stored.asset == asset.name) for column in (time, stored.shape))
        return [query.order_by(time).limit(1).scalar_subquery() for query in queries]

    first = of_first(readings.c.time)
    if store_format >= _PACKING:
        packed = of_first(blocks.c.first)
        first = [
            case((packed[0] < first[0], one), else_=other) for one, other in zip(packed, first, strict=True)
        ]
    latest = select(readings.c.shape).where(own, readings.c.time == asset.last_time).scalar_subquery()
    query = (
        select(asset.name, asset.source, asset.readings, asset.warmup, first[0], asset.last_time)
        .add_columns(first[1], latest, _head(models.c.snapshot))
        .outerjoin_from(assets, models, models.c.asset == asset.name)
        .where(asset.readings >= PROBATION, ~_is_resting(store_format))
    )
    rows = connection.execute(query.order_by(asset.name))
    return [
        Surveyed(
            name, source, seen, warmup, since, until, fields[first], fields[last], head and _stamps(head)
        )
        for name, source, seen, warmup, since, until, first, last, head in rows
        if last in fields
    ]


def _is_resting(store_format: int) -> ColumnElement[bool]:
    if store_format >= _MAINTAINING:
        return IS_RESTING
    own = (acceptances.c.asset == assets.c.name) & (acceptances.c.after == assets.c.last_time)
    accepted = select(acceptances.c.asset).where(own, acceptances.c.kind == "silence").exists()
    return accepted | assets.c.retired.is_not(None) if store_format >= _RETIRING else accepted


def of_pools(connection: Connection, store_format: int) -> dict[str, dict[str, str]]:
    """The `version` and `settings` of each settlement."""
    if store_format < _SETTLING:
        return {}
    query = select(settlements.c.pool, _head(settlements.c.snapshot)).order_by(settlements.c.pool)
    return {pool: _stamps(head) for pool, head in connection.execute(query)}


def single_pools(connection: Connection, store_format: int) -> set[str]:
    """The settlements that are a tank's, and not a group's."""
    query = select(settlements.c.pool).join(assets, assets.c.name == settlements.c.pool)
    return set(connection.scalars(query)) if store_format >= _SETTLING else set()


def count_open(connection: Connection) -> dict[str, int]:
    """Incidents, by asset."""
    query = select(incidents.c.asset, func.count()).where(incidents.c.cleared.is_(None))
    return dict(connection.execute(query.group_by(incidents.c.asset)).all())


def _head(snapshot: ColumnElement[bytes]) -> ColumnElement[bytes]:
    return func.substr(snapshot, 1, _HEAD, type_=LargeBinary)


def _stamps(head: bytes) -> dict[str, str]:
    try:
        text = zlib.decompressobj().decompress(head).partition(b"\n")[0]
    except zlib.error:
        return {}
    return {key.decode(): value.decode() for key, value in reversed(_STAMP.findall(text))}
