"""What has been read of a table, as row counts and digests over spans of time.

A "newest time read" misses a row that is committed late, and one row from the year 2099 hides all others.
Counts do neither: a time in no span is unread, and a span whose count has changed is read again.
An UPDATE changes no count, so each span also has a digest of its cells.
"""

from __future__ import annotations

import math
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
    # The sum of its rows' digests. None when it is not known, as in a position stored without any.
    digest: int | None = None

    @staticmethod
    def at(time: int, rows: int, digest: int | None = None) -> CountedSpan:
        return CountedSpan(time, time, rows, rows * zlib.crc32(str(time).encode()) % _MODULUS, digest)

    def joined(self, other: CountedSpan) -> CountedSpan:
        return CountedSpan(
            min(self.first, other.first),
            max(self.last, other.last),
            self.rows + other.rows,
            (self.checksum + other.checksum) % _MODULUS,
            None if self.digest is None or other.digest is None else self.digest + other.digest,
        )


def compacted(spans: Iterable[CountedSpan], now: int, window: int) -> list[CountedSpan]:
    """In order and apart, with old neighbours joined. None is joined across `now`, where new rows arrive."""
    apart: list[CountedSpan] = []
    for span in sorted(spans, key=lambda span: span.first):
        apart.append(apart.pop().joined(span) if apart and span.first <= apart[-1].last else span)
    past = [span for span in apart if span.last <= now]
    return _coarser_with_age(past, window) + _coarser_with_age(apart[len(past) :], 0)


def _coarser_with_age(spans: Sequence[CountedSpan], window: int) -> list[CountedSpan]:
    kept: list[CountedSpan] = []
    newer, older = 0, sum(span.rows for span in spans)
    for span in reversed(spans):
        older -= span.rows
        # A table that keeps less than the window has its oldest span read again at each purge.
        purgeable = kept and kept[-1].last > spans[-1].last - window
        if kept and kept[-1].rows + span.rows <= (min(newer, older) if purgeable else newer) * _SHARE:
            kept[-1] = kept[-1].joined(span)
        else:
            newer += kept[-1].rows if kept else 0
            kept.append(span)
    return kept[::-1]


def in_turn(spans: Sequence[CountedSpan], rows: int, turn: int) -> list[CountedSpan]:
    """All of them if they hold no more than `rows`; else about that many, and the others at later turns."""
    turns = math.ceil(sum(span.rows for span in spans) / rows)
    return [span for span in spans if zlib.crc32(str(span.first).encode()) % turns == turn % turns]


class Recount:
    """The table's rows as they are now, counted into the spans that were read."""

    def __init__(self, spans: Sequence[CountedSpan]) -> None:
        self._spans = spans
        self._firsts = [span.first for span in spans]
        self._found: dict[int, CountedSpan] = {}

    def add(self, time: int, rows: int) -> CountedSpan | None:
        """Gives the span in which the time lies, if there is one."""
        index = bisect_right(self._firsts, time) - 1
        if index < 0 or time > self._spans[index].last:
            return None
        found = CountedSpan.at(time, rows)
        self._found[index] = self._found[index].joined(found) if index in self._found else found
        return self._spans[index]

    def unchanged(self) -> tuple[list[CountedSpan], bool]:
        """The spans that need no second reading, and whether any does."""
        oldest = min(self._found, default=None)
        kept = []
        for index, found in sorted(self._found.items()):
            span = self._spans[index]
            # Many plants delete their oldest rows; that is no reason to read the rest again.
            purged = index == oldest and found.first > span.first and found.rows < span.rows
            if found._replace(digest=span.digest) == span:
                kept.append(span)
            elif purged:
                kept.append(found)
        return kept, len(kept) < len(self._found)
