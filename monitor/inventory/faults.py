"""Confirmed faults. Each is an offset and a rate in the filter, which goes on watching behind it."""

import math

from monitor.clock import DAY, HOUR
from monitor.compiled import step
from monitor.inventory.causes import SURE, TABLE_ERROR, TILT_ERROR, doubt_table, most_bias, name_meter
from monitor.inventory.findings import begin, end
from monitor.inventory.kalman import add, error_of, move, scale, significance, widen
from monitor.inventory.movement import SLOWEST, sign_of
from monitor.inventory.noise import GATE, PLAIN, disturbance_variance
from monitor.inventory.state import (
    BIAS,
    FAULTS,
    INLET,
    JUMPY,
    METER,
    NO_LINE,
    OFFSET,
    OUTLET,
    RATE,
    STOCK,
    SUSPECT,
    Finding,
    Tank,
)

# A fault stays open this long after it stops: it may resume, or the level may come back.
HOLD = 3 * DAY
# Readings this far apart are too few to wait for the next.
SELDOM = HOUR
# A leak whose rate grows to this multiple is a new event.
WORSE = 3.0
# A loss is sudden from this part of the tank's size in a day: 2 mm an hour in ten metres.
SUDDEN = 0.005


@step
def drop(tank: Tank, fault: int) -> None:
    """It was the gauge's error, and the stock is where it was."""
    scale(tank.filter, OFFSET + fault, 0.0)
    scale(tank.filter, RATE + fault, 0.0)
    if fault == SUSPECT:
        tank.findings[SUSPECT].active = False
    end(tank, tank.findings[fault])


@step
def release(tank: Tank, fault: int) -> None:
    """The stock goes on from where the fault left it. Its amount stays in the book error."""
    add(tank.filter, STOCK, OFFSET + fault, 1.0)
    drop(tank, fault)


@step
def _let_run(tank: Tank, number: int) -> None:
    """The fault may go on as the suspect has. Expect that rate, and doubt all of it."""
    kalman, days = tank.filter, (tank.step.time - tank.findings[SUSPECT].onset) / DAY
    kalman.mean[RATE + number] = kalman.mean[OFFSET + SUSPECT] / days
    widen(kalman, RATE + number, kalman.mean[RATE + number] ** 2)
    tank.findings[number].running = True


@step
def gauge_returned(tank: Tank, error: Finding, expected: float, size: float, raised: bool) -> None:
    """Name the gauge for an error that lasted. A lone wild reading must be the worst of late, and gross."""
    seen, lasted = tank.instruments, tank.step.time - error.onset - 2 * tank.every
    gross = PLAIN * (SURE if tank.every >= SELDOM else PLAIN)
    if raised or size > (PLAIN if lasted >= SELDOM else max(gross, SURE * seen.wildest)):
        begin(tank, tank.findings[JUMPY], error.onset, error.observed, expected)
    if lasted < SELDOM:
        seen.wildest = max(seen.wildest, size)


@step
def _undoes(tank: Tank, number: int) -> bool:
    """The level came back from this fault, or the fault has stopped sooner than was thought."""
    suspect, fault, mean = tank.findings[SUSPECT], tank.findings[number], tank.filter.mean
    offset, its_offset = mean[OFFSET + SUSPECT], mean[OFFSET + number]
    if not fault.active or offset * its_offset >= 0:
        return False
    days = (tank.step.time - suspect.onset + tank.every) / DAY
    came_back = not suspect.running and abs(offset + its_offset) < abs(its_offset) / GATE
    return came_back or ((fault.running or fault.ramp) and abs(offset) < SURE * abs(fault.rate) * days)


@step
def undoes(tank: Tank) -> bool:
    for fault in range(SUSPECT + 1, FAULTS):  # noqa: SIM110 (numba has no generator expressions)
        if _undoes(tank, fault):
            return True
    return False


@step
def _is_pumped(tank: Tank, number: int, rate: float) -> bool:
    """With no valve to tell, this rate is all that shows a movement past a meter which has stopped."""
    line = tank.lines[number]
    return (
        line.metered
        and not line.valved
        and 0 < SLOWEST * line.pumped < abs(rate) < (1 + SLOWEST) * line.most_pumped
    )


