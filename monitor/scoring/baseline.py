"""The level that each field is measured from.

A steady field has a slow baseline, so a lasting shift keeps standing out. A roaming field, such as
a temperature that never came back to where it began, has a quick one: only its steps mean anything.
"""

import math
from typing import NamedTuple

import numpy as np

from monitor.compiled import compiled, step
from monitor.scoring.cleaning import column_means
from monitor.scoring.clock import DAY, HOUR, MINUTE
from monitor.scoring.interface import Floats

BLOCKS, ROAMING = 6, 0.4  # a field roams when the means of its blocks hold this share of its variance
QUICK_GAINS = (1.0, 0.5, 0.25, 0.125)
LEASH = 3.0  # how far a baseline may go on refused readings, in standard deviations of its healthy travel


class Baseline(NamedTuple):
    level: Floats
    gain: Floats  # the share of a departure that the level takes up in one spacing
    anchor: Floats  # the level at the last healthy reading
    centre: Floats  # the decayed mean of the level
    travel: Floats  # and its variance
    settled: Floats  # the readings behind the level since it was last moved by decree


def slow_gain(span: int, every: int) -> float:
    """The gain of a field that held steady for `span`.

    A few hours can hide a daily cycle, and the swing they can hide falls with the square of their number.
    """
    lag = min(max(12 * HOUR * (span / DAY) ** 2, 10 * MINUTE), max(3 * DAY, span / 10))
    return min(every / lag, QUICK_GAINS[-1])


def fit_baseline(values: Floats, span: int, every: int) -> tuple[Baseline, Floats]:
    """The baseline after these readings, and each reading's departure from it."""
    mean = column_means(values)
    centred = values - mean
    blocks = centred[: len(values) // BLOCKS * BLOCKS].reshape(BLOCKS, -1, values.shape[1])
    between = (column_means(blocks.swapaxes(0, 1)) ** 2).mean(axis=0)
    roams = between > ROAMING * column_means(centred**2)

    gains = np.array([slow_gain(span, every), *QUICK_GAINS])
    first = values[np.isnan(values).argmin(axis=0), np.arange(len(mean))]
    levels = np.empty((len(gains), len(values) + 1, len(mean)))
    levels[0, 0], levels[1:, 0] = mean, np.where(roams, first, mean)
    trace(values, gains, levels)
    errors = column_means(((values - levels[:, :-1]) ** 2).swapaxes(0, 1))
    choice = np.where(roams, 1 + errors[1:].argmin(axis=0), 0)
    path = np.take_along_axis(levels, choice[None, None], axis=0)[0]
    baseline = Baseline(
        level=path[-1].copy(),
        gain=gains[choice],
        anchor=path[-1].copy(),
        centre=path.mean(axis=0),
        travel=path.var(axis=0),
        settled=np.full(len(mean), np.inf),
    )
    return baseline, values - path[:-1]


@compiled
def trace(values: Floats, gains: Floats, levels: Floats) -> None:
    """Smooth the values at each gain, starting from `levels[:, 0]`."""
    for g in range(len(gains)):
        for i in range(len(values)):
            for j in range(values.shape[1]):
                departure = values[i, j] - levels[g, i, j]
                levels[g, i + 1, j] = levels[g, i, j] + (0 if math.isnan(departure) else gains[g] * departure)


@step
def follow(baseline: Baseline, j: int, pull: float, rate: float) -> None:
    """Move a field's level on a healthy reading."""
    baseline.level[j] += pull
    baseline.anchor[j] = baseline.level[j]
    baseline.settled[j] += 1
    away = baseline.level[j] - baseline.centre[j]
    baseline.centre[j] += rate * away
    baseline.travel[j] += rate * (away * away - baseline.travel[j])


@step
def follow_on_leash(baseline: Baseline, j: int, pull: float) -> None:
    """Move it on a refused one, no further than it travels in health.

    Frozen, it would be left behind by the season, and no later reading could end the refusal.
    """
    leash, anchor = LEASH * math.sqrt(baseline.travel[j]), baseline.anchor[j]
    baseline.level[j] = min(max(baseline.level[j] + pull, anchor - leash), anchor + leash)


def rebase(baseline: Baseline, shift: Floats, readings: int) -> None:
    """Move the levels by decree, on the evidence of so many readings."""
    baseline.level[:] += shift
    baseline.centre[:] += baseline.level - baseline.anchor
    baseline.anchor[:] = baseline.level
    baseline.settled[shift != 0] = readings
