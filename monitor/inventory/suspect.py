"""When to believe in a fault. A jump is set aside as the suspect; all else is weighed by the hypotheses."""

import math

from monitor.clock import DAY, HOUR
from monitor.compiled import step
from monitor.inventory.causes import SURE, is_beyond, most_drift, most_evaporation, usual_draw
from monitor.inventory.faults import SELDOM, confirm, drop, gauge_returned, undoes
from monitor.inventory.hypotheses import (
    adopt,
    amount_of,
    expected_innovation,
    likeliest,
    movement_variance,
    shape_of,
    size_of,
    strength,
)
from monitor.inventory.kalman import absorb, move, significance, widen
from monitor.inventory.movement import flowing_line, is_transferring, recent_flow
from monitor.inventory.noise import GATE, PLAIN, disturbance_variance, reading_variance
from monitor.inventory.state import (
    DRIFT,
    INLET,
    NO_LINE,
    OFFSET,
    OUTLET,
    QUICK,
    RAMP,
    RATE,
    SHARE,
    SLOW,
    STEP,
    SUSPECT,
    TRANSIENT,
    Sample,
    Tank,
)

# A smaller fault, or a sudden gain, must last this long: disturbances fade, and a leak tells itself from a step.
PROBATION = 12 * HOUR
# With under one movement a day there are far fewer of them than onsets, so this part of the threshold gives as few false alerts.
FEWER = 0.8


@step
def _suspect(tank: Tank, sample: Sample, onset: int, line: int, running: bool) -> None:
    """Open the suspect, unless it is open."""
    suspect = tank.findings[SUSPECT]
    if not suspect.active:
        suspect.active, suspect.running, suspect.jumps = True, running, 0
        suspect.onset, suspect.found, suspect.due, suspect.line = onset, tank.step.time, 0, line
        suspect.density = tank.books.density
    suspect.observed, suspect.latest = sample.gauge, tank.step.time


@step
def _in_doubts(tank: Tank, amount: float, of_movement: float) -> float:
    """Disturbances and a movement's errors may come at a stroke, so frequent readings tell no more of them."""
    return abs(amount) / math.sqrt(max(disturbance_variance(tank), of_movement))


@step
def _size(tank: Tank) -> float:
    """Of the suspect, in standard deviations."""
    offset, line = tank.filter.mean[OFFSET + SUSPECT], tank.findings[SUSPECT].line
    return min(
        significance(tank.filter, OFFSET + SUSPECT),
        _in_doubts(tank, offset, 0.0 if line == NO_LINE else tank.lines[line].doubt),
    )


@step
def set_aside(tank: Tank, sample: Sample) -> None:
    """The suspect takes all of this reading's jump, so that nothing is learned from it."""
    suspect = tank.findings[SUSPECT]
    _suspect(tank, sample, tank.anchor, flowing_line(tank), False)
    if (
        flowing_line(tank) == NO_LINE
        and 1 / SURE < tank.step.innovation * suspect.jumps / tank.filter.mean[OFFSET + SUSPECT] < SURE
    ):
        suspect.line = NO_LINE  # It goes on as before, though the flow has stopped.
    suspect.jumps += 1
    absorb(tank.filter, OFFSET + SUSPECT, tank.step.stock, reading_variance(tank))


@step
def take_back(tank: Tank, sample: Sample) -> bool:
    """When the gauge is nearer its old track than its step, forget the step. True if so."""
    suspect, this, kalman = tank.findings[SUSPECT], tank.step, tank.filter
    if tank.suspected and not suspect.active and shape_of(tank.likeliest) == STEP:
        jump, offset = this.innovation - expected_innovation(tank), size_of(kalman, tank.likeliest)
        if jump**2 < GATE**2 * this.variance or abs(jump + offset) > abs(offset) / SURE:
            return False
        _suspect(
            tank, sample, tank.hypotheses[tank.likeliest].onset, tank.hypotheses[tank.likeliest].line, False
        )
        adopt(tank, tank.likeliest)
        suspect.observed = sample.gauge + offset * sample.per_m3
    else:
        offset = kalman.mean[OFFSET + SUSPECT]
        if not (suspect.active and suspect.jumps and abs(this.innovation + offset) < abs(this.innovation)):
            return False
    # A meter that catches up closes the gap too.
    counted = suspect.line != NO_LINE and tank.lines[suspect.line].counted_at == this.time
    if not counted or abs(offset) > SURE * recent_flow(tank):
        expected = suspect.observed - offset * sample.per_m3
        gauge_returned(tank, suspect, expected, _size(tank), False)
    drop(tank, SUSPECT)
    return True


@step
def _plain(amount: float) -> float:
    """Rain on a floating roof lifts the level at a stroke, so a gain must be larger."""
    return PLAIN * (GATE if amount > 0 else 1.0)


@step
def is_small_jump(tank: Tank) -> bool:
    suspect, offset = tank.findings[SUSPECT], tank.filter.mean[OFFSET + SUSPECT]
    if not (suspect.active and suspect.jumps) or suspect.running:
        return False
    flowing = suspect.line != NO_LINE and is_transferring(tank, suspect.line)
    return _size(tank) < _plain(offset) and not flowing


