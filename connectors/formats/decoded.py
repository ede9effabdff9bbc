"""What every decoder returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from connectors.errors import UserError
from connectors.formats.unreadable import Unreadable

# A decoder's own column: the row's number in its file, or the text that names its message.
WHERE = "#where"
MAX_COLUMNS = 16_384
MAX_ROW_SIZE = 2**20
# Rows that share few columns make a table far larger than their text. So many empty cells take 500 MB.
MAX_EMPTY_CELLS = 30_000_000


@dataclass(frozen=True)
class Decoded:
    """The cells as they were written, and what could not be made into a row."""

    table: pl.DataFrame
    unreadable: Sequence[Unreadable] = ()
    # What a row of units below the header says, by column.
    units: Mapping[str, str] = field(default_factory=dict)
    # How many of the file's lines or rows are dealt with, up to the end of this part.
    done: int = 0
    # The lines above the header.
    titles: Sequence[str] = ()
    # For `readings.header_row`, where a config could not count on the same header being found.
    header_row: int | list[int] | None = None


def joined(parts: Sequence[Decoded]) -> Decoded:
    tables = [part.table for part in parts if part.table.height]
    width = len({name for table in tables for name in table.columns})
    if sum(table.height * (width - table.width) for table in tables) > MAX_EMPTY_CELLS:
        raise UserError(f"the rows have {width:,} columns between them and share few; give all the same ones")
    return Decoded(
        pl.concat(tables, how="diagonal_relaxed") if tables else pl.DataFrame(),
        [row for part in parts for row in part.unreadable],
    )
