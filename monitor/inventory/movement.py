"""Measure a step: how the stock changed, what flowed, and what is left unexplained."""

import math

from monitor.clock import HOUR, MINUTE
from monitor.compiled import step
from monitor.inventory.expansion import thermal_doubt
from monitor.inventory.noise import cautious, idle_variance, unprobed_variance
from monitor.inventory.state import Line, Tank
from monitor.inventory.volume import REFERENCE_TEMPERATURE, standard_volume

# The surface needs this long to come to rest after a transfer.
SETTLING = 30 * MINUTE
# No transfer is so short that it could hide between readings closer than the first; most can, in the second.
SHORTEST_TRANSFER, USUAL_TRANSFER = 15 * MINUTE, 6 * HOUR
# A step of this part of what the pumps usually move is a transfer, even if no valve was seen open.
PART_OF_PUMPED = 0.25
# After this many steps of transfers, the pumps will not move more than this many times their largest.
KNOWN_PUMPS, PUMP_RESERVE = 3, 3.0
# A total that leaps by this many times what the tank holds was replaced or garbled.
WILD_COUNT = 5.0
# With neither meter nor valve, and no transfer seen yet: the part of the capacity that a slow pump moves.
SLOWEST_PUMP = 0.0025 / HOUR
# A density that changes by more is another product or a retyped setting, which revalues the stock.
DENSITY_CHANGE = 1e-3


@step
def note_valve(line: Line, valve: float) -> None:
    is_open = valve != 0 and not math.isnan(valve)
    line.just_opened = is_open and line.valve == 0
    line.opened = line.opened or is_open
    line.valve = valve


@step
def metered(line: Line) -> float:
    return 0.0 if math.isnan(line.flow) else line.flow


@step
def is_blind(line: Line) -> bool:
    return math.isnan(line.flow) and math.isnan(line.valve)


@step
def beyond_pumps(tank: Tank, line: Line, amount: float, length: int) -> bool:
    """More than any transfer through this line could have moved in this time."""
    steps = max(1.0, length / tank.every)
    return line.pumped_weight >= KNOWN_PUMPS and amount > PUMP_RESERVE * line.most_pumped * steps


@step
def _read_meter(line: Line, before: float, after: float, jitter: float) -> bool:
    """Set the line's flow. False when the total fell back, or has just come back from such a fall."""
    line.flow = after - before
    returned = before < 0.5 * line.total_before_drop <= after - before
    if line.flow < -jitter or returned:
        line.total_before_drop = 0.0 if returned else before
        line.flow, line.resets = math.nan, line.resets or after < before
        return False
    if line.flow > 0:
        line.total_before_drop = 0.0
    return True


@step
def _read_meters(tank: Tank) -> bool:
    """False when a total cannot be believed in this step."""
    anchor, now, this, inlet, outlet = tank.anchor, tank.now, tank.step, tank.inlet, tank.outlet
    # A meter at rest may count a trifle backwards.
    jitter = math.sqrt(idle_variance(tank))
    inlet_sound = _read_meter(inlet, anchor.received, now.received, jitter)
    outlet_sound = _read_meter(outlet, anchor.shipped, now.shipped, jitter)
    net = abs(metered(inlet) - metered(outlet))
    wild = 0 < tank.capacity < net / WILD_COUNT and abs(this.change) < net / WILD_COUNT
    if wild and not tank.frozen.active:
        inlet.flow = outlet.flow = math.nan
        return False
    return inlet_sound and outlet_sound


@step
def _reset_unseen(line: Line, before: float, amount: float, noise: float) -> bool:
    """A total that was reset and has already passed its old value falls short by that value."""
    return line.resets and line.flow > 0 and amount > max(0.9 * before, 4 * noise) and before > 0


@step
def _moved_unmetered(tank: Tank, line: Line, other: Line, amount: float, noise: float) -> bool:
    if not math.isnan(line.flow):
        return False
    if line.opened:
        return True
    blind, unseen = math.isnan(line.valve), tank.step.unseen
    if blind and tank.anchor.time < tank.transfer.moved_at + SETTLING:
        return amount > 0
    if not blind and beyond_pumps(tank, line, amount, unseen):
        return False
    usual = line.pumped if line.pumped else other.pumped / 2
    if usual and (blind or unseen >= SHORTEST_TRANSFER):
        least = PART_OF_PUMPED * usual
    elif blind or unseen >= USUAL_TRANSFER:
        least = SLOWEST_PUMP * tank.capacity * min(tank.every, USUAL_TRANSFER)
    else:
        return False
    return amount > max(least, 4 * noise)


