"""The generalised likelihood ratio of a step or a ramp in the stock, over a bounded set of onsets.

Willsky and Jones (1976), IEEE Transactions on Automatic Control 21(1).
"""

import math

from monitor.clock import DAY
from monitor.compiled import step
from monitor.inventory.state import NO_LINE, OFFSET, ONSETS, RATE, STATES, STOCK, SUSPECT, Filter, Tank

WEEK = 7 * DAY
# At first a ramp looks like a step, and small steps are rare. So a step must fit better by this much in z².
STEP_HANDICAP = 4.0
# The normal quantile at which a leak of the stated size is found 19 times in 20.
POWER = 1.645


@step
def advance(tank: Tank) -> None:
    """Let a fault begin in this step, in place of an older onset, and let the ramps grow.

    Onsets are replaced as the digits of a binary counter turn, so they thin out with their age.
    """
    kalman, count, level = tank.filter, tank.steps, 0
    while count % 2 == 0 and level < ONSETS // 2 - 1:
        count, level = count // 2, level + 1
    onset = 2 * level + (count // 2 if level < ONSETS // 2 - 1 else count) % 2
    tank.onsets[onset].time = tank.anchor
    tank.onsets[onset].line = tank.movement.line if tank.movement.under_way else NO_LINE
    for hypothesis in (onset, onset + ONSETS):
        kalman.evidence[hypothesis] = kalman.information[hypothesis] = 0.0
        for state in range(STATES):
            kalman.signatures[state, hypothesis] = 0.0
    kalman.signatures[STOCK, onset] = 1.0
    for ramp in range(ONSETS):
        kalman.signatures[STOCK, ONSETS + ramp] += tank.step.days if tank.onsets[ramp].time else 0.0


@step
def strength(kalman: Filter, hypothesis: int) -> float:
    """Twice the logarithm of the likelihood ratio, which is z²."""
    information = kalman.information[hypothesis]
    return kalman.evidence[hypothesis] ** 2 / information if information > 0 else 0.0


@step
def likeliest(kalman: Filter) -> int:
    best, most = 0, -math.inf
    for hypothesis in range(2 * ONSETS):
        fit = strength(kalman, hypothesis) - (STEP_HANDICAP if hypothesis < ONSETS else 0.0)
        if fit > most:
            best, most = hypothesis, fit
    return best


@step
def adopt(tank: Tank, hypothesis: int) -> None:
    """Make the filter what it would be had it known of this fault, which becomes the suspect's."""
    kalman, effect = tank.filter, tank.filter.gain
    ramp, information = hypothesis >= ONSETS, kalman.information[hypothesis]
    grown = (tank.step.time - tank.onsets[hypothesis % ONSETS].time) / DAY if ramp else 1.0
    for state in range(STATES):
        effect[state] = kalman.signatures[state, hypothesis]
    effect[STOCK] -= grown
    effect[OFFSET + SUSPECT] += grown
    effect[RATE + SUSPECT] += ramp
    for state in range(STATES):
        kalman.mean[state] += effect[state] * kalman.evidence[hypothesis] / information
        for other in range(STATES):
            kalman.covariance[state, other] += effect[state] * effect[other] / information
    kalman.evidence[:] = 0.0


@step
def detectable_rate(tank: Tank) -> float:
    """The leak that a week's readings would show, from the best-informed ramp that is younger."""
    most, age = 0.0, 0
    for onset in range(ONSETS):
        since = tank.step.time - tank.onsets[onset].time
        if since <= WEEK and tank.filter.information[ONSETS + onset] > most:
            most, age = tank.filter.information[ONSETS + onset], since
    # Against disturbances that fade, the standard error of a rate falls in proportion to the time.
    return (tank.threshold + POWER) / math.sqrt(most) * age / WEEK if most else math.nan
