"""Where local density matters: a reading that is near the mean and yet near no other."""

import numpy as np
import pytest

from monitor.anomaly import MILLOF
from monitor.anomaly.bags.instance import Instance
from monitor.anomaly.batch import scan_asset
from monitor.anomaly.batch.hollows import hollow_columns


def ring(random, rows):
    angle = random.uniform(0, 2 * np.pi, rows)
    return np.column_stack([np.cos(angle), np.sin(angle)]) + random.normal(0, 0.08, (rows, 2))


def two_modes(random, rows):
    return random.choice([-6, 6], (rows, 1)) + random.normal(size=(rows, 2))


def a_rare_mode_in_one_field(random, rows):
    return random.choice([-6, 6], (rows, 1), p=[0.8, 0.2]) * [1, 0] + random.normal(size=(rows, 2))


def with_its_centre_first(shape, rows, extra, seed):
    random = np.random.default_rng(seed)
    values = np.column_stack([shape(random, rows), random.normal(size=(rows, extra))])
    values[0, :2] = 0
    return values


@pytest.mark.parametrize("shape", [ring, two_modes, a_rare_mode_in_one_field])
@pytest.mark.parametrize("rows", [150, 600, 2500])
@pytest.mark.parametrize("extra", [0, 2, 10])
def test_the_centre_is_among_the_three_strangest(shape, rows, extra):
    for seed in range(3):
        values = with_its_centre_first(shape, rows, extra, seed)
        everything = [Instance("all", "measurement", tuple(range(2 + extra)))]
        scanned = scan_asset(values, np.zeros(2 + extra, bool), everything, published=False)
        assert (scanned.score >= scanned.score[0]).sum() <= 3

        model = MILLOF().fit(values[1:])
        assert (model.negative_outlier_factor_ <= model.score_samples(values[:1])).sum() < 3
        assert model.explain(values[:1]).field[0] in (0, 1)


@pytest.mark.parametrize("seed", range(4))
def test_a_ring_may_span_two_instances_and_each_answers_for_its_own_fields(seed):
    values = with_its_centre_first(ring, 600, 4, seed)
    model = MILLOF({"x": [0, 2, 3], "y": [1, 4, 5]}).fit(values)
    assert model.negative_outlier_factor_.argmin() == 0
    why = model.explain([[0, 3, 0, 0, 0, 0], [3, 0, 0, 0, 0, 0], [1, np.nan, 0, 0, np.nan, np.nan]])
    assert why.instance.tolist()[:2] == ["y", "x"]
    assert np.isnan(why.factors["y"][2])


@pytest.mark.parametrize("rows", [30, 300, 6000])
@pytest.mark.parametrize("draw", ["normal", "uniform", "exponential"])
def test_one_cloud_has_no_hollow(rows, draw):
    assert hollow_columns(getattr(np.random.default_rng(0), draw)(size=(rows, 8))) == []
