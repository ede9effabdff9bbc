"""The filter and its likelihood ratios, against the textbook's matrices."""

import numpy as np
import pytest

from monitor.clock import DAY, HOUR
from monitor.inventory import hypotheses, kalman
from monitor.inventory.state import (
    DRIFT,
    HYPOTHESES,
    NO_LINE,
    OBSERVED,
    OFFSET,
    OUTLET,
    QUICK,
    RAMP,
    RATE,
    SHARE,
    SLOW,
    STATES,
    STEP,
    STOCK,
    SUSPECT,
    TRANSIENT,
    Filter,
    Tank,
)
from monitor.records import new_records

MEASURES = 1.0 * (np.arange(STATES) < OBSERVED)


def close_to(expected):
    return pytest.approx(expected, rel=1e-7, abs=1e-9)


@pytest.fixture
def anywhere():
    """A filter in a random state, and copies of its mean, covariance and signatures."""
    rng, state = np.random.default_rng(3), new_records(Filter)[0]
    root = rng.normal(size=(STATES, STATES))
    before = rng.normal(size=STATES), root @ root.T, rng.normal(size=(STATES, HYPOTHESES))
    state.mean[:], state.covariance[:], state.signatures[:] = before
    return state, *before


def identity_but(changes):
    matrix = np.eye(STATES)
    for place, value in changes.items():
        matrix[place] = value
    return matrix


@pytest.mark.parametrize(
    ("change", "arguments", "changes"),
    [
        (kalman.add, (STOCK, DRIFT, -0.3), {(STOCK, DRIFT): -0.3}),
        (kalman.add, (DRIFT, STOCK, 2.0), {(DRIFT, STOCK): 2}),
        (kalman.scale, (SLOW, 0.7), {(SLOW, SLOW): 0.7}),
        (kalman.move, (STOCK, OFFSET), {(STOCK, OFFSET): 1, (OFFSET, OFFSET): 0}),
    ],
)
def test_a_change_of_state_is_its_transition_matrix(anywhere, change, arguments, changes):
    (state, mean, covariance, signatures), transition = anywhere, identity_but(changes)
    change(state, *arguments)
    assert state.mean == close_to(transition @ mean)
    assert state.covariance == close_to(transition @ covariance @ transition.T)
    assert state.signatures == close_to(transition @ signatures)


def updated(mean, covariance, measures, measurement, noise):
    gain = covariance @ measures / (measures @ covariance @ measures + noise)
    return mean + gain * (measurement - measures @ mean), covariance - np.outer(gain, measures @ covariance)


def measure(state, measurement, noise):
    kalman.update(state, measurement - kalman.predicted(state), kalman.predicted_variance(state) + noise)


def test_the_update_is_kalmans(anywhere):
    state, mean, covariance, _ = anywhere
    measure(state, 4.2, 0.5)
    mean, covariance = updated(mean, covariance, MEASURES, 4.2, 0.5)
    assert (state.mean, state.covariance) == (close_to(mean), close_to(covariance))


def test_to_absorb_is_to_update_when_nothing_is_known_of_the_state(anywhere):
    state, mean, covariance, _ = anywhere
    kalman.absorb(state, STOCK, 4.2, 0.5)
    covariance[STOCK, STOCK] += 1e9
    mean, covariance = updated(mean, covariance, MEASURES, 4.2, 0.5)
    assert state.mean == pytest.approx(mean, abs=1e-4)
    assert state.covariance == pytest.approx(covariance, abs=1e-3)
    assert MEASURES @ state.signatures == close_to(0)


# A stock that wanders and drifts, under a disturbance that fades, read at uneven times during one shipment.
SIZE, NOISE, WANDER, DISTURBANCE, FADE, DRIFT_DOUBT = 100, 0.04, 0.002, 0.01, 0.8, 0.25
TIMES = DAY + HOUR * np.cumsum(np.random.default_rng(5).integers(1, 5, 41))
DAYS = (TIMES[1:] - TIMES[0]) / DAY
FLOWS = np.r_[np.zeros(31), 20, 50, 10, 40, np.zeros(5)]


