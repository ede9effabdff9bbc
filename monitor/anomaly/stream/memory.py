"""Forgetting by elapsed time: how much of the memory each reading replaces."""

import numpy as np

from monitor.arrays import Ints
from monitor.clock import DAY
from monitor.compiled import compiled, step
from monitor.records import Record, Records, new_records

MEMORY = 30 * DAY  # short against a season, long against any fault
LEAST_MEMORY = 256  # readings, so that a daily log still averages over enough of them
LONGEST_STEP = 3  # spacings: an outage is no reason to forget, nor to adopt
# A young model's memory is this many times its age, or it would follow a fault as fast as that grows.
CAUTION = 4
# A mode's mean follows its readings over this part of the age, and at least this many of them.
TRACKING, LEAST_TRACKED = 0.1, 64
# A variation that is slower than this part of the age has not been seen often enough to know its range.
TRENDING = 1 / 12


class Clock(Record):
    last: int
    age: int  # the time that it has watched, up to the horizon
    horizon: int
    seen: int


class Pace(Record):
    """What one reading stands for. The rates are its weight in a moving average."""

    time: int
    elapsed: int
    age: int
    rate: float  # in the memory
    nudge: float  # in the quantiles, which no long fault can move, and which may therefore settle sooner
    tracking: float
    trending: float


def usual_spacing(times: Ints) -> int:
    return max(int(np.median(np.diff(times))), 1)


def start_clock(times: Ints, every: int) -> Records:
    span = int(np.minimum(np.diff(times), LONGEST_STEP * every).sum()) + every
    clocks = new_records(Clock)
    clocks[0] = times[-1], span, max(MEMORY, span, LEAST_MEMORY * every), len(times)
    return clocks


@step
def trending_rate(age: int, elapsed: int) -> float:
    """Hours can hide a daily cycle, and days a weekly one, so the younger the model the less it trusts."""
    return min(elapsed / (age * min(age / MEMORY, TRENDING)), 1.0)


@compiled
def tick(clocks: Records, times: Ints, every: int, paces: Records) -> None:
    clock = clocks[0]
    for i in range(len(times)):
        pace = paces[i]
        pace.elapsed = elapsed = min(max(times[i] - clock.last, 0), LONGEST_STEP * every)
        pace.time = clock.last = times[i]
        pace.age = clock.age = min(clock.age + elapsed, clock.horizon)
        clock.seen += 1
        pace.rate = elapsed / min(CAUTION * clock.age, clock.horizon)
        pace.nudge = max(pace.rate, 1 / clock.seen)
        pace.tracking = elapsed / max(TRACKING * clock.age, LEAST_TRACKED * every)
        pace.trending = trending_rate(clock.age, elapsed)
