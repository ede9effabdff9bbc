"""Where each asset stands."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, select

from monitor.store.database import in_parts
from monitor.store.schema import assets


@dataclass(frozen=True)
class AssetRecord:
    name: str
    source: str
    partition: str
    revision: int
    # Seen by its model. Scoring starts after `warmup` of them.
    readings: int
    warmup: int
    last_time: int
    # Retention has removed the readings before this time; None while all are kept.
    kept_since: int | None = None


def named(connection: Connection, names: Sequence[str]) -> dict[str, AssetRecord]:
    queries = (select(assets).where(assets.c.name.in_(part)) for part in in_parts(names))
    return {row.name: AssetRecord(*row) for query in queries for row in connection.execute(query)}
