"""A residual arrives standardised and white, so it is judged as a Gaussian. It is never learned."""

import math

from monitor.anomaly.stream.interface import Findings, in_limits, report
from monitor.arrays import Floats
from monitor.compiled import compiled

LIMIT = 3.0  # standard deviations


@compiled
def run_residual(column: int, values: Floats, statistics: Floats, findings: Findings) -> None:
    for i in range(len(values)):
        if not math.isnan(values[i, column]):
            report(statistics, i, in_limits(abs(values[i, column]) / LIMIT))
            findings.expected[i, column], findings.deviations[i, column] = 0, values[i, column]
