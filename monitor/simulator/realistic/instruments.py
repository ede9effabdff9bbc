"""What a healthy tank's instruments make of the truth, at each reading."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from monitor.arrays import Bools, Floats
from monitor.simulator.realistic.chance import Chance
from monitor.simulator.realistic.imperfections import Imperfections
from monitor.simulator.traffic import PlannedTransfer, running_total

# In m.
_NOISE, _DEADBAND, _SPIKE = 6e-4, 2e-3, 1e-2
_SPIKES_PER_READING = 1 / 300
# A meter of class 0.3 may be out by a little more than the worst of these.
_BIAS, _WORST_BIAS, _REPEATABILITY = 1e-3, 2.5e-3, 3e-4
# The doubt about a line's contents, as a part of its tank's capacity.
LINE_FILL = 1e-4


def gauged(level: Floats, moving: Bools, chance: Chance, strengths: Imperfections) -> Floats:
    """In m, to the mm."""
    count = len(level)
    noise = strengths.noise * _NOISE * np.where(moving, 4, 1) * chance.of("noise").standard_normal(count)
    spiked = chance.of("spiked").random(count) < _SPIKES_PER_READING
    spikes = strengths.spikes * _SPIKE * spiked * chance.of("spikes").standard_t(2, count)
    return np.round(_deadbanded(np.maximum(level + noise + spikes, 0), strengths.deadband * _DEADBAND), 3)


def _deadbanded(values: Floats, band: float) -> Floats:
    def shown(held: float, new: float) -> float:
        return held if abs(new - held) < band else new

    return np.fromiter(accumulate(values.tolist(), shown), float, len(values))


def bias_within_class(rng: np.random.Generator) -> float:
    return float(np.clip(rng.normal(0, _BIAS), -_WORST_BIAS, _WORST_BIAS))


class Meter:
    """It counts standard m³, net of water."""

    def __init__(self, name: str, capacity: float, chance: Chance, strengths: Imperfections) -> None:
        self._name, self._chance = name, chance
        self._scatter = strengths.meters * _REPEATABILITY
        self._slack = strengths.line_fill * LINE_FILL * capacity
        rng = chance.of(name)
        self.bias = strengths.meters * bias_within_class(rng)
        self.opening = round(rng.uniform(1e4, 9e4))

    def counted(self, days: Floats, transfers: Sequence[PlannedTransfer]) -> Floats:
        count = len(transfers)
        factors = 1 + self.bias + self._chance.of(f"{self._name} scatter").normal(0, self._scatter, count)
        # What one transfer leaves in the line, the next one gets back.
        in_line = self._chance.of(f"{self._name} line").normal(0, self._slack, count + 1)
        volumes = np.abs([transfer.volume for transfer in transfers]) * factors + np.diff(in_line)
        return running_total(days, transfers, volumes)
