"""Is it the gauge? Faults of the level gauge and the probe that would pass for a loss or a gain."""

import math

from monitor.clock import DAY, HOUR, MINUTE
from monitor.compiled import step
from monitor.inventory.findings import begin, end
from monitor.inventory.movement import beyond_pumps, is_blind
from monitor.inventory.noise import expansion_per_degree, idle_variance, unknown_tick_variance
from monitor.inventory.state import Tank

# In standard deviations: a level that stands while it owes the first is doubted, and at the second frozen.
DOUBTED, FROZEN = 2.5, 6.0
PROBE_ERROR = 4.5
# A tank's whole contents do not change by this much at once, unless other product is mixed in.
LARGEST_SWING_C, LARGEST_MIXING_C = 2.0, 30.0
LEAST_JUMP_C = 0.3
# A probe is lively when its usual step is this many ticks.
LIVELY, PROBE_REPEATS = 4, 3
# After this long, the balance goes on from a probe's or gauge's new value.
PROBE_PATIENCE, GAUGE_PATIENCE = 12 * HOUR, DAY
# A valve may be open this long before the pump starts, and an outlet for ever once the tank is this empty.
LINING_UP, HEEL = 90 * MINUTE, 0.05
# Below this part of the capacity, the probe is out of the product and follows the weather.
DRY = 0.01


@step
def expected_gauge(tank: Tank, error: float) -> float:
    """What the gauge would read without `error`, for a tank with upright walls."""
    per_volume = tank.anchor.gauge / tank.anchor.volume if tank.anchor.volume > 0 else 0.0
    return tank.now.gauge - error * per_volume


@step
def probe_is_dry(tank: Tank) -> bool:
    return min(tank.now.volume, tank.anchor.volume) <= DRY * tank.capacity


@step
def _probe_jumped(tank: Tank, swing: float) -> bool:
    if probe_is_dry(tank):
        return False
    this = tank.step
    usual = math.sqrt(tank.noise.warming.variance * max(1.0, this.length / tank.every))
    effect = -swing * expansion_per_degree(tank)
    if not this.unknown and abs(this.error) > PROBE_ERROR * tank.strictness * math.sqrt(this.variance):
        return abs(swing) > max(3 * usual, LEAST_JUMP_C) and 0.5 < effect / this.error < 1.6
    # In a tank that is nearly empty, or filling unmetered, the level cannot vouch for the probe.
    mixed = max(this.change, this.flow if tank.inlet.flow > 0 else 0.0, 0.0) / max(this.stock, 1e-9)
    impossible = abs(swing) > max(6 * usual, LARGEST_SWING_C) + LARGEST_MIXING_C * mixed
    return impossible and (this.unknown or abs(this.error - effect) < abs(this.error))


@step
def _probe_came_back(tank: Tank) -> bool:
    swing = tank.now.temperature - tank.gauges.last_temperature
    return tank.probe.active and swing / tank.gauges.probe_jump < -0.6


@step
def do_without_probe(tank: Tank) -> None:
    """A probe that stays missing or stuck must not blind the balance, which then holds its last value."""
    gauges, now = tank.gauges, tank.now
    if not (
        math.isnan(now.temperature) or (gauges.probe_stood and now.temperature == gauges.last_temperature)
    ):
        gauges.probed_at = now.time
    had_probe = tank.anchored and not math.isnan(tank.anchor.temperature)
    now.unprobed = had_probe and now.time - gauges.probed_at > PROBE_PATIENCE
    if now.unprobed:
        now.temperature = tank.anchor.temperature


@step
def probe_stands(tank: Tank) -> bool:
    """A lively probe that repeats itself is waited for, because the level would seem to wander."""
    gauges, this, usual = tank.gauges, tank.step, math.sqrt(tank.noise.warming.variance)
    gauges.probe_repeats = gauges.probe_repeats + 1 if tank.now.temperature == gauges.last_temperature else 0
    if gauges.probe_repeats >= PROBE_REPEATS and 0 < LIVELY * tank.noise.temperature_tick < usual:
        gauges.probe_stood = True
    elif gauges.probe_stood or tank.anchor.unprobed:
        # The anchor's own temperature was already stale.
        stale = PROBE_ERROR * PROBE_REPEATS * usual * expansion_per_degree(tank)
        this.unknown = this.unknown or abs(this.error) < stale
        if _probe_came_back(tank):
            end(tank, tank.probe)
        gauges.probe_stood, gauges.last_temperature = False, tank.now.temperature
    return gauges.probe_stood


