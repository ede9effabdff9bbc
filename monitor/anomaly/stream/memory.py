"""Forgetting by elapsed time: how much of a view's memory each of its readings replaces.

Each view keeps its own clock, since a laboratory's values come far more seldom than a gauge's.
"""

import numpy as np

from monitor.arrays import Ints
from monitor.clock import DAY
from monitor.compiled import step
from monitor.records import Record, Records, new_records

MEMORY = 30 * DAY  # short against a season, long against any fault
LEAST_MEMORY = 256  # readings, so that a daily log still averages over enough of them
LONGEST_STEP = 3  # spacings: an outage is no reason to forget, nor to adopt
RESPACING = 1.1  # the factor by which one gap may move the usual spacing
# A young model's memory is this many times its age, or it would follow a fault as fast as that grows.
CAUTION = 4
# A mode's mean follows its readings over this part of the age, and at least this many of them.
TRACKING, LEAST_TRACKED = 0.1, 64
# A variation that is slower than this part of the age has not been seen often enough to know its range.
TRENDING = 1 / 12


class Clock(Record):
    time: int
    every: int  # the running median of the gaps
    age: int  # the time that it has watched, up to its memory
    longest: int  # memory, if the warm-up was longer than the usual one
    seen: int
    # What the latest reading stands for. The rates are its weight in a moving average.
    gap: int
    elapsed: int
    rate: float  # in the memory
    nudge: float  # in the quantiles, which no long fault can move, and which may therefore settle sooner
    tracking: float
    trending: float


def usual_spacing(times: Ints) -> int:
    """The median of the gaps."""
    gaps = times[1:] - times[:-1]
    gaps = np.sort(gaps[gaps > 0])
    return int(gaps[(len(gaps) - 1) // 2] + gaps[len(gaps) // 2]) // 2 if len(gaps) else 1


def start_clock(times: Ints, every: int) -> Records:
    clocks = new_records(Clock)
    clock, span = clocks[0], int(np.minimum(np.diff(times), LONGEST_STEP * every).sum()) + every
    clock.time, clock.every, clock.age, clock.longest = times[-1], every, span, max(MEMORY, span)
    clock.seen, clock.trending = len(times), _trending_rate(span, every)
    return clocks


@step
def _trending_rate(age: int, elapsed: int) -> float:
    """Hours can hide a daily cycle, and days a weekly one, so the younger the model the less it trusts."""
    return min(elapsed / (age * min(age / MEMORY, TRENDING)), 1.0)


@step
def tick(clock: Clock, time: int) -> None:
    clock.gap, clock.time = max(time - clock.time, 0), max(time, clock.time)
    if clock.gap:
        clock.every = int(min(max(clock.gap, clock.every / RESPACING), clock.every * RESPACING + 1))
    clock.elapsed, memory = (
        min(clock.gap, LONGEST_STEP * clock.every),
        max(clock.longest, LEAST_MEMORY * clock.every),
    )
    clock.age = min(clock.age + clock.elapsed, memory)
    clock.seen += 1
    clock.rate = clock.elapsed / min(CAUTION * clock.age, memory)
    clock.nudge = max(clock.rate, 1 / clock.seen)
    clock.tracking = clock.elapsed / max(TRACKING * clock.age, LEAST_TRACKED * clock.every)
    clock.trending = _trending_rate(clock.age, clock.elapsed)
