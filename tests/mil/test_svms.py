import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from monitor.mil import BagSVM, InstanceSVM, SparseMIL, _margins
from monitor.mil._bags import Bags
from tests.mil.planted import accuracy, centred, planted, witnesses_found

pytestmark = pytest.mark.filterwarnings("error")
SMALL = planted(24, features=3)
# Rounded, so that many instances are copies.
BAGS, POSITIVE = Bags.of([bag.round() for bag in SMALL.bags]), SMALL.labels == 1
IN_POSITIVE = POSITIVE[BAGS.owner]


def margins(learner):
    """Of the training instances."""
    learner.set_params(standardize=False).fit(list(BAGS), POSITIVE)
    return np.concatenate(learner.score_instances(list(BAGS)))


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("kind", [SparseMIL, InstanceSVM, BagSVM])
def test_finds_the_planted_concept(kind, kernel):
    train, test = planted(witnesses=4), planted(100, seed=1, witnesses=4)
    learner = kind(kernel=kernel, C=1).fit(train.bags, train.labels)
    assert accuracy(learner, test) >= 0.93
    assert witnesses_found(learner, test) >= 0.95


def test_bag_svm_finds_one_witness_among_many():
    train, test = centred(), centred(100, seed=1)
    learner = BagSVM().fit(train.bags, train.labels)
    assert accuracy(learner, test) >= 0.95
    assert witnesses_found(learner, test) == 1


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("first_examples", [3, 500])
def test_the_working_set_reaches_the_full_svms_optimum(monkeypatch, first_examples, kernel):
    monkeypatch.setattr(_margins, "_FIRST_EXAMPLES", first_examples)
    peer = SVC(C=10, kernel=kernel, gamma="auto").fit(BAGS.instances, IN_POSITIVE)
    ours = margins(InstanceSVM(kernel=kernel, max_iter=1))
    assert ours == pytest.approx(peer.decision_function(BAGS.instances), abs=0.02)


def test_instance_svm_ends_on_a_labelling_that_reproduces_itself():
    values = margins(InstanceSVM())
    labels = IN_POSITIVE & ((values > 0) | (BAGS.ranks(values) == 0))
    assert labels.sum() < IN_POSITIVE.sum()
    peer = SVC(C=10, gamma="auto").fit(BAGS.instances, labels)
    assert values == pytest.approx(peer.decision_function(BAGS.instances), abs=0.02)


@pytest.mark.parametrize("share", [0, 0.25])
def test_bag_svm_ends_on_witnesses_that_reproduce_themselves(share):
    values = margins(BagSVM(positive_share=share, C=1))
    counts = np.maximum(1, np.ceil(share * BAGS.sizes))[BAGS.owner]
    used = ~IN_POSITIVE | (BAGS.ranks(values) < counts)
    costs = np.where(IN_POSITIVE, 1 / counts, 1)
    peer = SVC(gamma="auto").fit(BAGS.instances[used], IN_POSITIVE[used], sample_weight=costs[used])
    assert values == pytest.approx(peer.decision_function(BAGS.instances), abs=0.02)


def test_a_bag_is_as_positive_as_its_least_witness():
    learner = BagSVM(positive_share=0.28, threshold=0).fit(SMALL.bags, SMALL.labels)
    bag = np.random.default_rng(0).normal(size=(25, 3))
    assert learner.decision_function([bag]) == pytest.approx([np.sort(learner.score_instances([bag])[0])[-7]])


@pytest.mark.parametrize("share", [0.1, 0.5, 1])
def test_sparse_mil_meets_its_margins_exactly(share):
    values = margins(SparseMIL(positive_share=share, C=1e4))
    assert values[~IN_POSITIVE].max() == pytest.approx(-1, abs=0.01)
    assert BAGS.mean(values)[POSITIVE].min() == pytest.approx(2 * share - 1, abs=0.01)


def test_sparse_mil_averages_the_kernel_and_not_the_instances():
    examples = np.vstack(
        [BAGS.mean(np.eye(len(IN_POSITIVE)))[POSITIVE], np.eye(len(IN_POSITIVE))[~IN_POSITIVE]]
    )
    kernel = rbf_kernel(BAGS.instances) @ examples.T
    peer = SVC(C=10, kernel="precomputed").fit(examples @ kernel, np.arange(len(examples)) < POSITIVE.sum())
    assert margins(SparseMIL(positive_share=1)) == pytest.approx(peer.decision_function(kernel), abs=0.02)


def test_a_problem_that_would_fill_the_memory_is_refused(monkeypatch):
    monkeypatch.setattr(_margins, "MOST_KERNEL_VALUES", 1000)
    with pytest.raises(ValueError, match="fewer or smaller bags"):
        InstanceSVM().fit(SMALL.bags, SMALL.labels)


def test_a_refused_fit_leaves_no_old_machine_under_a_new_scaling(monkeypatch):
    learner = InstanceSVM().fit(SMALL.bags, SMALL.labels)
    monkeypatch.setattr(_margins, "MOST_KERNEL_VALUES", 1000)
    with pytest.raises(ValueError, match="fewer or smaller bags"):
        learner.fit([100 * bag for bag in SMALL.bags], SMALL.labels)
    with pytest.raises(NotFittedError):
        learner.predict(SMALL.bags)
