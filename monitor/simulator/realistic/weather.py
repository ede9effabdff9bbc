"""The weather over the realistic terminal."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from monitor.arrays import Floats
from monitor.simulator.climate import air_temperature, daily_swing
from monitor.simulator.realistic.chance import TICK, Chance

# The sun stands highest this many days before the air is warmest.
_SUN_LEADS = 3 / 24
# It rains a tenth of the time, and about 800 mm a year.
_RAINS_ABOVE, _RAIN_M_PER_DAY = 1.3, 0.048


@dataclass(frozen=True)
class Weather:
    """One value for each of the `ticks`."""

    ticks: Floats
    # In °C.
    air: Floats
    # From 0 at night to 1 at a clear noon.
    sun: Floats
    # In m a day.
    rain: Floats

    @classmethod
    def over(cls, ticks: Floats, chance: Chance) -> Self:
        cloud = chance.wander("cloud", ticks, 0.4)
        sun = np.maximum(daily_swing(ticks + _SUN_LEADS), 0) * np.clip(0.6 - 0.4 * cloud, 0.1, 1)
        rain = _RAIN_M_PER_DAY * np.maximum(cloud - _RAINS_ABOVE, 0)
        return cls(ticks, air_temperature(chance.of("air"), ticks, TICK), sun, rain)