@step
def beyond_leak(error: float, leaked: float) -> float:
    """A known leak may have stopped or doubled at any moment, and that is no second event."""
    return math.copysign(max(abs(error) - abs(leaked), 0.0), error)


@step
def measure(tank: Tank) -> None:
    anchor, now, this, inlet, outlet = tank.anchor, tank.now, tank.step, tank.inlet, tank.outlet
    this.length = now.time - anchor.time
    # Both ends take today's coefficient, so that retyping it moves no stock.
    before = standard_volume(anchor.volume, anchor.temperature, now.coefficient, tank.linear)
    this.exposure = now.volume * (now.temperature - REFERENCE_TEMPERATURE)
    this.exposure -= anchor.volume * (anchor.temperature - REFERENCE_TEMPERATURE)
    if math.isnan(this.exposure):
        this.exposure = 0.0
    this.change = this.stock - before - tank.expansion.correction * this.exposure

    meters_sound = _read_meters(tank)
    received, shipped = metered(inlet) * (1 + inlet.bias), metered(outlet) * (1 + outlet.bias)
    this.leaked = tank.slow.rate * this.length if tank.slow.active else 0.0
    this.flow = received + shipped
    this.error = this.change - received + shipped + tank.trend.background * this.length + this.leaked
    this.variance = idle_variance(tank) + (thermal_doubt(tank) * this.exposure) ** 2
    this.variance += unprobed_variance(tank, this.length)
    noise = math.sqrt(this.variance)

    reset = _reset_unseen(inlet, anchor.received, this.error, noise)
    reset = reset or _reset_unseen(outlet, anchor.shipped, -this.error, noise)
    revalued = abs(now.density / anchor.density - 1) > DENSITY_CHANGE
    revalued = revalued or math.isnan(anchor.temperature) != math.isnan(now.temperature)
    revalued = revalued or anchor.unprobed > now.unprobed
    this.unknown = _note_movement(tank, noise) or reset or revalued or not meters_sound
    if this.moving:
        this.variance += cautious(tank.noise.sloshing) + cautious(tank.noise.flow) * this.flow**2
    if (this.moving or this.unknown) and _jump_runs_on(tank):
        this.leaked = tank.sudden.rate * this.length
        this.error += this.leaked
    this.excess = beyond_leak(this.error, this.leaked)


@step
def _jump_runs_on(tank: Tank) -> bool:
    lasting = tank.jump.marks > 0 and tank.sudden.latest - tank.sudden.onset > USUAL_TRANSFER
    return tank.sudden.active and not tank.slow.active and lasting and tank.jump.since_mark <= 2


@step
def _note_movement(tank: Tank, noise: float) -> bool:
    """Set `moving`, and say whether product may have moved unmetered."""
    this, inlet, outlet = tank.step, tank.inlet, tank.outlet
    unmetered = _moved_unmetered(tank, inlet, outlet, this.error, noise)
    unmetered = unmetered or _moved_unmetered(tank, outlet, inlet, -this.error, noise)
    possible = unmetered or (inlet.opened if this.error > 0 else outlet.opened)
    flowed = this.flow > noise / 4 or (possible and abs(this.error) > 4 * noise)
    flowed = flowed or inlet.just_opened or outlet.just_opened
    this.moving = flowed or unmetered or tank.anchor.time < tank.transfer.moved_at + SETTLING
    if flowed or (unmetered and (inlet.valve > 0 or outlet.valve > 0)):
        tank.transfer.moved_at = tank.now.time
    return unmetered


@step
def learn_pumping(tank: Tank) -> None:
    """Keep the geometric mean of the steps of transfers, in each direction."""
    this = tank.step
    line = tank.inlet if this.change > 0 else tank.outlet
    if this.change**2 > 100 * idle_variance(tank):
        amount = abs(this.change) * min(tank.every / this.length, PUMP_RESERVE)
        line.most_pumped = max(line.most_pumped, amount)
        line.pumped_weight = min(line.pumped_weight + 1, 100.0)
        line.pumped = (
            line.pumped * (amount / line.pumped) ** (1 / line.pumped_weight) if line.pumped else amount
        )
