"""Propose the `readings` section: the columns that hold time, asset and tags."""

import re
from pathlib import Path
from typing import Any

import polars as pl

from connectors.errors import UserError
from connectors.formats.files import encoding_of
from connectors.formats.names import Columns, listed, unnumbered
from connectors.formats.sections import TITLE_TANK, TITLE_TIME, tank_in, time_in
from connectors.formats.totals import are_totals
from connectors.layout import ReadingsSettings
from connectors.presets import PRESETS
from connectors.words import counted
from monitor.ingest.cells import Cells, as_text, coded
from monitor.ingest.cleaning import time_cells
from monitor.ingest.proposal.cues import PERCENT, likely_unit, mentions, says_only
from monitor.ingest.proposal.draft import Section
from monitor.ingest.proposal.excerpt import Excerpt, free_columns, is_text, read_rows, stated_units
from monitor.ingest.proposal.tag_grid import column_for_each_tank, find_grid
from monitor.ingest.proposal.time_columns import TIME_WORDS, choose_time, settle_times
from monitor.ingest.proposal.total_rows import choose_totals, without_totals
from monitor.ingest.values import SWITCH_WORDS

_ASSET = (
    "tank* tk asset* device* unit equipment machine station vessel pump silo bullet sphere"
    " behälter* cuve bac réservoir citerne tanque depósito serbatoio *罐* *设备*"
)
_NAMING = "id name no nr num number code tag tags label ident serial site location"
_TAG = "tag* name id field item variable point sensor metric path signal parameter channel series entity"
_VALUE = "value val v wert messwert valeur valor reading"
# These also end the names of a wide table's columns, as in `Level_Avg`.
_STATISTIC = "mean avg average state last result measurement data"
_BESIDE_VALUE = f"{_STATISTIC} min* max* sum count std* index row id no"
_QUALITY = "quality q validity status qualität qualité calidad"
_GOOD = "good* ok valid true 192"
_UNIT = "unit units uom einheit unité unidad"


def excerpt_of(path: Path, given: dict[str, Any]) -> Excerpt:
    """`given` holds the keys of `readings` that the user has settled."""
    excerpt = Excerpt(readings := Section(dict(given)))
    if "encoding" not in given and (encoding := encoding_of(path, excerpt.layout)) != "utf-8":
        doubt = "Unsure: the file is not UTF-8. If names look garbled, give init its --encoding."
        readings.put("encoding", encoding, doubt * (encoding == "cp1252"))
    read_rows(path, excerpt)
    if excerpt.table.width == 2 and re.search(r"[,;]| .* ", excerpt.table.columns[0]):
        raise UserError(f"{path} reads as one column; save it with commas, semicolons or tabs between cells")
    lists = [match[1] for name in excerpt.table.columns if (match := re.match(r"(.+?)\.1\.[^\d]", name))]
    if lists:
        readings.put("records", lists[0], "The list that holds the rows.")
        read_rows(path, excerpt)
    table, excerpt.table = excerpt.table, without_totals(excerpt.table)
    _choose_preset(excerpt)
    if not excerpt.layout.time:
        choose_time(excerpt)
    if _choose_titles(excerpt):
        read_rows(path, excerpt)
        table, excerpt.table = excerpt.table, without_totals(excerpt.table)
    if excerpt.header_row:
        readings.put("header_row", excerpt.header_row, "Where the columns' names stand.")
    if not excerpt.layout.time:
        readings.remarks.append(
            "No column of times was recognised. `scan` needs none; for `replay`, set time and time_format."
        )
    Columns(excerpt.table.columns).require(excerpt.layout, str(path))
    if excerpt.layout.time:
        settle_times(path, excerpt)
        if not excerpt.layout.tag:
            _choose_long(excerpt)
    if not excerpt.layout.asset:
        _choose_asset(excerpt)
    _choose_fields(excerpt)
    excerpt.table = table
    choose_totals(excerpt)
    return excerpt


def _choose_preset(excerpt: Excerpt) -> None:
    columns = Columns(excerpt.table.columns)
    for name in PRESETS:
        layout = ReadingsSettings.model_validate({"preset": name})
        if all(map(columns.matching, (*layout.key_columns().values(), layout.value[0]))):
            excerpt.readings.put("preset", name, "The file has this kind of export's columns.")
            return


def _choose_titles(excerpt: Excerpt) -> bool:
    """Whether the titles of a report's sections give what its columns do not."""
    layout, readings = excerpt.layout, excerpt.readings
    free = free_columns(excerpt)
    names_assets = layout.asset or any(
        mentions(name, _ASSET) and says_only(name, f"{_ASSET} {_NAMING}") for name in free
    )
    if not layout.time and names_assets and any(map(time_in, excerpt.titles)):
        readings.put("time", TITLE_TIME, "Unsure: no column has the time, so it is taken from each title.")
        return True
    if names_assets or layout.tag or not any(map(tank_in, excerpt.titles)):
        return False
    # It may also be the first of several names that stand side by side.
    if find_grid(free) or any(unnumbered(name) != name for name in free):
        return False
    readings.put("asset", TITLE_TANK, "Unsure: no column names the tank, so it is taken from each title.")
    return True


def _holds_units(column: pl.Series) -> bool:
    texts = as_text(column).drop_nulls().unique().to_list()
    known = any(likely_unit(text.strip()) or text.strip() in PERCENT for text in texts[:100])
    return mentions(column.name, _UNIT) and (known or not mentions(column.name, "unit"))


