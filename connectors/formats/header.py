"""Find the row that names the columns, below any titles."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from connectors.errors import UserError
from connectors.formats.decoded import MAX_COLUMNS, WHERE
from connectors.formats.names import fold, literal, numbered
from connectors.layout import ReadingsSettings

# The header must be among this many rows.
HEAD_ROWS = 250
_NUMBER_OR_TIME = re.compile(r"[-+]?[.,]?\d[-+\d\s.,:/TZeE]*")
_NOT_A_UNIT = re.compile(r"\d\d|^[-+]?[\d.,]+$|^(nan|null|#n/a)$", re.IGNORECASE)
TextRow = Sequence[str]


@dataclass(frozen=True)
class Header:
    row: int
    # The first row of data: a row of units may lie between.
    body: int
    # One for each cell; None for a column with neither name nor values.
    names: list[str | None]
    units: dict[str, str]


def _filled(row: TextRow) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _numeric(row: TextRow) -> int:
    return sum(bool(_NUMBER_OR_TIME.fullmatch(cell.strip())) for cell in row)


def names_found(row: TextRow, layout: ReadingsSettings) -> int:
    """How many of the layout's columns this row names."""
    wanted = {fold(name) for name in (*layout.key_columns().values(), *layout.value)}
    return len(wanted & {fold(cell) for cell in row if len(cell) <= 256})


def _header_row(rows: Sequence[TextRow], layout: ReadingsSettings) -> int:
    if layout.header_row:
        return min(layout.header_row, len(rows)) - 1
    filled = [_filled(row) for row in rows]
    found = [(names_found(row, layout), width) for row, width in zip(rows, filled, strict=True)]
    usual = sorted(width for width in filled if width)[len([w for w in filled if w]) // 2]
    named, width = max(found)
    if named and 2 * width >= usual:
        return found.index((named, width))
    # Otherwise the fullest row of words just above the first full row with numbers.
    data = next(
        (
            at
            for at, row in enumerate(rows)
            if 2 * _numeric(row) >= filled[at] > 0.6 * usual and filled[at] > 2
        ),
        None,
    )
    if data is None:
        data = next(
            (at for at, row in enumerate(rows) if at and filled[at] >= usual and _numeric(row)), len(rows)
        )
    above = [
        at for at in range(data) if filled[at] and not re.match("#(group|datatype|default)$", rows[at][0])
    ]
    distinct = {at: len({cell for cell in rows[at] if cell.strip()}) for at in above}
    return max(
        distinct, key=distinct.__getitem__, default=next(at for at, width in enumerate(filled) if width)
    )


def column_names(cells: TextRow, below: Sequence[TextRow]) -> list[str | None]:
    below = [row for row in below if _filled(row)]
    names: list[str | None] = []
    unnamed = 0
    for at, cell in enumerate(cells):
        name = " ".join(cell.replace("\ufeff", "").split())
        if not name and 2 * sum(_filled(row[at : at + 1]) for row in below) > len(below):
            unnamed += 1
            name = "unnamed" if unnamed == 1 else f"unnamed_{unnamed}"
        names.append(literal(name) or None)
    counts = Counter([*names, WHERE])
    return [numbered(name, at + 1) if name and counts[name] > 1 else name for at, name in enumerate(names)]


def _is_units(row: TextRow, below: Sequence[TextRow]) -> bool:
    """Words above the first numbers, unless they come again below, as an asset's name does."""
    words = {(at, cell.strip()) for at, cell in enumerate(row) if cell.strip() not in ("", "-")}
    later = {(at, cell.strip()) for other in below for at, cell in enumerate(other)}
    return bool(_filled(row) and _numeric(below[0])) and not (
        words & later or any(_NOT_A_UNIT.search(word) for _, word in words)
    )


def find_header(rows: Sequence[TextRow], layout: ReadingsSettings, origin: str) -> Header | None:
    """None when every row is empty."""
    if not any(map(_filled, rows)):
        return None
    if max(map(len, rows)) > MAX_COLUMNS:
        raise UserError(f"{origin} has more than {MAX_COLUMNS:,} columns, which is the limit; export fewer")
    at = _header_row(rows, layout)
    cells, below = rows[at], rows[at + 1 : at + 21]
    names = column_names(cells, below)
    if len(below) > 1 and _is_units(below[0], below[1:]):
        units = {name: unit.strip() for name, unit in zip(names, below[0], strict=False) if name}
        return Header(at, at + 2, names, units)
    return Header(at, at + 1, names, {})
