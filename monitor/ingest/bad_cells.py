"""Cells that became missing values."""

from typing import NamedTuple


class BadCells(NamedTuple):
    """Those of one asset and field, for one reason."""

    asset: str
    field: str
    reason: str
    cells: int
    # Where the latest was, and what it held.
    place: str = ""
    text: str = ""
