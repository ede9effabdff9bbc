"""What a confirmed suspect is: a turn in an open fault, a meter's error, or a new fault."""

from monitor.clock import DAY
from monitor.compiled import step
from monitor.inventory.causes import MOST_TABLE_ERROR, most_bias, name_meter
from monitor.inventory.faults import HOLD, gauge_returned, is_gone, is_pumped, release, withdraw
from monitor.inventory.findings import begin
from monitor.inventory.hypotheses import forget_evidence
from monitor.inventory.kalman import add, move, widen
from monitor.inventory.movement import sign_of
from monitor.inventory.noise import PLAIN, SMALL
from monitor.inventory.state import BIAS, FAULTS, METER, NO_LINE, OFFSET, RATE, SUSPECT, Tank

# A leak whose rate grows to this multiple is a new event.
WORSE = 3.0
# A loss is sudden from this part of the tank's size in a day: 2 mm an hour in ten metres.
SUDDEN = 0.005


@step
def _undoes(tank: Tank, number: int) -> bool:
    """The level came back from this fault, or the fault has stopped sooner than was thought."""
    suspect, fault, mean = tank.findings[SUSPECT], tank.findings[number], tank.filter.mean
    offset, its_offset = mean[OFFSET + SUSPECT], mean[OFFSET + number]
    if not fault.active or offset * its_offset >= 0:
        return False
    # Tickets are often wrong, so one on each line is likelier than a gauge that errs and returns.
    crosses = tank.settles and fault.line != NO_LINE and suspect.line not in (NO_LINE, fault.line)
    if crosses and abs(offset) > MOST_TABLE_ERROR * tank.lines[suspect.line].moved:
        return False
    days = (tank.step.time - suspect.onset + tank.every) / DAY
    came_back = not (suspect.running or fault.ramp) and abs(offset + its_offset) < SMALL * abs(its_offset)
    return came_back or ((fault.running or fault.ramp) and abs(offset) < 2 * abs(fault.rate) * days)


@step
def undoes(tank: Tank) -> bool:
    for fault in range(SUSPECT + 1, FAULTS):  # noqa: SIM110 (numba has no generator expressions)
        if _undoes(tank, fault):
            return True
    return False


@step
def _is_part_of(tank: Tank, number: int) -> bool:
    """Whether the suspect is a turn in the course of this fault, and no event of its own."""
    suspect, fault, mean = tank.findings[SUSPECT], tank.findings[number], tank.filter.mean
    offset, rate = mean[OFFSET + SUSPECT], mean[RATE + SUSPECT]
    # As it was before the suspect, which may have taken a part of it over.
    its_offset, its_rate = -fault.lost, mean[RATE + number]
    if _undoes(tank, number):
        return True
    if suspect.onset <= fault.latest and not fault.running and offset * its_offset > 0:
        return True  # It goes on.
    if suspect.onset <= fault.found and -2 < offset / its_offset < 0:
        return True  # It fades.
    if fault.stalled and offset * its_offset > 0:
        return suspect.line == fault.line or is_pumped(tank, fault.line, offset * DAY / tank.every)
    if fault.line != NO_LINE:
        return suspect.line != NO_LINE and suspect.onset <= fault.found  # The same movement.
    if offset * its_offset < 0:
        return fault.running and not suspect.jumps  # It slows.
    if not suspect.running or rate * its_offset < 0:
        return False
    if fault.running:
        young = suspect.onset - fault.found < fault.found - fault.onset
        return young or abs(rate) < (WORSE - 1) * abs(its_rate)
    # A leak resumes, or its first day was taken for a step.
    return fault.ramp or abs(its_offset) < abs(rate) * HOLD / DAY


@step
def _explains(tank: Tank) -> int:
    """The open fault that the suspect is a part of, or else `SUSPECT`."""
    found = SUSPECT
    for fault in range(SUSPECT + 1, FAULTS):
        # One that runs comes first, or two could run against each other.
        first = found == SUSPECT or (tank.findings[fault].running and not tank.findings[found].running)
        if first and tank.findings[fault].active and _is_part_of(tank, fault):
            found = fault
    return found


