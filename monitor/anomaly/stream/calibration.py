"""Where health ends: quantiles taken from the warm-up, and nudged by every reading after it.

A nudge depends only on the side that a reading falls on, so a wild one does no harm.
"""

import math

import numpy as np

from monitor.arrays import Floats
from monitor.compiled import step
from monitor.records import Record

HEALTHY = 0.99
BEYOND_EDGE = 0.004  # of healthy readings, once an edge has settled: the outlier domain has three
# Steps of the estimates over one memory: about the inverse of the density at each quantile.
MEDIAN_STEP, TOP_STEP, EDGE_STEP = 1.0, 15.0, 2.0
LEAST_SPAN = 0.9
BRIEF = 12  # readings. An edge rises to meet frequent excursions, but never to meet one long fault.
NEAR_EDGE = 1.4  # times the edge. Louder readings are faults, and repeated ones would push it out of reach.


class FactorScale(Record):
    """Puts every instance's log LOF on one scale: 0 at its healthy median, 1 at its 99th percentile."""

    median: float
    span: float
    least: float


class Edge(Record):
    """The value that a statistic seldom passes in health."""

    value: float
    least: float
    excursion: int  # counts up beyond the edge, and down within it


def quantile(values: Floats, share: float) -> float:
    """As numpy's, which takes ten times as long on a warm-up."""
    return float(np.interp(share * (len(values) - 1), np.arange(len(values)), np.sort(values)))


def fit_scale(scale: FactorScale, log_factors: Floats, points: Floats) -> None:
    # Gaussian noise gives a span of about 1 / sqrt(dimensions). A smaller one is luck, or duplicates.
    scale.least = least = LEAST_SPAN / math.sqrt(max((points**2).sum() / len(points), 1))
    scale.median = median = quantile(log_factors, 0.5)
    scale.span = max(quantile(log_factors, HEALTHY) - median, least)


@step
def rescale(scale: FactorScale, log_factor: float, rate: float) -> None:
    nudge, top = rate * scale.span, scale.median + scale.span
    scale.median += MEDIAN_STEP * nudge * ((log_factor > scale.median) - 0.5)
    top += TOP_STEP * nudge * ((log_factor > top) - (1 - HEALTHY))
    scale.span = max(top - scale.median, scale.least)


def fit_edge(edge: Edge, healthy: Floats, least: float) -> None:
    edge.value, edge.least, edge.excursion = max(quantile(healthy, HEALTHY), least), least, 0


@step
def against(edge: Edge, statistic: float, rate: float) -> float:
    """The statistic as a multiple of its edge, which then learns from it."""
    ratio = statistic / edge.value
    edge.excursion = min(edge.excursion + 1, 2 * BRIEF) if ratio > 1 else max(edge.excursion - 1, 0)
    if edge.excursion <= BRIEF and ratio < NEAR_EDGE:
        edge.value = max(edge.value * (1 + EDGE_STEP * rate * ((ratio > 1) - BEYOND_EDGE)), edge.least)
    return ratio
