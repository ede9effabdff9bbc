"""What every learner must do, whatever its method."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

from monitor import mil
from tests.mil.planted import planted

pytestmark = pytest.mark.filterwarnings("error")
LEARNERS = [getattr(mil, name) for name in mil.__all__]
BAGS, LABELS, _ = planted(18, size=3, witnesses=3, features=3)
UNSEEN = planted(8, seed=1, size=3, witnesses=3, features=3).bags


@pytest.fixture(params=LEARNERS, ids=lambda kind: kind.__name__)
def learner(request):
    return request.param()


def scores(learner, bags=BAGS, labels=LABELS, unseen=UNSEEN):
    return clone(learner).fit(bags, labels).decision_function(unseen)


def test_works_in_model_selection(learner):
    assert is_classifier(learner)
    assert cross_val_score(learner, BAGS, LABELS, cv=2, scoring="roc_auc", error_score="raise").mean() > 0.7
    search = GridSearchCV(learner, {"standardize": [True, False]}, cv=2, error_score="raise")
    assert search.fit(BAGS, LABELS).predict(UNSEEN).shape == (len(UNSEEN),)


@pytest.mark.parametrize("names", [("nuisance", "real"), (-1, 1), (False, True), (2.5, 7.0)], ids=str)
def test_any_two_labels_will_do_and_the_later_is_positive(learner, names):
    fitted = clone(learner).fit(BAGS, [names[label] for label in LABELS])
    assert fitted.classes_.tolist() == list(names)
    assert fitted.predict(UNSEEN).tolist() == [names[int(score >= 0)] for score in scores(learner)]


def test_a_fit_is_repeatable_and_forgets_the_one_before(learner):
    first = scores(learner)
    learner.fit([bag[:, :2] for bag in UNSEEN], [0, 0, 0, 1, 1, 1, 1, 1])
    assert learner.fit(BAGS, LABELS).decision_function(UNSEEN).tolist() == first.tolist()


def test_a_score_does_not_depend_on_the_other_bags_in_the_call(learner):
    learner.fit(BAGS, LABELS)
    bags = [*UNSEEN, *BAGS]
    alone = [learner.decision_function([bag])[0] for bag in bags]
    assert learner.decision_function(bags) == pytest.approx(alone, abs=1e-6)


def test_units_and_constant_features_play_no_part(learner):
    def converted(bags):
        return [np.column_stack([bag * [1024, 1 / 64, 1], np.full(len(bag), 0.1)]) for bag in bags]

    assert scores(learner, converted(BAGS), unseen=converted(UNSEEN)) == pytest.approx(
        scores(learner), abs=1e-3
    )


def test_the_callers_bags_are_neither_changed_nor_kept(learner):
    bags = [bag.copy() for bag in BAGS]
    before = learner.set_params(standardize=False).fit(bags, LABELS).decision_function(UNSEEN)
    assert all(map(np.array_equal, bags, BAGS))
    for bag in bags:
        bag[:] = 0
    assert learner.decision_function(UNSEEN).tolist() == before.tolist()


def test_bags_may_be_lists_or_one_3d_array(learner):
    block = np.array([bag[:3] for bag in BAGS])
    assert scores(learner, block).tolist() == scores(learner, block.tolist()).tolist()


def test_a_fitted_learner_can_be_sent_to_another_process(learner):
    copy = pickle.loads(pickle.dumps(learner.fit(BAGS, LABELS)))
    assert copy.decision_function(UNSEEN).tolist() == learner.decision_function(UNSEEN).tolist()


@pytest.mark.parametrize("kind", [kind for kind in LEARNERS if hasattr(kind, "score_instances")])
def test_every_instance_gets_a_score(kind):
    instance_scores = kind().fit(BAGS, LABELS).score_instances(UNSEEN)
    assert [each.shape for each in instance_scores] == [(len(bag),) for bag in UNSEEN]


@pytest.mark.parametrize("kind", [mil.BagMean, mil.ELDB, mil.HKMIL])
def test_similar_bags_are_embedded_close_together(kind):
    fitted = kind().fit(BAGS, LABELS)
    gaps = fitted.transform([bag[::-1] + 0.01 for bag in UNSEEN])[:, None] - fitted.transform(UNSEEN)
    assert np.linalg.norm(gaps, axis=2).argmin(axis=1).tolist() == list(range(len(UNSEEN)))


def with_bag(bag):
    return [*BAGS[:2], bag, *BAGS[3:]]


@pytest.mark.parametrize(
    ("bags", "labels", "message"),
    [
        ([], [], "no bags"),
        (BAGS, ["real"] * 18, "one class, 'real'"),
        (BAGS, np.arange(18) % 3, "3 classes"),
        (BAGS, LABELS[1:], "one label per bag"),
        (BAGS, None, "one label per bag"),
        (BAGS, np.where(LABELS, np.nan, 0), "label of bag 1 is missing"),
        (BAGS, [None, *LABELS[1:]], "label of bag 0 is missing"),
        (with_bag(np.empty((0, 3))), LABELS, "Bag 2 is empty"),
        (with_bag([[1, np.nan, 3]]), LABELS, "Bag 2 holds NaN"),
        (with_bag([[1, np.inf, 3]]), LABELS, "Bag 2 holds NaN or infinity"),
        (with_bag([[1, 1e200, 3]]), LABELS, "Bag 2 holds a value beyond"),
        (with_bag([[1, 2]]), LABELS, "Bag 2 has 2 features where 3"),
        (with_bag([[1, 2, 3], [4]]), LABELS, "Bag 2 is not a dense table"),
        (with_bag([["open", 2, 3]]), LABELS, "Bag 2 is not a dense table"),
        (np.ones((18, 3)), LABELS, "list of 2-D arrays"),
        ([np.full((2, 3), 0.1)] * 18, LABELS, "identical"),
    ],
)
def test_bad_input_is_named_and_leaves_the_model_as_it_was(bags, labels, message):
    learner = mil.BagMean().fit(BAGS, LABELS)
    with pytest.raises(ValueError, match=message):
        learner.fit(bags, labels)
    assert learner.decision_function(UNSEEN).tolist() == scores(learner).tolist()


def test_new_bags_are_checked_too(learner):
    with pytest.raises(NotFittedError):
        learner.predict(UNSEEN)
    with pytest.raises(ValueError, match="Bag 0 has 2 features where 3"):
        learner.fit(BAGS, LABELS).predict([[[1, 2]]])


def test_every_parameter_is_checked(learner):
    for name in learner.get_params().keys() - {"random_state"}:
        with pytest.raises(ValueError, match=f"{name} must be .*, not 'wrong'"):
            clone(learner).set_params(**{name: "wrong"}).fit(BAGS, LABELS)


cells = st.sampled_from([0.0, 1.0, 1e15, -1e-300]) | st.floats(-9, 9)
tiny_bags = st.lists(
    arrays(float, st.tuples(st.integers(1, 4), st.just(2)), elements=cells), min_size=1, max_size=6
)


@pytest.mark.parametrize("kind", LEARNERS)
@settings(derandomize=True, deadline=None, max_examples=15)
@given(tiny_bags, tiny_bags)
def test_few_repeated_or_contradictory_bags_give_finite_scores(kind, negatives, positives):
    bags = [*negatives, *positives, np.array([[0.0, 1], [1, 1]])]
    fitted = kind().fit(bags, np.arange(len(bags)) >= len(negatives))
    assert np.isfinite(fitted.decision_function([*bags, [[-1e15, 1e15]]])).all()
