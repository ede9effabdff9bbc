"""The sequential test for a slow loss or gain.

A leak looks normal reading by reading, and gauge and probe errors last for hours or days, so no one noise
figure will do. At each of several time scales, a fast moving average of the book error is held against a slow
one, and the healthy spread of their difference is learned at that scale.
"""

import math

from monitor.clock import DAY
from monitor.compiled import step
from monitor.inventory.expansion import thermal_doubt
from monitor.inventory.findings import begin, end
from monitor.inventory.gauges import expected_gauge
from monitor.inventory.jumps import confirming_readings
from monitor.inventory.movement import SLOWEST_PUMP, is_blind
from monitor.inventory.noise import (
    MEMORY,
    cautious,
    idle_variance,
    learn,
    rounding_variance,
    unprobed_variance,
)
from monitor.inventory.state import Scale, Tank
from monitor.records import Records

# In standard deviations.
RAISE, STRAINED, SUSPICIOUS, CALM = 5.0, 3.0, 2.0, 1.0
STOPPED, GOES_ON = 4.5, 3.0
YEAR, WEEK = 365 * DAY, 7 * DAY
# Parts of the capacity. Standing losses up to the first are learned as evaporation; beyond it they are a leak
# even if the warm-up had them. The second is how much the weather may change them.
MOST_EVAPORATION, EVAPORATION_DOUBT = 0.05 / YEAR, 0.004 / YEAR
# The belief in no evaporation at all counts as this much observation.
EVAPORATION_PRIOR = 10 * DAY


@step
def scale_variance(tank: Tank, scale: Scale) -> float:
    learned = cautious(scale.gauge) + cautious(scale.probe) * tank.step.stock**2
    return max(learned, rounding_variance(tank) / 2) + _passing_variance(tank, scale)


@step
def _passing_variance(tank: Tank, scale: Scale) -> float:
    thermal = thermal_doubt(tank) * (scale.fast_exposure - scale.slow_exposure)
    evaporation = EVAPORATION_DOUBT * tank.capacity * (scale.slow_time - scale.fast_time)
    return scale.seams + thermal**2 + evaporation**2


@step
def _advance(tank: Tank, scale: Scale, seam: float) -> None:
    length, book = tank.step.length, tank.trend.book
    fast, slow = length / (scale.fast_time + length), length / (scale.slow_time + length)
    scale.fast += fast * (book - scale.fast)
    scale.slow += slow * (book - scale.slow)
    # These two are kept as distances from the present exposure.
    scale.fast_exposure = (1 - fast) * (scale.fast_exposure - tank.step.exposure)
    scale.slow_exposure = (1 - slow) * (scale.slow_exposure - tank.step.exposure)
    scale.seams = (scale.seams + seam) * (1 - slow) ** 2


@step
def _learn_scale(tank: Tank, scale: Scale) -> None:
    gauge, probe = scale.gauge.variance, scale.probe.variance * tank.step.stock**2
    variance = max(gauge + probe, rounding_variance(tank) / 8) + _passing_variance(tank, scale)
    # Readings within one correlation time are one observation between them.
    correlation_time = math.sqrt(scale.slow_time * (scale.fast_time + tank.every))
    weight, memory = min(1.0, tank.step.length / correlation_time), MEMORY / correlation_time
    surprise = (scale.fast - scale.slow) ** 2 / variance
    learn(scale.gauge, gauge / variance, surprise, weight, memory)
    learn(scale.probe, probe / variance, surprise, weight, memory)


@step
def _start_afresh(tank: Tank, scales: Records, level: float) -> None:
    for index in range(len(scales)):
        scale = scales[index]
        scale.fast = scale.slow = scale.calm_book = level
        scale.fast_exposure = scale.slow_exposure = 0.0
        scale.calm_time, scale.calm_clock = tank.now.time, tank.trend.clock
        scale.seams += idle_variance(tank) / 2


@step
def _begin_slow(tank: Tank, scales: Records, index: int) -> None:
    trend, slow, scale = tank.trend, tank.slow, scales[index]
    lost = scale.calm_book - trend.book
    rate = lost / max(trend.clock - scale.calm_clock, 1)
    if is_blind(tank.outlet if lost > 0 else tank.inlet) and abs(rate) > SLOWEST_PUMP * tank.capacity / 2:
        # Nothing watches this line, and the stock moves as fast as a pump would move it.
        tank.transfer.moved_at = tank.now.time
        _start_afresh(tank, scales, trend.book)
        return
    begin(tank, slow, scale.calm_time, tank.now.gauge, expected_gauge(tank, -lost))
    slow.rate, trend.sign = rate, math.copysign(1.0, lost)
    # Followed reading by reading, one wild value among very many would end it.
    trend.scale = max(index, confirming_readings(tank) - 1)
    trend.base, trend.onset_clock = scale.calm_book, scale.calm_clock
    trend.pace_from, trend.pace_clock = scale.calm_book, scale.calm_clock
    trend.progress, trend.slack = trend.sign * (trend.base - scales[trend.scale].fast), 0.0
    _follow_slow(tank, scales, 0)


