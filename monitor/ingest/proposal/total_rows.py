"""Propose which of a report's rows and names only sum up others."""

from dataclasses import replace

import polars as pl

from connectors.formats.names import listed
from connectors.formats.totals import are_totals
from monitor.ingest.cells import Cells, as_text
from monitor.ingest.cleaning import time_cells
from monitor.ingest.proposal.excerpt import Excerpt, names_in
from monitor.ingest.proposal.sums import named_as_totals, totals_among


def without_totals(table: pl.DataFrame) -> pl.DataFrame:
    """They would make a column of times or of tanks' numbers look like one of words."""
    sums = pl.Series([False]).extend_constant(False, table.height - 1)
    for column in table[:, :5]:
        if (named := are_totals(column)).any():
            others = as_text(column).filter(~named).drop_nulls()
            # Among names, it may be a tank's or a tag's.
            if others.str.contains(r"^[\d\W]+$|\d:\d\d|\d[-/. ]\w+[-/. ]\d\d").sum() > 0.8 * len(others):
                sums |= named
    return table.filter(~sums) if sums.sum() <= 0.6 * len(sums) else table


def _numbers(excerpt: Excerpt) -> pl.DataFrame:
    """A row for each, with its time, asset and field."""
    layout, cells = excerpt.layout, Cells(excerpt.table)
    columns = [name for value in layout.value for name in cells.columns.matching(value)] or excerpt.tags
    keys = {"time": time_cells(cells, layout), "asset": names_in(cells.or_empty(layout.asset))}
    tags, parts = names_in(cells.or_empty(layout.tag)), []
    for name in columns:
        value = as_text(excerpt.table[name]).str.extract(r"^\s*([-+]?[\d.]+)").cast(pl.Float64, strict=False)
        parts.append(
            pl.DataFrame(keys | {"field": tags if layout.tag else name, "value": value}).with_row_index("row")
        )
    numbers = pl.concat(parts).drop_nulls("value").sort("row", maintain_order=True)
    if not excerpt.grid:
        return numbers
    places = pl.DataFrame(
        [(tag, *place) for tag, place in excerpt.grid.places.items()], ["tag", "asset", "field"], orient="row"
    )
    return numbers.drop("asset").rename({"field": "tag"}).join(places, "tag", maintain_order="left")


def choose_totals(excerpt: Excerpt) -> None:
    grid, readings = excerpt.grid, excerpt.readings
    assets = (
        pl.Series([asset for asset, _ in grid.places.values()])
        if grid
        else names_in(Cells(excerpt.table).or_empty(excerpt.layout.asset))
    )
    if not (named := named_as_totals(assets)) or not excerpt.tags:
        return
    totals = totals_among(_numbers(excerpt))
    if totals and grid:
        places = {tag: place for tag, place in grid.places.items() if place[0] not in totals}
        excerpt.grid = replace(grid, places=places)
        readings.remarks.append(f"Unsure: left out, as their values sum up others: {listed(totals)}.")
    elif totals:
        readings.put("totals", totals, "Unsure: their values sum up others, so they are not watched.")
    if tanks := [name for name in named if name not in totals]:
        cure = "leave it out of `tags`" if grid else "list it in `totals`"
        readings.remarks.append(
            f"Unsure: watched as tanks: {listed(tanks)}. If one only sums up others, {cure}."
        )
