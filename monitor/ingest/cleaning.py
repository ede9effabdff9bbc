"""From a table of cells to samples: rows with a time in UTC, an asset and values."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from connectors.formats.decoded import WHERE
from connectors.formats.names import listed
from connectors.formats.times import NEEDS_ORDER, OTHER_ORDER, ROUNDED, TimeKind, read_times, with_date
from connectors.formats.totals import are_totals
from connectors.formats.unreadable import Unreadable
from connectors.layout import ReadingsSettings
from monitor.arrays import Bools, Ints
from monitor.config.site import Site
from monitor.ingest.bad_cell_counts import BadCellCounts
from monitor.ingest.cells import Cells, as_text, coded, first_filled
from monitor.ingest.field_column import FieldColumn
from monitor.ingest.local_time import LocalClock
from monitor.ingest.spellings import Spellings
from monitor.ingest.stored import NothingStored, Stored
from monitor.ingest.tags import TagMap
from monitor.ingest.values import Values, names_nothing

ONLY_ASSET = "asset"
_BROKEN_TIME = "the time cannot be read; for an unusual spelling, set readings.time_format"
_TOTALS = "it sums up other rows"
_LONGEST_NAME = 256
_REMEMBERED_TAGS = 1000


@dataclass
class Cleaned:
    samples: pl.DataFrame = field(default_factory=pl.DataFrame)
    rejected: list[Unreadable] = field(default_factory=list)
    bad_cells: BadCellCounts = field(default_factory=BadCellCounts)

    def count(self, name: str, samples: pl.DataFrame, values: Values) -> Values:
        for one in values.bad:
            self.bad_cells.add_rows(name, one.reason, samples[one.rows].with_columns(text=one.texts))
        return values


def _beside_keys(names: list[str], cells: Cells, layout: ReadingsSettings) -> list[str]:
    keys = {column for name in layout.key_columns().values() for column in cells.columns.called(name)}
    return [name for name in names if name not in keys]


def _value_cells(cells: Cells, layout: ReadingsSettings) -> pl.Series:
    names = []
    for pattern in layout.value:
        # Text that a wildcard finds beside a number only describes it.
        names += sorted(
            cells.columns.matching(pattern), key=lambda name: cells.table[name].dtype == pl.String
        )
    columns = [cells.table[name] for name in _beside_keys(names, cells, layout)]
    return first_filled(columns) if columns else cells.or_empty(None)


def time_cells(cells: Cells, layout: ReadingsSettings) -> pl.Series:
    time = cells.or_empty(layout.time)
    return with_date(cells.or_empty(layout.date), time) if layout.date else time


class Cleaner:
    def __init__(
        self, site: Site, layout: ReadingsSettings, state: Any = None, stored: Stored | None = None
    ) -> None:
        self._layout = layout
        grouped = (tank for tanks in site.groups.values() for tank in tanks)
        self._spellings = Spellings([*site.assets, *grouped], stored or NothingStored())
        self._rows: int = state["rows"] if state else 0
        self._clock = LocalClock(layout, dict(state["repeated_hour"]) if state else {})
        self._tags = TagMap(site, layout) if layout.tagged else None
        self._fields = [FieldColumn(site, layout, name) for name in site.field_names]
        self.unused_tags: dict[str, None] = {}

    def state(self) -> Any:
        return {"rows": self._rows, "repeated_hour": dict(self._clock.passed)}

    def absent_fields(self) -> list[str]:
        """The fields that no table has had so far."""
        return [column.name for column in self._fields if not column.seen]

    def clean(self, table: pl.DataFrame) -> Cleaned:
        result = Cleaned()
        if table.is_empty():
            return result
        cells = Cells(table)
        if self._tags and self._layout.tag:
            cells = self._wanted_tags(cells, self._tags)
        samples, cells = self._keyed(cells, result)
        if samples.is_empty():
            return result
        if self._tags is None:
            result.samples = self._values(samples, cells, result)
        elif self._layout.tag:
            result.samples = self._tag_rows(samples, cells, self._tags, result)
        else:
            result.samples = self._tag_columns(samples, cells, self._tags, result)
        return result

    def _wanted_tags(self, cells: Cells, tags: TagMap) -> Cells:
        """An export holds many tags that nothing reads. Their rows are no fault; a row with no tag is."""
        names, rows = coded(cells.or_empty(self._layout.tag))
        wanted = np.array([not name or self._find(tags, name) is not None for name in names])
        return cells if wanted.all() else Cells(cells.table.filter(wanted[rows]))

    def _find(self, tags: TagMap, tag: str) -> tuple[str | None, int] | None:
        found = tags.find(tag)
        if found is None and len(self.unused_tags) < _REMEMBERED_TAGS:
            self.unused_tags[tag[:_LONGEST_NAME]] = None
        return found

    def _keyed(self, cells: Cells, result: Cleaned) -> tuple[pl.DataFrame, Cells]:
        """Time, asset and place of the rows that have them, and the cells of those rows."""
        layout, height = self._layout, cells.table.height
        names, codes = (
            coded(cells.or_empty(layout.asset))
            if layout.asset
            else ([ONLY_ASSET], np.zeros(height, np.int64))
        )
        names = self._spellings.of(names)
        times, faults = self._times(cells, names, codes)
        nameless = np.array([names_nothing(name) for name in names], bool)
        faults[f"no asset in {layout.asset}"] = nameless[codes]
        faults[f"{_TOTALS}, by readings.totals"] = np.array([name in layout.totals for name in names], bool)[
            codes
        ]
        too_long = np.array([len(name) > _LONGEST_NAME for name in names], bool)
        faults[f"the asset's name is over the limit of {_LONGEST_NAME} characters"] = too_long[codes]
        if layout.tag:
            faults[f"no tag in {layout.tag}"] = (
                as_text(cells.or_empty(layout.tag)).str.strip_chars().fill_null("") == ""
            ).to_numpy()
        kept = np.ones(height, bool)
        for reason, rows in faults.items():
            result.rejected += cells.set_aside(np.flatnonzero(rows & kept), reason)
            kept &= ~rows
        samples = pl.DataFrame(
            {"time": times, "asset": pl.Series(names, dtype=pl.String).gather(codes), WHERE: cells.places()}
        )
        return (samples, cells) if kept.all() else (samples.filter(kept), Cells(cells.table.filter(kept)))

    def _times(self, cells: Cells, assets: list[str], codes: Ints) -> tuple[Ints, dict[str, Bools]]:
        layout, first = self._layout, self._rows
        if layout.time is None:
            self._rows += cells.table.height
            return np.arange(first, self._rows), {}
        column = time_cells(cells, layout)
        read = read_times(column, layout)
        times, skipped = read.values.copy(), np.zeros(len(column), bool)
        if len(local := np.flatnonzero(read.kinds == TimeKind.LOCAL)):
            tags = cells.or_empty(layout.tag)
            times[local], skipped[local] = self._clock.to_utc(
                times[local], lambda row: f"{assets[codes[local[row]]]}/{tags[int(local[row])] or ''}"
            )
        totals = read.kinds == TimeKind.BROKEN
        if totals.any():
            date, time = (are_totals(cells.or_empty(name)) for name in (layout.date, layout.time))
            totals &= (date | time).to_numpy()
        return times, {
            _TOTALS: totals,
            f"no time in {listed(filter(None, (layout.date, layout.time)))}": column.is_null().to_numpy(),
            _BROKEN_TIME: read.kinds == TimeKind.BROKEN,
            OTHER_ORDER: read.kinds == TimeKind.OTHER_ORDER,
            ROUNDED: read.kinds == TimeKind.ROUNDED,
            NEEDS_ORDER: read.kinds == TimeKind.NEEDS_ORDER,
            f"the clocks of {layout.timezone} skipped this time; check readings.timezone": skipped,
        }

    def _values(self, samples: pl.DataFrame, cells: Cells, result: Cleaned) -> pl.DataFrame:
        columns = []
        for at, column in enumerate(self._fields):
            values = result.count(column.name, samples, column.read(samples["asset"], cells))
            columns.append(pl.Series(f"n{at}", values.numbers))
            if values.words is not None:
                columns.append(pl.Series(f"w{at}", values.words.tolist(), pl.String))
        return samples.hstack(columns)

    def _one_field(
        self, at: int, samples: pl.DataFrame, cells: Cells, given: pl.Series, result: Cleaned
    ) -> pl.DataFrame:
        column = self._fields[at]
        values = result.count(column.name, samples, column.read(samples["asset"], cells, given))
        words = (
            cells.or_empty(None)
            if values.words is None
            else pl.Series(values.words.tolist(), dtype=pl.String)
        )
        fields = pl.Series("field", np.full(len(words), at))
        return samples.hstack([fields, pl.Series("n0", values.numbers), words.alias("w0")])

    def _tag_rows(self, samples: pl.DataFrame, cells: Cells, tags: TagMap, result: Cleaned) -> pl.DataFrame:
        names, codes = coded(cells.or_empty(self._layout.tag))
        found = [tags.find(name) or (None, -1) for name in names]
        assets = self._spellings.of_column(pl.Series([asset for asset, _ in found], dtype=pl.String)).gather(
            codes
        )
        samples = samples.with_columns(asset=assets.fill_null(samples["asset"])).with_row_index("order")
        values, fields = _value_cells(cells, self._layout), np.array([at for _, at in found])[codes]
        parts = []
        for at in np.unique(fields).tolist():
            rows = np.flatnonzero(fields == at)
            parts.append(self._one_field(at, samples[rows], Cells(cells.table[rows]), values[rows], result))
        return pl.concat(parts).sort("order").drop("order")

    def _tag_columns(
        self, samples: pl.DataFrame, cells: Cells, tags: TagMap, result: Cleaned
    ) -> pl.DataFrame:
        samples, parts = samples.with_row_index("order"), []
        for name in _beside_keys(cells.columns.names, cells, self._layout):
            if found := self._find(tags, name.strip()):
                asset, at = found
                own = samples.with_columns(asset=pl.lit(self._spellings.of([asset])[0])) if asset else samples
                column = cells.table[name]
                filled = (as_text(column).str.strip_chars() != "").fill_null(False)
                parts.append(self._one_field(at, own, cells, column, result).filter(filled))
        return pl.concat(parts).sort("order", maintain_order=True).drop("order") if parts else pl.DataFrame()
