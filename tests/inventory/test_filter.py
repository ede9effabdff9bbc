"""The filter and its likelihood ratios, against the textbook's matrices."""

import numpy as np
import pytest

from monitor.clock import DAY, HOUR
from monitor.inventory import hypotheses, kalman
from monitor.inventory.state import (
    DRIFT,
    OBSERVED,
    OFFSET,
    ONSETS,
    RATE,
    SLOW,
    STATES,
    STOCK,
    SUSPECT,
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
    before = rng.normal(size=STATES), root @ root.T, rng.normal(size=(STATES, 2 * ONSETS))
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
    assert state.covariance == pytest.approx(covariance, abs=1e-4)
    assert MEASURES @ state.signatures == close_to(0)


def test_to_settle_a_state_is_to_measure_it_as_exactly_zero(anywhere):
    state, mean, covariance, _ = anywhere
    kalman.settle(state, SLOW)
    mean, covariance = updated(mean, covariance, np.eye(STATES)[SLOW], 0, 0)
    assert (state.mean, state.covariance) == (close_to(mean), close_to(covariance))


# A stock that wanders and drifts, under a disturbance that fades, read at uneven times.
NOISE, WANDER, DISTURBANCE, FADE, DRIFT_DOUBT = 0.04, 0.002, 0.01, 0.8, 0.25
TIMES = DAY + HOUR * np.cumsum(np.random.default_rng(5).integers(1, 5, 41))
DAYS = (TIMES[1:] - TIMES[0]) / DAY


def followed(readings):
    tank = new_records(Tank)[0]
    kalman.widen(tank.filter, DRIFT, DRIFT_DOUBT)
    for anchor, time, reading in zip(TIMES[:-1], TIMES[1:], readings, strict=True):
        tank.anchor, tank.step.time, tank.step.days = anchor, time, (time - anchor) / DAY
        tank.steps += 1
        hypotheses.advance(tank)
        kalman.add(tank.filter, STOCK, DRIFT, tank.step.days)
        kalman.widen(tank.filter, STOCK, WANDER)
        kalman.scale(tank.filter, SLOW, FADE)
        kalman.widen(tank.filter, SLOW, DISTURBANCE)
        measure(tank.filter, reading, NOISE)
    return tank


def covariance_of_readings():
    age = np.subtract.outer(*[np.arange(len(DAYS))] * 2)
    wander, fading = np.tril(np.ones(age.shape)), np.tril(FADE**age)
    lasting = WANDER * wander @ wander.T + DRIFT_DOUBT * np.outer(DAYS, DAYS)
    return lasting + DISTURBANCE * fading @ fading.T + NOISE * np.eye(len(DAYS))


def shape_of(onset, ramp):
    since = np.maximum(TIMES[1:] - onset, 0) / DAY
    return since if ramp else 1.0 * (since > 0)


def least_squares(shape, readings):
    """The size of a fault of this shape, and its variance."""
    weighted = np.linalg.solve(covariance_of_readings(), shape)
    return weighted @ readings / (weighted @ shape), 1 / (weighted @ shape)


def noisy(fault):
    return fault + np.random.default_rng(6).multivariate_normal(0 * DAYS, covariance_of_readings())


def test_every_hypothesis_is_the_generalised_least_squares_fit_of_its_shape():
    readings = noisy(-2 * shape_of(TIMES[25], ramp=False))
    tank = followed(readings)
    begun = [number for number in range(2 * ONSETS) if tank.onsets[number % ONSETS].time]
    assert len(begun) >= 16
    for number in begun:
        size, variance = least_squares(
            shape_of(tank.onsets[number % ONSETS].time, number >= ONSETS), readings
        )
        assert tank.filter.evidence[number] / tank.filter.information[number] == close_to(size)
        assert hypotheses.strength(tank.filter, number) == close_to(size**2 / variance)


@pytest.mark.parametrize("ramp", [False, True])
def test_the_likeliest_hypothesis_is_the_fault_and_adopting_it_gives_its_size_and_error(ramp):
    shape = shape_of(TIMES[31], ramp)
    readings = noisy(-15 * shape)
    tank = followed(readings)
    best = hypotheses.likeliest(tank.filter)
    assert (tank.onsets[best % ONSETS].time, best >= ONSETS) == (TIMES[31], ramp)
    hypotheses.adopt(tank, best)
    size, variance = least_squares(shape, readings)
    mean = tank.filter.mean
    assert (mean[OFFSET + SUSPECT], mean[RATE + SUSPECT]) == close_to((size * shape[-1], size * ramp))
    assert kalman.error_of(tank.filter, OFFSET + SUSPECT) == close_to(variance**0.5 * shape[-1])
    # The other states are as if the readings had never held that fault.
    others = [STOCK, SLOW, DRIFT]
    assert mean[others] == close_to(followed(readings - size * shape).filter.mean[others])


def test_a_fault_of_any_age_has_an_onset_within_half_that_age():
    tank = new_records(Tank)[0]
    for count in range(1, 601):
        tank.steps = tank.anchor = count
        hypotheses.advance(tank)
        if count % 37 == 0:
            kept = count + 1 - np.array([onset.time for onset in tank.onsets if onset.time])
            assert all(min(abs(kept - age)) <= age / 2 for age in range(1, count + 1))