def followed(readings):
    tank = new_records(Tank)[0]
    tank.size, line = SIZE, tank.lines[OUTLET]
    kalman.widen(tank.filter, DRIFT, DRIFT_DOUBT)
    for anchor, time, flow, reading in zip(TIMES[:-1], TIMES[1:], FLOWS, readings, strict=True):
        tank.anchor, tank.step.time, tank.step.days = anchor, time, (time - anchor) / DAY
        if flow:
            line.flow, line.began, line.counted_at = flow, TIMES[31], time
        kalman.add(tank.filter, STOCK, DRIFT, tank.step.days)
        kalman.widen(tank.filter, STOCK, WANDER)
        kalman.scale(tank.filter, QUICK, FADE)
        kalman.widen(tank.filter, QUICK, DISTURBANCE)
        hypotheses.open_onset(tank, NO_LINE)
        hypotheses.grow_hypotheses(tank)
        measure(tank.filter, reading, NOISE)
    return tank


def covariance_of_readings():
    age = np.subtract.outer(*[np.arange(len(DAYS))] * 2)
    wander, fading = np.tril(np.ones(age.shape)), np.tril(FADE**age)
    lasting = WANDER * wander @ wander.T + DRIFT_DOUBT * np.outer(DAYS, DAYS)
    return lasting + DISTURBANCE * fading @ fading.T + NOISE * np.eye(len(DAYS))


def course_of(shape, onset):
    """What a fault of size 1 adds to each reading."""
    since = np.maximum(TIMES[1:] - onset, 0) / DAY
    begun = 1.0 * (since > 0)
    fading = begun * FADE ** (begun.cumsum() - 1)
    return {STEP: begun, RAMP: since, TRANSIENT: fading, SHARE: FLOWS.cumsum()}[shape]


def least_squares(shape, onset, readings):
    """The size of such a fault, and its variance. Its prior is as wide as the tank or the movement."""
    course = course_of(shape, onset)
    weighted = np.linalg.solve(covariance_of_readings(), course)
    variance = 1 / (weighted @ course + (1 if shape == SHARE else SIZE**-2))
    return weighted @ readings * variance, variance


def noisy(fault):
    return fault + np.random.default_rng(6).multivariate_normal(0 * DAYS, covariance_of_readings())


def test_every_hypothesis_is_the_generalised_least_squares_fit_of_its_shape():
    readings = noisy(-2 * course_of(STEP, TIMES[25]))
    tank = followed(readings)
    begun = np.flatnonzero(tank.hypotheses["onset"])
    assert {hypotheses.shape_of(number) for number in begun} == {STEP, RAMP, TRANSIENT, SHARE}
    for number in begun:
        size, variance = least_squares(hypotheses.shape_of(number), tank.hypotheses[number].onset, readings)
        assert tank.filter.evidence[number] / tank.filter.information[number] == close_to(size)
        assert hypotheses.strength(tank.filter, number) == close_to(size**2 / variance)


@pytest.mark.parametrize(("shape", "planted"), [(STEP, -15), (RAMP, -15), (TRANSIENT, -15), (SHARE, -0.1)])
def test_the_likeliest_hypothesis_is_the_planted_fault(shape, planted):
    tank = followed(noisy(planted * course_of(shape, TIMES[31])))
    best = hypotheses.likeliest(tank)
    assert (hypotheses.shape_of(best), tank.hypotheses[best].onset) == (shape, TIMES[31])


@pytest.mark.parametrize(("shape", "planted"), [(STEP, -15), (RAMP, -15), (SHARE, -0.1)])
def test_adopting_a_fault_gives_its_amount_and_error_and_takes_it_out_of_the_other_states(shape, planted):
    course = course_of(shape, TIMES[31])
    readings = noisy(planted * course)
    tank = followed(readings)
    hypotheses.adopt(tank, hypotheses.likeliest(tank))
    (size, variance), mean = least_squares(shape, TIMES[31], readings), tank.filter.mean
    assert mean[OFFSET + SUSPECT] == close_to(size * course[-1])
    assert mean[RATE + SUSPECT] == close_to(size if shape == RAMP else 0)
    assert kalman.error_of(tank.filter, OFFSET + SUSPECT) == close_to(variance**0.5 * course[-1])
    others = [STOCK, QUICK, DRIFT]
    assert mean[others] == close_to(followed(readings - size * course).filter.mean[others])


def test_a_fault_of_any_age_has_an_onset_within_half_that_age():
    tank = new_records(Tank)[0]
    tank.size, tank.likeliest = SIZE, SHARE
    for count in range(1, 301):
        tank.anchor = count
        hypotheses.open_onset(tank, NO_LINE)
        kept, ages = count + 1 - tank.hypotheses["onset"], np.arange(1, count + 1)
        assert (abs(kept[kept <= count, None] - ages).min(axis=0) <= ages / 2).all()
