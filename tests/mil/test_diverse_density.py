from functools import partial

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from monitor.mil import EMDD, IDD, DiverseDensity
from monitor.mil._bags import Bags
from monitor.mil._concepts import objective
from monitor.mil._diverse_density import noisy_or_loss
from monitor.mil._emdd import single_instance_loss
from monitor.mil._idd import density_loss
from tests.mil.planted import CONCEPT, accuracy, centred, planted, witnesses_found

pytestmark = pytest.mark.filterwarnings("error")
each_method = pytest.mark.parametrize("kind", [DiverseDensity, EMDD, IDD])


@each_method
def test_finds_the_planted_point_and_its_features(kind):
    train, test = planted(witnesses=1), planted(100, seed=1, witnesses=1)
    learner = kind(combine="best").fit(train.bags, train.labels)
    (point,), (weights,) = learner.concepts_, learner.feature_weights_
    assert point[:2] == pytest.approx(CONCEPT, abs=0.4)
    assert weights[:2].min() > 10 * weights[2:].max()
    assert accuracy(learner, test) >= 0.95
    assert witnesses_found(learner, test) == 1


@each_method
def test_needs_no_help_from_the_bag_means(kind):
    train = centred()
    assert accuracy(kind().fit(train.bags, train.labels), centred(100, seed=1)) >= 0.95


def test_the_maximum_of_the_runs_covers_two_concepts():
    def both(seed):
        one, other = planted(30, seed), planted(30, seed + 1, concept=-CONCEPT)
        return one.bags + other.bags, np.r_[one.labels, other.labels]

    best, either = (IDD(n_starts=30, combine=how).fit(*both(0)).score(*both(2)) for how in ("best", "max"))
    assert best < 0.85 < either


def test_the_losses_follow_their_definitions():
    bags, positive = Bags(np.zeros((4, 1)), np.array([2, 2])), np.array([True, False])
    q = -np.log([0.5, 0.2, 0.1, 0.3])
    assert noisy_or_loss(bags, positive, q)[0] == pytest.approx(-np.log((1 - 0.5 * 0.8) * 0.9 * 0.7))
    assert single_instance_loss(positive, bags.min(q))[0] == pytest.approx(-np.log(0.5 * 0.7))
    assert density_loss(bags, positive, q)[0] == pytest.approx(0.3 - 0.5)


@pytest.mark.parametrize(
    "loss",
    [
        noisy_or_loss,
        density_loss,
        lambda bags, positive, q: single_instance_loss(positive[bags.owner], q),
    ],
)
def test_the_gradients_are_those_of_the_losses(loss):
    data = planted(10)
    bags = Bags.of(data.bags)
    evaluate = objective(bags.instances, partial(loss, bags, data.labels == 1))
    concept = np.random.default_rng(0).normal(-1, 0.5, 10)
    numeric = approx_fprime(concept, lambda at: evaluate(at)[0], 1e-7)
    assert evaluate(concept)[1] == pytest.approx(numeric, rel=1e-3, abs=1e-5)
