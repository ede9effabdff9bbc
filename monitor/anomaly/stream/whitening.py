"""The metric in which readings are compared: whitened, and forgiving of what only changes slowly.

Whitening makes a broken relation between fields as loud as a spike. Slow feature analysis (Wiskott and
Sejnowski, 2002) then finds the directions in which the readings trend, and these are shrunk: their range
so far says little of where they may go.
"""

import math

import numpy as np

from monitor.anomaly.stream.interface import FARTHEST
from monitor.anomaly.stream.tree import Matrix, Tree
from monitor.arrays import Bools, Floats
from monitor.compiled import compiled, step

LEAST_SHRINKAGE = 0.001  # of each variance. It grows with the fields per reading, as estimates get worse.
ROUNDING = 3.0  # a flip of the last digit is at most this many standard deviations
# A direction counts in full when this part of its variance is no trend, and less by this power below that.
STATIONARY, DISTRUST = 0.9, 2
LEAST_LEFT_OUT = 0.2  # bounds the leave-one-out correction
SWEEPS, CONVERGED = 30, 1e-3  # of the search for the likeliest values of missing fields


class Metric(Tree):
    """A residual is a reading less the mean of its mode."""

    covariance: Matrix  # of the residuals
    trend: Floats  # their moving average
    detrended: Matrix  # their covariance about that
    resolution: Floats
    whitener: Matrix  # row j: what a residual of field j adds to each coordinate


def new_metric(residuals: Floats, resolution: Floats, trending: float) -> Metric:
    n, d = residuals.shape
    trend, departures = residuals[: int(1 / trending)].mean(axis=0), np.empty((n, d))
    _detrend(residuals, trending, trend, departures)
    detrended = (1 - trending / 2) * departures.T @ departures / n
    return Metric(residuals.T @ residuals / n, trend, detrended, resolution, np.zeros((d, d)))


@compiled
def _detrend(residuals: Floats, trending: float, trend: Floats, departures: Floats) -> None:
    for i in range(len(residuals)):
        for j in range(len(trend)):
            departures[i, j] = residuals[i, j] - trend[j]
            trend[j] += trending * departures[i, j]


def solve(metric: Metric, readings: float, slack: Floats) -> Floats:
    """The whitener for moments that are worth so many readings, with a covariance of `slack` added."""
    d = len(slack)
    spread, total, detrended = np.empty((d, 1)), np.empty((d, d)), np.empty((d, d))
    _standardise(metric, slack, LEAST_SHRINKAGE + (d / readings) ** 2, spread, total, detrended)
    sizes, axes = np.linalg.eigh(total)
    # Symmetric roots keep each coordinate closest to its own field.
    root = axes / np.sqrt(np.maximum(sizes, LEAST_SHRINKAGE)) @ axes.T
    stationary, axes = np.linalg.eigh(root @ detrended @ root)
    trust = np.minimum(np.maximum(stationary / STATIONARY, 0.0), 1.0) ** DISTRUST
    return np.asarray(root @ (axes * trust) @ axes.T / spread)


@compiled
def _standardise(
    metric: Metric, slack: Floats, shrinkage: float, spread: Floats, total: Floats, detrended: Floats
) -> None:
    """Both moments in units of each field's spread, which is no less than its rounding."""
    for j in range(len(slack)):
        for k in range(len(slack)):
            rounding = metric.resolution[j] / ROUNDING * (j == k)
            floor = slack[j, k] + rounding * rounding
            total[j, k], detrended[j, k] = metric.covariance[j, k] + floor, metric.detrended[j, k] + floor
        spread[j, 0] = math.sqrt(total[j, j])
    for j in range(len(slack)):
        for k in range(len(slack)):
            total[j, k] = total[j, k] / spread[k, 0] / spread[j, 0] + shrinkage * (j == k)
            detrended[j, k] = detrended[j, k] / spread[k, 0] / spread[j, 0] + shrinkage * (j == k)


def within_reach(points: Floats) -> Floats:
    return np.minimum(np.maximum(points, -FARTHEST), FARTHEST)


def left_out(whitener: Floats, residuals: Floats, readings: float) -> Floats:
    """Whiten residuals that the metric was fitted to as if it had not been, like every later one."""
    points = within_reach(residuals @ whitener)
    leverage = (points * points).sum(axis=1, keepdims=True) / readings
    return np.asarray(points / np.sqrt(np.maximum(1.0 - leverage, LEAST_LEFT_OUT)))


@step
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for k in range(len(first)):
        total += first[k] * second[k]
    return total


@step
def deviation_given_others(metric: Metric, j: int) -> float:
    """No more than the field's own, even if it trends."""
    return math.sqrt(min(1 / dot(metric.whitener[j], metric.whitener[j]), metric.covariance[j, j]))


@step
def whiten(metric: Metric, missing: Bools, residual: Floats, point: Floats) -> float:
    """Returns the point's squared length. A missing field gets its likeliest residual, given the others."""
    whitener = metric.whitener
    for k in range(len(point)):
        point[k] = 0
    for j in range(len(residual)):
        if missing[j]:
            residual[j] = 0
        for k in range(len(point)):
            point[k] += residual[j] * whitener[j, k]
    for _ in range(SWEEPS):
        gained = 0.0
        for j in range(len(residual)):
            if missing[j]:
                slope = dot(whitener[j], point)
                change = -slope / dot(whitener[j], whitener[j])
                residual[j] += change
                gained -= slope * change
                for k in range(len(point)):
                    point[k] += change * whitener[j, k]
        if gained < CONVERGED:
            break
    return dot(point, point)


@step
def learn_residual(metric: Metric, residual: Floats, rate: float, trending: float) -> None:
    trend, unbiased = metric.trend, 1 - trending / 2
    for j in range(len(trend)):
        own, departure = residual[j], unbiased * (residual[j] - trend[j])
        for k in range(len(trend)):
            metric.covariance[j, k] += rate * (own * residual[k] - metric.covariance[j, k])
            metric.detrended[j, k] += rate * (departure * (residual[k] - trend[k]) - metric.detrended[j, k])
    for j in range(len(trend)):
        trend[j] += trending * (residual[j] - trend[j])
