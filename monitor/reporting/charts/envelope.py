"""Thin a history without losing its peaks: each span keeps its extremes and its strangest reading."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Floats, Ints, Texts
from monitor.engine.outcome import Scores

Singles = NDArray[np.float32]

# All that is drawn of a ledger, and so all that a replay without tickets keeps of it.
LEDGER_SERIES = "book_error_m3", "detectable_m3_per_day"
# Their places, after the fields in `low` and `high`.
BOOK_ERROR, DETECTABLE = -2, -1
# Up to this length, a step through all runs at once is quicker than `reduceat`, which pays for each run.
_SHORT_RUN = 16


@dataclass(frozen=True)
class Envelope:
    """Spans of consecutive readings of an asset, along the last axis of every array."""

    asset: Ints
    # How many readings of the asset came before the span.
    ordinal: Ints
    start: Ints
    end: Ints
    outliers: Ints
    low: Singles
    high: Singles
    # Of the span's strangest reading.
    time: Ints
    score: Floats
    shares: Singles
    explanation: Texts

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, spans: slice) -> Envelope:
        return Envelope(*(array[..., spans] for array in vars(self).values()))

    @classmethod
    def of(cls, asset: Ints, ordinal: Ints, times: Ints, fields: Floats, scores: Scores) -> Envelope:
        """One span for each reading."""
        series = np.empty((fields.shape[1] - BOOK_ERROR, len(times)), np.float32)
        with np.errstate(over="ignore"):
            series[:BOOK_ERROR] = fields.T
            series[BOOK_ERROR], series[DETECTABLE] = (scores.ledger[name] for name in LEDGER_SERIES)
        outliers, shares = scores.outlier.astype(np.int64), scores.shares.T.astype(np.float32, order="C")
        strangest = (times, scores.score, shares, scores.explanations)
        return cls(asset, ordinal, times, times, outliers, series, series, *strangest)

    @classmethod
    def join(cls, parts: Sequence[Envelope]) -> Envelope:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.concatenate(column, axis=-1) for column in columns))

    def merged(self, stride: Ints | int) -> Envelope:
        """Sorted by asset, with a span for every `stride` readings; longer spans stay as they are."""
        order = np.argsort(self.asset, kind="stable")
        asset, slot = self.asset[order], (self.ordinal // stride)[order]
        is_first = (np.diff(asset, prepend=-1) != 0) | (np.diff(slot, prepend=-1) != 0)
        firsts = np.flatnonzero(is_first)

        score = np.fmax(self.score[order], -np.inf)
        is_peak = score == np.maximum.reduceat(score, firsts)[is_first.cumsum() - 1]
        peaks = order[np.minimum.reduceat(np.where(is_peak, np.arange(len(order)), len(order)), firsts)]
        return Envelope(
            asset[firsts],
            self.ordinal[order[firsts]],
            np.minimum.reduceat(self.start[order], firsts),
            np.maximum.reduceat(self.end[order], firsts),
            np.add.reduceat(self.outliers[order], firsts),
            _extremes(np.fmin, self.low, order, firsts),
            _extremes(np.fmax, self.high, order, firsts),
            self.time[peaks],
            self.score[peaks],
            self.shares[:, peaks],
            self.explanation[peaks],
        )

    def thinned(self, most: int) -> Envelope:
        """One asset's envelope in at most `most` spans."""
        return self if len(self) <= most else self.merged(int(self.ordinal[-1]) // most + 1)

    def strangest(self, most: int) -> list[int]:
        return peaks_of_stays(np.flatnonzero(self.outliers), self.score, most)


def _extremes(pick: np.ufunc, series: Singles, order: Ints, firsts: Ints) -> Singles:
    """Of each series taken in that order, over the runs that begin at `firsts`."""
    lasts = np.append(firsts[1:], len(order)) - 1
    if (longest := int((lasts - firsts).max(initial=0)) + 1) > _SHORT_RUN:
        return np.array([pick.reduceat(one.take(order), firsts) for one in series])
    extremes = series.take(order[firsts], axis=1)
    for step in range(1, longest):
        pick(extremes, series.take(order[np.minimum(firsts + step, lasts)], axis=1), out=extremes)
    return extremes


def peaks_of_stays(outliers: Ints, score: Floats, most: int) -> list[int]:
    """The row at which each stay in the outlier domain peaks, highest first."""
    stay = (np.diff(outliers, prepend=-2) > 1).cumsum()
    by_score = np.argsort(-score[outliers], kind="stable")
    peaks = np.sort(np.unique(stay[by_score], return_index=True)[1])
    return [int(row) for row in outliers[by_score[peaks[:most]]]]
