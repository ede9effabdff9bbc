"""Tables parked on disk, so that a file of any length can be checked and sorted in bounded memory.

The rows are split into ranges of keys, and polars sorts each range. Its own streaming sort holds all the
rows in memory; SQLite and `heapq.merge` pass every row through Python.
"""

import io
import tempfile
from collections.abc import Iterator
from typing import IO

import numpy as np
import polars as pl

from connectors.errors import Unavailable

# One key in this many is kept, to cut the rows into ranges of about equal size.
_STRIDE = 256
_CELLS_IN_MEMORY = 1_000_000
_RANGE = "#range"
# Where a table starts in the file and its length, or else the table itself.
Parked = tuple[int, int] | pl.DataFrame


class Spool:
    """`key` names a column of integers. The first `held` bytes of tables stay in memory."""

    def __init__(self, file: IO[bytes], key: str, held: int = 0) -> None:
        self._file, self._key, self._room = file, key, held
        self._parts: list[Parked] = []
        self._marks: list[int] = []
        self._width = 1
        self.height = 0

    def add(self, table: pl.DataFrame) -> None:
        self._room -= int(table.estimated_size())
        self._parts.append(table if self._room > 0 else self._write(table))
        self._marks += np.sort(table[self._key].to_numpy())[::_STRIDE].tolist()
        self._width = max(self._width, table.width)
        self.height += table.height

    def _write(self, table: pl.DataFrame) -> Parked:
        try:
            parked = self._file.seek(0, io.SEEK_END), self._file.write(table.write_ipc(None).getbuffer())
            self._file.flush()
        except OSError as error:
            cure = "make room there, or set TMPDIR to another folder"
            raise Unavailable(f"cannot write to {tempfile.gettempdir()}: {error.strerror}; {cure}") from None
        return parked

    def _read(self, parked: Parked) -> pl.DataFrame:
        if isinstance(parked, pl.DataFrame):
            return parked
        self._file.seek(parked[0])
        return pl.read_ipc(self._file.read(parked[1]))

    def as_added(self) -> Iterator[pl.DataFrame]:
        return map(self._read, self._parts)

    def in_order(self) -> Iterator[pl.DataFrame]:
        """Rows with the same key stay in one table, in the order they were added."""
        step = max(_CELLS_IN_MEMORY // self._width // _STRIDE, 1)
        edges = np.unique(sorted(self._marks)[step::step])
        ranges: list[list[Parked]] = [[] for _ in range(len(edges) + 1)]
        for parked in self._parts:
            part = self._read(parked)
            numbers = pl.Series(_RANGE, np.searchsorted(edges, part[self._key].to_numpy()))
            pieces = part.with_columns(numbers).partition_by(_RANGE, include_key=False, as_dict=True)
            for (number,), piece in pieces.items():
                ranges[number].append(self._write(piece) if len(pieces) > 1 else parked)
        for within in filter(None, ranges):
            yield pl.concat(map(self._read, within), how="diagonal_relaxed").sort(
                self._key, maintain_order=True
            )
