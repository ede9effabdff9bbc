"""The k nearest neighbours among distinct points, each of which counts as often as it occurs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from monitor.arrays import Bools, Floats, Ints

TIE = 1 + 1e-9  # scaling leaves distances that are equal on paper a few bits apart
SAMPLE_ROWS = 1 << 10
_PAIRS_AT_ONCE = 1 << 17
_GRID = 1 << 14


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


class ExactSearch:
    """Among all the points, with all their ties. A query that is one of them is not its own neighbour."""

    def __init__(self, points: Floats, counts: Ints, k: int) -> None:
        self.points, self.counts, self._k = points, counts, k
        self.kept = np.arange(len(points))
        self._tree = KDTree(points, leafsize=32)

    def around(self, queries: Floats) -> list[Neighbourhoods]:
        blocks, pending, width = [], np.arange(len(queries)), self._k + 2
        # Ask again more widely where a tie ran off the end.
        while len(pending):
            width = min(width, len(self.points))
            unfinished = []
            for rows in np.array_split(pending, 1 + len(pending) * width // _PAIRS_AT_ONCE):
                distance, neighbour = (
                    np.reshape(a, (-1, width)) for a in self._tree.query(queries[rows], width)
                )
                block = _cut(rows, neighbour, distance, self.counts, self._k, itself=distance[:, 0] == 0)
                done = (distance[:, -1] > block.k_distance * TIE) | (width == len(self.points))
                blocks.append(Neighbourhoods(*(array[done] for array in vars(block).values())))
                unfinished.append(rows[~done])
            pending, width = np.concatenate(unfinished), 2 * width
        return blocks


class SampledSearch:
    """Among at most `SAMPLE_ROWS` rows, to about four digits, in time linear in the queries.

    The nearest row is always passed over, as it may be the query itself. So a row is treated alike whether
    it was sampled, only fitted on, or new.
    """

    def __init__(self, points: Floats, counts: Ints, k: int) -> None:
        rows = counts.sum()
        if rows > SAMPLE_ROWS:
            # An even stride through the sorted rows: no seed, and no dependence on their order.
            counts = np.diff((np.cumsum(counts) * SAMPLE_ROWS + rows // 2) // rows, prepend=0)
        self.kept = np.flatnonzero(counts)
        self.points, self.counts, self._k = points[self.kept], counts[self.kept], k

    def around(self, queries: Floats) -> list[Neighbourhoods]:
        # |a - b|² = |a|² - 2ab + |b|², as one product. Whole numbers make it exact, in whatever order it is
        # summed, so that no query's neighbours depend on the other queries.
        a, b = np.rint(queries * _GRID), np.rint(self.points * _GRID)
        left = np.column_stack([(a**2).sum(axis=1), a, np.ones(len(a))])
        right = np.vstack([np.ones(len(b)), -2 * b.T, (b**2).sum(axis=1)])

        # Positive floats sort as their bits do, so each distance can carry its column in its lowest bits.
        # Partitioning those is three times faster than `argpartition`.
        width, stride = min(self._k + 1, len(b)), _PAIRS_AT_ONCE // len(b)
        nearest, columns = np.empty((len(a), width), np.int32), np.arange(len(b), dtype=np.int32)
        for start in range(0, len(a), stride):
            keys = (left[start : start + stride] @ right).astype(np.float32).view(np.int32)
            keys &= -SAMPLE_ROWS
            keys |= columns
            keys.partition(width - 1, axis=1)
            nearest[start : start + stride] = keys[:, :width]
        nearest.sort(axis=1)
        squares = (np.maximum(nearest, 0) & -SAMPLE_ROWS).view(np.float32)
        distance, neighbour = np.sqrt(squares, dtype=np.float64) / _GRID, nearest & (SAMPLE_ROWS - 1)
        return [
            _cut(np.arange(len(a)), neighbour.astype(np.int64), distance, self.counts, self._k, itself=True)
        ]


def _cut(
    queries: Ints, neighbour: Ints, distance: Floats, counts: Ints, k: int, *, itself: Bools | bool
) -> Neighbourhoods:
    """Keep what lies within the k-distance. Of a row that is the query `itself`, only copies count."""
    count = counts[neighbour].astype(np.int32)
    count[:, 0] -= itself
    k_distance = distance[np.arange(len(queries)), (count.cumsum(axis=1) >= k).argmax(axis=1)]
    return Neighbourhoods(
        queries, k_distance, neighbour, count * (distance <= k_distance[:, None] * TIE), distance
    )
