"""The k nearest neighbours of distinct points, each of which counts as often as it occurs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from monitor.arrays import Floats, Ints

TIE = 1 + 1e-9  # scaling leaves distances that are equal on paper a few bits apart
SAMPLE_ROWS = 1 << 10
_PAIRS_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class Neighbourhoods:
    """The nearest points of some queries, a row each; `count` is zero beyond the k-distance."""

    queries: Ints
    k_distance: Floats
    neighbour: Ints
    count: NDArray[np.int32]
    distance: Floats

    def mean(self, per_neighbour: Floats) -> Floats:
        return np.asarray(np.einsum("ij,ij->i", per_neighbour, self.count) / self.count.sum(axis=1))


def collapse(points: Floats) -> tuple[Floats, Ints, Ints]:
    """The distinct rows, which of them each row is, and their counts.

    Sorting by a projection is ten times faster than `np.unique(axis=0)`.
    """
    order = np.argsort((points * np.exp(np.cos(np.arange(points.shape[1])))).sum(axis=1))
    ordered = points[order]
    first = np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)]
    row_of = np.empty(len(points), np.int64)
    row_of[order] = np.cumsum(first) - 1
    return ordered[first], row_of, np.bincount(row_of)


def among_all(points: Floats, counts: Ints, k: int) -> list[Neighbourhoods]:
    """Exact neighbourhoods with all their ties, asking again more widely where a tie ran off the end."""
    tree, blocks = KDTree(points, leafsize=32), []
    pending, width = np.arange(len(points)), k + 2
    while len(pending):
        width = min(width, len(points))
        unfinished = []
        for queries in np.array_split(pending, 1 + len(pending) * width // _PAIRS_AT_ONCE):
            distance, neighbour = (np.reshape(a, (-1, width)) for a in tree.query(points[queries], k=width))
            block = _cut(queries, neighbour, distance, counts, k)
            done = (distance[:, -1] > block.k_distance * TIE) | (width == len(points))
            blocks.append(Neighbourhoods(*(array[done] for array in vars(block).values())))
            unfinished.append(queries[~done])
        pending, width = np.concatenate(unfinished), 2 * width
    return blocks


def among_sample(points: Floats, counts: Ints, k: int) -> list[Neighbourhoods]:
    """Neighbourhoods among at most `SAMPLE_ROWS` rows, to about four digits, in time linear in the points."""
    rows = counts.sum()
    if rows > SAMPLE_ROWS:
        # An even stride through the sorted rows: no seed, and no dependence on their order.
        counts = np.diff((np.cumsum(counts) * SAMPLE_ROWS + rows // 2) // rows, prepend=0)
    sample = np.flatnonzero(counts)
    width = min(k + 1, len(sample))
    # |a - b|² = |a|² - 2ab + |b|², as one product.
    squares, ones = (points**2).sum(axis=1), np.ones(len(points))
    left = np.column_stack([squares, points, ones]).astype(np.float32)
    right = np.column_stack([ones, -2 * points, squares])[sample].T.astype(np.float32)

    # Positive floats sort as their bits do, so each distance can carry its column in its lowest bits.
    # Partitioning those is three times faster than `argpartition`.
    nearest, columns = np.empty((len(points), width), np.int32), np.arange(len(sample), dtype=np.int32)
    stride = _PAIRS_AT_ONCE // len(sample)
    for start in range(0, len(points), stride):
        keys = (left[start : start + stride] @ right).view(np.int32)
        keys &= -SAMPLE_ROWS
        keys |= columns
        keys.partition(width - 1, axis=1)
        nearest[start : start + stride] = keys[:, :width]
    nearest.sort(axis=1)
    distance = np.sqrt((np.maximum(nearest, 0) & -SAMPLE_ROWS).view(np.float32), dtype=np.float64)
    return [_cut(np.arange(len(points)), sample[nearest & (SAMPLE_ROWS - 1)], distance, counts, k)]


def _cut(queries: Ints, neighbour: Ints, distance: Floats, counts: Ints, k: int) -> Neighbourhoods:
    """Keep what lies within the k-distance. A row's copies are its neighbours; the row itself is not."""
    count = (counts[neighbour] - (neighbour == queries[:, None])).astype(np.int32)
    k_distance = distance[np.arange(len(queries)), (count.cumsum(axis=1) >= k).argmax(axis=1)]
    return Neighbourhoods(
        queries, k_distance, neighbour, count * (distance <= k_distance[:, None] * TIE), distance
    )
