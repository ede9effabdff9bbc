"""What is assumed of a tank until its own readings say better. Each figure errs on the quiet side."""

import math

import numpy as np

from monitor.clock import DAY
from monitor.inventory.noise import USUAL_EXPANSION
from monitor.inventory.state import Scale, Tank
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


def _assumed(deviation: float, weight: float = PRIOR_WEIGHT) -> tuple[float, float]:
    """The fields of a `Spread`."""
    return max(deviation**2, 1e-30), weight


def new_tank(every: int, step_noise: float, stock: float, expansion_stated: bool, linear: bool) -> Records:
    tanks = new_records(Tank)
    tanks["every"], tanks["linear"], tanks["warming_up"], tanks["strictness"] = every, linear, True, 1.0
    tanks["trend"]["idle_share"] = 1.0
    noise, expansion = tanks["noise"], tanks["expansion"]
    # How the noise divides between gauge and probe shows only once the level has changed.
    noise["gauge"] = _assumed(step_noise * math.sqrt(0.7), WARMUP_WEIGHT)
    noise["probe"] = _assumed(min(step_noise * math.sqrt(0.3) / stock, USUAL_EXPANSION))
    noise["sloshing"] = _assumed(SLOSHING * step_noise)
    noise["flow"] = noise["meter"] = _assumed(METER_SPREAD)
    noise["warming"] = _assumed(USUAL_SWING_C)
    tanks["inlet"]["bias_variance"] = tanks["outlet"]["bias_variance"] = METER_BIAS**2
    doubt = STATED_EXPANSION_DOUBT if expansion_stated else USUAL_EXPANSION
    expansion["prior_doubt"] = expansion["doubt"] = doubt
    return tanks


def new_scales(every: int, step_noise: float, has_probe: bool, start: int) -> Records:
    count = max(FEWEST_SCALES, 1 + math.ceil(math.log2(LONGEST_SCALE / (SHORTEST_SCALE * every))))
    scales, readings = new_records(Scale, count), 2.0 ** np.arange(count)
    scales["fast_time"], scales["slow_time"] = every * (readings - 1), every * SHORTEST_SCALE * readings
    scales["calm_time"] = start
    wander = USUAL_EXPANSION * (PROBE_WANDER_C if has_probe else UNMEASURED_WANDER_C)
    strayed = np.minimum(1.0, scales["slow_time"] / DAY)
    gauge = step_noise * np.sqrt(0.5 / (2 * readings - 1) + 0.1 * strayed)
    scales["gauge"] = list(map(_assumed, gauge.tolist()))
    scales["probe"] = list(map(_assumed, (wander * np.sqrt(strayed)).tolist()))
    return scales
