"""Tell cheaply whose past readings have changed, and from when on."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from monitor.clock import NEVER
from monitor.store.ahead import values
from monitor.store.ahead.schema import rewrites
from monitor.store.database import in_parts, upsert

_KIND, _REMEMBERED = "rewrites", 20
_EVER = 2**62
_COUNTS = select(rewrites.c.asset, rewrites.c["count"]).where(
    rewrites.c.asset.in_(bindparam("assets", expanding=True))
)


class Rewrites(NamedTuple):
    """Of one asset."""

    made: int = 0
    # The first reading of each of the latest.
    firsts: Sequence[int] = ()

    def first_since(self, made: int) -> int:
        """The earliest reading that may have changed since so many had been made."""
        more = self.made - made
        return (
            min(self.firsts[len(self.firsts) - more :], default=_EVER)
            if 0 <= more <= len(self.firsts)
            else NEVER
        )


def note(connection: Connection, asset: str, first: int) -> None:
    """Of a locked asset."""
    before = of_assets(connection, [asset])[asset]
    one_more = upsert(connection, rewrites).values(asset=asset, count=before.made + 1)
    connection.execute(
        one_more.on_conflict_do_update(index_elements=["asset"], set_={"count": before.made + 1})
    )
    values.keep(connection, _KIND, {asset: Rewrites(before.made + 1, [*before.firsts, first][-_REMEMBERED:])})


def of_assets(connection: Connection, assets: Collection[str]) -> dict[str, Rewrites]:
    parts = (connection.execute(_COUNTS, {"assets": part}).all() for part in in_parts(list(assets)))
    counts = {asset: count for part in parts for asset, count in part}
    kept = values.load(connection, _KIND, counts)
    return {
        asset: Rewrites(*kept[asset])
        if asset in kept and kept[asset][0] == counts[asset]
        else Rewrites(counts.get(asset, 0))
        for asset in assets
    }
