"""The realistic terminal's random numbers."""

import zlib
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats
from monitor.simulator.climate import wander

# In days. Whatever has a memory is worked out at this step, however often the tank is read.
TICK = 1 / 96


def ticks_until(day: float) -> Floats:
    return np.arange(int(day / TICK) + 2, dtype=np.float64) * TICK


@dataclass(frozen=True)
class Chance:
    """Each effect draws from a stream of its own, so that no change to one alters another."""

    seed: tuple[int, ...]

    def of(self, effect: str) -> np.random.Generator:
        return np.random.default_rng([*self.seed, zlib.crc32(effect.encode())])

    def wander(self, effect: str, ticks: Floats, lag: float) -> Floats:
        return wander(self.of(effect), len(ticks), TICK, lag)
