"""The times in which an asset is out of service."""

from collections.abc import Container, Iterable
from itertools import pairwise

import numpy as np

from monitor.arrays import Bools, Ints

# The end of an absence that has none yet.
UNTIL_FURTHER_NOTICE = 2**63 - 1
# In usual steps between readings: a longer one is nearer to two, and so lacks a reading.
_LONGEST_STEP = 1.5


class Absences:
    """Each leaves out its start, and includes its end: a reading of either moment may be stored already."""

    def __init__(self, spans: Iterable[tuple[int, int | None]] = ()) -> None:
        self.spans = sorted((start, UNTIL_FURTHER_NOTICE if end is None else end) for start, end in spans)

    def __bool__(self) -> bool:
        return bool(self.spans)

    def until(self, times: Ints) -> Ints:
        """For each time, the last end of those that began before it; 0 if none did."""
        if not self:
            return np.zeros(len(times), np.int64)
        starts, ends = np.array(self.spans, np.int64).T
        return np.maximum.accumulate(np.append(0, ends))[np.searchsorted(starts, times)]

    def cover(self, times: Ints) -> Bools:
        until = self.until(times)
        return np.asarray((until != 0) & (times <= until))

    def between(self, first: int, last: int) -> list[tuple[int, int]]:
        """Those that part a reading at `first` from one at `last`, or hold one of them."""
        return [(start, end) for start, end in self.spans if start < last and end >= first]

    def unfelt(self, before: Ints, times: Ints, every: int) -> list[int]:
        """The starts of those that held no reading and cost none. Steps run from `before` to `times`."""
        return [
            start
            for start, end in self.spans
            if (row := np.searchsorted(times, end, "right")) < len(times)
            and before[row] <= start
            and times[row] - before[row] <= _LONGEST_STEP * every
        ]

    def without(self, starts: Container[int]) -> "Absences":
        return Absences(span for span in self.spans if span[0] not in starts)

    def runs(self, times: Ints) -> list[tuple[slice, bool]]:
        """The times in runs, and whether each run is out of service."""
        if not len(times):
            return []
        if not self:
            return [(slice(0, len(times)), False)]
        away = self.cover(times)
        edges = [0, *(np.flatnonzero(np.diff(away)) + 1).tolist(), len(times)]
        return [(slice(first, after), bool(away[first])) for first, after in pairwise(edges)]


NEVER_ABSENT = Absences()
