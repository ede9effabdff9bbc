"""What the past did not predict: the whitened residual of a ridge regression on the previous reading.

A *pair* is a reading's departures from the baseline, followed by those of the reading before.
"""

import math
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.compiled import step

# Relative to each variance. Both grow with the fields per reading, as the estimates get worse.
LEAST_RIDGE, LEAST_SHRINKAGE = 0.002, 0.001
ROUNDING = 3.0  # a flip of the last digit is at most this many standard deviations
LEAST_LEFT_OUT = 0.2  # bounds the leave-one-out corrections
SWEEPS, CONVERGED = 30, 1e-3  # of the search for the likeliest values of missing fields
FARTHEST = 1e12  # standard deviations; keeps squared distances within single precision


class Predictor(NamedTuple):
    moments: Floats  # the decayed mean of pair * pair.T
    readings: Floats  # how many readings the moments are worth
    floor: Floats  # the variance that rounding alone gives each field
    slopes: Floats  # row j: what the previous departure of field j adds to each prediction
    whitener: Floats  # row j: what a residual of field j adds to each coordinate
    spread: Floats  # each residual's standard deviation


def new_predictor(pairs: Floats, resolution: Floats) -> Predictor:
    d = len(resolution)
    moments, readings = pairs.T @ pairs / len(pairs), np.array([float(len(pairs))])
    return Predictor(
        moments, readings, (resolution / ROUNDING) ** 2, np.zeros((d, d)), np.zeros((d, d)), np.zeros(d)
    )


def solve(predictor: Predictor, pairs: Floats) -> Floats:
    """Fit slopes and whitener to the moments, and return the points of `pairs`, which are among them.

    Each is placed as if it had been left out of the fit, which is how every later reading will be.
    """
    d, n = len(predictor.floor), predictor.readings[0]
    identity, crowding = np.eye(d), (d / n) ** 2
    scale = np.sqrt(predictor.moments.diagonal()[:d] + predictor.floor)
    scales = np.concatenate([scale, scale])
    moments, floor = predictor.moments / scales / scales[:, None], predictor.floor / scale**2
    now, cross, before = moments[:d, :d], moments[d:, :d], moments[d:, d:]

    inverse = np.linalg.inv(before + identity * (LEAST_RIDGE + crowding + floor))
    slopes = inverse @ cross
    fitted = cross.T @ slopes
    optimism = max(1 - (inverse * before).sum() / n, LEAST_LEFT_OUT) ** 2
    covariance = (now - fitted - fitted.T + slopes.T @ before @ slopes) / optimism + identity * floor

    spread = np.sqrt(np.maximum(covariance.diagonal(), floor))
    shrinkage = LEAST_SHRINKAGE + crowding
    sizes, axes = np.linalg.eigh(covariance / spread / spread[:, None])
    # The symmetric root keeps each coordinate closest to its own field, which explanations rely on.
    root = axes * np.sqrt((1 + shrinkage) / (np.maximum(sizes, 0) + shrinkage)) @ axes.T

    predictor.slopes[:] = slopes * scale / scale[:, None]
    predictor.spread[:] = spread * scale
    predictor.whitener[:] = root / predictor.spread[:, None]

    previous = pairs[:, d:] / scale
    leverage = (previous @ inverse * previous).sum(axis=1, keepdims=True) / n
    points = (pairs[:, :d] - pairs[:, d:] @ predictor.slopes) @ predictor.whitener
    points /= np.maximum(1 - leverage, LEAST_LEFT_OUT)
    points /= np.sqrt(np.maximum(1 - (points**2).sum(axis=1, keepdims=True) / n, LEAST_LEFT_OUT))
    return np.asarray(points.clip(-FARTHEST, FARTHEST))


@step
def multiply(vector: Floats, matrix: Floats, out: Floats) -> None:
    for k in range(len(out)):
        out[k] = 0
    for j in range(len(vector)):
        entry, row = vector[j], matrix[j]
        for k in range(len(out)):
            out[k] += entry * row[k]


@step
def excuse(predictor: Predictor, slack: Floats, excused: Floats, point: Floats) -> None:
    """Take out of `point` what the fields with slack can explain, and note how much of each residual that is.

    Slack is extra variance: infinite for a missing field, finite after a gap. Coordinate descent
    finds the likeliest values given the other fields, so that a gap breaks no relation between them.
    """
    for _ in range(SWEEPS):
        progress = 0.0
        for j in range(len(slack)):
            if slack[j] > 0:
                row, slope, curvature = predictor.whitener[j], -excused[j] / slack[j], 1 / slack[j]
                for k in range(len(point)):
                    slope += row[k] * point[k]
                    curvature += row[k] * row[k]
                excused[j] += slope / curvature
                progress += slope * slope / curvature
                for k in range(len(point)):
                    point[k] -= row[k] * slope / curvature
        if progress < CONVERGED:
            return


@step
def learn_pair(predictor: Predictor, pair: Floats, rate: float) -> None:
    predictor.readings[0] = 1 / ((1 - rate) ** 2 / predictor.readings[0] + rate * rate)
    for j in range(len(pair)):
        entry, row = pair[j], predictor.moments[j]
        for k in range(len(pair)):
            row[k] += rate * (entry * pair[k] - row[k])


@step
def variance(predictor: Predictor, j: int) -> float:
    """Of a field's healthy departures from its baseline."""
    return float(predictor.moments[j, j] + predictor.floor[j])


@step
def staleness(predictor: Predictor, j: int, gain: float, steps: float) -> float:
    """The extra variance of a field last seen `steps` spacings ago: a stale prediction and a stale level."""
    predicted = max(variance(predictor, j) - predictor.spread[j] * predictor.spread[j], 0.0)
    return float(predicted + variance(predictor, j) * math.pow(gain * (steps - 1), 2))


def detach(predictor: Predictor, fields: Ints) -> None:
    """Forget how these fields relate to the others and to their own past."""
    diagonal = predictor.moments.diagonal().copy()
    both = np.concatenate([fields, fields + len(predictor.floor)])
    predictor.moments[both] = predictor.moments[:, both] = 0
    np.fill_diagonal(predictor.moments, diagonal)
