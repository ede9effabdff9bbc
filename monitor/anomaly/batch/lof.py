"""The Local Outlier Factor (Breunig et al., 2000), finite on duplicates and tolerant of missing fields."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from monitor.anomaly.batch.gaps import Donors
from monitor.anomaly.batch.neighbours import ExactSearch, Neighbourhoods, SampledSearch, collapse
from monitor.arrays import Bools, Floats, Ints


class Density(NamedTuple):
    """By row; NaN for a row with no value."""

    factor: Floats
    """How much sparser its surroundings are than those of its neighbours."""
    sparsity: Floats
    """Its mean reachability distance: the inverse of its local density."""


def has_value(points: Floats) -> Bools:
    return np.asarray(~np.isnan(points).all(axis=1))


class LocalOutlierFactor:
    """Exact by default. With a `floor` under all reachability distances, a rough and fast search will do.

    At least two of the `points` must have a value. `fitted` is what `density` gives for them.
    """

    def __init__(self, points: Floats, k: int, *, floor: float = 0) -> None:
        present = has_value(points)
        self._donors = Donors(points[present])
        distinct, row_of, counts = collapse(self._donors.fill(points[present]))
        self._search = (SampledSearch if floor else ExactSearch)(distinct, counts, min(k, len(row_of) - 1))
        blocks, kept = self._search.around(distinct), self._search.kept

        k_distance = _gathered(blocks, [block.k_distance for block in blocks])
        self._k_distance = np.maximum(k_distance[kept], floor)
        sparsity = self._reachability(blocks)
        # More than k copies of a row would be infinitely dense: spread them over the gap to the next row.
        piles = np.flatnonzero(sparsity == 0)
        if len(piles):
            gap = np.ravel(KDTree(distinct).query(distinct[piles], k=[2])[0])
            # With no other row, the gap is a field's whole range.
            sparsity[piles] = np.maximum(np.nan_to_num(gap, posinf=1), np.finfo(float).eps) / counts[piles]
        self._sparsity = sparsity[kept]
        self.fitted = self._density(blocks, sparsity, present, row_of)

    def density(self, points: Floats) -> Density:
        present = has_value(points)
        if not present.any():
            return Density(*np.full((2, len(points)), np.nan))
        distinct, row_of, _ = collapse(self._donors.fill(points[present]))
        blocks = self._search.around(distinct)
        sparsity, nearest = self._reachability(blocks), [self._sparsity[b.neighbour[:, 0]] for b in blocks]
        # A row on a pile is as dense as the pile.
        sparsity = np.where(sparsity > 0, sparsity, _gathered(blocks, nearest))
        return self._density(blocks, sparsity, present, row_of)

    def departures(self, points: Floats) -> Floats:
        """By row and column, the mean squared difference from the row's neighbours; 0 for a missing value."""
        result = np.zeros(points.shape)
        for block in self._search.around(self._donors.fill(points)):
            for column, own in enumerate(points[block.queries].T):
                differences = own[:, None] - self._search.points[block.neighbour, column]
                result[block.queries, column] = block.mean(differences**2)
        return np.nan_to_num(result)

    def _reachability(self, blocks: list[Neighbourhoods]) -> Floats:
        return _gathered(
            blocks, [b.mean(np.maximum(b.distance, self._k_distance[b.neighbour])) for b in blocks]
        )

    def _density(
        self, blocks: list[Neighbourhoods], sparsity: Floats, present: Bools, row_of: Ints
    ) -> Density:
        ratios = [b.mean(sparsity[b.queries, None] / self._sparsity[b.neighbour]) for b in blocks]
        result = Density(*np.full((2, len(present)), np.nan))
        result.factor[present], result.sparsity[present] = _gathered(blocks, ratios)[row_of], sparsity[row_of]
        return result


def _gathered(blocks: list[Neighbourhoods], parts: list[Floats]) -> Floats:
    """From a part for each block to a value for each query."""
    result = np.empty(sum(map(len, parts)))
    result[np.concatenate([block.queries for block in blocks])] = np.concatenate(parts)
    return result
