"""Values that were worked out ahead, by kind and asset."""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import Connection, bindparam, delete, select

from monitor.store.ahead.schema import worked_out
from monitor.store.database import in_parts, put_rows
from monitor.store.schema import assets as stored_assets

_COLUMN = worked_out.c
# Built once: building a query costs more than running it.
_LOAD = select(_COLUMN.asset, _COLUMN.value).where(
    _COLUMN.kind == bindparam("kind"), _COLUMN.asset.in_(bindparam("assets", expanding=True))
)


def load(connection: Connection, kind: str, assets: Collection[str]) -> dict[str, Any]:
    parts = (connection.execute(_LOAD, {"kind": kind, "assets": part}) for part in in_parts(list(assets)))
    return {asset: value for part in parts for asset, value in part.all()}


def keep(connection: Connection, kind: str, values: Mapping[str, Any]) -> None:
    rows = [{"kind": kind, "asset": asset, "value": values[asset]} for asset in sorted(values)]
    put_rows(connection, worked_out, rows)


def kinds(connection: Connection) -> set[str]:
    return set(connection.scalars(select(_COLUMN.kind).distinct()))


def forget(connection: Connection, kinds: Collection[str]) -> None:
    connection.execute(delete(worked_out).where(_COLUMN.kind.in_(kinds)))


def forget_groups(connection: Connection) -> None:
    """They know their tanks by name, and a name that is given up may come back with another history."""
    connection.execute(delete(worked_out).where(_COLUMN.asset.not_in(select(stored_assets.c.name))))
