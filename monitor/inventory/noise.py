"""How much a healthy balance wavers, learned for each tank as a sum of variance components."""

import math

from monitor.clock import DAY
from monitor.compiled import step
from monitor.inventory.state import Spread, Tank

# A squared error counts for at most this many variances, so that a fault teaches little.
CLIP = 9.0
MEMORY = 60 * DAY
LEAST_MEMORY = 40.0
# Organic liquids expand by about this much per °C.
USUAL_EXPANSION = 1e-3
# As fractions of the capacity: no gauge is steadier than the first, and none reads coarser than the second.
STEADIEST, COARSEST = 3e-5, 4e-3
COARSEST_TEMPERATURE = 1.0
# Gauges are commonly read to the millimetre, and some to the centimetre.
USUAL_TICK_M, COARSE_TICK_M = 0.001, 0.01
# Unseen by a probe, the temperature is taken for a random walk of this much in a day.
UNPROBED_WALK_C = 2.0


@step
def learn(spread: Spread, share: float, surprise: float, weight: float, memory: float) -> None:
    """One stepwise EM update of a component that made `share` of the expected variance.

    `surprise` is the squared error over that variance; `weight` is how much of a fresh observation it is.
    """
    spread.weight = min(spread.weight + share * weight, max(memory, LEAST_MEMORY))
    spread.variance *= 1 + share * weight / spread.weight * (min(surprise, CLIP) - 1)
    spread.variance = max(spread.variance, 1e-30)


@step
def cautious(spread: Spread) -> float:
    """The variance, widened while it rests on few observations."""
    return spread.variance * (1 + 2 / spread.weight)


@step
def expansion_per_degree(tank: Tank) -> float:
    return (tank.now.coefficient + tank.expansion.correction) * tank.step.stock


@step
def unprobed_variance(tank: Tank, length: int) -> float:
    """What the temperature may do to the stock in this time while the probe has failed."""
    return (UNPROBED_WALK_C * expansion_per_degree(tank)) ** 2 * length / DAY if tank.now.unprobed else 0.0


@step
def _volume_per_metre(tank: Tank) -> float:
    """0 when the level is not known."""
    now = tank.now
    return now.volume / now.gauge if now.gauge > 0 and now.gauge != now.volume else 0.0


@step
def unknown_tick_variance(tank: Tank) -> float:
    """A gauge that has never made a small step may be a coarse one, or stored with a deadband."""
    return 0.0 if tank.noise.volume_tick else (COARSE_TICK_M * _volume_per_metre(tank)) ** 2 / 4


@step
def rounding_variance(tank: Tank) -> float:
    """Readings that repeat for days still move by a whole tick at last."""
    tick = tank.noise.volume_tick
    if tick == 0:
        tick = max(3 * STEADIEST * tank.capacity, USUAL_TICK_M * _volume_per_metre(tank))
    thermal_tick = tank.noise.temperature_tick * expansion_per_degree(tank)
    return max((tick**2 + thermal_tick**2) / 4, (STEADIEST * tank.capacity) ** 2, 1e-18)


@step
def idle_variance(tank: Tank) -> float:
    """Of the difference between two readings of a tank at rest."""
    learned = cautious(tank.noise.gauge) + cautious(tank.noise.probe) * tank.step.stock**2
    return max(learned, rounding_variance(tank))


@step
def learn_idle_step(tank: Tank) -> None:
    noise, memory = tank.noise, MEMORY / tank.every
    gauge, probe = noise.gauge.variance, noise.probe.variance * tank.step.stock**2
    # Below the rounding there is nothing to learn, and a component that reached zero could not grow again.
    variance = max(gauge + probe, rounding_variance(tank) / 4)
    surprise = max(tank.step.error**2 / variance, 1.0 if variance > gauge + probe else 0.0)
    learn(noise.gauge, gauge / (gauge + probe), surprise, 1.0, memory)
    learn(noise.probe, probe / (gauge + probe), surprise, 1.0, memory)
    swing = tank.now.temperature - tank.anchor.temperature
    if not math.isnan(swing):
        learn(noise.warming, 1.0, (swing**2 + 1e-4) / noise.warming.variance, 1.0, memory)
    tick = abs(tank.now.volume - tank.anchor.volume)
    if tank.now.gauge != tank.anchor.gauge and 0 < tick <= COARSEST * tank.capacity:
        noise.volume_tick = min(noise.volume_tick, tick) if noise.volume_tick else tick


@step
def note_ticks(tank: Tank) -> None:
    noise, tick = tank.noise, abs(tank.now.temperature - tank.anchor.temperature)
    if 0 < tick <= COARSEST_TEMPERATURE:
        noise.temperature_tick = min(noise.temperature_tick, tick) if noise.temperature_tick else tick
    rise = abs(tank.now.gauge - tank.anchor.gauge)
    if not noise.volume_tick and abs(rise / COARSE_TICK_M - 1) < 0.01:
        noise.volume_tick = rise * _volume_per_metre(tank)
