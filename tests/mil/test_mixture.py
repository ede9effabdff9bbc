import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from monitor.mil._mixture import fisher_vector, maximise, summarise

POINTS = np.random.default_rng(0).normal(size=(400, 2)) + np.repeat([[0, 0], [3, 1]], 200, axis=0)
MIXTURE = np.array([[0.3, 0.5, 0.0, 1.0, 2.0], [0.7, 2.0, 1.0, 1.5, 0.5]])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_em_step_is_scikit_learns():
    oracle = GaussianMixture(
        2,
        covariance_type="diag",
        max_iter=1,
        reg_covar=0.1,
        weights_init=MIXTURE[:, 0],
        means_init=MIXTURE[:, 1:3],
        precisions_init=1 / MIXTURE[:, 3:],
    )
    oracle.fit(POINTS)
    expected = np.column_stack([oracle.weights_, oracle.means_, oracle.covariances_])
    np.testing.assert_allclose(maximise(summarise(POINTS, MIXTURE)[0], 0.1), expected)


def test_the_fisher_vector_is_the_gradient_of_the_likelihood():
    statistics, likelihood = summarise(POINTS, MIXTURE)
    nudged = MIXTURE.copy()
    nudged[1, 1] += 1e-6
    slope = (summarise(POINTS, nudged)[1] - likelihood) / 1e-6
    scale = np.sqrt(MIXTURE[1, 3] / MIXTURE[1, 0])
    np.testing.assert_allclose(fisher_vector(statistics, MIXTURE)[1, 1], slope * scale, rtol=1e-4)


def test_the_fisher_vector_vanishes_where_the_mixture_fits():
    mixture = MIXTURE
    for _ in range(300):
        mixture = maximise(summarise(POINTS, mixture)[0], 0)
    assert np.abs(fisher_vector(summarise(POINTS, mixture)[0], mixture)).max() < 1e-6
    assert np.abs(fisher_vector(summarise(POINTS + 1, mixture)[0], mixture)).max() > 0.5
