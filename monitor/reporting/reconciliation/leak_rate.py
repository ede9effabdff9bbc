"""A period's leak rate, as statistical inventory reconciliation states it (40 CFR 280.43(h))."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from monitor.reporting.reconciliation.account import Regime

# The normal distribution's 95% point: one false alarm in 20, and one miss in 20 at twice as much.
_SURE = 1.645


@dataclass(frozen=True)
class LeakRate:
    """In m³ a day. Above zero, product is leaving."""

    rate: float
    error: float

    @property
    def threshold(self) -> float:
        return _SURE * self.error

    @property
    def detectable(self) -> float:
        return 2 * self.threshold

    @classmethod
    def of(cls, regimes: Sequence[Regime]) -> Self:
        """Each regime measures the same steady rate, and counts by its precision.

        A regime's deviation holds what does not average out: the ends of each run of readings, days of
        wander, and one bias for all that flowed.
        """
        if not regimes:
            return cls(math.nan, math.nan)
        days = np.array([regime.days for regime in regimes])
        weights = (days / [regime.deviation for regime in regimes]) ** 2
        # Entries that do not name their causes may hold evaporation in any of the expected difference.
        vapour = [one.expected if math.isnan(one.evaporation) else one.evaporation for one in regimes]
        evaporation = float(np.average(vapour / days, weights=weights))
        unexplained = float(np.average([regime.unexplained for regime in regimes] / days, weights=weights))
        # No gauge tells evaporation from a leak: it counts in the rate, and raises the threshold as much.
        return cls(-unexplained - evaporation, float(weights.sum()) ** -0.5 + abs(evaporation) / _SURE)
