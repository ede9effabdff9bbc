"""How noisy the tank's readings are. Each variance is moved until the innovations on its time scale fit."""

import math

from monitor.clock import DAY
from monitor.compiled import step
from monitor.inventory.kalman import scale, widen
from monitor.inventory.state import FLOWING, INLET, MOVING, OUTLET, QUICK, SLOW, WHITE, Noise, Tank

# In standard deviations. A reading beyond it is a jump, and counts as no more than this towards the noise.
GATE = 4.0
# In standard errors: how sure it must be that something is beyond its bound.
SURE = 2.0
# In standard deviations. A loss of this size needs no time to prove itself.
PLAIN = 12.0
# One amount is small beside another when it is less than this part of it.
SMALL = 0.25
# A few: the weight of a first guess, in independent observations.
FEW = 4
# In days: sun on the shell and a deadband; then layers, a roof's drag and rain.
QUICK_TIME, SLOW_TIME = 0.125, 1.5
# Standard deviations of those two, as parts of the tank's size: where learning starts, and its floor.
DISTURBANCE, LEAST_DISTURBANCE = 1e-4, 3e-5
# A meter read minutes before the gauge lacks a part of the latest flow: the same two for that part.
SKEW, LEAST_SKEW = 0.025, 1e-3
# A tank's movements may prove to have as little as this part of the variance that is usual.
LEAST_MOVING = 0.2
# The surface of a tank that is being pumped is three times as rough.
SLOSHING = 9.0
# A disturbance is known from few independent days, so it is taken to be larger than it seems.
MARGIN = 1.5
# What was learned fades over this many readings, and this many days.
MEMORY_READINGS, MEMORY_DAYS = 300, 30.0


@step
def _least(tank: Tank, noise: int) -> float:
    if noise >= MOVING:
        return LEAST_MOVING if noise < FLOWING else LEAST_SKEW**2
    # Rounding errors are uniform, and last for as long as the level stands still.
    return max((LEAST_DISTURBANCE * tank.size) ** 2, tank.instruments.ticked * tank.instruments.tick**2 / 12)


@step
def variance_of(tank: Tank, noise: int) -> float:
    return max(tank.noises[noise].variance, _least(tank, noise))


@step
def disturbance_variance(tank: Tank) -> float:
    return variance_of(tank, QUICK) + variance_of(tank, SLOW)


@step
def _skew(tank: Tank, number: int, flow: float) -> float:
    return variance_of(tank, FLOWING + number) * max(tank.lines[number].recent, flow) ** 2


@step
def skew_variance(tank: Tank, net: float = 0.0) -> float:
    """Of meters that are read at another moment than the gauge."""
    return _skew(tank, INLET, net) + _skew(tank, OUTLET, -net)


@step
def reading_variance(tank: Tank) -> float:
    if not tank.movement.under_way:
        return variance_of(tank, WHITE) + tank.step.doubt**2
    return SLOSHING * variance_of(tank, WHITE) + skew_variance(tank) + tank.step.doubt**2


@step
def fade_disturbances(tank: Tank) -> None:
    for state, lasts in ((QUICK, QUICK_TIME), (SLOW, SLOW_TIME)):
        left = math.exp(-tank.step.days / lasts)
        scale(tank.filter, state, left)
        widen(tank.filter, state, variance_of(tank, state) * (1 - left**2))


@step
def _adjust(tank: Tank, noise: int, squared: float, pace: float) -> None:
    """`squared` is a z², which averages 1 when the variance is right."""
    tank.noises[noise].variance = variance_of(tank, noise) * math.exp(pace * (min(squared, GATE**2) - 1))


@step
def learn_reading_noise(tank: Tank, wild: bool) -> None:
    """It is learned faster while it is plainly wrong: `wild`, or far too large."""
    line = INLET if _skew(tank, INLET, 0.0) > _skew(tank, OUTLET, 0.0) else OUTLET
    noise = FLOWING + line if tank.movement.under_way else WHITE
    squared, weight = tank.step.innovation**2 / tank.step.variance, tank.noises[noise].weight + 1
    tank.noises[noise].weight = weight * (SMALL if wild else 0.9 if squared < 1e-3 else 1.0)
    pace = max(2 / (tank.noises[noise].weight + FEW**2), 1 / MEMORY_READINGS)
    _adjust(tank, noise, squared, pace)


@step
def learn_movement_noise(tank: Tank, line: int, difference: float, variance: float) -> None:
    """From one movement's difference."""
    noise, part = tank.noises[MOVING + line], min(tank.lines[line].doubt / variance, 1.0)
    noise.weight = min(noise.weight + part, MEMORY_DAYS)
    change = part * (min(difference**2 / variance, GATE**2) - 1) / (noise.weight + FEW)
    noise.variance = variance_of(tank, MOVING + line) * (1 + change)


@step
def _accumulate(noise: Noise, tank: Tank, lasts: float) -> float:
    """The z² of the recent innovations' sum. A trend that goes on is a leak, and does not count."""
    left = math.exp(-tank.step.days / lasts)
    noise.total = left * noise.total + tank.step.innovation / tank.step.variance
    noise.weight = left**2 * noise.weight + 1 / tank.step.variance
    z = noise.total / math.sqrt(noise.weight)
    noise.trend += (z - noise.trend) * (1 - left ** (1 / FEW))
    # The trend takes this part of the variance with it.
    return math.pow(z - noise.trend, 2) * (1 + 1 / FEW)


@step
def learn_disturbances(tank: Tank) -> None:
    """Innovations that keep their sign for hours, or for days, call for more of that disturbance."""
    known = (tank.step.time - tank.started) / DAY
    for noise, lasts in ((QUICK, QUICK_TIME), (SLOW, SLOW_TIME)):
        pace = min(tank.step.days, lasts) / min(known / 2 + FEW * lasts, MEMORY_DAYS)
        squared = MARGIN * _accumulate(tank.noises[noise], tank, lasts)
        # Noise must grow more slowly than the evidence of a loss.
        _adjust(tank, noise, min(squared, SURE**2) if tank.noises[noise].total < 0 else squared, pace)
