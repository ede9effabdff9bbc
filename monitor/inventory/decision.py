"""When to believe the likeliest hypothesis."""

import math

from monitor.clock import DAY, HOUR
from monitor.compiled import step
from monitor.inventory.causes import is_beyond, most_drift, most_evaporation, usual_draw
from monitor.inventory.faults import SELDOM
from monitor.inventory.hypotheses import adopt, amount_of, likeliest, movement_variance, shape_of, strength
from monitor.inventory.kalman import move, widen
from monitor.inventory.movement import flowing_line, is_transferring
from monitor.inventory.noise import FEW, PLAIN, SMALL
from monitor.inventory.state import DRIFT, NO_LINE, RAMP, RATE, SUSPECT, TRANSIENT, Sample, Tank
from monitor.inventory.suspect import confirm_suspect, in_deviations, open_suspect, plain_size

# A fault at the threshold must last this long: disturbances fade, and a leak tells itself from a step.
PROBATION = 12 * HOUR
# Movements that are rarer than days are far fewer than onsets, so they need only this part of the threshold.
FEWER = 0.8


@step
def _has_lasted(tank: Tank, fit: float, amount: float, probation: int) -> bool:
    """The stronger the evidence, the shorter the wait."""
    shape, time = shape_of(tank.likeliest), tank.step.time
    plain = math.inf if shape == TRANSIENT else PLAIN if shape == RAMP else plain_size(amount)
    left = 1 - max(fit - tank.threshold, 0.0) / max(plain - tank.threshold, 1.0)
    waited, age = time - tank.suspected, time - tank.hypotheses[tank.likeliest].onset - tank.every
    return waited > 0 and waited >= left * probation and age >= left * PROBATION / 2


@step
def weigh_hypotheses(tank: Tank, sample: Sample) -> float:
    """Adopt the likeliest once it has passed the threshold for long enough. Returns its z."""
    time = tank.step.time
    tank.likeliest = best = likeliest(tank)
    hypothesis, shape = tank.hypotheses[best], shape_of(best)
    line = NO_LINE if shape == RAMP else hypothesis.line
    amount = amount_of(tank, best)
    # Between readings that are seldom, a step spans half of a movement on average.
    of_movement = 0.0 if line == NO_LINE else movement_variance(tank, line) / (1 + (tank.every >= SELDOM))
    fit = min(math.sqrt(strength(tank.filter, best)), in_deviations(tank, amount, of_movement))
    rare = line != NO_LINE and tank.lines[line].movements < FEW + (time - tank.started) / DAY
    tank.suspected = (tank.suspected or time) if fit > tank.threshold * (FEWER if rare else 1.0) else 0

    if is_transferring(tank, line) or tank.findings[SUSPECT].active:
        return fit
    at_rest = flowing_line(tank) == NO_LINE or line not in (NO_LINE, flowing_line(tank))
    if not tank.suspected:
        _suspect_drift(tank, sample)
    elif at_rest and _has_lasted(tank, fit, amount, SELDOM if rare else PROBATION):
        adopt(tank, best)
        if shape != TRANSIENT:
            open_suspect(tank, sample, hypothesis.onset, line, shape == RAMP)
            confirm_suspect(tank, sample)
    return fit


@step
def _suspect_drift(tank: Tank, sample: Sample) -> None:
    """A leak too slow for any one onset is learned as evaporation, until that is beyond its bound."""
    if is_beyond(tank, DRIFT, most_drift(tank) + abs(usual_draw(tank))):
        open_suspect(tank, sample, tank.anchor, NO_LINE, True)
        move(tank.filter, RATE + SUSPECT, DRIFT)
        widen(tank.filter, DRIFT, (SMALL * most_evaporation(tank)) ** 2)
