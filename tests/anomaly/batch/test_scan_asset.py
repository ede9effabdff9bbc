import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from monitor.anomaly.bags.instance import Instance
from monitor.anomaly.batch import MIN_ROWS, scan_asset
from monitor.anomaly.batch.lof import LocalOutlierFactor

pytestmark = pytest.mark.filterwarnings("error")
either_method = pytest.mark.parametrize("published", [False, True])
PAIRS = [Instance("left", "measurement", (0, 1)), Instance("right", "measurement", (2, 3))]


def scan(values, instances=PAIRS, published=False, categorical=()):
    flags = np.isin(np.arange(values.shape[1]), categorical)
    return scan_asset(values, flags, instances, published=published)


def noise(rows=600, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, 4))


def top(result, count):
    return set(np.argsort(-np.nan_to_num(result.score))[:count].tolist())


@either_method
@pytest.mark.parametrize("rows", [30, 600, 3000])
def test_a_far_row_comes_first_and_its_instance_says_so(rows, published):
    values = noise(rows)
    values[7, 2] = 12
    result = scan(values, published=published)
    assert top(result, 1) == {7}
    assert result.factors[7].argmax() == 1
    assert result.outlier.sum() == int(rows**0.5)


def test_a_spike_within_the_usual_range_is_found_and_its_end_is_not_blamed():
    values = noise(1500).cumsum(axis=0)
    values[[300, 900], [0, 3]] += [9, -9]
    result = scan(values)
    assert top(result, 2) == {300, 900}
    assert result.score[[301, 901]].max() < result.score[[300, 900]].min() / 2


def test_a_broken_relation_between_instances_is_found():
    values = noise()
    values[:, 2] = values[:, 0] + 0.03 * values[:, 2]
    values[50, [0, 2]] = [0.4, -0.4]
    assert top(scan(values), 1) == {50}


def test_one_wild_value_hides_no_other():
    values = noise(1000)
    values[[10, 20], 0] = [32767, 8]
    assert top(scan(values), 2) == {10, 20}


def test_a_flickering_last_digit_is_less_strange_than_a_real_step():
    values = np.full((300, 4), 5.0)
    values[100, 0], values[200, 2] = 5.001, 5.437
    result = scan(values)
    assert result.score[100] < result.score[200] / 2


def test_rarer_states_rank_higher_and_a_regular_one_not_at_all():
    values = np.repeat([[0.0, 0, 0], [1, 0, 0], [0, 0, 1], [1, 1, 0]], [800, 80, 19, 1], axis=0)
    score = scan(values, [Instance("switches", "state", (0, 1, 2))]).score
    assert score[-1] > score[-2] > score[800] == score[0] == 0


def test_a_rare_category_is_found_whatever_its_code():
    values = noise()
    values[:, 3] = np.arange(600) % 2 * 2
    values[33, 3] = 1
    assert 33 in top(scan(values, categorical=[3]), 3)


def test_row_order_plays_no_part_in_a_table_that_is_no_time_series():
    values, order = noise(1500), np.random.default_rng(1).permutation(1500)
    assert scan(values[order]).score == pytest.approx(scan(values).score[order], abs=0.01)


@either_method
def test_weights_decide_between_instances(published):
    values = noise()
    values[[1, 2], [0, 2]] = 9
    for weights, first in [((9, 1), 1), ((1, 9), 2)]:
        instances = [Instance(i.name, i.kind, i.columns, w) for i, w in zip(PAIRS, weights, strict=True)]
        assert top(scan(values, instances, published), 1) == {first}


@either_method
def test_missing_fields_leave_the_others_scored(published):
    values = noise()
    values[[1, 2], 0] = 10, -10
    values[1, 1] = values[2, 2:] = values[3] = np.nan
    result = scan(values, published=published)
    assert top(result, 2) == {1, 2}
    assert np.isnan(result.factors[1:4]).tolist() == [[False, False], [False, True], [True, True]]
    assert np.flatnonzero(np.isnan(result.score)).tolist() == [3]
    assert not result.outlier[3]


@either_method
def test_a_gap_is_not_itself_strange(published):
    values = noise(1600) + 30 * (np.arange(1600) // 400 % 2)[:, None]
    gaps = np.arange(5, 1600, 40)
    values[gaps, 0] = np.nan
    assert scan(values, published=published).outlier[gaps].sum() <= 3


def test_a_residual_is_judged_in_its_own_standard_deviations():
    values = np.column_stack([noise(), noise(seed=1)[:, 0] / 1000])
    instances = [*PAIRS, Instance("balance", "residual", (4,))]
    values[[5, 6, 7], 4] = 0.5, 9, np.nan
    result = scan(values, instances)
    assert top(result, 1) == {6}
    assert result.factors[5, 2] == 0
    assert np.isnan(result.factors[7]).tolist() == [False, False, True]


@either_method
def test_a_constant_field_leaves_the_others_scored(published):
    values = noise()
    values[:, 1], values[9, 0] = 0.9006, 8
    result = scan(values, published=published)
    assert np.isfinite(result.factors).all()
    assert top(result, 1) == {9}


@pytest.mark.parametrize("categorical", [(), (1, 3)])
def test_identical_rows_hold_no_outlier(categorical):
    result = scan(np.full((50, 4), 3.5), categorical=categorical)
    assert (result.score == 0).all()
    assert not result.outlier.any()


@either_method
@pytest.mark.parametrize("rows", range(MIN_ROWS))
def test_too_few_rows_are_left_unscored(rows, published):
    result = scan(noise(rows), published=published)
    assert result.factors.shape == (rows, 2)
    assert np.isnan(result.score).all()
    assert not result.outlier.any()


cells = st.sampled_from([np.nan, np.inf, 0, 1, 2.5, 1e308, -1e308, 1e-300]) | st.floats(-9, 9)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(arrays(float, st.tuples(st.integers(MIN_ROWS, 60), st.just(4)), elements=cells), st.booleans())
def test_any_table_gives_finite_scores(values, published):
    instances = [Instance("a", "state", (0,)), *PAIRS]
    result = scan(values, instances, published, categorical=[3])
    assert not np.isinf(result.factors).any()
    assert (np.isfinite(result.score) <= np.isfinite(values).any(axis=1)).all()
    assert not np.isinf(result.score).any()
    if np.isfinite(values).all():
        assert np.isfinite(result.score).all()


def test_the_fast_search_agrees_with_the_exact_one():
    points = noise(900)
    exact, fast = (LocalOutlierFactor(points, 30, floor=floor).fitted for floor in (0, 1e-9))
    assert fast.factor == pytest.approx(exact.factor, rel=0.01)


def test_memory_grows_with_the_rows_and_not_with_their_square():
    values = noise(30_000)
    tracemalloc.start()
    scan(values)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * len(values)


def test_scanning_loads_no_compiler():
    check = "import sys, monitor.anomaly.batch; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