@step
def _let_run(tank: Tank, number: int) -> None:
    """The fault may go on as the suspect has. Expect that rate, and doubt all of it."""
    kalman, days = tank.filter, (tank.step.time - tank.findings[SUSPECT].onset) / DAY
    kalman.mean[RATE + number] = kalman.mean[OFFSET + SUSPECT] / days
    widen(kalman, RATE + number, kalman.mean[RATE + number] ** 2)
    tank.findings[number].running = True


@step
def _merge(tank: Tank, number: int) -> None:
    suspect, fault, kalman = tank.findings[SUSPECT], tank.findings[number], tank.filter
    before = kalman.mean[OFFSET + number]
    goes_on = suspect.onset <= fault.latest and kalman.mean[OFFSET + SUSPECT] * before > 0
    if goes_on and suspect.jumps and not fault.running and suspect.line == NO_LINE:
        _let_run(tank, number)
    elif fault.running and not suspect.running:
        widen(kalman, RATE + number, kalman.mean[RATE + number] ** 2)
    move(kalman, OFFSET + number, OFFSET + SUSPECT)
    move(kalman, RATE + number, RATE + SUSPECT)
    suspect.active = False
    forget_evidence(tank)
    fault.running, fault.ramp = fault.running or suspect.running, fault.ramp or suspect.running
    fault.latest = suspect.onset if fault.running and not goes_on else tank.step.time
    fault.due = tank.step.time
    if not suspect.running and is_gone(tank, number):
        withdraw(tank, number)
        if not fault.stalled and fault.peak > PLAIN * tank.step.noise:
            gauge_returned(tank, fault, fault.expected, fault.peak / tank.step.noise, True)


@step
def _is_the_meters(tank: Tank) -> bool:
    """A mismatch that recurs is the meter's, and so is one that undoes its bias. Learn it as that."""
    kalman, number = tank.filter, tank.findings[SUSPECT].line
    if number == NO_LINE or tank.lines[number].counted_at <= tank.lines[number].began:
        return False
    line, bias = tank.lines[number], kalman.mean[BIAS + number]
    share = sign_of(number) * kalman.mean[OFFSET + SUSPECT] / line.moved
    recurs = 0 < line.movements - line.mismatched <= 2 and 1 / WORSE < share / line.mismatch < WORSE
    mended = tank.findings[METER + number].active and abs(bias + share) < abs(bias) / 2
    line.mismatch, line.mismatched = share, line.movements
    if not (mended or (recurs and abs(bias + share) > most_bias(tank))):
        return False
    add(kalman, BIAS + number, OFFSET + SUSPECT, sign_of(number) / line.moved)
    line.mismatch = 0.0
    if not mended:
        name_meter(tank, number)
    release(tank, SUSPECT)
    return True


@step
def confirm(tank: Tank) -> None:
    """The suspect is real: a part of an open fault, a meter's, or a new fault."""
    suspect, least = tank.findings[SUSPECT], SUSPECT + 1
    number = _explains(tank)
    if number != SUSPECT:
        _merge(tank, number)
        return
    if _is_the_meters(tank):
        return
    for number in range(SUSPECT + 1, FAULTS):
        fault = tank.findings[number]
        if not fault.active:
            begin(tank, fault, suspect.onset, suspect.observed, suspect.expected)
            fault.running, fault.ramp, fault.line = suspect.running, suspect.running, suspect.line
            fault.slow = fault.running and abs(tank.filter.mean[RATE + SUSPECT]) < SUDDEN * tank.size
            fault.density, fault.latest, fault.due = suspect.density, suspect.latest, tank.step.time
            fault.stalled, fault.peak = False, abs(tank.filter.mean[OFFSET + SUSPECT])
            move(tank.filter, OFFSET + number, OFFSET + SUSPECT)
            move(tank.filter, RATE + number, RATE + SUSPECT)
            suspect.active = False
            return
        other = tank.findings[least]
        if (fault.running * abs(fault.rate), fault.latest) < (other.running * abs(other.rate), other.latest):
            least = number
    # If all of them run, the next takes the smallest leak over.
    move(tank.filter, RATE + least % (FAULTS - 1) + 1, RATE + least)
    # The suspect takes this place at the next reading, when the end of the old fault has been told.
    release(tank, least)
