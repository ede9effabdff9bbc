"""Control charts: when a view's readings are beyond their limit, alone or together.

    Shewhart                      of the calibrated LOF        finds one strange reading
    EWMA (Roberts, 1959)          of the same                  finds rough running
    MEWMA (Lowry et al., 1992)    of the whitened residuals    finds a small shift that lasts

The averages count readings, not time, because it is their number that tells a shift from noise. Readings
that follow each other smoothly add little evidence, so their limits are wider.
"""

import math
from typing import Annotated

import numpy as np

from monitor.anomaly.stream.tree import Tree
from monitor.arrays import Floats
from monitor.compiled import compiled, step
from monitor.records import Record, Records, new_records

# The calibrated LOF is 0 at the healthy median of its logarithm, and 1 at this quantile.
HEALTHY, TYPICAL = 0.99, 0.18
LEAST_SPAN = 0.95  # Gaussian noise gives about 1 / sqrt(dimensions). A smaller one is luck, or duplicates.
MEDIAN_STEP, TOP_STEP = 1.0, 15.0  # over one memory: about the inverse of the density at each quantile

SMOOTHING = 0.125
WHITE = SMOOTHING / (2 - SMOOTHING)  # the variance that such an average leaves of white noise
SHEWHART_LIMIT, EWMA_LIMIT, MEWMA_MARGIN = 1.15, 0.48, 3.75
# What wholly smooth readings add to a limit, for each e-fold of the views that share the false alerts.
SMOOTH_EWMA, SMOOTH_MEWMA = 0.75, 2.5
# One reading counts for no more than so many limits or deviations, so that its echo is short.
LOUDEST, LONGEST_PULL = 5.0, 3.0
CEILING = 1.85  # limits: nothing piles up beyond this, so that it is gone soon after a long fault


class Chart(Record):
    median: float
    span: float
    least_span: float
    ewma: float
    # The latest reading's statistics, in limits.
    single: float
    lasting: float
    shifted: float


class Coordinate(Record):
    mewma: float
    # The healthy mean squares of that average, and of the coordinate itself.
    wander: float
    variance: float


class Charts(Tree):
    charts: Annotated[Records, Chart]  # just one
    coordinates: Annotated[Records, Coordinate]


def calibrate(chart: Chart, log_factors: Floats, points: Floats) -> None:
    # numpy's own quantiles take ten times as long on a warm-up.
    last = len(log_factors) - 1
    chart.median, top = np.interp((0.5 * last, HEALTHY * last), np.arange(last + 1), np.sort(log_factors))
    chart.least_span = LEAST_SPAN / math.sqrt(max((points**2).sum() / len(points), 1))
    chart.span = max(top - chart.median, chart.least_span)


def new_charts(dimensions: int) -> Charts:
    return Charts(new_records(Chart), new_records(Coordinate, dimensions))


def fit_charts(charts: Charts, log_factors: Floats, points: Floats) -> None:
    """To a run of healthy whitened residuals."""
    calibrate(charts.charts[0], log_factors, points)
    coordinates, averages = charts.coordinates, np.empty(points.shape)
    _average_all(coordinates, np.ascontiguousarray(points), averages)
    coordinates["wander"], coordinates["variance"] = (averages**2).mean(axis=0), (points**2).mean(axis=0)
    reset(charts)


def reset(charts: Charts) -> None:
    charts.charts["ewma"], charts.coordinates["mewma"] = TYPICAL, 0


@compiled
def _average_all(coordinates: Records, points: Floats, averages: Floats) -> None:
    for i in range(len(points)):
        _average(coordinates, points[i])
        for j in range(len(coordinates)):
            averages[i, j] = coordinates[j].mewma


@step
def calibrated(chart: Chart, log_factor: float) -> float:
    return max(log_factor - chart.median, 0.0) / chart.span


@step
def _average(coordinates: Records, point: Floats) -> None:
    pull = LONGEST_PULL
    for j in range(len(point)):
        pull = max(pull, abs(point[j] - coordinates[j].mewma))
    for j in range(len(point)):
        coordinates[j].mewma += SMOOTHING * (point[j] - coordinates[j].mewma) * LONGEST_PULL / pull


@step
def _smoothness(wander: float, variance: float) -> float:
    """What averaging leaves of the variance: from `WHITE` to 1."""
    return min(wander / variance, 1.0) if variance else WHITE


@step
def _ewma_limit(charts: Charts, multiplicity: float) -> float:
    wander = variance = 0.0
    for coordinate in charts.coordinates:
        wander, variance = wander + coordinate.wander, variance + coordinate.variance
    return EWMA_LIMIT + SMOOTH_EWMA * multiplicity * _smoothness(wander, variance)


@step
def _mewma(charts: Charts, multiplicity: float) -> float:
    squares = 0.0
    for one in charts.coordinates:
        widened = 1 + SMOOTH_MEWMA * multiplicity * _smoothness(one.wander, one.variance)
        squares += one.mewma**2 / (max(one.wander, WHITE) * widened)
    return math.sqrt(squares) / (math.sqrt(len(charts.coordinates)) + MEWMA_MARGIN)


@step
def plot(charts: Charts, factor: float, point: Floats, multiplicity: float) -> None:
    """Add a reading, and bring the three statistics up to date."""
    chart = charts.charts[0]
    limit = _ewma_limit(charts, multiplicity)
    chart.ewma = min(chart.ewma + SMOOTHING * (min(factor, LOUDEST * limit) - chart.ewma), CEILING * limit)
    _average(charts.coordinates, point)
    chart.single, chart.lasting = factor / SHEWHART_LIMIT, chart.ewma / limit
    chart.shifted = _mewma(charts, multiplicity)
    if chart.shifted > CEILING:
        for coordinate in charts.coordinates:
            coordinate.mewma *= CEILING / chart.shifted
        chart.shifted = CEILING


@step
def learn_limits(charts: Charts, log_factor: float, point: Floats, rate: float, nudge: float) -> None:
    """A quantile's step depends only on the side that a reading falls on, so a wild one does no harm."""
    chart = charts.charts[0]
    nudge, top = nudge * chart.span, chart.median + chart.span
    chart.median += MEDIAN_STEP * nudge * ((log_factor > chart.median) - 0.5)
    top += TOP_STEP * nudge * ((log_factor > top) - (1 - HEALTHY))
    chart.span = max(top - chart.median, chart.least_span)
    for j in range(len(point)):
        coordinate = charts.coordinates[j]
        coordinate.wander += rate * (coordinate.mewma**2 - coordinate.wander)
        coordinate.variance += rate * (point[j] ** 2 - coordinate.variance)
