"""From a table of cells to samples: rows with a time in UTC, an asset and values."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from connectors.formats.decoded import WHERE, Unreadable
from connectors.formats.names import listed
from connectors.formats.times import NEEDS_ORDER, OTHER_ORDER, Kind, read_times, with_date
from connectors.layout import ReadingsSettings
from monitor.arrays import Ints
from monitor.config.site import Site
from monitor.readings.cells import Cells, as_text, coded, first_filled
from monitor.readings.local_time import LocalClock
from monitor.readings.tags import TagMap
from monitor.readings.values import EMPTY_WORDS, FieldReader

ONLY_ASSET = "asset"
_LONGEST_NAME = 256
_REMEMBERED_TAGS = 1000


@dataclass
class Cleaned:
    samples: pl.DataFrame = field(default_factory=pl.DataFrame)
    rejected: list[Unreadable] = field(default_factory=list)
    bad_cells: Counter[tuple[str, str]] = field(default_factory=Counter)


def time_cells(cells: Cells, layout: ReadingsSettings) -> pl.Series:
    time = cells.or_empty(layout.time)
    return with_date(cells.or_empty(layout.date), time) if layout.date else time


class Cleaner:
    def __init__(self, site: Site, layout: ReadingsSettings, state: Any = None) -> None:
        self._site, self._layout = site, layout
        self._rows: int = state["rows"] if state else 0
        self._clock = LocalClock(layout, dict(state["repeated_hour"]) if state else {})
        self._tags = TagMap(site, layout) if layout.tagged else None
        self._readers = [self._readers_of(name) for name in site.field_names]
        # For telling the user what the data lacks, and what it has that nothing reads.
        self.fields_seen: set[str] = set()
        self.unused_tags: dict[str, None] = {}

    def state(self) -> Any:
        return {"rows": self._rows, "repeated_hour": dict(self._clock.passed)}

    def _readers_of(self, name: str) -> list[tuple[FieldReader, list[str]]]:
        """The field's usual reader, then one for each group of assets that differ from it."""
        site, groups = self._site, dict[str, list[str]]()
        for asset, own in site.assets.items():
            valve = any(role in own.inventory.model_fields_set for role in ("inlet", "outlet"))
            if name in own.fields or valve:
                roles = site.inventory_of(asset)
                settings = site.field(name, asset)
                shape = settings.model_dump_json(exclude={"range"}), not settings.range
                groups.setdefault(str((shape, roles.get("inlet"), roles.get("outlet"))), []).append(asset)
        special = [(FieldReader(site, self._layout, name, assets[0]), assets) for assets in groups.values()]
        return [(FieldReader(site, self._layout, name), []), *special]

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
            result.samples = samples.hstack(self._wide(samples, cells, result))
        elif self._layout.tag:
            result.samples = self._long(samples, cells, self._tags, result)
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
        times, faults = self._times(cells, names, codes)
        nameless = np.array([name.lower() in EMPTY_WORDS for name in names], bool)
        faults[f"no asset in {layout.asset}"] = nameless[codes]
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

    def _times(self, cells: Cells, assets: list[str], codes: Ints) -> tuple[Ints, dict[str, Any]]:
        layout, first = self._layout, self._rows
        if layout.time is None:
            self._rows += cells.table.height
            return np.arange(first, self._rows), {}
        column = time_cells(cells, layout)
        read = read_times(column, layout)
        times, skipped = read.values.copy(), np.zeros(len(column), bool)
        if len(local := np.flatnonzero(read.kinds == Kind.LOCAL)):
            tags = cells.or_empty(layout.tag)
            times[local], skipped[local] = self._clock.to_utc(
                times[local], lambda row: f"{assets[codes[local[row]]]}/{tags[int(local[row])] or ''}"
            )
        return times, {
            f"no time in {listed(filter(None, (layout.date, layout.time)))}": column.is_null().to_numpy(),
            "the time cannot be read; for an unusual spelling, set readings.time_format": read.kinds
            == Kind.BROKEN,
            OTHER_ORDER: read.kinds == Kind.OTHER_ORDER,
            NEEDS_ORDER: read.kinds == Kind.NEEDS_ORDER,
            f"the clocks of {layout.timezone} skipped this time; check readings.timezone": skipped,
        }

    def _read(
        self, at: int, assets: pl.Series, cells: Cells, given: pl.Series | None, result: Cleaned
    ) -> tuple[pl.Series, pl.Series | None]:
        """One field's numbers and words, from the `given` cells or else from its own column."""
        numbers, words = np.full(len(assets), np.nan), None
        left = np.ones(len(assets), bool)
        for reader, own in reversed(self._readers[at]):
            rows = assets.is_in(own).to_numpy() if own else left
            left = left & ~rows
            choices = (
                (given, cells.get(reader.settings.column), cells.get(reader.name))
                if given is None
                else (given,)
            )
            column = next((choice for choice in choices if choice is not None), None)
            if column is None and cells.clashing(reader.name):
                result.bad_cells[reader.name, "several columns have this name"] += int(rows.sum())
            if column is None or not rows.any():
                continue
            self.fields_seen.add(reader.name)
            quality = cells.get(reader.quality)
            if not rows.all():
                column, quality = column.filter(rows), None if quality is None else quality.filter(rows)
            values = reader.read(column, quality)
            numbers[rows] = values.numbers
            if values.words is not None:
                words = np.full(len(assets), None) if words is None else words
                words[rows] = values.words
            result.bad_cells.update({(reader.name, reason): count for reason, count in values.bad.items()})
        return pl.Series(numbers), None if words is None else pl.Series(words.tolist(), dtype=pl.String)

    def _wide(self, samples: pl.DataFrame, cells: Cells, result: Cleaned) -> list[pl.Series]:
        columns = []
        for at in range(len(self._readers)):
            numbers, words = self._read(at, samples["asset"], cells, None, result)
            columns += [numbers.alias(f"n{at}")] + ([] if words is None else [words.alias(f"w{at}")])
        return columns

    def _one_field(
        self, at: int, samples: pl.DataFrame, cells: Cells, given: pl.Series, result: Cleaned
    ) -> pl.DataFrame:
        numbers, words = self._read(at, samples["asset"], cells, given, result)
        words = pl.Series(dtype=pl.String).clear(len(numbers)) if words is None else words
        return samples.hstack(
            [pl.Series("field", np.full(len(numbers), at)), numbers.alias("n0"), words.alias("w0")]
        )

    def _long(self, samples: pl.DataFrame, cells: Cells, tags: TagMap, result: Cleaned) -> pl.DataFrame:
        layout = self._layout
        names, codes = coded(cells.or_empty(layout.tag))
        found = [tags.find(name) or (None, -1) for name in names]
        assets = pl.Series([asset for asset, _ in found], dtype=pl.String).gather(codes)
        samples = samples.with_columns(asset=assets.fill_null(samples["asset"])).with_row_index("order")
        keys = {column for name in layout.key_columns().values() for column in cells.columns.called(name)}
        columns = [
            cells.table[c]
            for pattern in layout.value
            for c in cells.columns.matching(pattern)
            if c not in keys
        ]
        values = first_filled(columns) if columns else cells.or_empty(None)
        fields, parts = np.array([at for _, at in found])[codes], []
        for at in np.unique(fields):
            rows = np.flatnonzero(fields == at)
            parts.append(
                self._one_field(int(at), samples[rows], Cells(cells.table[rows]), values.gather(rows), result)
            )
        return pl.concat(parts).sort("order").drop("order")

    def _tag_columns(
        self, samples: pl.DataFrame, cells: Cells, tags: TagMap, result: Cleaned
    ) -> pl.DataFrame:
        keys = {
            column for name in self._layout.key_columns().values() for column in cells.columns.called(name)
        }
        samples, parts = samples.with_row_index("order"), []
        for name in cells.columns.names:
            if name not in keys and (found := self._find(tags, name)):
                asset, at = found
                own = samples.with_columns(asset=pl.lit(asset)) if asset else samples
                column = cells.table[name]
                parts.append(self._one_field(at, own, cells, column, result).filter(column.is_not_null()))
        return pl.concat(parts).sort("order", maintain_order=True).drop("order") if parts else pl.DataFrame()
