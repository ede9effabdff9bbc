"""What the filter cannot explain is first a suspect. Later readings drop it, or confirm it as a fault."""

from monitor.clock import DAY, HOUR
from monitor.compiled import step
from monitor.inventory.causes import is_beyond, most_evaporation, usual_draw
from monitor.inventory.faults import confirm, drop, explains, gauge_returned, let_run
from monitor.inventory.hypotheses import adopt, likeliest, strength
from monitor.inventory.kalman import absorb, move, scale, settle, significance, widen
from monitor.inventory.movement import SETTLING, is_endless, recent_flow
from monitor.inventory.noise import GATE, reading_variance
from monitor.inventory.state import DRIFT, NO_LINE, OFFSET, ONSETS, RATE, SLOW, SUSPECT, Sample, Tank

# In standard deviations. A jump of this size needs no time to prove itself; if it returns, the gauge is named.
PLAIN = 12.0
# A smaller fault, or any gain, must last this long: disturbances fade, and a leak tells itself from a step.
PROBATION = 12 * HOUR
# Readings this far apart are too few to wait for the next.
SELDOM = HOUR


@step
def _suspect(tank: Tank, sample: Sample, onset: int, line: int) -> None:
    """Open the suspect, unless it is open."""
    suspect = tank.findings[SUSPECT]
    if not suspect.active:
        suspect.active, suspect.running, suspect.ramp, suspect.jumps = True, False, False, 0
        suspect.onset, suspect.found, suspect.due, suspect.line = onset, tank.step.time, 0, line
        suspect.density, suspect.peak = sample.density, 0.0
    suspect.observed, suspect.latest = sample.gauge, tank.step.time


@step
def _is_transfer(tank: Tank) -> bool:
    return tank.movement.under_way and not is_endless(tank)


@step
def let_gain_fade(tank: Tank) -> None:
    """Rain on a floating roof lifts the level at once, and drains away in hours."""
    suspect, offset = tank.findings[SUSPECT], tank.filter.mean[OFFSET + SUSPECT]
    if suspect.active and offset > 0 and suspect.line == NO_LINE:
        widen(tank.filter, OFFSET + SUSPECT, offset**2 * tank.step.days * DAY / (GATE * PROBATION))


@step
def take_back(tank: Tank, sample: Sample) -> bool:
    """When the gauge is nearer its old track than its jump, forget the jump. True if so."""
    suspect, this, offset = tank.findings[SUSPECT], tank.step, tank.filter.mean[OFFSET + SUSPECT]
    if not (suspect.active and suspect.jumps and abs(this.innovation + offset) < abs(this.innovation)):
        return False
    if suspect.latest != tank.anchor and this.innovation**2 < GATE**2 * this.variance:
        return False
    size = significance(tank.filter, OFFSET + SUSPECT)
    if suspect.line == NO_LINE:
        tank.instruments.wildest = max(tank.instruments.wildest, size)
    if size > 2 * PLAIN and (
        suspect.line == NO_LINE or (suspect.jumps == 1 and abs(offset) > 2 * suspect.flow)
    ):
        gauge_returned(tank, suspect.onset, suspect.observed, suspect.observed - offset * sample.per_m3)
    drop(tank, SUSPECT)
    return True


@step
def take_jump(tank: Tank, sample: Sample) -> None:
    suspect, this, kalman = tank.findings[SUSPECT], tank.step, tank.filter
    goes_on = (
        suspect.active
        and suspect.latest == tank.anchor
        and this.innovation * kalman.mean[OFFSET + SUSPECT] > 0
    )
    moved = tank.movement.latest >= tank.anchor and tank.movement.began > this.time - 2 * DAY
    in_transfer = _is_transfer(tank) or (moved and tank.movement.latest == this.time)
    _suspect(tank, sample, tank.anchor, tank.movement.line if in_transfer else NO_LINE)
    suspect.jumps += 1
    suspect.flow = recent_flow(tank)
    absorb(kalman, OFFSET + SUSPECT, this.stock, reading_variance(tank))
    if (goes_on or suspect.jumps == 1) and suspect.line == NO_LINE and not suspect.ramp:
        let_run(tank, SUSPECT, suspect.onset, 1.0 if goes_on else 0.0)


