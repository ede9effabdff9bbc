"""The generalised likelihood ratio of each way in which a fault may run, over a bounded set of onsets.

Willsky and Jones (1976), IEEE Transactions on Automatic Control 21(1).
"""

import math

from monitor.clock import DAY
from monitor.compiled import step
from monitor.inventory.noise import GATE, MEMORY_DAYS
from monitor.inventory.state import (
    HYPOTHESES,
    INLET,
    OBSERVED,
    OFFSET,
    ONSETS,
    OUTLET,
    QUICK,
    RAMP,
    RATE,
    SHARE,
    STATES,
    STEP,
    STOCK,
    SUSPECT,
    TRANSIENT,
    Filter,
    Tank,
)

WEEK = 7 * DAY
# At first a ramp looks like a step, and small steps are rare. So a step must fit better by this much in z².
STEP_HANDICAP = 4.0
# The normal quantile at which a leak of the stated size is found 19 times in 20.
POWER = 1.645


@step
def shape_of(hypothesis: int) -> int:
    return hypothesis // ONSETS * ONSETS


@step
def _restart(tank: Tank, number: int, line: int) -> None:
    kalman, hypothesis = tank.filter, tank.hypotheses[number]
    hypothesis.onset, hypothesis.line, hypothesis.grown = tank.anchor, line, 0.0
    hypothesis.opened = tank.step.time
    # No fault is larger than the tank, or than its movement. This keeps one that cannot show from fitting.
    kalman.evidence[number], kalman.information[number] = 0.0, 1.0 if number >= SHARE else tank.size**-2
    for state in range(STATES):
        kalman.signatures[state, number] = 0.0


@step
def _grow(tank: Tank, number: int, amount: float) -> None:
    tank.filter.signatures[STOCK, number] += amount
    tank.hypotheses[number].grown += amount


@step
def open_onset(tank: Tank, line: int) -> None:
    """Let a fault begin in this step, in place of an older onset.

    Onsets are replaced as the digits of a binary counter turn, so they thin out with their age.
    """
    tank.steps += 1
    count, level = tank.steps, 0
    while count % 2 == 0 and level < ONSETS // 2 - 1:
        count, level = count // 2, level + 1
    onset = 2 * level + (count // 2 if level < ONSETS // 2 - 1 else count) % 2
    if tank.suspected and tank.likeliest < SHARE and onset == tank.likeliest % ONSETS:
        onset ^= 1
    for shape in (STEP, RAMP, TRANSIENT):
        _restart(tank, shape + onset, line)
    _grow(tank, STEP + onset, 1.0)
    tank.filter.signatures[QUICK, TRANSIENT + onset] = 1.0


@step
def grow_hypotheses(tank: Tank) -> None:
    """A ramp grows with the time, and a share with its line's movement."""
    for ramp in range(RAMP, RAMP + ONSETS):
        _grow(tank, ramp, tank.step.days if tank.hypotheses[ramp].onset else 0.0)
    for number in (INLET, OUTLET):
        line = tank.lines[number]
        if line.counted_at == tank.step.time:
            if line.began == tank.anchor and not (tank.suspected and tank.likeliest == SHARE + number):
                _restart(tank, SHARE + number, number)
            _grow(tank, SHARE + number, line.flow)


@step
def strength(kalman: Filter, hypothesis: int) -> float:
    """Twice the logarithm of the likelihood ratio, which is z²."""
    evidence, information = kalman.evidence[hypothesis], kalman.information[hypothesis]
    return evidence**2 / information if information > 0 else 0.0


@step
def size_of(kalman: Filter, hypothesis: int) -> float:
    return (
        kalman.evidence[hypothesis] / kalman.information[hypothesis] if kalman.evidence[hypothesis] else 0.0
    )


@step
def amount_of(tank: Tank, hypothesis: int) -> float:
    """What it has added to the stock, or for a transient to the gauge at first."""
    return (tank.hypotheses[hypothesis].grown or 1.0) * size_of(tank.filter, hypothesis)


@step
def movement_variance(tank: Tank, line: int) -> float:
    """Of the difference between gauge and meter over the line's latest movement."""
    grown = tank.hypotheses[SHARE + line].grown
    return grown**2 / tank.filter.information[SHARE + line] if grown else 0.0


@step
def expected_innovation(tank: Tank) -> float:
    """If the likeliest hypothesis is true, and if there is evidence that it is."""
    if strength(tank.filter, tank.likeliest) < GATE**2:
        return 0.0
    shown = 0.0
    for state in range(OBSERVED):
        shown += tank.filter.signatures[state, tank.likeliest]
    return shown * size_of(tank.filter, tank.likeliest)


@step
def likeliest(tank: Tank) -> int:
    kalman, fits = tank.filter, tank.filter.shown
    # In a loop of their own, the divisions become vector code.
    for hypothesis in range(HYPOTHESES):
        abrupt = hypothesis < RAMP or TRANSIENT <= hypothesis < SHARE
        fits[hypothesis] = strength(kalman, hypothesis) - (STEP_HANDICAP if abrupt else 0.0)
    best, most = 0, -math.inf
    for hypothesis in range(HYPOTHESES):
        fit = fits[hypothesis]
        if fit > most and tank.step.time - tank.hypotheses[hypothesis].opened < MEMORY_DAYS * DAY:
            best, most = hypothesis, fit
    return best


@step
def adopt(tank: Tank, hypothesis: int) -> None:
    """Make the filter what it would be had it known of this fault, which becomes the suspect's."""
    kalman, effect = tank.filter, tank.filter.gain
    grown, information = tank.hypotheses[hypothesis].grown, kalman.information[hypothesis]
    for state in range(STATES):
        effect[state] = kalman.signatures[state, hypothesis]
    effect[STOCK] -= grown
    effect[OFFSET + SUSPECT] += grown
    effect[RATE + SUSPECT] += shape_of(hypothesis) == RAMP
    for state in range(STATES):
        kalman.mean[state] += effect[state] * size_of(kalman, hypothesis)
        for other in range(STATES):
            kalman.covariance[state, other] += effect[state] * effect[other] / information
    forget_evidence(tank)


@step
def forget_evidence(tank: Tank) -> None:
    evidence, tank.suspected = tank.filter.evidence, 0
    for hypothesis in range(HYPOTHESES):
        evidence[hypothesis] = 0.0


@step
def detectable_rate(tank: Tank) -> float:
    """The leak that a week's readings would show, from the best-informed ramp that is younger."""
    most, age = 0.0, 0
    for ramp in range(RAMP, RAMP + ONSETS):
        since = tank.step.time - tank.hypotheses[ramp].onset
        if since <= WEEK and tank.filter.information[ramp] > most:
            most, age = tank.filter.information[ramp], since
    # Against disturbances that fade, a rate's standard error falls as 1 / time. A day goes to the decision.
    return (
        (tank.threshold + POWER) / math.sqrt(most) * age / (WEEK - DAY) if most > tank.size**-2 else math.nan
    )