@step
def _is_stalled(tank: Tank, fault: Finding) -> bool:
    """Product went through a line whose meter has counted nothing since."""
    number = INLET if fault.lost < 0 else OUTLET
    line = tank.lines[number]
    if (
        fault.line == NO_LINE
        and fault.running
        and _is_pumped(tank, number, fault.rate)
        and line.counted_at <= fault.found
    ):
        fault.line, fault.stalled = number, True
    seen = fault.stalled or max(fault.onset, line.counted_at) < line.latest
    return fault.line == number and seen and line.counted_at <= fault.found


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
    if suspect.onset <= fault.found and -SURE < offset / its_offset < 0:
        return True  # It fades.
    if fault.stalled and offset * its_offset > 0:
        return suspect.line == fault.line or _is_pumped(tank, fault.line, offset * DAY / tank.every)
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
    fault.running, fault.ramp = fault.running or suspect.running, fault.ramp or suspect.running
    fault.latest = suspect.onset if fault.running and not goes_on else tank.step.time
    fault.due = tank.step.time
    if not suspect.running and abs(kalman.mean[OFFSET + number]) < fault.peak / GATE:
        _withdraw(tank, number)
        if not fault.stalled and fault.peak > PLAIN * tank.step.noise:
            gauge_returned(tank, fault, fault.expected, fault.peak / tank.step.noise, True)


@step
def _withdraw(tank: Tank, number: int) -> None:
    fault = tank.findings[number]
    fault.withdrawn, fault.lost = True, 0.0
    release(tank, number)


@step
def _is_instruments(tank: Tank) -> bool:
    """A mismatch that recurs is the meter's, and one on both lines alike is the table's. Learn it as that."""
    suspect, kalman, number = tank.findings[SUSPECT], tank.filter, tank.findings[SUSPECT].line
    if (
        number == NO_LINE
        or not tank.lines[number].moved
        or tank.lines[number].counted_at <= tank.lines[number].began
    ):
        return False
    line, other, bias = tank.lines[number], tank.lines[1 - number], kalman.mean[BIAS + number]
    share = sign_of(number) * kalman.mean[OFFSET + SUSPECT] / line.moved
    recurs = 0 < line.movements - line.mismatched <= SURE and 1 / WORSE < share / line.mismatch < WORSE
    mended = tank.findings[METER + number].active and abs(bias + share) < abs(bias) / SURE
    bent = other.movements - other.mismatched <= SURE and 1 / WORSE < share / other.mismatch < WORSE
    line.mismatch, line.mismatched = share, line.movements
    if mended or (recurs and abs(bias + share) > most_bias(tank) and not bent):
        add(kalman, BIAS + number, OFFSET + SUSPECT, sign_of(number) / line.moved)
        line.mismatch = 0.0
        if not mended:
            name_meter(tank, number)
    elif bent and tank.table_doubt == TABLE_ERROR:
        doubt_table(tank, TILT_ERROR)
        return False
    else:
        return False
    release(tank, SUSPECT)
    return True


@step
def confirm(tank: Tank) -> None:
    """The suspect is real: a part of an open fault, an instrument's, or a new fault."""
    suspect, oldest = tank.findings[SUSPECT], SUSPECT + 1
    number = _explains(tank)
    if number != SUSPECT:
        _merge(tank, number)
        return
    if _is_instruments(tank):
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
        if (fault.running, fault.latest) < (tank.findings[oldest].running, tank.findings[oldest].latest):
            oldest = number
    # The suspect takes this place at the next reading, when the end of the old fault has been told.
    release(tank, oldest)


@step
def grow_faults(tank: Tank) -> float:
    """Returns what they add to the stock in this step."""
    grown = 0.0
    for fault in range(FAULTS):
        if tank.findings[fault].active and tank.findings[fault].running:
            add(tank.filter, OFFSET + fault, RATE + fault, tank.step.days)
            grown += tank.filter.mean[RATE + fault] * tank.step.days
    return grown


@step
def follow_faults(tank: Tank) -> None:
    """Bring their figures up to date, and end those that have stopped."""
    kalman, time = tank.filter, tank.step.time
    for number in range(SUSPECT + 1, FAULTS):
        fault, offset, rate = tank.findings[number], OFFSET + number, RATE + number
        if not fault.active:
            continue
        fault.lost = -kalman.mean[offset]
        fault.error = math.sqrt(error_of(kalman, offset) ** 2 + disturbance_variance(tank))
        if fault.running and time > fault.due:
            if significance(kalman, rate) < SURE or kalman.mean[rate] * kalman.mean[offset] < 0:
                scale(kalman, rate, 0.0)
                fault.running = False
            else:
                fault.latest = time
        fault.rate = -kalman.mean[rate] if fault.running else fault.rate
        fault.stalled = _is_stalled(tank, fault)
        if not fault.running and abs(fault.lost) < fault.peak / GATE:
            _withdraw(tank, number)
        elif not (fault.running or fault.stalled) and time - fault.latest > HOLD:
            release(tank, number)
    if time - tank.findings[JUMPY].latest > HOLD:
        end(tank, tank.findings[JUMPY])
    tank.instruments.wildest *= math.exp(-tank.step.days / 90)
