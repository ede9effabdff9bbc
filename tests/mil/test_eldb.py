import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from monitor.mil import ELDB
from monitor.mil._bags import Bags
from monitor.mil._distances import METRICS
from monitor.mil._eldb import discrimination
from tests.mil.planted import accuracy, planted

TRAIN, TEST = planted(80, witnesses=4), planted(100, seed=1, witnesses=4)


def fitted(**options):
    return ELDB(**options).fit(TRAIN.bags, TRAIN.labels)


@pytest.mark.parametrize("positives", [1, 4, 6, 11])
def test_the_score_is_the_laplacian_form_and_the_signed_spread(positives):
    positive, distances = np.arange(12) < positives, np.random.default_rng(0).random((30, 12))
    delta = np.where(positive[:, None] != positive, 1, -1)
    laplacian = np.diag(delta.sum(axis=1)) - delta
    scores = discrimination(distances, positive)
    assert scores == pytest.approx([b @ laplacian @ b for b in distances])
    assert scores == pytest.approx([(delta * (b[:, None] - b) ** 2).sum() / 2 for b in distances])


def test_spread_between_the_classes_scores_high_and_within_one_below_zero():
    distances = np.array([[1.0, 1, 1, 5, 5], [1, 5, 3, 3, 3]])
    assert discrimination(distances, np.arange(5) < 3).tolist() == [96, -8]


def test_the_least_discriminative_bags_are_the_ones_left_out():
    # A bag midway is as far from one class as from the other.
    places = np.r_[np.linspace(-6, -5, 38), 0, 0.01, 0.02, 0.03, np.linspace(5, 6, 38)]
    learner = ELDB().fit(places[:, None, None], np.arange(80) >= 40)
    assert not {38, 39, 40, 41} & set(learner.references_[-1])


@pytest.mark.parametrize("metric", ["mean", "hausdorff"])
@pytest.mark.parametrize("update", ["a", "r"])
@pytest.mark.parametrize("initial", ["g", "p", "n", "b"])
def test_finds_the_planted_concept(initial, update, metric):
    assert accuracy(fitted(initial=initial, update=update, metric=metric), TEST) >= 0.93


def test_each_initial_mode_draws_on_its_classes():
    counts = {
        mode: np.bincount(TRAIN.labels[fitted(initial=mode).references_[0]], minlength=2).tolist()
        for mode in "gpnb"
    }
    # Three quarters of 80 bags are 30 of each class, and nine tenths of those 60 are 54.
    assert sum(counts.pop("g")) == 54
    assert counts == {"p": [0, 30], "n": [30, 0], "b": [27, 27]}


def test_adding_grows_the_references_and_replacing_does_not():
    first, second, third = map(set, fitted(update="a").references_)
    assert first < second < third
    first, second, third = map(set, fitted(update="r").references_)
    assert first != second != third
    assert len(first) == len(second) == len(third)


def test_a_bag_is_embedded_as_its_distances_to_the_references():
    learner = fitted(metric="hausdorff", standardize=False)
    references = [TRAIN.bags[i] for i in learner.references_[-1]]
    distances = METRICS["hausdorff"](Bags.of(TEST.bags), Bags.of(references))
    assert learner.transform(TEST.bags) == pytest.approx(distances)


def test_the_base_classifier_can_be_replaced():
    assert accuracy(fitted(estimator=KNeighborsClassifier(3)), TEST) >= 0.93