@step
def weigh_hypotheses(tank: Tank, sample: Sample) -> float:
    """Adopt the likeliest if it passes the threshold. Returns its z²."""
    kalman, suspect, movement = tank.filter, tank.findings[SUSPECT], tank.movement
    best = likeliest(kalman)
    fit, onset, ramp = strength(kalman, best), tank.onsets[best % ONSETS], best >= ONSETS
    # While the gauge stands, it may be stuck.
    if _is_transfer(tank) or tank.instruments.gauge_since < tank.step.time:
        return fit
    if fit > tank.threshold**2:
        adopt(tank, best)
        # A ramp through a movement that has just ended is a share of that movement.
        share = onset.time >= movement.began - tank.every and onset.time < movement.latest
        share = share and 0 < tank.step.time - movement.latest <= SETTLING + 2 * tank.every
        flowing = onset.line if not (ramp or is_endless(tank)) else NO_LINE
        _suspect(tank, sample, onset.time, movement.line if share else flowing)
        if share:
            scale(kalman, RATE + SUSPECT, 0.0)
        elif ramp:
            suspect.running = suspect.ramp = True
        elif suspect.line == NO_LINE and not suspect.running:
            let_run(tank, SUSPECT, onset.time, 0.0)
    elif not usual_draw(tank) and is_beyond(tank, DRIFT, most_evaporation(tank)):
        # A leak too slow for any one onset has been learned as evaporation.
        _suspect(tank, sample, tank.anchor, NO_LINE)
        move(kalman, RATE + SUSPECT, DRIFT)
        widen(kalman, DRIFT, (most_evaporation(tank) / GATE) ** 2)
        suspect.running = suspect.ramp = True
    return fit


@step
def _is_due(tank: Tank, size: float) -> bool:
    suspect, this, offset = tank.findings[SUSPECT], tank.step, tank.filter.mean[OFFSET + SUSPECT]
    waited, plain = this.time - suspect.found, size > max(PLAIN, GATE * tank.instruments.wildest)
    if this.time < suspect.due:
        return False
    if suspect.line != NO_LINE:
        # A meter may lag the gauge, or post its figure at the end. So only a gross difference cannot wait.
        counting = tank.lines[suspect.line].counted_at == this.time and suspect.jumps > 1
        gross = plain and counting and abs(offset) > suspect.flow
        return gross or not (_is_transfer(tank) or (suspect.jumps and suspect.latest == this.time))
    if not plain or offset > 0:
        if abs(offset) < suspect.peak * 0.7:
            return False
        return waited >= PROBATION or (size > PLAIN and waited > 0 and explains(tank) != SUSPECT)
    if waited == 0:
        # With no valve to tell, the next reading may show that a movement began.
        told = tank.lines[1].metered or tank.lines[1].valved or tank.static
        return told and tank.every >= SELDOM
    return True


@step
def judge_suspect(tank: Tank, sample: Sample) -> None:
    suspect, kalman = tank.findings[SUSPECT], tank.filter
    if not suspect.active:
        return
    size = significance(kalman, OFFSET + SUSPECT)
    if suspect.running:
        size = max(size, significance(kalman, RATE + SUSPECT))
    waited = tank.step.time - max(suspect.found, suspect.due)
    suspect.peak = max(suspect.peak, abs(kalman.mean[OFFSET + SUSPECT]))
    if size >= tank.threshold and _is_due(tank, size):
        suspect.expected = suspect.observed - kalman.mean[OFFSET + SUSPECT] * sample.per_m3
        if significance(kalman, RATE + SUSPECT) < GATE / 2 + 1 and not (
            suspect.jumps > 1 and suspect.latest == tank.step.time
        ):
            settle(kalman, RATE + SUSPECT)
            suspect.running = suspect.ramp = False
        confirm(tank)
    elif waited > 0 and (size < GATE / 2 or (size < tank.threshold and waited > DAY)):
        # It was a disturbance. If it is a loss after all, it will not fade and be found again.
        move(kalman, SLOW, OFFSET + SUSPECT)
        drop(tank, SUSPECT)
    elif waited > DAY:
        suspect.peak = 0.0
