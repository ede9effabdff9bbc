"""Each line's movements, from rest to rest, and the doubt that they bring."""

import math

from monitor.clock import DAY, HOUR, MINUTE
from monitor.compiled import step
from monitor.inventory.hypotheses import amount_of, movement_variance
from monitor.inventory.kalman import add, scale, widen
from monitor.inventory.noise import FEW, GATE, learn_movement_noise, skew_variance, variance_of
from monitor.inventory.state import (
    INLET,
    LAG,
    LAYERS,
    MOVING,
    NO_LINE,
    OUTLET,
    SHARE,
    SLOW,
    STOCK,
    WETNESS,
    Line,
    Sample,
    Tank,
)

# The surface comes to rest in this time, and a meter or a valve may be this far out of step with the gauge.
SETTLING = 30 * MINUTE
# A valve that is open for longer is left open, and a movement that lasts longer is steady flow.
STANDING = DAY
# A meter's repeatability, as a part of the movement.
REPEATABILITY = 1e-3
# Pipework fills and drains by a part of the movement, up to a part of the tank's size.
PIPEWORK, MOST_PIPEWORK = 5e-3, 3e-4
# Before any movement has been seen: the part of the tank's size that a pump moves in a day, and how long.
USUAL_PUMP, USUAL_MOVEMENT = 0.25, 6 * HOUR


@step
def sign_of(line: int) -> float:
    return 1.0 if line == INLET else -1.0


@step
def is_lined_up(tank: Tank, line: Line) -> bool:
    """Its valve was opened for a movement, and not left open."""
    return line.opened and not 0 < line.open_since < tank.step.time - STANDING


@step
def follow_movement(tank: Tank, unexplained: float) -> None:
    """Keep each line's movement from its first step to the reading at which it is at rest again."""
    this, movement = tank.step, tank.movement
    movement.under_way = False
    for number in (INLET, OUTLET):
        line = tank.lines[number]
        line.recent *= math.exp(-FEW * this.days * DAY / SETTLING)
        if line.counted_at == this.time:
            # A step may hold only the first minutes of pumping, and a meter's lag is then still the pump's.
            rate = max(line.flow / this.days, line.pumped)
            line.recent = rate * max(SETTLING, min(tank.every, USUAL_MOVEMENT)) / DAY
        # A meter that stalls, or posts its figure at the end, counts nothing.
        seen = sign_of(number) * unexplained > GATE * this.noise
        seen = seen and (this.inferred or is_lined_up(tank, line))
        if seen or line.counted_at == this.time:
            _note_flow(tank, number, line.flow + (abs(unexplained) if this.inferred and seen else 0.0))
        if _flowed_at(line, this.time):
            movement.under_way = True
        elif _flowed_at(line, tank.anchor) and line.steps and line.open_at >= line.began:
            movement.shortest = min(movement.shortest, line.steps)
            movement.longest = max(movement.longest, line.steps)
            movement.ended += 1


@step
def _flowed_at(line: Line, time: int) -> bool:
    return time - line.latest < SETTLING


@step
def _note_flow(tank: Tank, number: int, amount: float) -> None:
    line, rate = tank.lines[number], amount / tank.step.days
    if not _flowed_at(line, tank.anchor):
        if movement_variance(tank, number):
            learn_movement_noise(
                tank, number, amount_of(tank, SHARE + number), movement_variance(tank, number)
            )
        line.began, line.moved, line.steps, line.doubt = tank.anchor, 0.0, 0.0, 0.0
        line.movements += 1
        if number == INLET:
            tank.movement.warmed = tank.movement.settling = 0.0
    line.latest, line.moved = tank.step.time, line.moved + amount
    line.steps += (amount > GATE * tank.step.noise) * tank.step.days * DAY / tank.every
    if amount > GATE * tank.step.noise and tank.step.time - tank.anchor < 2 * tank.every:
        line.most_pumped = max(line.most_pumped, rate)
        line.pumpings += 1
        line.pumped = line.pumped * (rate / line.pumped) ** (1 / line.pumpings) if line.pumped else rate


@step
def recent_flow(tank: Tank) -> float:
    return tank.lines[INLET].recent + tank.lines[OUTLET].recent


@step
def _is_transfer(line: Line, time: int) -> bool:
    return _flowed_at(line, time) and line.latest - line.began <= STANDING


@step
def is_transferring(tank: Tank, number: int) -> bool:
    """This line, or either for `NO_LINE`, has a movement under way that can be expected to end."""
    inlet = number != OUTLET and _is_transfer(tank.lines[INLET], tank.step.time)
    return inlet or (number != INLET and _is_transfer(tank.lines[OUTLET], tank.step.time))


@step
def flowing_line(tank: Tank) -> int:
    """The metered line to which this step's difference belongs. It shows in full when the flow stops."""
    flowing, most = NO_LINE, -1.0
    for number in (INLET, OUTLET):
        line = tank.lines[number]
        if line.metered and line.counted_at < line.latest == tank.step.time:
            return number
        if line.metered and _is_transfer(line, tank.anchor) and line.moved > most:
            flowing, most = number, line.moved
    return flowing


@step
def doubt_movement(tank: Tank, sample: Sample) -> None:
    """A movement's errors grow with its whole amount, however many readings it spans."""
    movement = tank.movement
    # A meter's lag lasts for as long as the flow.
    lag = skew_variance(tank) if tank.lines[INLET].flow or tank.lines[OUTLET].flow else 0.0
    if lag < movement.lag:
        scale(tank.filter, LAG, math.sqrt(lag / movement.lag))
    widen(tank.filter, LAG, max(lag - movement.lag, 0.0))
    movement.lag = lag
    for number in (INLET, OUTLET):
        line, flow = tank.lines[number], abs(tank.lines[number].flow)
        if line.latest == tank.step.time:
            # In steady flow, what lasts is the meters' bias, and each day's error is new.
            counted = line.moved * min(1.0, STANDING / (tank.step.time - line.began))
            doubt = REPEATABILITY**2 * flow * max(2 * counted - flow, flow)
            doubt += _pipework(tank, line.moved) - _pipework(tank, max(line.moved - flow, 0.0))
            doubt *= variance_of(tank, MOVING + number)
            widen(tank.filter, STOCK, doubt)
            line.doubt += doubt
    if _flowed_at(tank.lines[INLET], tank.anchor):
        _doubt_receipt(tank, sample)


@step
def _doubt_receipt(tank: Tank, sample: Sample) -> None:
    """A cargo lies in layers, which the probe misses, and holds water that will settle."""
    kalman, seen, movement, line = tank.filter, tank.instruments, tank.movement, tank.lines[INLET]
    warmed = (
        0.0 if tank.step.unprobed else (seen.anchored - seen.temperature) * sample.expansion * tank.step.stock
    )
    add(kalman, SLOW, LAYERS, warmed)
    add(kalman, SLOW, WETNESS, line.flow + max(movement.inferred, 0.0))
    movement.warmed += warmed
    # Both differ from one cargo to the next by about their own size.
    settling = (kalman.mean[LAYERS] * movement.warmed) ** 2 + (kalman.mean[WETNESS] * line.moved) ** 2
    widen(kalman, SLOW, max(settling - movement.settling, 0.0))
    movement.settling = max(movement.settling, settling)


@step
def _pipework(tank: Tank, moved: float) -> float:
    return min(PIPEWORK * moved, MOST_PIPEWORK * tank.size) ** 2
