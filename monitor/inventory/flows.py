"""What moved in a step: counted by a meter, or inferred from the gauge on evidence."""

import math

from monitor.clock import DAY
from monitor.compiled import step
from monitor.inventory.kalman import predicted
from monitor.inventory.meters import plain_flow, read_meter
from monitor.inventory.movement import SETTLING, USUAL_MOVEMENT, USUAL_PUMP, sign_of
from monitor.inventory.noise import FEW, GATE, PLAIN, SMALL
from monitor.inventory.rates import Rate, fits_between_readings, may_hide_movement
from monitor.inventory.state import FAULTS, INLET, OFFSET, OUTLET, Sample, Tank

# No line moves this many times the tank's size in a day.
LEAP = 5.0
# A pump moves between these multiples of its usual rate, and of its highest.
SLOWEST, FASTEST = 0.25, 3.0


@step
def note_valves(tank: Tank, sample: Sample) -> None:
    time = tank.step.time
    tank.step.unseen, tank.step.seen_at = max(tank.step.unseen, time - tank.step.seen_at), time
    for number in (INLET, OUTLET):
        line = tank.lines[number]
        if abs(sample.valves[number]) > 0:
            line.open_since = line.open_since or time
            line.opened, line.open_at = True, time
        elif sample.valves[number] == 0:
            line.open_since = 0


@step
def _leap(tank: Tank, sample: Sample) -> float:
    """A total that leaps by this much was replaced or garbled. A ticket counts, whatever it says."""
    if tank.settles:
        return math.inf
    return LEAP * max(tank.size, sample.observed) * max((tank.step.time - tank.anchor) / DAY, 1.0)


@step
def plain_net_flow(tank: Tank, sample: Sample) -> float:
    received = plain_flow(tank.lines[INLET], sample.totals[INLET], _leap(tank, sample))
    return received - plain_flow(tank.lines[OUTLET], sample.totals[OUTLET], _leap(tank, sample))


@step
def _fits_between_readings(tank: Tank) -> bool:
    """Movements may be shorter than the shortest seen by as much as the longest is longer."""
    movement = tank.movement
    if not movement.longest:
        return tank.step.unseen >= USUAL_MOVEMENT
    # Movements of one length differ by a reading, as they happen to fall.
    longest = max(movement.longest - (movement.ended > FEW), movement.shortest)
    return movement.shortest**2 / longest <= 1.5 * tank.step.unseen / tank.every


@step
def _is_pump_sized(tank: Tank, number: int, amount: float) -> bool:
    line, other = tank.lines[number], tank.lines[1 - number]
    known = line if line.pumpings else other
    # A tank with nothing but a gauge ships as it has been seen to: its deliveries say nothing of that.
    if number == OUTLET and not (line.pumpings or line.valved or tank.warming_up):
        return False
    usual = known.pumped if known.pumpings else USUAL_PUMP * tank.size
    least = SLOWEST * usual * min(tank.every, USUAL_MOVEMENT) / DAY
    too_fast = line.pumpings > 0 and amount > FASTEST * line.most_pumped * tank.step.days
    return amount > least and not (too_fast and number == OUTLET and not tank.warming_up)


@step
def _undoes_last_step(tank: Tank, change: float) -> bool:
    """Then that step ended on a wild reading."""
    return abs(change + tank.movement.inferred) < SMALL * abs(tank.movement.inferred)


@step
def _infer(tank: Tank, number: int, amount: float) -> None:
    """Decide whether `amount`, which no meter has counted, may have gone through this line."""
    this, line, movement = tank.step, tank.lines[number], tank.movement
    if not line.uncounted or (number == OUTLET and tank.static):
        return
    jumped = amount > GATE * this.noise
    if line.opened or line.open_at > tank.anchor - SETTLING:
        this.inferred = True
    elif jumped and tank.defers and tank.warming_up and number == OUTLET:
        # Trucks load between two readings, and must not be learned as noise. Their tickets will judge them.
        this.inferred = True
    elif jumped and _undoes_last_step(tank, sign_of(number) * amount):
        this.inferred, this.unconfirmed = True, number == OUTLET
    elif jumped and (not line.valved or _fits_between_readings(tank)):
        goes_on = not line.valved and sign_of(number) * movement.inferred > 0
        if goes_on or _is_pump_sized(tank, number, amount):
            this.inferred, this.unconfirmed = True, number == OUTLET


@step
def _infer_between_rates(tank: Tank, rates: list[Rate], moved: float) -> None:
    """What spot rates leave unexplained is a loss or a gain, unless a whole movement may have gone unseen."""
    this, number, outlet = tank.step, INLET if moved > 0 else OUTLET, rates[OUTLET]
    tolerance = GATE * math.sqrt(this.noise**2 + rates[INLET].variance + outlet.variance)
    if this.inferred or abs(moved) <= tolerance or (number == OUTLET and tank.static):
        return
    if may_hide_movement(rates[1 - number], this.unseen) and _undoes_last_step(tank, moved):
        this.inferred, this.unconfirmed = True, number == OUTLET
        return
    # A fall is inferred only between idle readings, and on firm evidence unless tickets will judge it.
    if number == OUTLET:
        fits = tank.defers or fits_between_readings(outlet, this.unseen, -moved, this.days)
        if outlet.ran or not fits:
            return
        # As without a meter, trucks that no reading has caught must not be learned as noise.
        this.inferred = tank.defers and tank.warming_up and outlet.given and not outlet.is_mean
    # Or a pause between two shipments. On the inlet, that would pass off a short delivery.
    paused = number == INLET and moved < outlet.least + tolerance and outlet.least > 0
    line = OUTLET if paused else number
    if may_hide_movement(rates[line], this.unseen) and _is_pump_sized(tank, line, abs(moved)):
        this.inferred, this.unconfirmed = True, number == OUTLET
        if paused:
            tank.lines[OUTLET].flow = 0.0


@step
def _beyond_faults(tank: Tank, change: float, leaked: float) -> float:
    """A running fault that stops is no movement, nor is a gauge that comes back."""
    for fault in range(FAULTS):
        if abs(change + tank.filter.mean[OFFSET + fault]) < min(SMALL * abs(change), PLAIN * tank.step.noise):
            return 0.0
    return change + min(max(-change, min(leaked, 0.0)), max(leaked, 0.0))


@step
def find_flows(tank: Tank, rates: list[Rate], sample: Sample, leaked: float) -> float:
    """Set each line's flow, and whether the step is inferred. Returns the net flow by the meters."""
    this, net = tank.step, plain_net_flow(tank, sample)
    change = this.stock - predicted(tank.filter)
    for number in (INLET, OUTLET):
        line, sign, total = tank.lines[number], sign_of(number), sample.totals[number]
        net, before = net - sign * plain_flow(line, total, _leap(tank, sample)), line.total
        read_meter(line, total, sign * (change - net), this.noise, tank.size, _leap(tank, sample))
        net += sign * line.flow
        # A meter that has begun anew and counts already says that the line is in use.
        line.opened = line.opened or (line.uncounted and 0 < total < before)
        if line.flow > SMALL * this.noise:
            line.counted_at = this.time
    this.inferred = this.unconfirmed = False
    moved = _beyond_faults(tank, change - net, leaked)
    for number in (INLET, OUTLET):
        _infer(tank, number, sign_of(number) * moved)
    _infer_between_rates(tank, rates, moved)
    net = tank.lines[INLET].flow - tank.lines[OUTLET].flow if rates[OUTLET].given else net
    tank.movement.inferred = change - net if this.inferred else 0.0
    return net
