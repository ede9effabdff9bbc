"""A residual arrives standardised and white, so its healthy quantiles are those of a Gaussian."""

import math

from monitor.anomaly.stream.explanation import DEVIATION, EXPECTED
from monitor.anomaly.stream.predictor import FARTHEST
from monitor.arrays import Floats
from monitor.compiled import compiled

MEDIAN, EDGE = 0.674, 2.576  # of its absolute value
DOUBLING = 1.25  # what twice the size adds beyond the edge: about what it adds to the factor of a measurement


@compiled
def run_residual(column: int, values: Floats, factors: Floats, explanation: Floats) -> None:
    for i in range(len(values)):
        if math.isnan(values[i, column]):
            continue
        size = min(abs(values[i, column]), FARTHEST)
        if size > EDGE:
            factors[i] = 1 + DOUBLING * math.log2(size / EDGE)
        else:
            factors[i] = max(size - MEDIAN, 0.0) / (EDGE - MEDIAN)
        explanation[EXPECTED, i, column], explanation[DEVIATION, i, column] = 0, values[i, column]
