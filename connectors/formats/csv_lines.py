"""Single lines of a CSV file."""

import csv
import re
from collections.abc import Sequence

from connectors.formats.decoded import MAX_ROW_SIZE
from connectors.formats.header import names_found
from connectors.layout import ReadingsSettings

# A quote that is still open after this many lines is a stray one.
LINES_IN_A_RECORD = 50
# This many values with the same number of decimals show a fixed format.
_EXAMPLES = 10
# The comma comes last: in a file with another separator it is often the decimal mark.
_SEPARATORS = "\t;|,"
csv.field_size_limit(MAX_ROW_SIZE)


def cells_of(text: str, separator: str) -> list[str]:
    """Empty when the quotes do not pair up."""
    if '"' not in text:
        return text.split(separator)
    try:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=separator != " ", strict=True))
    except csv.Error:
        return []


def record_at(lines: Sequence[str], start: int, separator: str) -> tuple[list[str], int]:
    """The cells of the record that starts at this line, and how many lines it takes."""
    for end in range(start, min(start + LINES_IN_A_RECORD, len(lines))):
        may_close = end == start or '"' in lines[end]
        if may_close and (cells := cells_of("\n".join(lines[start : end + 1]), separator)):
            return cells, end + 1 - start
    return [], 1


def is_cut_off(last: str, above: Sequence[str], separator: str) -> bool:
    """Whether a file's last value stops short of the decimals or seconds that all above it have.

    A file source waits for the line end instead. A file that is read once cannot, and many whole files
    lack the last line end, so only the shape of the value can tell a copy that was cut short.
    """
    *others, final = (line.rpartition(separator)[2].strip() for line in (*above, last))
    if not re.match(r"-?\d", final):
        return False
    *lengths, length = (
        len(re.sub(r"^[^.,:]*", "", cell)) for cell in (*others, final) if re.match(r"-?\d", cell)
    )
    return len(lengths) >= _EXAMPLES and len(set(lengths)) == 1 and length < lengths[0]


def fewest_cells(rows: Sequence[Sequence[str]], names: Sequence[str | None]) -> int:
    """A row may end before last columns that are mostly empty, as Excel leaves their separators out."""
    whole = [row for row in rows if len(row) == len(names)]
    return 1 + max(
        (
            at
            for at, name in enumerate(names)
            if name and 2 * sum(bool(row[at].strip()) for row in whole) >= len(whole)
        ),
        default=len(names) - 1,
    )


def separator_of(head: Sequence[str], layout: ReadingsSettings) -> str:
    """The mark that brings out the layout's columns, or else the one that splits the most lines."""

    def merit(separator: str) -> tuple[int, int]:
        rows = [row for line in head if separator in line and len(row := cells_of(line, separator)) > 1]
        return max((names_found(row, layout) for row in rows), default=0), len(rows)

    if layout.separator:
        return layout.separator
    merits = {separator: merit(separator) for separator in _SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    return best if any(merits[best]) else ","