@step
def probe_at_fault(tank: Tank) -> bool:
    """The temperature jumped and the level did not follow."""
    probe, gauges, now, this = tank.probe, tank.gauges, tank.now, tank.step
    swing = now.temperature - gauges.last_temperature
    if math.isnan(swing):
        return False
    if probe.active:
        withheld = tank.anchor.time < probe.latest
        effect = gauges.probe_jump * expansion_per_degree(tank)
        agrees = withheld and not this.unknown and this.error**2 + 4 * this.variance < effect**2 / 4
        if agrees or _probe_came_back(tank):
            end(tank, probe)
            this.unknown = this.unknown or not withheld
            return False
        if withheld:
            waiting = now.time - probe.latest < PROBE_PATIENCE
            this.unknown = this.unknown or not waiting
            return waiting
    if not _probe_jumped(tank, swing):
        return False
    gauges.probe_jump = swing
    begin(tank, probe, now.time, now.temperature, gauges.last_temperature)
    return True


@step
def gauge_is_dead(tank: Tank) -> bool:
    """What no movement of product could give: empty at a stroke, swollen, or at odds with itself."""
    anchor, now, this, dead = tank.anchor, tank.now, tank.step, tank.dead
    watched_inlet = not tank.inlet.opened and not is_blind(tank.inlet)
    watched_outlet = not tank.outlet.opened or not math.isnan(tank.outlet.flow)
    # A tank that was already losing product this fast has really run dry.
    draining = tank.sudden.active and tank.sudden.latest == anchor.time and tank.jump.peak > -this.error / 2
    emptied = now.volume <= 0 and this.error < -0.1 * tank.capacity and watched_outlet and not draining
    swollen = this.error > 0.5 * tank.capacity and this.stock > 1.25 * tank.capacity
    swollen = swollen and (watched_inlet or beyond_pumps(tank, tank.inlet, this.error, this.length))
    rise = now.volume - anchor.volume
    at_odds = abs(rise) > 0.1 * tank.capacity and (now.gauge - anchor.gauge) * rise < 0
    still_dead = dead.active and now.gauge == tank.gauges.dead_value
    if not (emptied or swollen or at_odds or still_dead) or tank.capacity <= 0:
        end(tank, dead)
        return False
    if dead.active and now.time - dead.onset > GAUGE_PATIENCE and now.gauge != tank.gauges.dead_value:
        end(tank, dead)
        this.unknown = True
        return False
    tank.gauges.dead_value = now.gauge
    begin(tank, dead, now.time, now.gauge, anchor.gauge)
    return True


@step
def _stands_with_valve_open(tank: Tank) -> bool:
    """Without a meter, an open valve is the only sign that the level should move."""
    inlet, outlet, gauges = tank.inlet, tank.outlet, tank.gauges
    filling = math.isnan(inlet.flow) and abs(inlet.valve) > 0 and not inlet.just_opened
    emptying = math.isnan(outlet.flow) and abs(outlet.valve) > 0 and not outlet.just_opened
    passing_through = abs(inlet.valve) > 0 and abs(outlet.valve) > 0
    if not passing_through and (filling or (emptying and tank.step.stock > HEEL * tank.capacity)):
        gauges.open_time += min(tank.step.length, tank.every)
    return gauges.open_time >= LINING_UP and not gauges.valves_stand_open


@step
def gauge_is_frozen(tank: Tank) -> bool:
    """The level stands although flow, temperature or an open valve should have moved it."""
    gauges, this = tank.gauges, tank.step
    if tank.now.gauge != tank.anchor.gauge:
        if gauges.open_time >= LINING_UP and this.change**2 < FROZEN**2 * idle_variance(tank):
            gauges.valves_stand_open = True
        end(tank, tank.frozen)
        gauges.owed, gauges.moved_at, gauges.open_time = 0.0, tank.now.time, 0
        return False
    owed = 0.0 if tank.anchor.unprobed > tank.now.unprobed else gauges.owed + this.excess
    # A meter that is read later than the gauge catches up when the level has already come to rest.
    size = min(abs(owed), abs(owed + tank.transfer.error)) / math.sqrt(
        this.variance + unknown_tick_variance(tank)
    )
    if size > FROZEN * tank.strictness:
        begin(tank, tank.frozen, gauges.moved_at, tank.now.gauge, expected_gauge(tank, owed))
    elif _stands_with_valve_open(tank):
        begin(tank, tank.frozen, gauges.moved_at, tank.now.gauge, math.nan)
    if size > DOUBTED or tank.frozen.active:
        return True
    gauges.owed = owed
    return False
