"""What has been read of a table, as row counts over spans of time.

A "newest time read" misses a row that is committed late, and one row from the year 2099 hides all others.
Counts do neither: a time in no span is unread, and a span whose count has changed is read again.
"""

from __future__ import annotations

import zlib
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

# A span holds at most this share of the rows after it. So a late row costs little, and the spans stay few.
_SHARE = 1 / 16
_MODULUS = 2**48


class CountedSpan(NamedTuple):
    first: int
    last: int
    rows: int
    # Tells a deletion and an insertion from no change at all.
    checksum: int

    @staticmethod
    def at(time: int, rows: int) -> CountedSpan:
        return CountedSpan(time, time, rows, rows * zlib.crc32(str(time).encode()) % _MODULUS)

    def joined(self, other: CountedSpan) -> CountedSpan:
        return CountedSpan(
            min(self.first, other.first),
            max(self.last, other.last),
            self.rows + other.rows,
            (self.checksum + other.checksum) % _MODULUS,
        )


def compacted(spans: Iterable[CountedSpan], now: int) -> list[CountedSpan]:
    """In order and apart, with old neighbours joined. None is joined across `now`, where new rows arrive."""
    apart: list[CountedSpan] = []
    for span in sorted(spans):
        apart.append(apart.pop().joined(span) if apart and span.first <= apart[-1].last else span)
    past = [span for span in apart if span.last <= now]
    return _coarser_with_age(past) + _coarser_with_age(apart[len(past) :])


def _coarser_with_age(spans: Sequence[CountedSpan]) -> list[CountedSpan]:
    kept: list[CountedSpan] = []
    newer = 0
    for span in reversed(spans):
        if kept and kept[-1].rows + span.rows <= newer * _SHARE:
            kept[-1] = kept[-1].joined(span)
        else:
            newer += kept[-1].rows if kept else 0
            kept.append(span)
    return kept[::-1]


class Recount:
    """The table's rows as they are now, counted into the spans that were read."""

    def __init__(self, spans: Sequence[CountedSpan]) -> None:
        self._spans = spans
        self._firsts = [span.first for span in spans]
        self._found: dict[int, CountedSpan] = {}

    def add(self, time: int, rows: int) -> bool:
        """False when the time lies in no span."""
        index = bisect_right(self._firsts, time) - 1
        if index < 0 or time > self._spans[index].last:
            return False
        found = CountedSpan.at(time, rows)
        self._found[index] = self._found[index].joined(found) if index in self._found else found
        return True

    def unchanged(self) -> tuple[list[CountedSpan], bool]:
        """The spans that need no second reading, and whether any does."""
        oldest = min(self._found, default=None)
        kept = []
        for index, found in sorted(self._found.items()):
            span = self._spans[index]
            # Many plants delete their oldest rows; that is no reason to read the rest again.
            purged = index == oldest and found.first > span.first and found.rows < span.rows
            if found == span or purged:
                kept.append(found)
        return kept, len(kept) < len(self._found)
