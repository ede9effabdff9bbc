"""Count the cells that became missing values, in bounded memory."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from connectors.formats.decoded import WHERE
from connectors.formats.unreadable import EXCERPT
from monitor.clock import iso
from monitor.ingest.bad_cells import BadCells
from monitor.ingest.cells import place_name

# Of a source. Beyond this many, the cells of further assets are counted together, under no name.
MOST_COUNTS = 1000


class BadCellCounts:
    def __init__(self) -> None:
        self._counts: dict[tuple[str, str, str], BadCells] = {}
        # By field and reason.
        self.first: dict[tuple[str, str], BadCells] = {}

    def __iter__(self) -> Iterator[BadCells]:
        return iter(self._counts.values())

    def add(self, one: BadCells) -> None:
        self.first.setdefault((one.field, one.reason), one)
        if one[:3] not in self._counts and len(self._counts) >= MOST_COUNTS:
            one = one._replace(asset="")
        before = self._counts.get(one[:3])
        self._counts[one[:3]] = one._replace(cells=one.cells + before.cells) if before else one

    def add_rows(self, field: str, reason: str, rows: pl.DataFrame) -> None:
        """`rows` has the asset, time and place of each cell, and its `text`."""

        def at(asset: str, cells: int, place: int | str | None, time: int, text: str | None) -> BadCells:
            where = f"the reading of {iso(time)}" if place is None else place_name(place)
            return BadCells(asset, field, reason, cells, where, (text or "")[:EXCERPT])

        about = pl.col(WHERE, "time", "text")
        self.first.setdefault((field, reason), at(*rows.head(1).select("asset", pl.len(), about).row(0)))
        for row in rows.group_by("asset", maintain_order=True).agg(pl.len(), about.last()).iter_rows():
            self.add(at(*row))

    def update(self, later: "BadCellCounts") -> None:
        self.first = later.first | self.first
        for one in later:
            self.add(one)

    def totals(self) -> Counter[tuple[str, str]]:
        """By field and reason."""
        totals = Counter[tuple[str, str]]()
        for one in self:
            totals[one.field, one.reason] += one.cells
        return totals
