"""A diagonal Gaussian mixture, learned by stepwise EM, and its Fisher vector.

Everything is a table with a row per component and 1 + 2d columns, for points of d features:

    mixture         weight        means         variances
    statistics      mean of r     of r * x      of r * x**2       (r: the component's responsibility)
    Fisher vector   by weight     by means      by deviations     (gradients of the log-likelihood)

Statistics are averages, so a stepwise EM step is `(1 - rate) * old + rate * new`, then `maximise`.
"""

import math

import numpy as np

from monitor.arrays import Floats
from monitor.compiled import compiled, step

_LEAST_WEIGHT = 1e-9  # keeps a component that has lost all its points finite


@step
def _assign(point: Floats, mixture: Floats, responsibilities: Floats) -> float:
    """Fill in each component's responsibility for the point, and return its log-likelihood."""
    d, best = len(point), -math.inf
    for g in range(len(mixture)):
        energy = 0.0
        for j in range(d):
            gap, variance = point[j] - mixture[g, 1 + j], mixture[g, 1 + d + j]
            energy += gap * gap / variance + math.log(math.tau * variance)
        responsibilities[g] = math.log(mixture[g, 0]) - energy / 2
        best = max(best, responsibilities[g])
    total = 0.0
    for g in range(len(mixture)):
        responsibilities[g] = math.exp(responsibilities[g] - best)
        total += responsibilities[g]
    for g in range(len(mixture)):
        responsibilities[g] /= total
    return best + math.log(total)


@step
def _absorb(point: Floats, responsibilities: Floats, rate: float, statistics: Floats) -> None:
    """Move the statistics towards one point."""
    d = len(point)
    for g in range(len(statistics)):
        r = responsibilities[g]
        statistics[g, 0] += rate * (r - statistics[g, 0])
        for j in range(d):
            statistics[g, 1 + j] += rate * (r * point[j] - statistics[g, 1 + j])
            statistics[g, 1 + d + j] += rate * (r * point[j] * point[j] - statistics[g, 1 + d + j])


@compiled
def _expect(points: Floats, mixture: Floats, statistics: Floats, responsibilities: Floats) -> float:
    total = 0.0
    for i in range(len(points)):
        total += _assign(points[i], mixture, responsibilities)
        _absorb(points[i], responsibilities, 1 / (i + 1), statistics)
    return total / len(points)


def summarise(points: Floats, mixture: Floats) -> tuple[Floats, float]:
    """The E step over at least one point: the statistics, and the mean log-likelihood."""
    statistics = np.zeros_like(mixture)
    likelihood = _expect(
        np.ascontiguousarray(points, np.float64), mixture, statistics, np.empty(len(mixture))
    )
    return statistics, likelihood


def maximise(statistics: Floats, floor: float) -> Floats:
    """The M step: the mixture that these statistics describe, with `floor` added to each variance."""
    mass, first, second = _parts(statistics)
    weight = np.maximum(mass, _LEAST_WEIGHT)
    mean = first / weight
    return np.hstack([weight, mean, np.maximum(second / weight - mean * mean, 0) + floor])


def fisher_vector(statistics: Floats, mixture: Floats) -> Floats:
    """Of the points behind `statistics`, or behind each in a stack: near zero when the mixture fits them."""
    (mass, first, second), (weight, mean, variance) = _parts(statistics), _parts(mixture)
    squares = (second - 2 * mean * first + mass * mean * mean) / variance
    gradients = [mass - weight, (first - mass * mean) / np.sqrt(variance), (squares - mass) / math.sqrt(2)]
    return np.asarray(np.concatenate(gradients, axis=-1) / np.sqrt(weight))


def _parts(table: Floats) -> list[Floats]:
    return np.split(table, [1, 1 + table.shape[-1] // 2], axis=-1)
