"""A jump becomes the suspect, until the next reading takes it back or bears it out."""

import math

from monitor.clock import DAY
from monitor.compiled import step
from monitor.inventory.attribution import confirm, undoes
from monitor.inventory.faults import SELDOM, drop, gauge_returned
from monitor.inventory.hypotheses import adopt, shape_of, strength
from monitor.inventory.kalman import absorb, significance
from monitor.inventory.movement import flowing_line, is_transferring, recent_flow
from monitor.inventory.noise import FEW, GATE, PLAIN, SMALL, disturbance_variance, reading_variance
from monitor.inventory.state import JUMPY, NO_LINE, OFFSET, OUTLET, RAMP, RATE, SHARE, SUSPECT, Sample, Tank


@step
def open_suspect(tank: Tank, sample: Sample, onset: int, line: int, running: bool) -> None:
    """Open the suspect, unless it is open."""
    suspect = tank.findings[SUSPECT]
    if not suspect.active:
        suspect.active, suspect.running, suspect.jumps = True, running, 0
        suspect.onset, suspect.found, suspect.due, suspect.line = onset, tank.step.time, 0, line
        suspect.density = tank.books.density
    suspect.observed, suspect.latest = sample.gauge, tank.step.time


@step
def in_deviations(tank: Tank, amount: float, of_movement: float) -> float:
    """Disturbances and a movement's errors come at a stroke too, however frequent the readings."""
    return abs(amount) / math.sqrt(max(disturbance_variance(tank), of_movement))


@step
def _size(tank: Tank) -> float:
    """Of the suspect, in standard deviations."""
    offset, line = tank.filter.mean[OFFSET + SUSPECT], tank.findings[SUSPECT].line
    return min(
        significance(tank.filter, OFFSET + SUSPECT),
        in_deviations(tank, offset, 0.0 if line == NO_LINE else tank.lines[line].doubt),
    )


@step
def suspect_jump(tank: Tank, sample: Sample) -> None:
    """The suspect takes all of this reading's jump, so that nothing is learned from it."""
    suspect = tank.findings[SUSPECT]
    open_suspect(tank, sample, tank.anchor, flowing_line(tank), False)
    as_before = 1 / 2 < tank.step.innovation * suspect.jumps / tank.filter.mean[OFFSET + SUSPECT] < 2
    if as_before and flowing_line(tank) == NO_LINE:
        suspect.line = NO_LINE  # It goes on, though the flow has stopped.
    suspect.jumps += 1
    absorb(tank.filter, OFFSET + SUSPECT, tank.step.stock, reading_variance(tank))


@step
def take_back(tank: Tank, sample: Sample) -> bool:
    """When the gauge is nearer its old track than its jump, forget the jump. True if so."""
    suspect, this, offset = tank.findings[SUSPECT], tank.step, tank.filter.mean[OFFSET + SUSPECT]
    if not (suspect.active and suspect.jumps and abs(this.innovation + offset) < abs(this.innovation)):
        return False
    # A meter that catches up closes the gap too.
    counted = suspect.line != NO_LINE and tank.lines[suspect.line].counted_at == this.time
    if not counted or abs(offset) > 2 * recent_flow(tank):
        expected = suspect.observed - offset * sample.per_m3
        gauge_returned(tank, suspect, expected, _size(tank), False)
    drop(tank, SUSPECT)
    return True


@step
def plain_size(amount: float) -> float:
    """Rain on a floating roof lifts the level at a stroke, so a gain must be larger."""
    return PLAIN / SMALL if amount > 0 else PLAIN


@step
def is_small_jump(tank: Tank) -> bool:
    suspect, offset = tank.findings[SUSPECT], tank.filter.mean[OFFSET + SUSPECT]
    if not (suspect.active and suspect.jumps) or suspect.running:
        return False
    flowing = suspect.line != NO_LINE and is_transferring(tank, suspect.line)
    return _size(tank) < plain_size(offset) and not flowing


@step
def confirm_suspect(tank: Tank, sample: Sample) -> None:
    suspect = tank.findings[SUSPECT]
    suspect.observed = sample.gauge
    suspect.expected = sample.gauge - tank.filter.mean[OFFSET + SUSPECT] * sample.per_m3
    confirm(tank)


@step
def _is_due(tank: Tank, size: float) -> bool:
    suspect, time, offset = tank.findings[SUSPECT], tank.step.time, tank.filter.mean[OFFSET + SUSPECT]
    waited, outlet = time - suspect.found, tank.lines[OUTLET]
    if not suspect.jumps or suspect.running:
        return size >= tank.threshold and time >= suspect.due
    if size > GATE and undoes(tank):
        return True
    if size < plain_size(offset):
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
    if tank.findings[JUMPY].active:
        return suspect.latest < time or suspect.jumps > 2 * FEW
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
        # The steps that were no jumps are with the hypotheses.
        runs = shape_of(tank.likeliest) == RAMP and strength(kalman, tank.likeliest) > PLAIN**2
        runs &= not tank.findings[JUMPY].active  # Wild readings fit any ramp.
        if tank.suspected and (runs or (suspect.line != NO_LINE and tank.likeliest == SHARE + suspect.line)):
            adopt(tank, tank.likeliest)
            suspect.running, suspect.line = runs, NO_LINE if runs else suspect.line
        confirm_suspect(tank, sample)
    elif not suspect.jumps and tank.step.time - max(suspect.found, suspect.due) > DAY:
        # If it is a loss after all, the hypotheses will find it.
        drop(tank, SUSPECT)
