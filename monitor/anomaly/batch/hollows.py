"""Find the fields, alone or in pairs, whose values leave a hollow: between modes, or inside a curve.

A reading in a hollow is near the mean, and fields of mere noise beside these drown its distance from its
neighbours. So they get a view of their own, as the subspaces of high contrast do in HiCS (Keller, Müller
and Böhm, 2012). The contrast here is what a histogram lacks to have one peak along each axis.
"""

import math

import numpy as np

from monitor.arrays import Floats, Ints

_MOST_VIEWS = 4  # each costs as much as an instance
_MOST_ROWS = 4096
_MOST_PAIRED = 128  # columns; the pairs grow with their square
_MOST_BINS = 16
_TAIL = 0.0025
_DEPTH = 4  # a bin is hollow when the peaks on both sides are this many times as full
_LEAST_PEAK = 4  # rows; fewer are chance
_LEAST_CONTRAST = 0.2  # of the rows
_LEAST_LACKING = 12  # rows; fewer are chance too


def hollow_columns(points: Floats) -> list[list[int]]:
    """The most hollow columns and pairs of columns, none of them twice."""
    # Sorted first, so that the order of the rows plays no part.
    if len(points) > _MOST_ROWS:
        points = points[np.argsort(np.nansum(points, axis=1))[:: -(-len(points) // _MOST_ROWS)]]
    bins = min(max(math.isqrt(len(points) // 4), 5), _MOST_BINS)
    codes = np.column_stack([_binned(column, bins) for column in points.T])
    # The last bin holds the missing values.
    alone = _contrast(_counts(codes, bins + 1)[:, None, :-1])
    found = [(contrast, [column]) for column, contrast in enumerate(alone.tolist())]
    paired = codes[:, :_MOST_PAIRED]
    for first in range(paired.shape[1] - 1):
        cells = paired[:, first, None] * (bins + 1) + paired[:, first + 1 :]
        counts = _counts(cells, (bins + 1) ** 2).reshape(-1, bins + 1, bins + 1)[:, :-1, :-1]
        # A pair counts for what neither of its columns shows alone.
        along_second = _contrast(counts) - alone[first + 1 : paired.shape[1]]
        along_first = _contrast(counts.transpose(0, 2, 1)) - alone[first]
        gains = np.maximum(along_first, along_second).tolist()
        found += [(gain, [first, second]) for second, gain in enumerate(gains, first + 1)]

    chosen: list[list[int]] = []
    for contrast, columns in sorted(found, key=lambda candidate: -candidate[0]):
        if contrast < max(_LEAST_CONTRAST, _LEAST_LACKING / len(points)) or len(chosen) == _MOST_VIEWS:
            break
        if not any(set(columns) <= set(view) for view in chosen):
            chosen.append(columns)
    return chosen


def _binned(values: Floats, bins: int) -> Ints:
    known = values[~np.isnan(values)]
    # The gaps between the values of a flag or a small count are no hollows.
    if len(np.unique(known)) < 2 * bins:
        return np.full(len(values), bins)
    low, high = np.quantile(known, [_TAIL, 1 - _TAIL])
    edges = np.linspace(low, high, bins + 1)[1:-1]
    return np.where(np.isnan(values), bins, np.searchsorted(edges, values))


def _counts(codes: Ints, size: int) -> Ints:
    """A histogram of each column."""
    offsets = size * np.arange(codes.shape[1])
    return np.bincount((codes + offsets).ravel(), minlength=size * len(offsets)).reshape(-1, size)


def _contrast(counts: Ints) -> Floats:
    """For each table of counts, the share of its rows that would fill its hollows along the last axis."""
    before = np.maximum.accumulate(counts, axis=2)
    after = np.maximum.accumulate(counts[..., ::-1], axis=2)[..., ::-1]
    rim = np.minimum(before, after)
    lacking = np.where((rim >= _LEAST_PEAK) & (rim >= _DEPTH * counts), rim - counts, 0)
    return np.asarray(lacking.sum(axis=(1, 2)) / np.maximum(counts.sum(axis=(1, 2)), 1))
