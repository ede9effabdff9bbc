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

LEAST_WEIGHT = 1e-9  # keeps a component that has lost all its points finite


@step
def assign(point: Floats, mixture: Floats, responsibilities: Floats) -> float:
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
def absorb(point: Floats, responsibilities: Floats, rate: float, statistics: Floats) -> None:
    """Move the statistics towards one point."""
    d = len(point)
    for g in range(len(statistics)):
        r = responsibilities[g]
        statistics[g, 0] += rate * (r - statistics[g, 0])
        for j in range(d):
            statistics[g, 1 + j] += rate * (r * point[j] - statistics[g, 1 + j])
            statistics[g, 1 + d + j] += rate * (r * point[j] * point[j] - statistics[g, 1 + d + j])


@compiled
def maximise_into(statistics: Floats, floor: float, mixture: Floats) -> None:
    d = statistics.shape[1] // 2
    for g in range(len(statistics)):
        mixture[g, 0] = weight = max(statistics[g, 0], LEAST_WEIGHT)
        for j in range(d):
            mixture[g, 1 + j] = mean = statistics[g, 1 + j] / weight
            mixture[g, 1 + d + j] = max(statistics[g, 1 + d + j] / weight - mean * mean, 0.0) + floor


@compiled
def fisher_into(statistics: Floats, mixture: Floats, gradient: Floats) -> None:
    d = statistics.shape[1] // 2
    for g in range(len(statistics)):
        mass, scale = statistics[g, 0], math.sqrt(mixture[g, 0])
        gradient[g, 0] = (mass - mixture[g, 0]) / scale
        for j in range(d):
            first, second = statistics[g, 1 + j], statistics[g, 1 + d + j]
            mean, variance = mixture[g, 1 + j], mixture[g, 1 + d + j]
            squares = (second - 2 * mean * first + mass * mean * mean) / variance
            gradient[g, 1 + j] = (first - mass * mean) / math.sqrt(variance) / scale
            gradient[g, 1 + d + j] = (squares - mass) / math.sqrt(2) / scale


@compiled
def expect(points: Floats, mixture: Floats, statistics: Floats, responsibilities: Floats) -> float:
    total = 0.0
    for i in range(len(points)):
        total += assign(points[i], mixture, responsibilities[i])
        absorb(points[i], responsibilities[i], 1 / (i + 1), statistics)
    return total / len(points)


def summarise(points: Floats, mixture: Floats) -> tuple[Floats, Floats, float]:
    """The E step over at least one point: statistics, responsibilities and the mean log-likelihood."""
    statistics, responsibilities = np.zeros_like(mixture), np.empty((len(points), len(mixture)))
    likelihood = expect(np.ascontiguousarray(points, np.float64), mixture, statistics, responsibilities)
    return statistics, responsibilities, likelihood


def maximise(statistics: Floats, floor: float) -> Floats:
    """The M step: the mixture that these statistics describe, with `floor` added to each variance."""
    mixture = np.empty(statistics.shape)
    maximise_into(statistics, float(floor), mixture)
    return mixture


def fisher_vector(statistics: Floats, mixture: Floats) -> Floats:
    """The Fisher vector of the points behind `statistics`: near zero when the mixture fits them."""
    gradient = np.empty(mixture.shape)
    fisher_into(statistics, mixture, gradient)
    return gradient
