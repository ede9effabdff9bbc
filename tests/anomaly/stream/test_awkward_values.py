import numpy as np
import pytest

from monitor.anomaly.bags.instance import Instance
from tests.anomaly.stream.streams import WARMUP, Stream, after_warmup, causes, noise, one, scored

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("value", [0, 5, -1e300, 1e-300])
def test_identical_readings_are_ordinary(value):
    result = scored(np.full((600, 4), float(value)))
    assert np.isfinite(result.score).all() and not result.outlier.any()


def test_a_constant_field_may_waver_in_its_last_digit_but_not_jump():
    values = noise(600)
    values[:, 0] = 5.0
    after_warmup(values)[[50, 100], 0] = 5.001, 6
    assert scored(values).outlier[[50, 100]].tolist() == [False, True]


def test_coarse_rounding_and_copied_fields_raise_no_flood():
    values = (0.3 * noise(3000)).round()
    values[:, 1], values[:, 2] = values[:, 0], 3 * values[:, 0]
    assert scored(values).outlier.mean() < 0.02


def test_a_missing_field_leaves_the_others_scored():
    values = noise(600)
    after_warmup(values)[100] = np.nan, 12, 0, 0
    after_warmup(values)[150, :2] = after_warmup(values)[200] = np.nan
    result = scored(values)
    assert result.outlier[100] and np.isnan(result.deviations[100, 0])
    assert np.isnan(result.factors[150]).tolist() == [True, False] and np.isfinite(result.score[150])
    assert np.isnan(result.score[200]) and not result.outlier[200]


def test_gaps_in_related_fields_break_no_relation():
    values = noise(3000, 1) + 0.02 * noise(3000, seed=1)
    values[noise(3000, seed=2) > 0.8] = np.nan
    assert scored(values).outlier.mean() < 0.03


def test_a_sensor_that_was_dead_for_months_is_not_taken_to_have_become_exact():
    values = noise(3000)
    values[500:2800, 0] = np.nan
    result = scored(values)
    assert result.outlier[2800 - WARMUP :].mean() < 0.15
    assert result.deviations[2800 - WARMUP :, 0].std() < 1.5


def test_a_field_that_the_warmup_lacked_is_learned_later():
    values = noise(900)
    values[: WARMUP + 50, 0], values[-1, 0] = np.nan, 15
    result = scored(values)
    assert "new field" in causes(result) and result.outlier[-1] and result.outlier.mean() < 0.05


@pytest.mark.parametrize("alone", [False, True])
def test_a_sparse_field_that_the_warmup_lacked_is_learned_too(alone):
    values, rows = noise(WARMUP + 1201, 3), np.arange(WARMUP + 1201)
    values[:, 2] = np.where((rows > WARMUP) & (rows % 20 == 0), 800 + values[:, 2], np.nan)
    values[-1, 2] = 815
    instances = (Instance("live", "measurement", (0, 1)), Instance("lab", "measurement", (2,)))
    result = scored(values, instances if alone else one("measurement", 3))
    assert result.outlier[-1] and result.outlier.mean() < 0.02
    assert result.expected[-1, 2] == pytest.approx(800, abs=2)


def test_a_warmup_with_no_values_at_all():
    values = noise(900)
    values[:WARMUP] = np.nan
    result = scored(values)
    assert np.isnan(result.score[:16]).all() and np.isfinite(result.score[16:]).all()
    assert result.outlier.mean() < 0.05


@pytest.mark.parametrize("warmup", [10, 30, 20_000])
def test_the_shortest_and_a_long_warmup(warmup):
    values = noise(warmup + 1500)
    values[-1, 0] = 30
    result = scored(values, warmup=warmup)
    assert result.outlier[-1] and result.outlier[500:].mean() < 0.05


@pytest.mark.parametrize("seed", range(12))
def test_any_mix_of_sizes_and_gaps_gives_finite_scores(seed):
    random = np.random.default_rng(seed)
    values = noise(500, seed=seed) * 10.0 ** random.integers(-200, 200, 4)
    odd = random.random(values.shape) < random.choice([0.01, 0.2, 0.7])
    values[odd] = random.choice([np.nan, 0, 1e308, -1e308, 5e-324], odd.sum())
    stream = Stream(values, warmup=int(random.choice([10, 100])), adopt_after=10**11)
    result = stream.run()
    whole = ~np.isnan(stream.values).any(axis=1)
    assert np.isfinite(result.score[whole]).all() and not np.isinf(result.score).any()
