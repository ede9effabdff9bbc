"""Breunig's Local Outlier Factor, finite on duplicates and tolerant of missing fields."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from monitor.anomaly.batch.gaps import fill_gaps
from monitor.anomaly.batch.neighbours import among_all, among_sample, collapse
from monitor.arrays import Floats


class Density(NamedTuple):
    """By row; NaN for a row with no value, or when there is only one."""

    factor: Floats
    """How much sparser its surroundings are than those of its neighbours."""
    sparsity: Floats
    """Its mean reachability distance: the inverse of its local density."""


def local_outlier_factor(points: Floats, k: int, *, floor: float | None = None) -> Density:
    """Exact by default. With a `floor` under all reachability distances, a rough and fast search will do."""
    result = Density(*np.full((2, len(points)), np.nan))
    present = ~np.isnan(points).all(axis=1)
    if present.sum() < 2:
        return result
    distinct, row_of, counts = collapse(fill_gaps(points[present]))
    blocks = (among_sample if floor else among_all)(distinct, counts, min(k, len(row_of) - 1))

    k_distance, sparsity, factor = (np.empty(len(distinct)) for _ in range(3))
    for block in blocks:
        k_distance[block.queries] = np.maximum(block.k_distance, floor or 0)
    for block in blocks:
        sparsity[block.queries] = block.mean(np.maximum(block.distance, k_distance[block.neighbour]))
    # More than k copies of a row would be infinitely dense: spread them over the gap to the next row.
    piles = np.flatnonzero(sparsity == 0)
    if len(piles):
        gap = np.ravel(KDTree(distinct).query(distinct[piles], k=[2])[0])
        sparsity[piles] = np.clip(gap, np.finfo(float).eps, np.finfo(np.float32).max) / counts[piles]
    for block in blocks:
        factor[block.queries] = block.mean(sparsity[block.queries, None] / sparsity[block.neighbour])
    result.factor[present], result.sparsity[present] = factor[row_of], sparsity[row_of]
    return result
