import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import minmax_scale

from connectors.errors import UserError
from monitor.anomaly.bags.instance import Instance
from monitor.anomaly.batch import lof, model, scan_asset


def scan(values, *instances, categorical=False):
    values = np.array(values, float).reshape(len(values), -1)
    instances = instances or [Instance("all", "measurement", tuple(range(values.shape[1])))]
    return scan_asset(values, np.full(values.shape[1], categorical), instances, published=True)


def test_a_case_worked_out_by_hand():
    # k = 2. The k-distances of 0, 1, 3, 10 are 3, 2, 3, 9; their mean reachability distances are
    # (2 + 3) / 2, (3 + 3) / 2, (2 + 3) / 2 and (7 + 9) / 2.
    result = scan([0, 1, 3, 10])
    beside_one = (2.5 / 3 + 2.5 / 2.5) / 2
    assert result.score == pytest.approx([beside_one, 3 / 2.5, beside_one, (8 / 2.5 + 8 / 3) / 2])
    assert result.outlier.tolist() == [False, True, False, True]


@pytest.mark.parametrize(
    ("weight", "shares"), [(None, [2 / 5, 3 / 5]), (1.4, [0.7, 0.3]), (0, [0, 1])], ids=str
)
def test_matches_scikit_learn_without_ties(weight, shares):
    values = np.random.default_rng(0).normal(size=(703, 5)) * [1, 50, 0.01, 3, 7]
    result = scan(values, Instance("a", "setting", (0, 1), weight), Instance("b", "measurement", (2, 3, 4)))

    blocks = np.hsplit(minmax_scale(values), [2])
    factors = np.column_stack([-LocalOutlierFactor(26).fit(b).negative_outlier_factor_ for b in blocks])
    assert result.factors == pytest.approx(factors, rel=1e-7)
    assert result.score == pytest.approx(factors @ shares, rel=1e-7)
    assert set(np.flatnonzero(result.outlier)) == set(np.argsort(-factors @ shares)[:26])


def test_ties_and_copies_follow_breunigs_definition():
    points, k = np.random.default_rng(1).integers(5, size=(150, 3)).astype(float), 12
    distance = cdist(points, points) + np.diag(np.full(len(points), np.inf))
    k_distance = np.sort(distance, axis=1)[:, k - 1]
    near = distance <= k_distance[:, None]
    density = 1 / np.maximum(distance, k_distance).mean(axis=1, where=near)
    expected = near @ density / near.sum(axis=1) / density
    assert lof.LocalOutlierFactor(points / 7, k).fitted.factor == pytest.approx(expected)


def test_ties_at_the_edge_are_all_in_the_domain():
    result = scan([-50, -20, -3, -2, -1, 0, 1, 2, 3, 20, 50])
    assert math.isqrt(11) == 3
    assert np.flatnonzero(result.outlier).tolist() == [0, 1, 9, 10]


def test_duplicates_give_finite_factors_with_the_odd_row_on_top():
    result = scan([5.0] * 200 + [7.0])
    assert result.score == pytest.approx([1] * 200 + [200])


def test_the_numbering_of_categories_does_not_matter():
    codes = np.repeat([0, 1, 2, 3], [40, 30, 3, 1])
    renumbered = np.array([7, 0, 100, 8])[codes]
    assert scan(codes, categorical=True).score == pytest.approx(scan(renumbered, categorical=True).score)


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(model, "MOST_ROWS", 10)
    with pytest.raises(UserError, match="leave out --published"):
        scan(range(11))
