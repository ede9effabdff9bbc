"""Forgetting by elapsed time: how much of the memory each reading replaces."""

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.clock import DAY, HOUR
from monitor.compiled import compiled

MEMORY = 30 * DAY  # short against a season, long against any fault
LEAST_MEMORY = 256  # readings, so that a daily log still averages over enough of them
LEAST_AGE = 6 * HOUR  # a warm-up of minutes counts as this, or the next minutes would outweigh it
LONGEST_STEP = 3  # spacings: an outage is no reason to forget, nor to adopt

LAST, AGE, HORIZON, SEEN = range(4)  # the clock's entries
ELAPSED, STEPS, RATE, NUDGE = range(4)  # the columns of a pace


def start_clock(times: Ints, every: int) -> Ints:
    span = int(np.minimum(np.diff(times), LONGEST_STEP * every).sum()) + every
    return np.array([times[-1], max(span, LEAST_AGE), max(MEMORY, span, LEAST_MEMORY * every), len(times)])


@compiled
def tick(clock: Ints, times: Ints, every: int, pace: Floats) -> None:
    """Give each reading the time it stands for, the spacings since the last, and its weights.

    RATE is its weight in the memory. A model younger than its horizon forgets nothing: its memory is the
    average of all it has learned. NUDGE is its weight in the calibration, which no long fault can move, and
    which may therefore settle as fast as the readings come.
    """
    for i in range(len(times)):
        gap = max(times[i] - clock[LAST], 0)
        elapsed = min(gap, LONGEST_STEP * every)
        clock[LAST] = times[i]
        clock[AGE] = min(clock[AGE] + elapsed, clock[HORIZON])
        pace[i, ELAPSED] = elapsed
        pace[i, STEPS] = gap / every
        pace[i, RATE] = elapsed / clock[AGE]
        clock[SEEN] += 1
        pace[i, NUDGE] = max(pace[i, RATE], 1 / clock[SEEN])
