import numpy as np
import pytest

from monitor.clock import HOUR, MINUTE, SECOND
from tests.anomaly.stream.streams import WARMUP, Stream, after_warmup, noise, scored

RATES = pytest.mark.parametrize("every", [SECOND, MINUTE, 2 * HOUR])


@RATES
@pytest.mark.parametrize("tails", [3, 100])
def test_few_healthy_readings_are_outliers(every, tails):
    values = np.random.default_rng(0).standard_t(tails, (10_000, 4))
    assert 0 < scored(values, every=every).outlier.mean() < 0.025


@RATES
def test_a_spike_is_found_and_put_down_to_its_field(every):
    values = noise(600) + 50
    after_warmup(values)[100, 2] = 62
    result = scored(values, every=every)
    assert result.score.argmax() == 100 and result.outlier[100] and not result.outlier[104:110].any()
    assert result.shares[100, 1] > 0.9 and result.factors[100, 1] > 2 > result.factors[100, 0]
    assert result.deviations[100, 2] == pytest.approx(12, rel=0.2)
    assert result.expected[100, 2] == pytest.approx(50, abs=1)


def test_a_louder_spike_scores_higher():
    values = noise(900)
    after_warmup(values)[[100, 200, 300, 400], 0] = 6, 20, 100, 1e6
    assert (np.diff(scored(values).score[[100, 200, 300, 400]]) > 0).all()


def test_a_relation_between_instances_is_watched():
    values = np.tile(noise(600, 2), 2) + 0.02 * noise(600, seed=1)
    after_warmup(values)[100] = 0.5, 0, -0.5, 0
    result = scored(values)
    assert result.outlier[100] and result.factors[100].max() < 1
    assert set(np.argsort(-np.abs(result.deviations[100]))[:2]) == {0, 2}


@pytest.mark.parametrize(("shift", "spread"), [(2, 1), (0, 3)])
def test_a_fault_too_mild_for_one_reading_shows_over_many(shift, spread):
    values = noise(800)
    after_warmup(values)[100:220, 1] = shift + spread * after_warmup(values)[100:220, 1]
    result = scored(values, every=SECOND)
    assert result.outlier[130:220].mean() > 0.5
    assert result.shares[130:220, 0].mean() > 0.7
    assert result.outlier[235:].mean() < 0.05


@pytest.mark.parametrize("held", [False, True])
def test_a_wild_value_on_a_roaming_field_leaves_no_trace(held):
    values = noise(700)
    values[:, :2] += 0.3 * noise(700, 1, seed=1).cumsum(axis=0)
    after_warmup(values)[100:105, 0] = 32_767
    stream = Stream(values)
    stream.hold[100:105] = held
    result = stream.run()
    assert result.outlier[100:105].all() and result.outlier[115:].mean() < 0.05
    assert np.abs(result.expected[105:110, :2] - after_warmup(values)[105:110, :2]).max() < 5


def test_the_sudden_end_of_a_slow_fault_starts_no_new_one():
    values = noise(900)
    values[:, 0] += np.linspace(0, 12, 900)
    after_warmup(values)[100:160, 0] += np.linspace(0, 25, 60)
    result = scored(values)
    assert result.outlier[100:161].any() and result.outlier[180:].mean() < 0.05


def test_faults_in_the_warmup_do_not_blunt_the_scorer():
    values = noise(600)
    values[[30, 150, 290], 0] = 1000
    after_warmup(values)[100, 0] = 8
    assert scored(values).outlier[100]


def test_sensitivity_widens_the_domain_and_changes_no_ranking():
    values = noise(WARMUP + 8000)
    results = [scored(values, sensitivity=sensitivity) for sensitivity in (0.5, 1, 2, 4)]
    counts = np.array([result.outlier.sum() for result in results])
    assert (counts[1:] > 1.5 * counts[:-1]).all()
    np.testing.assert_allclose(results[0].score / results[0].score[0], results[3].score / results[3].score[0])
