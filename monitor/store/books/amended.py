"""Tell cheaply which periods lack something, and whether a closed month's readings have been amended."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import Connection, case, func, select

from monitor.clock import HOUR
from monitor.store.amending.amendments import Amendment, Stage
from monitor.store.amending.schema import amendments
from monitor.store.settlement.schema import unsettled

_COLUMN = amendments.c
UNFINISHED: tuple[Stage, ...] = ("waiting", "judged")


@dataclass(frozen=True)
class ReadingsMark:
    """How one asset's amendments stand, up to a month's end."""

    # Of the last. It falls back when those that are done are forgotten.
    serial: int = 0
    left_out: int = 0
    unfinished: int = 0

    def follows(self, earlier: "ReadingsMark") -> bool:
        counts_differ = (self.left_out, self.unfinished) != (earlier.left_out, earlier.unfinished)
        return counts_differ or self.serial > earlier.serial


def marks_until(connection: Connection, end: int) -> dict[str, ReadingsMark]:
    counts = (func.count(case((_COLUMN.stage.in_(stages), 1))) for stages in (["left_out"], UNFINISHED))
    query = select(_COLUMN.asset, func.max(_COLUMN.serial), *counts).where(_COLUMN.first <= end)
    return {asset: ReadingsMark(*mark) for asset, *mark in connection.execute(query.group_by(_COLUMN.asset))}


def tallies_until(connection: Connection, end: int) -> dict[str, list[tuple[object, ...]]]:
    """By asset, of those not done. Unlike a mark, these also change when one takes in more readings."""
    keys, found = (_COLUMN.asset, _COLUMN.stage), defaultdict(list)
    query = select(*keys, func.max(_COLUMN.serial), func.sum(_COLUMN.readings))
    query = query.where(_COLUMN.first <= end, _COLUMN.stage.in_([*UNFINISHED, "left_out"]))
    for asset, *tally in connection.execute(query.group_by(*keys).order_by(*keys)):
        found[asset].append(tuple(tally))
    return found


def since(connection: Connection, asset: str, mark: ReadingsMark, end: int) -> list[Amendment]:
    own = _COLUMN.asset == asset, _COLUMN.serial > mark.serial, _COLUMN.first <= end
    return [Amendment(**row._mapping) for row in connection.execute(select(amendments).where(*own))]


def stages(connection: Connection) -> list[list[str | int]]:
    """While these stay, no amendment has come or moved on."""
    query = select(_COLUMN.stage, func.count(), func.max(_COLUMN.serial)).group_by(_COLUMN.stage)
    return [list(row) for row in connection.execute(query.order_by(_COLUMN.stage))]


def left_out(connection: Connection) -> Iterator[tuple[int, int, int]]:
    """The times of the readings and tickets that are left out, with a number that changes when they do."""
    spans = select(func.min(_COLUMN.first), func.max(_COLUMN.last), func.sum(_COLUMN.serial))
    readings = spans.where(_COLUMN.stage == "left_out").group_by(_COLUMN.first // HOUR)
    for query in (readings, select(unsettled.c.start, unsettled.c.end, unsettled.c.serial)):
        yield from ((first, last, int(serials)) for first, last, serials in connection.execute(query))
