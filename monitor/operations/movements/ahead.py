"""Each pool's recent movements as the daemon has matched them, for as long as nothing has changed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from connectors.errors import Unavailable
from monitor.clock import span
from monitor.ingest.tickets.table import known_places
from monitor.inventory.matching.gauged import FINEST
from monitor.inventory.matching.movements import Matched, Movement
from monitor.inventory.matching.stretches import LONGEST_CHAIN
from monitor.store.ahead import rewrites, values
from monitor.store.assets import AssetRecord
from monitor.store.basis import digest, settings_digest
from monitor.store.database import now
from monitor.store.movements import movements_around, pruning_felt
from monitor.store.settlement import tickets
from monitor.store.settlement.tickets import Change
from monitor.store.store import Store

Pools = Mapping[str, Sequence[AssetRecord]]
Kept = dict[str, Any]
# The pending ones are also kept by themselves, as most pages want no others.
Kind = Literal["movements", "pending"]
# Later than any ticket, and far from the end of a 64-bit integer.
OPEN_END = 2**60
# What stands is stored anew after so many tickets of other pools, so that few have to be looked through.
_MOST_NEWS = 2000


class RecentMovements:
    """Takes note of how things stand before it reads a figure, so that a change meanwhile is found later."""

    def __init__(self, store: Store, records: Sequence[AssetRecord]) -> None:
        self._store, self._moment, names = store, now(), [record.name for record in records]
        self._places = known_places(store.site, names)
        self._site = digest(settings_digest(store), names, Movement._fields)
        with store.reading() as connection:
            self._serial, self._rewrites = (
                tickets.last_serial(connection),
                rewrites.of_assets(connection, names),
            )

    def between(self, pools: Pools, start: int, end: int, kind: Kind = "movements") -> list[Movement]:
        """Newest first. What is not stored, or no longer stands, is matched now."""
        kept, found = self._kept(kind, pools, start), list[Movement]()
        for pool in pools:
            if pool in kept and kept[pool]["changed"] == OPEN_END:
                found += map(Movement._make, kept[pool]["movements"])
            else:
                found += _of_kind(kind, self._matched(pool, start, end).movements)
        within = [movement for movement in found if start <= movement.end < end]
        return sorted(within, key=lambda movement: (-movement.end, movement.asset))

    def keep(self, pools: Pools, start: int) -> Iterator[str]:
        """Brings what is stored up to date, and names each pool that is done. One fault stops no other."""
        kept, failure = self._kept("pending", pools, start), None
        for pool, tanks in pools.items():
            one = kept.get(pool)
            if one and one["changed"] == OPEN_END and self._serial - one["serial"] < _MOST_NEWS:
                continue
            try:
                self._keep(pool, tanks, start, self._carried_on(pool, one, start) if one else None)
            except Unavailable:
                raise
            except Exception as error:
                error.add_note(f"while matching the movements of {pool}")
                failure = failure or error
            else:
                yield pool
        if failure:
            raise failure

    def _keep(self, pool: str, tanks: Sequence[AssetRecord], start: int, matched: Matched | None) -> None:
        matched = matched or self._matched(pool, start, OPEN_END)
        stamp = {
            "basis": self._basis(pool, tanks, start),
            "start": start,
            "read": [[one.last_time, self._rewrites[one.name].made] for one in tanks],
            "serial": self._serial,
            "moment": self._moment,
            "holds": [matched.holds_from, matched.holds_until],
        }
        with self._store.transaction() as connection:
            for kind in ("movements", "pending"):
                values.keep(
                    connection, kind, {pool: stamp | {"movements": _of_kind(kind, matched.movements)}}
                )

    def _carried_on(self, pool: str, stamp: Kept, start: int) -> Matched | None:
        """Those stored up to a seam before the change, and the rest anew. None if they do not meet there."""
        assert self._store.site.movements
        # Time alone changes only those that were not yet due.
        seam = min(stamp["changed"], stamp["moment"] - span(self._store.site.movements.due)) - LONGEST_CHAIN
        if seam <= start or self._moment < stamp["moment"]:
            return None
        with self._store.reading() as connection:
            kept = values.load(connection, "movements", [pool]).get(pool)
        if not kept or any(kept[key] != stamp[key] for key in kept.keys() - {"movements"}):
            return None
        old, new = list(map(Movement._make, kept["movements"])), self._matched(pool, seam, OPEN_END)
        if _across(old, seam) != _across(new.movements, seam):
            return None
        movements = [*(one for one in old if start <= one.end < seam), *new.movements]
        movements.sort(key=lambda one: (one.start, one.end, one.asset))
        return replace(new, movements=movements, holds_from=max(new.holds_from, stamp["holds"][0]))

    def _matched(self, pool: str, start: int, end: int) -> Matched:
        return movements_around(self._store, pool, start, end, self._moment, self._places)

    def _basis(self, pool: str, tanks: Sequence[AssetRecord], start: int) -> str:
        return digest(self._site, pool, [pruning_felt(self._store.site, one, start) for one in tanks])

    def _kept(self, kind: Kind, pools: Pools, start: int) -> dict[str, Kept]:
        """Each with the time from which its readings and tickets have `changed`, or OPEN_END if it stands."""
        with self._store.reading() as connection:
            kept = {
                pool: one
                for pool, one in values.load(connection, kind, pools).items()
                if one["basis"] == self._basis(pool, pools[pool], one["start"]) and one["start"] <= start
            }
            if not kept:
                return {}
            serial, since = (min(one[key] for one in kept.values()) for key in ("serial", "moment"))
            at = tickets.by_place(
                tickets.changes_up_to(connection, OPEN_END, serial, (since + 1, self._moment))
            )
        return {
            pool: one | {"changed": min(self._changes(pool, pools[pool], one, at), default=OPEN_END)}
            for pool, one in kept.items()
        }

    def _changes(
        self, pool: str, tanks: Sequence[AssetRecord], kept: Kept, at: Mapping[str, Sequence[Change]]
    ) -> Iterator[int]:
        for tank, (last_time, rewritten) in zip(tanks, kept["read"], strict=True):
            # Of readings that come faster than `FINEST`, only the first counts.
            if tank.last_time // FINEST != last_time // FINEST:
                yield min(tank.last_time, last_time)
            if (own := self._rewrites[tank.name]).made != rewritten:
                yield own.first_since(rewritten)
        if not kept["holds"][0] <= self._moment <= kept["holds"][1]:
            yield kept["moment"]
        for place in (pool, *self._store.site.tanks_in(pool)):
            for change in at.get(place, ()):
                if change.serial > kept["serial"] or (change.posted or 0) > kept["moment"]:
                    yield change.start


def _across(movements: Sequence[Movement], time: int) -> list[tuple[object, ...]]:
    return [(one.start, one.end, one.tickets, one.state) for one in movements if one.start <= time <= one.end]


def _of_kind(kind: Kind, movements: Sequence[Movement]) -> list[Movement]:
    return [movement for movement in movements if kind == "movements" or movement.state == "pending"]
