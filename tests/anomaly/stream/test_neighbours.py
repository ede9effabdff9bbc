import numpy as np
import pytest
from sklearn.neighbors import LocalOutlierFactor

from monitor.anomaly.stream.neighbours import (
    LEAST_RADIUS,
    MOST_MEMBERS,
    NEIGHBOURS,
    arrange,
    empty_reference,
    measure,
    search,
)


def factors(members, points):
    reference = empty_reference(members.shape[1], len(members))
    reference.stamps[:] = np.arange(len(members))
    arrange(reference, members, apart=1)
    return measure(reference, points, np.full(len(points), -1), apart=1)


@pytest.mark.parametrize("dimensions", [1, 3, 20])
def test_the_factor_is_scikit_learns_where_no_floor_applies(dimensions):
    members, points = np.random.default_rng(0).normal(0, 100, (2, 120, dimensions))
    oracle = LocalOutlierFactor(NEIGHBOURS, novelty=True).fit(members)
    np.testing.assert_allclose(factors(members, 2 * points), -oracle.score_samples(2 * points), rtol=1e-4)


def test_among_duplicates_the_factor_is_the_distance_in_least_radii():
    points = np.array([[5.0], [5.001], [5 + 10 * LEAST_RADIUS]])
    np.testing.assert_allclose(factors(np.full((100, 1), 5.0), points), [1, 1, 10], rtol=1e-5)


@pytest.mark.parametrize("size", [2, 40, MOST_MEMBERS])
@pytest.mark.parametrize("jitter", [0, 1e-6, 1])
def test_the_nearest_are_exact_in_a_close_race_and_the_first_wins_a_tie(size, jitter):
    random, reference = np.random.default_rng(size), empty_reference(2, size)
    reference.size[0], reference.stamps[:] = size, random.permutation(size)
    reference.points[:] = random.integers(3, size=(2, size)) + random.normal(0, jitter, (2, size))
    found = search(reference, np.array([0.5, 0.5]), 0, size // 2)
    eligible = [m for m in np.argsort(reference.squares, kind="stable") if reference.stamps[m] >= size // 2]
    assert reference.nearest[:found].tolist() == eligible[: max(1, min(NEIGHBOURS, size // 3))]
