"""A Kalman filter whose measurement is a sum of states.

Every change of state is built from `add` and `scale`, which also carry the signatures of the fault
hypotheses. So those stay exact whatever the rest of the balance does to the filter.
"""

import math

from monitor.compiled import step
from monitor.inventory.state import HYPOTHESES, OBSERVED, STATES, Filter


@step
def _is_in_use(kalman: Filter, state: int) -> bool:
    """Otherwise its covariances and signatures are all zero, as are those of a fault that is not open."""
    return bool(kalman.covariance[state, state] != 0 or kalman.mean[state] != 0)


@step
def _states_in_use(kalman: Filter) -> int:
    """Up to the last that is. LLVM makes vector code of a short loop only if it does not know its length."""
    states = STATES
    while states > 0 and not _is_in_use(kalman, states - 1):
        states -= 1
    return states


@step
def add(kalman: Filter, to: int, source: int, factor: float) -> None:
    """State `to` grows by `factor` times state `source`."""
    if factor == 0 or not _is_in_use(kalman, source):
        return
    covariance, signatures = kalman.covariance, kalman.signatures
    kalman.mean[to] += factor * kalman.mean[source]
    for other in range(STATES):
        covariance[to, other] += factor * covariance[source, other]
    for other in range(STATES):
        covariance[other, to] += factor * covariance[other, source]
    for hypothesis in range(HYPOTHESES):
        signatures[to, hypothesis] += factor * signatures[source, hypothesis]


@step
def scale(kalman: Filter, state: int, factor: float) -> None:
    if not _is_in_use(kalman, state):
        return
    covariance, signatures = kalman.covariance, kalman.signatures
    kalman.mean[state] *= factor
    for other in range(STATES):
        covariance[state, other] *= factor
        covariance[other, state] *= factor
    for hypothesis in range(HYPOTHESES):
        signatures[state, hypothesis] *= factor


@step
def move(kalman: Filter, to: int, source: int) -> None:
    add(kalman, to, source, 1.0)
    scale(kalman, source, 0.0)


@step
def widen(kalman: Filter, state: int, variance: float) -> None:
    kalman.covariance[state, state] += variance


@step
def error_of(kalman: Filter, state: int) -> float:
    return math.sqrt(max(kalman.covariance[state, state], 0.0))


@step
def significance(kalman: Filter, state: int) -> float:
    """How many standard errors a state is from zero."""
    return abs(kalman.mean[state]) / error_of(kalman, state) if kalman.mean[state] else 0.0


@step
def predicted(kalman: Filter) -> float:
    total = 0.0
    for state in range(OBSERVED):
        total += kalman.mean[state]
    return total


@step
def predicted_variance(kalman: Filter) -> float:
    total = 0.0
    for state in range(OBSERVED):
        if _is_in_use(kalman, state):
            for other in range(OBSERVED):
                total += kalman.covariance[state, other]
    return max(total, 0.0)


@step
def update(kalman: Filter, innovation: float, variance: float) -> None:
    covariance, signatures, gain, shown = kalman.covariance, kalman.signatures, kalman.gain, kalman.shown
    states = _states_in_use(kalman)
    for state in range(STATES):
        gain[state] = 0.0
    for hypothesis in range(HYPOTHESES):
        shown[hypothesis] = 0.0
    for state in range(OBSERVED):
        if _is_in_use(kalman, state):
            for other in range(states):
                gain[other] += covariance[state, other] / variance
            for hypothesis in range(HYPOTHESES):
                shown[hypothesis] += signatures[state, hypothesis]
    for hypothesis in range(HYPOTHESES):
        kalman.evidence[hypothesis] += shown[hypothesis] * innovation / variance
        kalman.information[hypothesis] += shown[hypothesis] ** 2 / variance
    for state in range(states):
        own = gain[state]
        if own:
            kalman.mean[state] += own * innovation
            for other in range(states):
                covariance[state, other] -= own * gain[other] * variance
            for hypothesis in range(HYPOTHESES):
                signatures[state, hypothesis] -= own * shown[hypothesis]


@step
def absorb(kalman: Filter, state: int, measurement: float, variance: float) -> None:
    """The update when nothing is known of one state: it takes all of the innovation, and no other learns."""
    scale(kalman, state, 0.0)
    for other in range(OBSERVED):
        if other != state:
            add(kalman, state, other, -1.0)
    kalman.mean[state] += measurement
    widen(kalman, state, variance)
