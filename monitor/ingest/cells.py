"""The cells of a table, by the names that the config uses."""

import math
import unicodedata
from collections.abc import Sequence

import numpy as np
import polars as pl

from connectors.formats.decoded import WHERE
from connectors.formats.names import Columns
from connectors.formats.unreadable import EXCERPT, Unreadable
from monitor.arrays import Ints


def as_text(column: pl.Series) -> pl.Series:
    text = column.cast(pl.String)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text


def coded(column: pl.Series) -> tuple[list[str], Ints]:
    """The different texts, trimmed and in one Unicode form, and which of them each row holds."""
    text = as_text(column).fill_null("")
    distinct = text.unique(maintain_order=True)
    codes = text.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int64)
    return [
        unicodedata.normalize("NFC", word.replace("\0", "").strip()) for word in distinct.to_list()
    ], codes


def number_in(text: str) -> float | None:
    try:
        return None if "_" in text or math.isnan(number := float(text)) else number
    except ValueError:
        return None


def first_filled(columns: Sequence[pl.Series]) -> pl.Series:
    if len(columns) == 1:
        return columns[0]
    texts = [as_text(column) for column in columns]
    filled = (pl.when(~text.str.contains(r"(?i)^\s*(null)?\s*$")).then(text) for text in texts)
    return pl.select(pl.coalesce(filled)).to_series()


class Cells:
    def __init__(self, table: pl.DataFrame) -> None:
        self.table, self.columns = table, Columns(table.columns)

    def clashing(self, name: str) -> list[str]:
        """Columns of this name that disagree. Messages that each spell a key their own way do not."""
        found = self.columns.called(name)
        if len(found) < 2:
            return []
        first = first_filled([self.table[column] for column in found])
        return found if any((as_text(self.table[column]) != first).any() for column in found[1:]) else []

    def get(self, name: str | None) -> pl.Series | None:
        """None when no column has this name, or when it is unclear which is meant."""
        found = self.columns.called(name) if name else []
        if name and self.clashing(name):
            found = [column for column in found if column == name]
        return first_filled([self.table[column] for column in found]) if found else None

    def or_empty(self, name: str | None) -> pl.Series:
        column = self.get(name)
        return pl.Series(dtype=pl.String).clear(self.table.height) if column is None else column

    def places(self) -> pl.Series:
        if WHERE in self.table.columns:
            return self.table[WHERE]
        return pl.Series(dtype=pl.String).clear(self.table.height)

    def set_aside(self, rows: Ints, reason: str) -> list[Unreadable]:
        if not len(rows):
            return []
        texts = self.table.drop(WHERE, strict=False)[rows].rows()
        return [
            Unreadable(
                place_name(place), reason, ", ".join("" if c is None else str(c) for c in text)[:EXCERPT]
            )
            for place, text in zip(self.places().gather(rows), texts, strict=True)
        ]


def place_name(place: int | str | None) -> str:
    return f"line {place}" if isinstance(place, int) else place or "a row"
