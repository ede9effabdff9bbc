"""Samples parked on disk, so that a file of any length can be checked and sorted in bounded memory."""

import io
from collections.abc import Iterator
from typing import IO

import numpy as np
import polars as pl

from monitor.arrays import Ints

# One time in this many is kept, to cut the samples into ranges of about equal size.
_STRIDE = 256
_CELLS_IN_MEMORY = 1_000_000
Extent = tuple[int, int]


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._parts: list[Extent] = []
        self._marks: list[Ints] = []
        self._width = 1
        self.height = 0

    def add(self, samples: pl.DataFrame) -> None:
        self._parts.append(self._write(samples))
        self._marks.append(np.sort(samples["time"].to_numpy())[::_STRIDE].copy())
        self._width = max(self._width, samples.width)
        self.height += samples.height

    def _write(self, samples: pl.DataFrame) -> Extent:
        return self._file.seek(0, io.SEEK_END), self._file.write(samples.write_ipc(None).getbuffer())

    def _read(self, extent: Extent) -> pl.DataFrame:
        self._file.seek(extent[0])
        return pl.read_ipc(self._file.read(extent[1]))

    def as_added(self) -> Iterator[pl.DataFrame]:
        return map(self._read, self._parts)

    def by_time(self) -> Iterator[pl.DataFrame]:
        """Rows of one time stay in one frame, in the order they were added."""
        step = max(_CELLS_IN_MEMORY // self._width // _STRIDE, 1)
        edges = np.unique(np.sort(np.concatenate(self._marks))[step::step])
        ranges: list[list[Extent]] = [[] for _ in range(len(edges) + 1)]
        for part in self.as_added():
            found = np.searchsorted(edges, part["time"].to_numpy())
            order = np.argsort(found, kind="stable")
            numbers, starts = np.unique(found[order], return_index=True)
            for number, rows in zip(numbers, np.split(order, starts[1:]), strict=True):
                ranges[number].append(self._write(part[rows]))
        for extents in filter(None, ranges):
            yield pl.concat(map(self._read, extents), how="diagonal").sort("time", maintain_order=True)
