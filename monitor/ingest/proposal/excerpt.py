"""The first rows of a file, and what has been made of them so far."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import polars as pl

from connectors.errors import UserError
from connectors.formats.decoded import Decoded, joined
from connectors.formats.files import read_file
from connectors.formats.names import Columns
from connectors.formats.unreadable import Unreadable
from connectors.layout import ReadingsSettings
from monitor.ingest.cells import Cells, as_text, coded
from monitor.ingest.proposal.draft import Section
from monitor.ingest.proposal.tag_grid import TagGrid

_SAMPLE_CELLS = 2_000_000


class StatedUnit(NamedTuple):
    """What the file says of a column or a tag."""

    tag: str
    text: str
    # Where a column names the asset.
    asset: str | None = None


@dataclass
class Excerpt:
    readings: Section
    table: pl.DataFrame = field(default_factory=pl.DataFrame)
    unreadable: list[Unreadable] = field(default_factory=list)
    titles: list[str] = field(default_factory=list)
    header_row: int | list[int] | None = None
    units: list[StatedUnit] = field(default_factory=list)
    # About how much of the file it is.
    share: float = 1
    # The columns or tags, and the names that can become fields.
    tags: list[str] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)
    grid: TagGrid | None = None

    @property
    def layout(self) -> ReadingsSettings:
        return ReadingsSettings.model_validate(self.readings.keys)


def read_rows(path: Path, excerpt: Excerpt) -> None:
    """The first rows."""
    parts: list[Decoded] = []
    cells, reached = 0, [0]
    for part in read_file(path, excerpt.layout, reached.append):
        if cells > _SAMPLE_CELLS:
            excerpt.share = reached[-1] / path.stat().st_size
            break
        parts.append(part)
        cells += part.table.height * part.table.width
    whole = joined(parts)
    if whole.table.is_empty():
        first = next(
            (f"{row.where}: {row.reason}" for row in whole.unreadable), "it is empty, or has only a header"
        )
        raise UserError(f"{path} holds no readings: {first}")
    excerpt.table, excerpt.unreadable = whole.table, list(whole.unreadable)
    excerpt.units = [StatedUnit(*pair) for pair in parts[0].units.items()]
    excerpt.titles, excerpt.header_row = list(parts[0].titles), parts[0].header_row


def free_columns(excerpt: Excerpt) -> list[str]:
    columns, layout = Columns(excerpt.table.columns), excerpt.layout
    used = {
        found for name in (*layout.key_columns().values(), *layout.value) for found in columns.matching(name)
    }
    return [
        name
        for name in columns.names
        if name not in used and len(name) <= 256 and excerpt.table[name].count()
    ]


def is_text(column: pl.Series) -> bool:
    return 2 * as_text(column).str.strip_chars().cast(pl.Float64, strict=False).count() < column.count()


def names_in(column: pl.Series) -> pl.Series:
    names, codes = coded(column)
    return pl.Series(names, dtype=pl.String).gather(codes)


def stated_units(excerpt: Excerpt, tags: pl.Series, units: pl.Series) -> list[StatedUnit]:
    """From a tag and a unit for each row."""
    assets = names_in(Cells(excerpt.table).or_empty(excerpt.layout.asset))
    rows = pl.DataFrame({"tag": as_text(tags), "unit": as_text(units), "asset": assets})
    return [StatedUnit(*row) for row in rows.drop_nulls().unique(maintain_order=True).rows()]
