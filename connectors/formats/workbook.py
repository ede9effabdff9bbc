"""Excel workbooks."""

from collections.abc import Iterator
from pathlib import Path

import fastexcel
import polars as pl

from connectors.errors import UserError
from connectors.formats.decoded import WHERE, Decoded
from connectors.formats.header import HEAD_ROWS, Header, find_header, names_found
from connectors.formats.names import listed
from connectors.formats.sheet_trial import not_a_workbook, tried_sheets
from connectors.layout import ReadingsSettings

_CELLS_A_PART = 500_000


def _head(cells: pl.DataFrame) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in cells.head(HEAD_ROWS).rows()]


def _cells(book: fastexcel.ExcelReader, sheet: str) -> pl.DataFrame:
    texts = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
    numbers = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = []
    for text, number in zip(texts, numbers, strict=True):
        if number.count():
            # As text, the library rounds numbers to nine decimals.
            rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
            text = number.cast(pl.String).zip_with(rounded, text).alias(text.name)
        columns.append(text)
    return pl.DataFrame(columns)


def _table(data: bytes, origin: str, layout: ReadingsSettings) -> tuple[pl.DataFrame, Header] | None:
    tried_sheets(data, origin, [layout.sheet] if layout.sheet else None)
    book = fastexcel.read_excel(data)
    if layout.sheet and layout.sheet not in book.sheet_names:
        raise UserError(
            f"{origin} has no sheet {layout.sheet}; readings.sheet can be: {listed(book.sheet_names)}"
        )
    best, best_merit = None, (-1, False)
    for sheet in [layout.sheet] if layout.sheet else book.sheet_names:
        cells = _cells(book, sheet)
        if header := find_header(_head(cells), layout, origin):
            names = [name for name in header.names if name]
            merit = names_found(names, layout), len(names) > 1 and cells.height > header.body
            if merit > best_merit:
                best, best_merit = (cells, header), merit
    return best


def _without_midnights(column: pl.Series) -> pl.Series:
    """The library writes a date as its midnight, which for the end of a period is a day too early."""
    if column.dtype == pl.String and not column.str.contains(r"^\d{4}-\d\d-\d\d .*[1-9]").any():
        return column.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
    return column


def sheet_names(path: Path) -> list[str]:
    try:
        return tried_sheets(path.read_bytes(), str(path), [])
    except (OSError, UserError):
        raise UserError(f"{path} is missing, or is not a whole xlsx workbook; check the path") from None


def read_workbook(data: bytes, origin: str, layout: ReadingsSettings) -> Iterator[Decoded]:
    try:
        found = _table(data, origin, layout)
    except fastexcel.FastExcelError:
        raise not_a_workbook(origin) from None
    if found is None:
        return
    cells, header = found
    table = pl.DataFrame(
        [column.alias(name) for column, name in zip(cells, header.names, strict=True) if name]
    )
    filled = pl.any_horizontal(pl.exclude(WHERE).str.strip_chars() != "")
    table = table.with_row_index(WHERE, offset=1)[header.body :].filter(filled)
    if not layout.time_format:
        table = pl.DataFrame([_without_midnights(column) for column in table])
    step = 1 + _CELLS_A_PART // table.width
    for start in range(0, max(table.height, 1), step):
        part = table.slice(start, step)
        yield Decoded(part, (), header.units, part[WHERE][-1] if part.height else 0)