@step
def weigh_hypotheses(tank: Tank, sample: Sample) -> float:
    """Adopt the likeliest once it has passed the threshold for long enough. Returns its size."""
    kalman, time = tank.filter, tank.step.time
    tank.likeliest = best = likeliest(tank)
    hypothesis, shape = tank.hypotheses[best], shape_of(best)
    line = NO_LINE if shape == RAMP else hypothesis.line
    amount = amount_of(tank, best)
    if amount > 0 and shape == STEP and line != INLET:
        # Of a sudden gain, only what is still there counts.
        for state in (QUICK, SLOW):
            amount += min(kalman.mean[state] + kalman.signatures[state, best] * size_of(kalman, best), 0.0)
        amount = max(amount, 0.0)
    # Between readings that are seldom, a step spans half of a movement on average.
    of_movement = 0.0 if line == NO_LINE else movement_variance(tank, line) / (1 + (tank.every >= SELDOM))
    fit = min(
        math.sqrt(strength(kalman, best)),
        _in_doubts(tank, amount, of_movement),
    )
    rare = line != NO_LINE and tank.lines[line].movements < GATE + (time - tank.started) / DAY
    tank.suspected = (tank.suspected or time) if fit > tank.threshold * (FEWER if rare else 1.0) else 0
    may_be_stuck = line == NO_LINE and tank.instruments.gauge_since < tank.suspected
    if may_be_stuck or is_transferring(tank, line) or tank.findings[SUSPECT].active:
        return fit
    if tank.suspected:
        # The stronger the evidence, the shorter the wait.
        plain = math.inf if shape == TRANSIENT else PLAIN if shape == RAMP else _plain(amount)
        left = 1 - max(fit - tank.threshold, 0.0) / max(plain - tank.threshold, 1.0)
        waited, age = time - tank.suspected, time - hypothesis.onset - tank.every
        lasted = (
            waited > 0 and waited >= left * (SELDOM if rare else PROBATION) and age >= left * PROBATION / 2
        )
        if lasted and (flowing_line(tank) == NO_LINE or line not in (NO_LINE, flowing_line(tank))):
            adopt(tank, best)
            if shape != TRANSIENT:
                _suspect(tank, sample, hypothesis.onset, line, shape == RAMP)
                _confirm(tank, sample)
    elif not usual_draw(tank) and is_beyond(tank, DRIFT, most_drift(tank)):
        # A leak too slow for any one onset has been learned as evaporation.
        _suspect(tank, sample, tank.anchor, NO_LINE, True)
        move(kalman, RATE + SUSPECT, DRIFT)
        widen(kalman, DRIFT, (most_evaporation(tank) / GATE) ** 2)
    return fit


@step
def _confirm(tank: Tank, sample: Sample) -> None:
    suspect = tank.findings[SUSPECT]
    suspect.expected = suspect.observed - tank.filter.mean[OFFSET + SUSPECT] * sample.per_m3
    confirm(tank)


@step
def _is_due(tank: Tank, size: float) -> bool:
    suspect, time, offset = tank.findings[SUSPECT], tank.step.time, tank.filter.mean[OFFSET + SUSPECT]
    waited, outlet = time - suspect.found, tank.lines[OUTLET]
    if not suspect.jumps or suspect.running:
        return size >= tank.threshold and time >= suspect.due
    if size > GATE and undoes(tank):
        return True
    if size < _plain(offset):
        return False
    if suspect.line != NO_LINE:
        # A meter may lag the gauge, or post its figure at the end. So only a gross difference cannot wait.
        moving = tank.lines[suspect.line].counted_at == tank.instruments.gauge_since == time
        gross = moving and suspect.jumps > 1 and abs(offset) > recent_flow(tank)
        return gross or not (
            is_transferring(tank, suspect.line)
            or (suspect.latest == time and flowing_line(tank) == suspect.line)
        )
    # A gauge that has given wild readings must repeat itself.
    if offset > 0 or size < PLAIN * min(tank.instruments.wildest, PLAIN):
        return waited > 0
    # With no valve to tell, the next reading may show that a movement began.
    return waited > 0 or (tank.every >= SELDOM and (outlet.metered or outlet.valved or tank.static))


@step
def judge_suspect(tank: Tank, sample: Sample) -> None:
    suspect, kalman = tank.findings[SUSPECT], tank.filter
    if not suspect.active:
        return
    size = max(_size(tank), significance(kalman, RATE + SUSPECT))
    if _is_due(tank, size):
        # Of a mismatch, the steps that were no jumps are with the hypotheses.
        if tank.suspected and suspect.line != NO_LINE and tank.likeliest == SHARE + suspect.line:
            adopt(tank, tank.likeliest)
        _confirm(tank, sample)
    elif not suspect.jumps and tank.step.time - max(suspect.found, suspect.due) > DAY:
        # If it is a loss after all, the hypotheses will find it.
        drop(tank, SUSPECT)
