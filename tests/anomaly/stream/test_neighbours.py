import numpy as np
import pytest
from sklearn.neighbors import LocalOutlierFactor

from monitor.anomaly.stream.neighbours import LEAST_RADIUS, NEIGHBOURS, arrange, empty_reference, measure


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
