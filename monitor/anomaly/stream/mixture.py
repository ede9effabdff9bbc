"""The operating modes: a Gaussian mixture with one covariance for all, which is the metric's.

Modes lie so far apart that a reading belongs wholly to the nearest. So stepwise EM (Cappé and Moulines,
2009) comes down to moving that mode's mean. The Fisher vector says when the fit has gone stale.
"""

import math
from typing import Annotated

import numpy as np

from monitor.anomaly.stream.key_set import PROTECTED
from monitor.anomaly.stream.tree import Matrix, Tree
from monitor.anomaly.stream.whitening import ROUNDING
from monitor.arrays import Bools, Floats, Ints
from monitor.compiled import compiled, step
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


class Mixture(Tree):
    modes: Annotated[Records, Mode]
    means: Matrix  # a row for each mode
    centres: Matrix  # the means, whitened
    variances: Floats  # of each coordinate about its centre, at the last refit
    windows: Annotated[Records, Window]  # just one
    gradient: Matrix  # the window's summed Fisher vector: a row for the means, and one for the deviations


def find_modes(values: Floats, resolution: Floats) -> Ints:
    """Label each reading with its mode, by splitting again and again where a field has its widest gap."""
    labels, changed = np.zeros(len(values), np.int64), [0]
    splits: dict[int, tuple[float, Bools]] = {}
    for mode in range(1, MODES):
        for known in changed:
            splits[known] = widest_gap(values.compress(labels == known, axis=0), resolution)
        widest = max(splits, key=lambda known: splits[known][0])
        distance, upper = splits[widest]
        if distance < APART:
            break
        labels[np.flatnonzero(labels == widest)[upper]], changed = mode, [widest, mode]
    return labels


def widest_gap(values: Floats, resolution: Floats) -> tuple[float, Bools]:
    """Ashman's D at Otsu's threshold, for the field where it is largest, and the readings above that."""
    n, d = values.shape
    if n < 2 * PROTECTED:
        return 0.0, np.zeros(n, bool)
    centred = values - values.sum(axis=0) / n
    # Modes may overlap in every field, and still lie apart along the principal axis.
    spread = np.sqrt((centred * centred).sum(axis=0) / n) + resolution
    standard = centred / spread
    axis = np.linalg.eigh(standard.T @ standard)[1][:, -1]
    fields, steps = np.empty((d + 1, n)), axis * resolution / spread
    fields[:d], fields[d] = centred.T, standard @ axis
    distance, field, threshold = _split(fields, np.sort(fields), resolution, math.sqrt(steps @ steps))
    return distance, fields[field] > threshold


@compiled
def _split(
    fields: Floats, ordered: Floats, resolution: Floats, of_the_axis: float
) -> tuple[float, int, float]:
    """The widest gap in any row: its size, the row and the threshold."""
    widest, where, level = -math.inf, 0, 0.0
    for j in range(len(fields)):
        threshold = _otsu(ordered[j])
        distance = _ashman(fields[j], threshold, resolution[j] if j < len(resolution) else of_the_axis)
        if distance > widest:
            widest, where, level = distance, j, threshold
    return widest, where, level


@step
def _otsu(ordered: Floats) -> float:
    """The threshold with the most variance between its sides. The values have a mean of 0."""
    n, total, most, threshold = len(ordered), 0.0, -1.0, 0.0
    for i in range(n - PROTECTED):
        total += ordered[i]
        variance = total * total / ((i + 1) * (n - i - 1))
        if i + 1 >= PROTECTED and variance > most:
            most, threshold = variance, ordered[i]
    return threshold


@step
def _ashman(values: Floats, threshold: float, resolution: float) -> float:
    """Or 0, where the upper side is too small or too seldom visited for a mode."""
    above, switches, low, high = 0, 0, 0.0, 0.0
    for i in range(len(values)):
        is_upper = values[i] > threshold
        above += is_upper
        switches += i > 0 and is_upper != (values[i - 1] > threshold)
        low, high = low + values[i] * (not is_upper), high + values[i] * is_upper
    if switches < LEAST_SWITCHES or above < PROTECTED:
        return 0.0
    below, lower, upper = len(values) - above, 0.0, 0.0
    low, high = low / below, high / above
    for i in range(len(values)):
        is_upper = values[i] > threshold
        lower += (values[i] - low) ** 2 * (not is_upper)
        upper += (values[i] - high) ** 2 * is_upper
    return (high - low) / math.sqrt((lower / below + upper / above) / 2 + (resolution / ROUNDING) ** 2)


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


def between(means: Floats, weights: Floats) -> Floats:
    """The covariance of the modes' means."""
    weights = weights / (weights.sum() or 1)
    offsets = means - weights @ means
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
