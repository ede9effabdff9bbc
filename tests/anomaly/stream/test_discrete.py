import numpy as np
import pytest

from monitor.clock import DAY
from tests.anomaly.stream.streams import PER_DAY, WARMUP, Stream, after_warmup, causes, noise, one, scored


def valves(count=900):
    """The inlet or the outlet is open now and then, but never both."""
    return np.eye(10)[np.arange(count) % 10, :2]


def test_a_new_combination_of_known_states_is_an_outlier():
    values = valves()
    after_warmup(values)[100] = 1
    result = scored(values, one("state", 2))
    assert result.outlier[100] and not result.outlier[:100].any() and not result.outlier[105:].any()
    assert result.expected[100].sum() == 1


def test_a_combination_that_keeps_returning_becomes_a_habit():
    values, visits = valves(), [50, 100, 150, 200, 250]
    after_warmup(values)[visits] = 1
    assert scored(values, one("state", 2)).outlier[visits].tolist() == [True, True, False, False, False]


def test_a_combination_that_stays_is_adopted():
    values = valves()
    after_warmup(values)[100:] = 1
    result = scored(values, one("state", 2), adopt_after=2 * DAY)
    assert result.refits == [(124, 0, "adopted")]
    assert result.outlier[100:124].all() and not result.outlier[135:].any()


def test_a_missing_state_leaves_the_others_judged():
    values = valves()
    after_warmup(values)[[50, 100]] = [np.nan, 1], [np.nan, 7]
    assert scored(values, one("state", 2)).outlier[[50, 100]].tolist() == [False, True]


def test_a_changed_setting_is_loud_at_first_then_fades_and_is_adopted():
    values = np.full((900, 2), 0.9006)
    after_warmup(values)[100:, 0] = 0.8741
    result = scored(values, one("setting", 2))
    assert result.score.argmax() == 100 and result.expected[100, 0] == 0.9006
    assert result.outlier[100 : 100 + PER_DAY].all() and not result.outlier[100 + 4 * PER_DAY :].any()
    assert result.refits == [(100 + 14 * PER_DAY, 0, "adopted")]


def test_a_setting_that_jitters_or_loses_precision_has_not_changed():
    values = np.column_stack([0.9 + 1e-4 * noise(900, 1), np.full(900, 0.9006)])
    after_warmup(values)[100:, 1] = np.float32(0.9006)
    assert not scored(values, one("setting", 2)).outlier.any()


def test_a_residual_is_judged_as_a_gaussian_and_never_adopted():
    values = noise(WARMUP + 400, 1)
    after_warmup(values)[:3, 0], after_warmup(values)[3:] = (1.5, -3, 6), -6
    stream = Stream(values, one("residual", 1), adopt_after=DAY)
    result = stream.run(0, 300)
    stream.scorer.adopt([0])
    assert result.factors[:3, 0] == pytest.approx([0.5, 1, 2.25]) and not causes(result)
    assert result.outlier[3:].all() and stream.run(300).outlier.all()


def test_a_setting_that_starts_to_jitter_is_learned_and_a_real_change_still_shows():
    values = np.full((900, 1), 0.9)
    after_warmup(values)[100:] += 1e-4 * noise(440, 1)
    after_warmup(values)[400:] += 0.02
    result = scored(values, one("setting", 1))
    assert result.changed[100, 0] and not (result.outlier | result.standing[:, 0])[120:400].any()
    assert result.changed[400, 0] and result.standing[400:500].all() and not result.changed[401:].any()
