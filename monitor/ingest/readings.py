"""Clean readings, as every later stage sees them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bools, Floats, Ints, Texts

# None where it is missing.
Cell = float | str | None


@dataclass(frozen=True)
class Readings:
    """One row a reading, and one column for each of the site's `field_names`."""

    times: Ints
    assets: Texts
    # NaN where the cell is missing or holds text.
    numbers: Floats
    # The text of cells that may be categories, None in the others. None as a whole when there are none.
    words: Texts | None = None

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: Ints | Bools | slice) -> Readings:
        words = None if self.words is None else self.words[rows]
        return Readings(self.times[rows], self.assets[rows], self.numbers[rows], words)

    def take(self, rows: Ints) -> Readings:
        """As indexing, which takes numpy several times as long for a matrix."""
        words = None if self.words is None else self.words.take(rows, axis=0)
        return Readings(self.times[rows], self.assets[rows], self.numbers.take(rows, axis=0), words)

    def cells(self) -> list[list[Cell]]:
        cells = np.where(np.isnan(self.numbers), np.array(None), self.numbers)
        rows: list[list[Cell]] = (
            cells if self.words is None else np.where(self.words.astype(bool), self.words, cells)
        ).tolist()
        return rows

    @classmethod
    def of_cells(
        cls, times: Sequence[int], assets: Sequence[str], rows: Sequence[Sequence[Cell]], fields: int
    ) -> Readings:
        """The inverse of `cells`."""
        cells = np.array(rows, object).reshape(len(rows), fields)
        is_text = np.vectorize(lambda cell: isinstance(cell, str), [bool])(cells)
        numbers = np.where(is_text, np.nan, cells).astype(float)
        words = np.where(is_text, cells, np.array(None)) if is_text.any() else None
        return cls(np.array(times, np.int64), np.array(assets, object), numbers, words)

    @classmethod
    def empty(cls, fields: int) -> Readings:
        return cls(np.empty(0, np.int64), np.empty(0, object), np.empty((0, fields)))

    @classmethod
    def join(cls, parts: Sequence[Readings]) -> Readings:
        words = None
        if any(part.words is not None for part in parts):
            words = np.concatenate(
                [np.full(p.numbers.shape, None) if p.words is None else p.words for p in parts]
            )
        return cls(
            np.concatenate([part.times for part in parts]),
            np.concatenate([part.assets for part in parts]),
            np.concatenate([part.numbers for part in parts]),
            words,
        )
