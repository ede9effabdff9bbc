"""The operating modes: a Gaussian mixture with one covariance for all, which is the metric's.

Modes lie so far apart that a reading belongs wholly to the nearest. So stepwise EM (Cappé and Moulines,
2009) comes down to moving that mode's mean. The Fisher vector says when the fit has gone stale.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from monitor.anomaly.stream.key_set import PROTECTED
from monitor.anomaly.stream.whitening import ROUNDING
from monitor.arrays import Bools, Floats, Ints
from monitor.compiled import step
from monitor.records import Record, Records, new_records

MODES = 4
# Ashman's D between two modes. The halves of a Gaussian have 2.7, of a ramp 3.5 and of a sine 4.1.
APART = 5.5
LEAST_SWITCHES = 3  # a level that was left for good is a step, and no mode
# Drift is tested on a window with enough readings to show it, and enough weight to change a refit.
LEAST_READINGS, LEAST_WEIGHT = 32, 0.125
SIGNIFICANCE = 3.0  # standard deviations of the Fisher vector's size without drift


class Mode(Record):
    weight: float  # 0 for a place that is free
    visited: int  # when a reading last was in it
    # Of one that began as a shift: how much longer it must last to be normal, its stays so far, and the
    # readings for which a return to it is still an event.
    unadopted: int
    stays: int
    returning: int


class Window(Record):
    """The readings since the last test for drift."""

    readings: int
    weight: float
    limit: float


class Mixture(NamedTuple):
    modes: Annotated[Records, Mode]
    means: Floats  # a row for each mode
    centres: Floats  # the means, whitened
    variances: Floats  # of each coordinate about its centre, at the last refit
    windows: Annotated[Records, Window]  # just one
    gradient: Floats  # the window's summed Fisher vector: a row for the means, and one for the deviations


def find_modes(values: Floats, resolution: Floats) -> Ints:
    """Label each reading with its mode, by splitting again and again where a field has its widest gap."""
    labels = np.zeros(len(values), np.int64)
    for mode in range(1, MODES):
        members = [np.flatnonzero(labels == known) for known in range(mode)]
        splits = [widest_gap(values[rows], resolution) for rows in members]
        widest = max(range(mode), key=lambda known: splits[known][0])
        distance, upper = splits[widest]
        if distance < APART:
            break
        labels[members[widest][upper]] = mode
    return labels


def widest_gap(values: Floats, resolution: Floats) -> tuple[float, Bools]:
    """Ashman's D at Otsu's threshold, for the field where it is largest, and the readings above that."""
    n = len(values)
    if n < 2 * PROTECTED:
        return 0.0, np.zeros(n, bool)
    centred = values - values.mean(axis=0)
    # Modes may overlap in every field, and still lie apart along the principal axis.
    standard = centred / (centred.std(axis=0) + resolution)
    axis = np.linalg.eigh(standard.T @ standard)[1][:, -1]
    centred = np.column_stack([centred, standard @ axis])
    resolution = np.append(
        resolution, np.linalg.norm(axis * resolution / (centred[:, :-1].std(axis=0) + resolution))
    )
    ordered, below = np.sort(centred, axis=0), np.arange(PROTECTED, n - PROTECTED + 1)[:, None]
    between = ordered.cumsum(axis=0)[below[:, 0] - 1] ** 2 / (below * (n - below))
    upper = centred > ordered[PROTECTED - 1 + between.argmax(axis=0), np.arange(len(resolution))]

    counts = np.maximum([(~upper).sum(axis=0), upper.sum(axis=0)], 1)
    means = np.array([(centred * side).sum(axis=0) for side in (~upper, upper)]) / counts
    squares = (centred - np.where(upper, means[1], means[0])) ** 2
    variances = np.array([(squares * side).sum(axis=0) for side in (~upper, upper)]) / counts
    distances = (means[1] - means[0]) / np.sqrt(variances.mean(axis=0) + (resolution / ROUNDING) ** 2)
    distances *= (np.diff(upper, axis=0).sum(axis=0) >= LEAST_SWITCHES) & (counts[1] >= PROTECTED)
    return float(distances.max()), upper[:, distances.argmax()]


def new_mixture(values: Floats, labels: Ints) -> Mixture:
    d, members = values.shape[1], labels == np.arange(MODES)[:, None]
    modes, windows = new_records(Mode, MODES), new_records(Window)
    modes["weight"], windows["limit"] = members.mean(axis=1), 1 + SIGNIFICANCE / math.sqrt(d)
    means = members @ values / np.maximum(members.sum(axis=1, keepdims=True), 1)
    return Mixture(modes, means, np.zeros((MODES, d)), np.ones(d), windows, np.zeros((2, d)))


def open_mode(mixture: Mixture, place: int, weight: float, time: int, unadopted: int = 0) -> None:
    """In its first stay. Nothing is kept of a mode that had the place before."""
    mode = mixture.modes[place]
    mode.weight, mode.visited, mode.unadopted, mode.stays, mode.returning = weight, time, unadopted, 1, 0


def between(mixture: Mixture, chosen: Bools) -> Floats:
    """The covariance of the chosen modes' means."""
    weights = mixture.modes["weight"] * chosen
    weights = weights / (weights.sum() or 1)
    offsets = mixture.means - weights @ mixture.means
    return np.asarray(offsets.T * weights @ offsets)


@step
def learn_mode(
    mixture: Mixture, mode: int, residual: Floats, point: Floats, rate: float, gain: float
) -> None:
    """`point` is the whitened `residual`. The mean moves by at least `gain` of it."""
    for other in range(len(mixture.modes)):
        mixture.modes[other].weight *= 1 - rate
    mixture.modes[mode].weight += rate
    gain = max(gain, min(rate / mixture.modes[mode].weight, 1 / PROTECTED))
    for j in range(len(point)):
        mixture.means[mode, j] += gain * residual[j]
        mixture.centres[mode, j] += gain * point[j]
        standard = point[j] / math.sqrt(mixture.variances[j])
        mixture.gradient[0, j] += standard
        mixture.gradient[1, j] += (standard * standard - 1) / math.sqrt(2)
    mixture.windows[0].readings += 1
    mixture.windows[0].weight += rate


@step
def has_drifted(mixture: Mixture) -> bool:
    """Close the window if it is full, and say whether its Fisher vector is larger than chance makes it."""
    window, gradient, size = mixture.windows[0], mixture.gradient, 0.0
    if window.readings < LEAST_READINGS or window.weight < LEAST_WEIGHT:
        return False
    for row in range(2):
        for j in range(gradient.shape[1]):
            size += gradient[row, j] ** 2 / (window.readings * gradient.size)
            gradient[row, j] = 0
    window.readings, window.weight = 0, 0.0
    return bool(size > window.limit)
