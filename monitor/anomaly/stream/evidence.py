"""What one reading cannot show: that factors stay raised, or that residuals keep leaning one way.

Both are moving averages that rise in a few readings and fall in a few. They count readings, not time,
because it is the number of readings that tells a shift from noise.
"""

import math

import numpy as np

from monitor.anomaly.stream.calibration import Edge, against, fit_edge
from monitor.arrays import Floats
from monitor.compiled import compiled, step
from monitor.records import Record, Records, new_records

CEILING = 1.5  # edges: nothing piles up beyond this, so that it is gone soon after a long fault
MARGIN = 1.1  # a warm-up flatters the model that was fitted to it

SMOOTHING = 0.12
TYPICAL = 0.18  # the mean factor in health
LOUDEST = 5.0  # edges: one reading counts for no more, so its echo is short

LEAN_SMOOTHING = 0.1
LONGEST_PULL = 3.0  # standard deviations that one reading may count for
# Standard errors beyond the size of a healthy lean. The yardsticks are estimates, and among few
# coordinates their errors do not cancel.
LEAST_LEAN, FEW_COORDINATES = 2.7, 1.4
LEAN_MEMORY = 0.1  # the pace at which a healthy lean is relearned, against that of the memory


class SmoothedFactor(Record):
    level: float
    edge: Edge


class Lean(Record):
    """The moving average of one coordinate."""

    mean: float
    variance: float  # of that mean, in health


@compiled
def smooth_into(values: Floats, gains: Floats, levels: Floats) -> None:
    for i in range(len(values)):
        for j in range(len(gains)):
            departure = values[i, j] - levels[i, j]
            levels[i + 1, j] = levels[i, j] + (0.0 if math.isnan(departure) else gains[j] * departure)


def smoothed(values: Floats, gains: Floats | float, start: Floats | float) -> Floats:
    """The exponential moving average of each column, before the first row and after each."""
    levels = np.empty((len(values) + 1, values.shape[1]))
    levels[0] = start
    smooth_into(np.ascontiguousarray(values), np.full(values.shape[1], gains), levels)
    return levels


def fit_evidence(evidence: SmoothedFactor, factors: Floats, least: float) -> None:
    levels = smoothed(np.minimum(factors, LOUDEST * least)[:, None], SMOOTHING, TYPICAL)
    fit_edge(evidence.edge, MARGIN * levels[:, 0], least)
    evidence.level = min(TYPICAL, least / 2)


@step
def accumulate(evidence: SmoothedFactor, factor: float, rate: float) -> float:
    """Add a reading's factor, and return the evidence in edges."""
    edge = evidence.edge.value
    level = evidence.level + SMOOTHING * (min(factor, LOUDEST * edge) - evidence.level)
    evidence.level = min(level, CEILING * edge)
    return against(evidence.edge, evidence.level, rate)


def fit_leans(edge: Edge, points: Floats) -> Records:
    """Real residuals are not quite white, so each coordinate's own wandering is its yardstick."""
    pulls = points * (LONGEST_PULL / np.maximum(np.abs(points).max(axis=1, keepdims=True), LONGEST_PULL))
    squares = smoothed(pulls, LEAN_SMOOTHING, 0.0)[1:] ** 2
    leans = new_records(Lean, points.shape[1])
    leans["variance"] = variances = np.maximum(squares.mean(axis=0), LEAN_SMOOTHING / (2 - LEAN_SMOOTHING))
    size = math.sqrt(len(leans))
    least = size + LEAST_LEAN + FEW_COORDINATES / size
    fit_edge(edge, MARGIN * np.sqrt((squares / variances).sum(axis=1)), least)
    return leans


@step
def lean_on(leans: Records, edge: Edge, point: Floats, rate: float) -> float:
    """Add a point, and return the size of the lean in edges."""
    largest, squares = LONGEST_PULL, 0.0
    for j in range(len(point)):
        largest = max(largest, abs(point[j]))
    for j in range(len(point)):
        lean = leans[j]
        lean.mean += LEAN_SMOOTHING * (point[j] * LONGEST_PULL / largest - lean.mean)
        squares += lean.mean * lean.mean / lean.variance
    size = against(edge, math.sqrt(squares), rate)
    for j in range(len(point)):
        lean = leans[j]
        if size > CEILING:
            lean.mean *= CEILING / size
        elif size < 1:
            variance = lean.variance + LEAN_MEMORY * rate * (lean.mean * lean.mean - lean.variance)
            lean.variance = max(variance, LEAN_SMOOTHING / (2 - LEAN_SMOOTHING))
    return min(size, CEILING)
