import numpy as np
import pytest
from scipy.spatial.distance import cdist

from monitor.mil import BagMean, _distances
from monitor.mil._bags import Bags
from monitor.mil._decisions import fitted_threshold, weighted_vote
from tests.mil.planted import accuracy, planted

DEFINITIONS = {
    "mean": lambda a, b: np.linalg.norm(a.mean(axis=0) - b.mean(axis=0)),
    "hausdorff": lambda a, b: np.r_[cdist(a, b).min(axis=1), cdist(a, b).min(axis=0)].mean(),
    "minimal": lambda a, b: cdist(a, b).min(),
}


@pytest.mark.parametrize("offset", [0, 1e8])
@pytest.mark.parametrize("pairs_at_once", [7, 1 << 20])
@pytest.mark.parametrize("metric", DEFINITIONS)
def test_bag_distances_follow_their_definitions(monkeypatch, metric, pairs_at_once, offset):
    monkeypatch.setattr(_distances, "_PAIRS_AT_ONCE", pairs_at_once)
    bags = [bag + offset for bag in planted(7).bags]
    expected = np.array([[DEFINITIONS[metric](a, b) for b in bags] for a in bags])
    distances, every = _distances.METRICS[metric], Bags.of(bags)
    assert distances(every, every) == pytest.approx(expected)
    assert distances(Bags.of(bags[:2]), Bags.of(bags[1:])) == pytest.approx(expected[:2, 1:])


@pytest.mark.parametrize(
    ("scores", "labels", "threshold"),
    [
        ([4, 1, 2, 8], [1, 0, 0, 1], 3),
        ([1, 2, 3, 4, 5, 6], [0, 1, 0, 1, 0, 1], 3.5),
        ([1, 1, 1, 2, 3], [0, 0, 1, 0, 1], 2.5),
    ],
)
def test_the_threshold_is_the_most_accurate_midpoint(scores, labels, threshold):
    assert fitted_threshold(np.array(scores, float), np.array(labels, bool)) == threshold


def test_equal_scores_go_to_the_larger_class():
    assert (
        fitted_threshold(np.ones(3), np.arange(3) > 0) <= 1 < fitted_threshold(np.ones(3), np.arange(3) > 1)
    )


def test_the_vote_decides_and_confidence_only_scales_it():
    margins = [np.array([0.1, 1.0]), np.array([0.1, 2.0]), np.array([-5.8, 3.0])]
    assert weighted_vote(margins, np.ones(3)) == pytest.approx([2 / 3, 2])
    assert weighted_vote(margins, np.zeros(3)) == pytest.approx([2 / 3, 2])
    assert weighted_vote(margins, np.array([1.0, 1, 3]))[0] < 0


def test_the_baseline_finds_a_concept_that_moves_the_mean():
    train, test = planted(witnesses=4), planted(100, seed=1, witnesses=4)
    assert accuracy(BagMean().fit(train.bags, train.labels), test) >= 0.93
