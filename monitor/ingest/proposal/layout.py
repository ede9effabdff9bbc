"""Propose the `readings` section: the columns that hold time, asset and tags."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from connectors.errors import UserError
from connectors.formats.decoded import Decoded, joined
from connectors.formats.files import read_file
from connectors.formats.names import Columns, listed
from connectors.formats.times import TimeKind, read_times
from connectors.layout import ReadingsSettings
from connectors.presets import PRESETS
from monitor.ingest.cells import Cells, as_text, coded
from monitor.ingest.cleaning import time_cells
from monitor.ingest.proposal.draft import Section, mentions
from monitor.ingest.proposal.tag_grid import find_grid
from monitor.ingest.survey import proven_date_order

_SAMPLE_CELLS = 2_000_000
_ROWS_TRIED = 500
_TIME = "time* date* stamp* zeit* datum* fecha* ts t epoch unnamed 时间* 日期*"
_ASSET = (
    "tank* asset* device* unit equipment machine station vessel pump silo behälter* cuve tanque 罐* 设备*"
)
_TAG = "tag* name id field item variable point sensor metric path signal parameter"
_VALUE = "value val v wert messwert valeur valor reading"
_QUALITY = "quality q validity status qualität qualité calidad"
_UNIT = "unit units uom einheit unité unidad"


@dataclass
class Excerpt:
    table: pl.DataFrame
    # Each column or tag with a unit that the file gives for it.
    units: list[tuple[str, str]]
    whole: bool
    readings: Section
    # The names that can become fields.
    fields: list[str]

    @property
    def layout(self) -> ReadingsSettings:
        return ReadingsSettings.model_validate(self.readings.keys)


def _read(path: Path, layout: ReadingsSettings) -> tuple[pl.DataFrame, list[tuple[str, str]], bool]:
    """The first rows, their units, and whether they are the whole file."""
    parts: list[Decoded] = []
    cells = 0
    for part in read_file(path, layout):
        parts.append(part)
        cells += part.table.height * part.table.width
        if cells > _SAMPLE_CELLS:
            break
    whole = joined(parts)
    if whole.table.is_empty():
        first = next(
            (f"{row.where}: {row.reason}" for row in whole.unreadable), "it is empty, or has only a header"
        )
        raise UserError(f"{path} holds no readings: {first}")
    return whole.table, list(parts[0].units.items()), cells <= _SAMPLE_CELLS


def excerpt_of(path: Path, given: dict[str, Any]) -> Excerpt:
    """`given` holds the keys of `readings` that the user has settled."""
    readings = Section(dict(given))
    excerpt = Excerpt(*_read(path, ReadingsSettings.model_validate(given)), readings, [])
    if excerpt.table.width == 2 and re.search(r"[,;]| .* ", excerpt.table.columns[0]):
        raise UserError(f"{path} reads as one column; save it with commas, semicolons or tabs between cells")
    lists = [match[1] for name in excerpt.table.columns if (match := re.match(r"(.+?)\.1\.[^\d]", name))]
    if lists:
        readings.put("records", lists[0], "The list that holds the rows.")
        excerpt.table, _, excerpt.whole = _read(path, excerpt.layout)
    _choose_preset(excerpt)
    if not excerpt.layout.time:
        _choose_time(excerpt)
    Columns(excerpt.table.columns).require(excerpt.layout, str(path))
    if excerpt.layout.time:
        _settle_times(path, excerpt)
        if not excerpt.layout.tag:
            _choose_long(excerpt)
    if not excerpt.layout.asset:
        _choose_asset(excerpt)
    _choose_fields(excerpt)
    return excerpt


def _free(excerpt: Excerpt) -> list[str]:
    columns, layout = Columns(excerpt.table.columns), excerpt.layout
    used = {
        found for name in (*layout.key_columns().values(), *layout.value) for found in columns.matching(name)
    }
    return [
        name
        for name in columns.names
        if name not in used and len(name) <= 256 and excerpt.table[name].count()
    ]


def _is_text(column: pl.Series) -> bool:
    return 2 * as_text(column).str.strip_chars().cast(pl.Float64, strict=False).count() < column.count()


def _choose_preset(excerpt: Excerpt) -> None:
    columns = Columns(excerpt.table.columns)
    for name in PRESETS:
        layout = ReadingsSettings.model_validate({"preset": name})
        if all(map(columns.matching, (*layout.key_columns().values(), layout.value[0]))):
            excerpt.readings.put("preset", name, "The file has this kind of export's columns.")
            return


def _choose_time(excerpt: Excerpt) -> None:
    layout, merits = excerpt.layout, {}
    head = excerpt.table.gather_every(1 + excerpt.table.height // _ROWS_TRIED)
    clock = None
    for name in _free(excerpt):
        column = head[name]
        if (
            column.cast(pl.String).str.contains(r"^(1899-12-3\d)?\D{0,4}\d\d?:\d\d(:\d\d\S*)?\D{0,7}$").sum()
        ) > 0.8 * len(column):
            clock = clock or name
        # Any count or volume could pass for a time, so a number needs a name that says so.
        elif mentions(name, _TIME) or _is_text(column):
            share = (read_times(column, layout).kinds != TimeKind.BROKEN).mean()
            if share > (0.4 if _is_text(column) and mentions(name, _TIME) else 0.8):
                merits[name] = (_is_text(column), column.n_unique(), mentions(name, _TIME))
    if not merits:
        excerpt.readings.remarks.append(
            "No column of times was recognised. `scan` needs none; for `replay`, set time and time_format."
        )
        return
    best = max(merits, key=merits.__getitem__)
    others = [name for name in merits if name != best]
    if clock and not (read_times(head[best], layout).values % 86_400_000_000).any():
        excerpt.readings.keys |= {"date": best, "time": clock}
    else:
        excerpt.readings.put(
            "time", best, f"Unsure: {listed(others)} could be the time too." if others else ""
        )


def _settle_times(path: Path, excerpt: Excerpt) -> None:
    if read_times(pl.Series([excerpt.layout.time]), excerpt.layout).kinds[0] != TimeKind.BROKEN:
        raise UserError(f"{path} has no header; add a first row that names the columns")
    kinds = read_times(time_cells(Cells(excerpt.table), excerpt.layout), excerpt.layout).kinds
    if (kinds == TimeKind.NEEDS_ORDER).mean() > 0.5:
        order = proven_date_order(path, excerpt.layout)
        excerpt.readings.put("date_order", order, "No other order makes dates of them all.")
    if "timezone" not in excerpt.readings.keys and (kinds != TimeKind.ABSOLUTE).mean() > 0.5:
        excerpt.readings.put(
            "timezone", "UTC", "Unsure: the times name no zone. Write the plant's, such as Europe/Berlin."
        )


def _choose_long(excerpt: Excerpt) -> None:
    table, free = excerpt.table, _free(excerpt)
    values = [name for name in free if mentions(name, _VALUE)]
    labels = [
        name for name in free if name not in values and _is_text(table[name]) and table[name].n_unique() > 1
    ]
    tags = [name for name in labels if mentions(name, _TAG) and not mentions(name, _ASSET)]
    quality = next((name for name in free if mentions(name, _QUALITY) and name not in values), None)
    others = [
        name for name in free if name not in (*values, *labels, quality) and table[name].n_unique() > 20
    ]
    if not values or not tags or others:
        return
    excerpt.readings.put(
        "tag", max(tags, key=lambda name: table[name].n_unique()), "Each row holds one value."
    )
    excerpt.readings.put("value", values)
    if quality:
        usual = as_text(table[quality]).drop_nulls().mode().sort()[0]
        excerpt.readings.put("quality", quality)
        excerpt.readings.put("good", [usual], "Unsure: this is only the most common code.")


def _choose_asset(excerpt: Excerpt) -> None:
    """The column that best tells apart rows of the same time."""
    layout, cells = excerpt.layout, Cells(excerpt.table)
    keys = [time_cells(cells, layout).alias("time"), cells.or_empty(layout.tag).alias("tag")]
    alone = pl.DataFrame(keys).n_unique() / excerpt.table.height if layout.time else 1
    merits = {}
    for name in _free(excerpt):
        column, named = excerpt.table[name], mentions(name, _ASSET)
        whole = as_text(column).str.contains(r"^\s*\d+\s*$").all()
        if not (whole or _is_text(column)) or column.n_unique() > max(len(column) / 2, 1):
            continue
        apart = pl.DataFrame([*keys, column.alias("asset")]).n_unique() / len(column)
        if (alone < 0.8 and apart > 0.9) or (
            named and _is_text(column) and not mentions(name, "state status mode unit")
        ):
            merits[name] = (round(apart, 1), named, not whole, -column.n_unique())
    if merits:
        best = max(merits, key=merits.__getitem__)
        excerpt.readings.put(
            "asset", best, f"It has {excerpt.table[best].drop_nulls().n_unique():,} different names."
        )


def _choose_fields(excerpt: Excerpt) -> None:
    layout = excerpt.layout
    names = [tag for tag in coded(Cells(excerpt.table).or_empty(layout.tag))[0] if 0 < len(tag) <= 200]
    excerpt.fields = list(dict.fromkeys(names)) if layout.tag else _free(excerpt)
    if layout.tag and (unit := next((name for name in _free(excerpt) if mentions(name, _UNIT)), None)):
        tags, units = Cells(excerpt.table).or_empty(layout.tag), excerpt.table[unit]
        excerpt.units = pl.DataFrame([as_text(tags), as_text(units)]).drop_nulls().unique().rows()
    if layout.asset or not layout.time:
        return
    grid = find_grid(excerpt.fields)
    # Columns are taken for tags only on strong evidence: x1, x2, y1 and y2 may well be one machine.
    if grid and (layout.tag or (grid.fill > 0.9 and len(grid.fields) > 2)):
        comment = f"Unsure: read as {grid.assets:,} assets with {len(grid.fields)} fields; see `preview`."
        excerpt.readings.put("tags", grid.tags, comment)
        excerpt.fields = grid.fields
