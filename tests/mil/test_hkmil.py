import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from monitor.mil import HKMIL, BagMean, _key_instances
from monitor.mil._bags import Bags
from monitor.mil._fisher import Mixture
from monitor.mil._key_instances import KeySets
from monitor.mil._pruning import Pruning, emphasis
from monitor.mil._sampling import Reservoir
from tests.mil.planted import CONCEPT, accuracy, centred, planted, witnesses_found

pytestmark = pytest.mark.filterwarnings("error")
TRAIN, TEST = planted(), planted(100, seed=1)


def column(*values):
    return np.array(values, float)[:, None]


def seeded():
    return np.random.RandomState(0)


@pytest.mark.parametrize(
    "options", [{}, {"beta": 0}, {"n_components": 3}, {"prune_share": 0}, {"n_rounds": 0}], ids=str
)
def test_finds_the_planted_concept(options):
    learner = HKMIL(**options).fit(TRAIN.bags, TRAIN.labels)
    assert accuracy(learner, TEST) >= 0.9
    assert witnesses_found(learner, TEST) >= 0.95


def test_sees_what_the_bag_mean_cannot():
    train, test = centred(), centred(100, seed=1)
    ours, baseline = (accuracy(kind().fit(train.bags, train.labels), test) for kind in (HKMIL, BagMean))
    assert ours > baseline + 0.15


def test_the_first_positive_keys_are_the_witnesses():
    keys = KeySets.select(Bags.of(TRAIN.bags), TRAIN.labels == 1, seeded())
    assert len(keys.positive) == len(keys.negative) == 30
    assert np.mean(np.linalg.norm(keys.positive[:, :2] - CONCEPT, axis=1) < 1) >= 0.9


def test_refining_replaces_the_weakest_key_and_no_more_than_a_tenth():
    keys = KeySets(column(10, 11, 12, 20, 30), column(0, 1), bandwidth=50)
    bags = Bags.of([column(11.5, 11.5, 0.5, 11), column(0, 1, 11.2)])
    refined = keys.refine(bags, np.array([True, False]), seeded())
    # 0.5 and 11.2 are nearer the other class, and 11 is a key already.
    assert refined.positive.ravel().tolist() == [10, 11, 12, 20, 11.5]
    assert refined.negative.ravel().tolist() == [0, 1]


def test_affinity_leaves_a_key_out_of_its_own_and_survives_great_distances():
    keys = KeySets(column(5), column(0, 1), bandwidth=2)
    assert keys.negative_affinity(column(0, 2)) == pytest.approx([np.exp(-0.5), np.exp([-2, -0.5]).mean()])
    assert keys.positiveness(column(-1e4, 1e4)).tolist() == [0, 1]


def test_only_bags_that_look_negative_are_pruned_and_keep_their_more_positive_half():
    keys = KeySets(column(9, 10), column(0, 1), bandwidth=20)
    bags = Bags.of([column(0.1, 3, 0.2, 2, 0.3), column(8, 7, 6), column(0.4, 0.5), column(8, 9.5, 7)])
    pruned = Pruning.fit(keys, bags, share=0.5).apply(bags, emphasis(bags, beta=0))
    assert [bag.ravel().tolist() for bag in pruned] == [[3, 2, 0.3], [8, 7, 6], [0.4, 0.5], [8, 9.5, 7]]


def test_density_is_the_kernel_to_the_rest_of_the_bag():
    # The squared distances are 1, 4 and 9, with a median of 4.
    expected = np.exp(-np.array([[1, 9], [1, 4], [9, 4]]) / 4).sum(axis=1)
    assert emphasis(Bags.of([column(0, 1, 3), column(7)]), beta=1) == pytest.approx([*expected, 0])


def test_the_fisher_vector_of_one_gaussian_follows_the_formula():
    instances, bag = np.concatenate(TRAIN.bags), TEST.bags[1]
    u = (bag - instances.mean(axis=0)) / np.sqrt(instances.var(axis=0) + 1e-3)
    vector = np.r_[0, u.mean(axis=0), (u**2 - 1).mean(axis=0) / np.sqrt(2)]
    vector = np.sign(vector) * np.sqrt(np.abs(vector))
    embedded = Mixture.fit(instances, 1, seeded()).embed(Bags.of([bag]))
    assert embedded[0] == pytest.approx(vector / np.linalg.norm(vector))


