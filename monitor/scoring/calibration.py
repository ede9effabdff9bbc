"""One scale for every instance: 0 at its healthy median, 1 at its healthy 99th percentile."""

import math

import numpy as np

from monitor.compiled import step
from monitor.scoring.interface import Floats

HEALTHY = 0.99
# Steps of the two quantile estimates, in spans: about the inverse of the density at each.
MEDIAN_STEP, EDGE_STEP = 1.0, 15.0
LEAST_SPAN = 0.9

MEDIAN, EDGE, LEAST = range(3)


def fit_calibration(log_factors: Floats, points: Floats) -> Floats:
    ordered = np.sort(log_factors)
    median, edge = np.interp([0.5, HEALTHY], np.linspace(0, 1, len(ordered)), ordered)
    # Gaussian noise gives a span of about 1 / sqrt(dimensions). A smaller one is luck, or duplicates.
    dimensions = max((points**2).sum() / len(points), 1)
    least = LEAST_SPAN / math.sqrt(dimensions)
    return np.array([median, max(edge, median + least), least])


@step
def calibrated(calibration: Floats, log_factor: float) -> float:
    return float(max(log_factor - calibration[MEDIAN], 0.0) / (calibration[EDGE] - calibration[MEDIAN]))


@step
def recalibrate(calibration: Floats, log_factor: float, rate: float) -> None:
    """Nudge both quantiles. Only the side a reading falls on counts, so a wild one does no harm."""
    nudge = rate * (calibration[EDGE] - calibration[MEDIAN])
    calibration[MEDIAN] += MEDIAN_STEP * nudge * ((log_factor > calibration[MEDIAN]) - 0.5)
    calibration[EDGE] += EDGE_STEP * nudge * ((log_factor > calibration[EDGE]) - (1 - HEALTHY))
    calibration[EDGE] = max(calibration[EDGE], calibration[MEDIAN] + calibration[LEAST])
