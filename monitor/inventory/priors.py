"""What is assumed of a tank until its own readings say better. Each figure errs on the quiet side."""

import math
from typing import cast

from monitor.clock import DAY
from monitor.inventory.noise import USUAL_EXPANSION
from monitor.inventory.state import Scale, Spread, Tank
from monitor.records import Records, new_records

# A prior counts as this many observations; the warm-up's own estimate of the step noise as the second.
PRIOR_WEIGHT, WARMUP_WEIGHT = 2.0, 10.0
# Custody meters repeat to about the first; meter and strapping table may disagree by the second.
METER_SPREAD, METER_BIAS = 0.002, 0.005
# A moving surface reads about this many times worse than a still one.
SLOSHING = 4.0
# Within a day, the product's mean temperature strays this far from the probe, or from a constant without one.
PROBE_WANDER_C, UNMEASURED_WANDER_C = 0.1, 1.0
USUAL_SWING_C = 0.3
STATED_EXPANSION_DOUBT = 0.15 * USUAL_EXPANSION
# The slow average of the shortest scale spans this many readings. Each scale doubles it, up to the longest.
SHORTEST_SCALE, LONGEST_SCALE, FEWEST_SCALES = 6, 8 * DAY, 3


def _assume(spread: Spread, deviation: float, weight: float = PRIOR_WEIGHT) -> None:
    spread.variance, spread.weight = max(deviation**2, 1e-30), weight


def new_tank(every: int, step_noise: float, stock: float, expansion_stated: bool) -> Records:
    tanks = new_records(Tank)
    tank = cast(Tank, tanks[0])
    tank.every, tank.warming_up, tank.trend.idle_share = every, True, 1.0
    # How the noise divides between gauge and probe shows only once the level has changed.
    _assume(tank.noise.gauge, step_noise * math.sqrt(0.7), WARMUP_WEIGHT)
    _assume(tank.noise.probe, min(step_noise * math.sqrt(0.3) / stock, USUAL_EXPANSION), PRIOR_WEIGHT)
    _assume(tank.noise.sloshing, SLOSHING * step_noise)
    _assume(tank.noise.flow, METER_SPREAD)
    _assume(tank.noise.meter, METER_SPREAD)
    _assume(tank.noise.warming, USUAL_SWING_C)
    tank.inlet.bias_variance = tank.outlet.bias_variance = METER_BIAS**2
    doubt = STATED_EXPANSION_DOUBT if expansion_stated else USUAL_EXPANSION
    tank.expansion.prior_doubt = tank.expansion.doubt = doubt
    return tanks


def new_scales(every: int, step_noise: float, has_probe: bool, start: int) -> Records:
    count = max(FEWEST_SCALES, 1 + math.ceil(math.log2(LONGEST_SCALE / (SHORTEST_SCALE * every))))
    scales = new_records(Scale, count)
    wander = USUAL_EXPANSION * (PROBE_WANDER_C if has_probe else UNMEASURED_WANDER_C)
    for index in range(count):
        scale, readings = cast(Scale, scales[index]), 2**index
        scale.fast_time, scale.slow_time = every * (readings - 1), every * SHORTEST_SCALE * readings
        scale.calm_time = start
        strayed = min(1.0, scale.slow_time / DAY)
        _assume(scale.gauge, step_noise * math.sqrt(0.5 / (2 * readings - 1) + 0.1 * strayed))
        _assume(scale.probe, wander * math.sqrt(strayed))
    return scales