def _choose_long(excerpt: Excerpt) -> None:
    table, free = excerpt.table, free_columns(excerpt)
    free = [name for name in free if not _holds_units(table[name])]
    quality = next((name for name in free if mentions(name, _QUALITY) and not mentions(name, _VALUE)), None)
    values = [name for name in free if mentions(name, _VALUE)]
    values = values or [name for name in free if says_only(name, _STATISTIC) and not is_text(table[name])][:1]
    free = [name for name in free if name not in (*values, quality) and table[name].n_unique() > 1]
    labels = [name for name in free if is_text(table[name]) or says_only(name, "tag tagid id index")]
    labels = [name for name in labels if table[name].n_unique() <= max(table.height / 2, 2)]
    others = [name for name in free if name not in labels and not says_only(name, _BESIDE_VALUE)]
    others = [name for name in others if table[name].n_unique() > 20 and not mentions(name, TIME_WORDS)]
    tags = [name for name in labels if not mentions(name, _ASSET) or mentions(name, "tag* parameter")]
    named = [name for name in tags if mentions(name, _TAG)]
    # Where each row has its own unit, the one column of numbers holds the values, whatever it is called.
    if not values and len(others) == 1 and any(_holds_units(c) and c.n_unique() > 1 for c in table):
        values, others = others, []
    # Several columns of values are one for each type, so that a row fills only one.
    numbers = sum(as_text(table[name]).cast(pl.Float64, strict=False).count() for name in values)
    times = time_cells(Cells(table), excerpt.layout)
    tags = named or (tags if times.n_unique() < 0.8 * len(times) else [])
    if not values or not tags or others or numbers > 1.5 * table.height:
        return
    excerpt.readings.put(
        "tag", max(tags, key=lambda name: table[name].n_unique()), "Each row holds one value."
    )
    excerpt.readings.put("value", values)
    if quality:
        codes = as_text(table[quality]).drop_nulls()
        good = sorted(code for code in codes.unique() if says_only(code, _GOOD))
        excerpt.readings.put("quality", quality)
        doubt = "" if good else "Unsure: this is only the most common code."
        excerpt.readings.put("good", good or [codes.mode().sort()[0]], doubt)


def _choose_asset(excerpt: Excerpt) -> None:
    """The column that best tells apart rows of the same time."""
    layout, cells = excerpt.layout, Cells(excerpt.table)
    keys = [time_cells(cells, layout).alias("time"), cells.or_empty(layout.tag).alias("tag")]
    alone = pl.DataFrame(keys).n_unique() / excerpt.table.height if layout.time else 1
    merits = {}
    for name in free_columns(excerpt):
        column = excerpt.table[name]
        # `pump_fault` says something about a pump, and `pump_id` names it.
        named = says_only(name, f"{_ASSET} {_NAMING}") and (mentions(name, _ASSET) or column.n_unique() > 1)
        whole = as_text(column).str.contains(r"^\s*\d+\s*$").all()
        if not (whole or is_text(column)) or column.n_unique() > max(len(column) / 2, 1):
            continue
        if _holds_units(column) or as_text(column).str.to_lowercase().is_in(list(SWITCH_WORDS)).all():
            continue
        firsts = pl.DataFrame([*keys, column.alias("asset")]).to_struct().is_first_distinct()
        # One time may have several subtotals.
        apart = (firsts | are_totals(column)).sum() / len(column)
        if (alone < 0.8 and apart > 0.9) or (named and (not whole or mentions(name, "tank* asset*"))):
            merits[name] = (round(apart, 1), mentions(name, _ASSET), named, not whole, -column.n_unique())
    if merits:
        best = max(merits, key=merits.__getitem__)
        excerpt.readings.put(
            "asset", best, f"It has {counted(excerpt.table[best].drop_nulls().n_unique(), 'name')}."
        )


def _choose_fields(excerpt: Excerpt) -> None:
    layout = excerpt.layout
    names = [tag for tag in coded(Cells(excerpt.table).or_empty(layout.tag))[0] if 0 < len(tag) <= 200]
    excerpt.tags = excerpt.fields = list(dict.fromkeys(names)) if layout.tag else free_columns(excerpt)
    if layout.tag and (unit := next((name for name in free_columns(excerpt) if mentions(name, _UNIT)), None)):
        excerpt.units = stated_units(excerpt, Cells(excerpt.table).or_empty(layout.tag), excerpt.table[unit])
    if layout.asset or not layout.time:
        return
    grid = find_grid(excerpt.fields) or column_for_each_tank(
        excerpt.fields, {one.tag: one.text for one in excerpt.units}
    )
    # Columns are taken for tags only on strong evidence: x1, x2, y1 and y2 may well be one machine.
    if grid and (layout.tag or grid.is_of_tanks or (grid.fill > 0.9 and len(grid.fields) > 2)):
        comment = f"Unsure: read as {grid.assets:,} assets with {len(grid.fields)} fields; see `preview`."
        excerpt.readings.put("tags", grid.tags, comment)
        excerpt.fields, excerpt.grid = grid.fields, grid
        if others := [tag for tag in excerpt.tags if tag not in grid.places]:
            excerpt.readings.remarks.append(f"Unsure: left out, as they fit no asset: {listed(others)}.")