def test_the_mixture_is_as_likely_as_scikit_learns():
    points = np.random.default_rng(0).normal(size=(600, 2)) + 6 * (np.arange(600) % 3)[:, None]
    peer = GaussianMixture(3, covariance_type="diag", reg_covar=1e-3, random_state=0).fit(points)
    ours = Mixture.fit(points, 3, seeded()).likelihoods(Bags.of([points]))
    assert ours == pytest.approx([peer.score(points)], abs=0.01)


def test_running_averages_pool_exactly_and_a_rate_forgets():
    old, new = np.concatenate(TRAIN.bags), np.concatenate(TEST.bags) + 5
    mixture = Mixture.fit(old, 1, seeded())
    pooled, recent = (Mixture.fit(points, 1, seeded()).statistics for points in (np.vstack([old, new]), new))
    assert mixture.update(new[:99], None).update(new[99:], None).statistics == pytest.approx(pooled)
    assert mixture.update(new, 1.0).statistics == pytest.approx(recent)


@pytest.mark.parametrize(
    "options", [{}, {"learning_rate": 0.3, "n_components": 2}, {"max_bags": 30}], ids=str
)
def test_partial_fit_learns_a_concept_that_the_first_fit_never_saw(options):
    later, test = (planted(40, seed, concept=-CONCEPT) for seed in (2, 3))
    learner = HKMIL(**options).partial_fit(TRAIN.bags[:20], TRAIN.labels[:20], classes=[0, 1])
    assert accuracy(learner, test) < 0.8
    assert witnesses_found(learner, test) < 0.2
    for start in range(0, 40, 8):
        learner.partial_fit(later.bags[start : start + 8], later.labels[start : start + 8])
    assert accuracy(learner, test) >= 0.9
    assert witnesses_found(learner, test) >= 0.8
    assert accuracy(learner, TEST) >= 0.8


def test_one_bag_at_a_time_is_repeatable():
    def online():
        learner = HKMIL().fit(TRAIN.bags[:2], TRAIN.labels[:2])
        for bag, label in zip(TRAIN.bags[2:8], TRAIN.labels[2:8], strict=True):
            learner.partial_fit([bag], [label])
        return learner.decision_function(TEST.bags).tolist()

    assert online() == online()


def test_a_refused_batch_changes_nothing():
    learner = HKMIL().fit(TRAIN.bags, TRAIN.labels)
    before = learner.decision_function(TEST.bags).tolist()
    with pytest.raises(ValueError, match=r"label 2 is not one of \[0, 1\]"):
        learner.partial_fit(TEST.bags[:2], [1, 2])
    assert learner.decision_function(TEST.bags).tolist() == before


def test_drift_is_flagged_until_the_next_fit():
    learner = HKMIL().fit(TRAIN.bags, TRAIN.labels)
    moved = [bag + 2 for bag in TEST.bags[:6]]
    assert learner.drift(TEST.bags) < 3 < learner.drift(moved)
    assert not learner.partial_fit(TEST.bags[:6], TEST.labels[:6]).drifted_
    assert learner.partial_fit(moved, TEST.labels[:6]).partial_fit(TEST.bags[:1], [0]).drifted_
    assert not learner.fit(TRAIN.bags, TRAIN.labels).drifted_


def test_a_change_in_a_feature_that_was_constant_is_drift():
    def with_flag(bags, flag):
        return [np.column_stack([bag, np.full(len(bag), flag)]) for bag in bags]

    learner = HKMIL().fit(with_flag(TRAIN.bags, 0), TRAIN.labels)
    assert learner.drift(with_flag(TEST.bags, 0)) < 3
    assert learner.drift(with_flag(TEST.bags, 1)) == np.inf


def test_a_full_key_set_evicts_its_outsider(monkeypatch):
    monkeypatch.setattr(_key_instances, "MOST_KEYS", 3)
    keys = KeySets(column(10, 30, 11), column(0, 1), bandwidth=50)
    bags = Bags.of([column(2, 2), column(9), column(2, 12), column(9, -1)])
    extended = keys.extend(bags, np.array([False, True, True, False]), 2, seeded())
    assert extended.positive.ravel().tolist() == [10, 11, 12]
    assert extended.negative.ravel().tolist() == [0, 1, -1]


def test_the_reservoir_spares_the_rare_class_and_samples_the_other_evenly():
    reservoir = Reservoir(100, seeded())
    reservoir.add([column(number) for number in range(1000)], np.arange(1000) < 5)
    numbers = np.concatenate(reservoir.bags).ravel()
    assert numbers[reservoir.positive].tolist() == [0, 1, 2, 3, 4]
    assert len(numbers) == 55
    assert numbers[~reservoir.positive].mean() == pytest.approx(500, abs=120)
