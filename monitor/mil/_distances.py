"""Distances between instances and between bags, a block at a time so that memory stays small."""

from collections.abc import Callable

import numpy as np

from monitor.arrays import Floats
from monitor.mil._bags import Bags

_PAIRS_AT_ONCE = 1 << 17  # fits the processor's cache
_ROUNDING = 1e-13


def map_squares(points: Floats, others: Floats, reduce: Callable[[Floats], Floats]) -> Floats:
    """`reduce` applied to the squared distances from a block of points to all the others, block by block."""
    # |a - b|² = |a|² - 2ab + |b|² is one matrix product, but loses digits far from the origin.
    centre = others.mean(axis=0)
    points, others = points - centre, others - centre
    lengths, right = (others**2).sum(axis=1), -2 * others.T
    results = []
    for block in np.array_split(points, 1 + len(points) * len(others) // _PAIRS_AT_ONCE):
        own = (block**2).sum(axis=1, keepdims=True)
        squares = block @ right
        squares += lengths
        squares += own
        squares[squares <= _ROUNDING * own] = 0  # copies are exactly 0 apart
        results.append(reduce(squares))
    return np.concatenate(results)


def squared_distances(points: Floats, others: Floats) -> Floats:
    return map_squares(points, others, lambda squares: squares)


def squares_to_bags(points: Floats, bags: Bags) -> Floats:
    """The squared distance from each point to the nearest instance of each bag."""
    return map_squares(
        points, bags.instances, lambda squares: np.minimum.reduceat(squares, bags.starts, axis=1)
    )


def bandwidth(points: Floats) -> float:
    """The median squared distance between points that differ; 1 if none do."""
    squares = squared_distances(points, points)
    return float(np.median(squares[squares > 0])) if squares.any() else 1.0


def _between_means(bags: Bags, others: Bags) -> Floats:
    return np.sqrt(squared_distances(bags.mean(bags.instances), others.mean(others.instances)))


def _average_hausdorff(bags: Bags, others: Bags) -> Floats:
    there = bags.sum(np.sqrt(squares_to_bags(bags.instances, others)))
    back = there if others is bags else others.sum(np.sqrt(squares_to_bags(others.instances, bags)))
    return np.asarray((there + back.T) / np.add.outer(bags.sizes, others.sizes))


def _minimal(bags: Bags, others: Bags) -> Floats:
    return np.sqrt(bags.min(squares_to_bags(bags.instances, others)))


METRICS = {"mean": _between_means, "hausdorff": _average_hausdorff, "minimal": _minimal}
