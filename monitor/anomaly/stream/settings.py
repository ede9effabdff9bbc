"""Settings: values that should stay where they were put."""

import math
from typing import NamedTuple

import numpy as np

from monitor.anomaly.stream.cleaning import LARGEST
from monitor.anomaly.stream.explanation import DEVIATION, EXPECTED
from monitor.anomaly.stream.memory import ELAPSED, RATE
from monitor.arrays import Bools, Floats, Ints
from monitor.clock import DAY
from monitor.compiled import compiled

# The change itself counts most. While it stands its factor fades, and leaves the top ranks to fresh faults.
CHANGED, STANDING, HALF_LIFE = 6.0, 2.5, DAY
PRECISION = 1e-6  # relative: a trip through single precision is no change
JITTER_QUANTILE, JITTERS = 0.9, 3.0  # a value that moves at one reading in ten may move thrice as far
SIGMAS = 7.0  # what such a tolerance comes to, in standard deviations of Gaussian jitter
FOLLOWING = 10.0  # a jittering value is followed this many times faster than the memory fades


class Setpoints(NamedTuple):
    accepted: Floats  # NaN until the field's first value
    jitter: Floats  # the change that is no change
    previous: Floats
    pending: Floats  # the last value that was not held
    stood: Floats  # how long it has differed from the accepted one


def fit_settings(values: Floats, categorical: Bools) -> Setpoints:
    last, jitter = np.full(values.shape[1], np.nan), np.zeros(values.shape[1])
    for j, column in enumerate(values.clip(-LARGEST, LARGEST).T):
        present = column[column == column]
        if len(present):
            last[j] = present[-1]
        if len(present) > 1 and not categorical[j]:
            moves = np.sort(np.abs(present[1:] - present[:-1]))
            jitter[j] = JITTERS * moves[int(JITTER_QUANTILE * (len(moves) - 1))]
    return Setpoints(last, jitter, last.copy(), last.copy(), np.zeros(len(last)))


def adopt_settings(settings: Setpoints) -> None:
    settings.accepted[:], settings.stood[:] = settings.pending, 0


@compiled
def run_settings(
    settings: Setpoints,
    columns: Ints,
    adopt_after: int,
    start: int,
    times: Ints,
    values: Floats,
    hold: Bools,
    pace: Floats,
    factors: Floats,
    explanation: Floats,
) -> int:
    """Score from row `start` on. Stop after a row in which a change is adopted, and return it."""
    for i in range(start, len(times)):
        adopted = False
        for j in range(len(columns)):
            if math.isnan(values[i, columns[j]]):
                continue
            value = min(max(values[i, columns[j]], -LARGEST), LARGEST)
            if math.isnan(settings.accepted[j]):
                settings.accepted[j] = settings.previous[j] = settings.pending[j] = value
            change = value - settings.accepted[j]
            tolerance = max(settings.jitter[j], PRECISION * max(abs(value), abs(settings.accepted[j])))
            changed, fresh = abs(change) > tolerance, abs(value - settings.previous[j]) > tolerance
            factor = 0.0
            if changed:
                factor = CHANGED if fresh else STANDING * math.pow(0.5, settings.stood[j] / HALF_LIFE)
            if not factors[i] >= factor:
                factors[i] = factor
            explanation[EXPECTED, i, columns[j]] = settings.accepted[j]
            explanation[DEVIATION, i, columns[j]] = SIGMAS * change / tolerance if change else 0.0
            settings.previous[j] = value
            if hold[i]:
                continue
            settings.pending[j] = value
            settings.stood[j] = settings.stood[j] + pace[i, ELAPSED] if changed and not fresh else 0
            if not changed:
                settings.accepted[j] += min(FOLLOWING * pace[i, RATE], 1.0) * change
            elif settings.stood[j] >= adopt_after:
                settings.accepted[j], settings.stood[j], adopted = value, 0, True
        if adopted:
            return i
    return len(times)