@step
def _follow_slow(tank: Tank, scales: Records, length: int) -> None:
    """Page's test for the end: how far the loss has fallen behind half its pace."""
    trend, slow, scale = tank.trend, tank.slow, scales[tank.trend.scale]
    progress = trend.sign * (trend.base - scale.fast)
    trend.slack = max(0.0, trend.slack + abs(slow.rate) / 2 * length - (progress - trend.progress))
    trend.progress = progress
    if trend.slack == 0:
        slow.latest, trend.turn_progress, trend.turn_clock = tank.now.time, progress, trend.clock
        slow.rate = (trend.pace_from - trend.book) / max(trend.clock - trend.pace_clock, 1)
        # A leak runs on while transfers keep it from being measured.
        trend.stretch = (tank.now.time - slow.onset) / max(trend.clock - trend.onset_clock, 1)
    slow.lost = (trend.base - trend.book) * trend.stretch
    noise = math.sqrt(scale_variance(tank, scale))
    if trend.slack < STOPPED * noise:
        return
    if progress - trend.turn_progress > GOES_ON * noise:
        trend.pace_from, trend.pace_clock = trend.base - trend.sign * trend.turn_progress, trend.turn_clock
        slow.rate = (trend.pace_from - trend.book) / (trend.clock - trend.pace_clock)
        trend.slack = 0.0
        return
    level = scales[max(1, min(trend.scale, 2))].fast
    slow.lost = (trend.base - level) * trend.stretch
    end(tank, slow)
    _start_afresh(tank, scales, level)


@step
def _search(tank: Tank, scales: Records) -> None:
    trend, strongest, found = tank.trend, RAISE * tank.strictness, -1
    watched, trend.detectable = WEEK * trend.idle_share, math.inf
    for index in range(len(scales)):
        scale = scales[index]
        noise = math.sqrt(scale_variance(tank, scale))
        size = abs(scale.fast - scale.slow) / noise
        if size < CALM:
            scale.calm_time, scale.calm_clock, scale.calm_book = tank.now.time, trend.clock, scale.slow
        scale.strained = scale.strained + 1 if size > STRAINED * tank.strictness else 0
        if size > strongest and scale.strained > confirming_readings(tank):
            strongest, found = size, index
        # A loss that builds up slowly must not teach the test to put up with it.
        if (tank.warming_up or scale.slow - scale.fast < SUSPICIOUS * noise) and not tank.now.unprobed:
            _learn_scale(tank, scale)
        # How far a steady leak of one unit parts the two averages within a week.
        response = scale.slow_time / (watched + scale.slow_time) - scale.fast_time / (
            watched + scale.fast_time
        )
        trend.detectable = min(trend.detectable, RAISE * tank.strictness * noise / (watched * response))
    if found >= 0:
        _begin_slow(tank, scales, found)


@step
def follow_trend(tank: Tank, scales: Records) -> None:
    """Take one idle step."""
    trend, this = tank.trend, tank.step
    trend.book += this.error - this.leaked
    trend.clock += this.length
    seam, trend.broken = idle_variance(tank) if trend.broken else 0.0, False
    seam += unprobed_variance(tank, this.length)
    for index in range(len(scales)):
        _advance(tank, scales[index], seam)
    if tank.slow.active:
        _follow_slow(tank, scales, this.length)
        return
    _search(tank, scales)
    if tank.now.unprobed:
        return
    evaporation = trend.background - this.error / (min(trend.clock, MEMORY) + EVAPORATION_PRIOR)
    limit = MOST_EVAPORATION * tank.capacity
    trend.background = min(max(evaporation, -limit / 10), limit)


@step
def gap_variance(tank: Tank, scales: Records) -> float:
    """What wanders during a step that spans missing or withheld readings."""
    if tank.step.length <= 2 * tank.every:
        return 0.0
    index = 0
    while index < len(scales) - 1 and scales[index].slow_time < tank.step.length:
        index += 1
    evaporation = (
        EVAPORATION_DOUBT * tank.capacity + abs(tank.slow.rate) * tank.slow.active
    ) * tank.step.length
    return cautious(scales[index].probe) * tank.step.stock**2 + evaporation**2
