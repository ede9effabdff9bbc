"""Labelled runs for the streaming scorer, and simulated processes that give them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from monitor.arrays import Bools, Floats
from monitor.clock import HOUR, MINUTE, SECOND

DAY, YEAR, RUNS = 12, 4380, 6  # readings, two hours apart
PAIRS = ((0, 1), (2, 3))


class Run(NamedTuple):
    values: Floats
    faulty: Bools
    instances: tuple[tuple[int, ...], ...] = PAIRS
    every: int = 2 * HOUR
    warmup: int = 30 * DAY
    unjudged: slice = slice(0)


def _wander(random: Generator, count: int, fields: int) -> Floats:
    return np.asarray(lfilter([0.7], [1, -0.7], random.normal(size=(count, fields)), axis=0))


def _brief_faults(random: Generator, values: Floats, size: float | Floats, fields: int = 4) -> Bools:
    """Knock one of the first fields off its value, about once in twelve days."""
    rows = np.arange(80 * DAY, len(values) - DAY, 12 * DAY)
    rows += random.integers(DAY, size=len(rows))
    sizes = np.broadcast_to(size, len(values))[rows] * random.choice([-1, 1], len(rows))
    values[rows, random.integers(fields, size=len(rows))] += sizes
    return np.isin(np.arange(len(values)), rows)


def seasons(random: Generator) -> Run:
    """Levels follow the year, the noise trebles, and halfway there is a step that is meant to stay."""
    year = np.linspace(0, 1, YEAR)[:, None]
    values = _wander(random, YEAR, 4) * (1 + 2 * year) + 4 * np.sin(2 * np.pi * (year + random.random(4)))
    values[YEAR // 2 :, 0] += 15
    faulty = _brief_faults(random, values, 5 * (1 + 2 * year[:, 0]))
    return Run(values, faulty, unjudged=slice(YEAR // 2, YEAR // 2 + 15 * DAY))


def turning(random: Generator) -> Run:
    """Two causes drive four fields, in proportions that change over the year. Faults break them."""
    year, causes = np.linspace(0, 1, YEAR)[:, None], _wander(random, YEAR, 2)
    first, last = random.normal(size=(2, 2, 4))
    values = (1 - year) * (causes @ first) + year * (causes @ last) + random.normal(0, 0.2, (YEAR, 4))
    return Run(values, _brief_faults(random, values, 2.5))


def splitting(random: Generator) -> Run:
    """One mode slowly parts into two. In the second half, faults land in the gap where it used to be."""
    gap = np.minimum(np.arange(YEAR) / (YEAR / 3), 1) * random.choice([-1, 1], YEAR)
    faulty = (np.arange(YEAR) > YEAR // 2) & (np.arange(YEAR) % (12 * DAY) == 0)
    spread = 1 - 0.9 * np.abs(gap)
    values = random.normal(size=(YEAR, 2)) * spread[:, None] + np.where(faulty, 0, gap)[:, None]
    return Run(values, faulty, ((0, 1),))


def rare_mode(random: Generator) -> Run:
    """A ship calls for a day each month, and the line then pulses between two rates."""
    values = random.normal(size=(YEAR, 2))
    loading = np.arange(YEAR) % (30 * DAY) < DAY
    values[loading] += 8 * random.choice([-1, 1], (loading.sum(), 1))
    return Run(values, _brief_faults(random, values, 7, 2), ((0, 1),), warmup=75 * DAY)


def broken_relation(random: Generator) -> Run:
    """Fields of different instances move together, until one of them briefly does not."""
    values = np.tile(_wander(random, YEAR, 2), 2) + random.normal(0, 0.05, (YEAR, 4))
    return Run(values, _brief_faults(random, values, 1))


def small_shift(random: Generator) -> Run:
    """One reading a second. A field sits 2 standard deviations high for 20 minutes."""
    values, faulty = random.normal(size=(6000, 4)), np.zeros(6000, bool)
    faulty[3000:4200] = True
    values[faulty, 0] += 2
    return Run(values, faulty, every=SECOND, warmup=2000)


def rough_running(random: Generator) -> Run:
    """One reading a minute. A field's noise is 2.5 times as large for five hours."""
    values, faulty = random.normal(size=(6000, 4)), np.zeros(6000, bool)
    faulty[4000:4300] = True
    values[faulty, 0] *= 2.5
    return Run(values, faulty, every=MINUTE, warmup=1440)


def noisy_instance(random: Generator) -> Run:
    """After the warm-up, one instance starts to glitch. The faults are in the other."""
    values = random.normal(size=(YEAR, 4))
    glitches = (np.arange(YEAR) > 30 * DAY) & (random.random(YEAR) < 0.1)
    values[glitches, 3] += random.normal(0, 6, glitches.sum())
    return Run(values, _brief_faults(random, values, 5, 2))


def simulated() -> dict[str, list[Run]]:
    processes: list[Callable[[Generator], Run]] = [
        seasons,
        turning,
        splitting,
        rare_mode,
        broken_relation,
        small_shift,
        rough_running,
        noisy_instance,
    ]
    return {
        process.__name__.replace("_", " "): [process(np.random.default_rng(seed)) for seed in range(RUNS)]
        for process in processes
    }
