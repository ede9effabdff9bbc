"""What every decoder returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Unreadable:
    """A row or message that was set aside."""

    where: str
    reason: str
    text: str


@dataclass(frozen=True)
class Decoded:
    """The cells as they were written, and what could not be made into a row."""

    table: pl.DataFrame
    unreadable: Sequence[Unreadable] = ()
