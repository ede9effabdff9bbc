"""Cross-validation of the whole rule by which a learner acts: its score, its domain and its probability."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.config.learning import LearnerName
from monitor.feedback.applicability import ApplicabilityDomain
from monitor.feedback.calibration import Calibration
from monitor.feedback.learners import Learner
from monitor.feedback.tasks import Example, Task
from monitor.feedback.training_set import Pause

FOLDS = 5
_LEAST_RECALL = 1 / 3
_SIGNIFICANCE = 0.01


@dataclass(frozen=True)
class CrossValidation:
    """What the learner did with examples that it had not seen."""

    positives: int
    true_positives: int
    negatives: int
    false_positives: Sequence[Example]
    # Of the learner's score alone: the chance that it ranks a positive bag above a negative one.
    auc: float
    helps: bool
    calibration: Calibration


def acts(task: Task, scores: Floats, in_domain: Bools, probabilities: Floats) -> Bools:
    return (scores >= 0) & in_domain & (probabilities >= task.threshold)


def assign_folds(examples: Sequence[Example]) -> Ints:
    """A fold for each example. A group stays whole, and each class is spread evenly."""
    classes: dict[object, set[tuple[bool, bool]]] = {}
    for example in examples:
        classes.setdefault(example.group, set()).add((example.at_stake, example.positive))
    in_order = sorted(classes, key=lambda group: sorted(classes[group]))
    folds = {group: place % FOLDS for place, group in enumerate(in_order)}
    return np.array([folds[example.group] for example in examples])


def cross_validate(name: LearnerName, task: Task, pause: Pause = lambda: None) -> CrossValidation:
    """The task must have enough examples. A ValueError says why the learner could not be fitted."""
    from scipy.stats import fisher_exact
    from sklearn.metrics import roc_auc_score

    examples = task.examples
    owners = np.array([number for number, example in enumerate(examples) for _ in example.bags])
    folds = assign_folds(examples)[owners]
    scores, in_domain = _held_out(name, task, owners, folds, pause)
    positive = np.array([example.positive for example in examples])[owners]
    weights = 1 / np.bincount(owners)[owners]

    probabilities = np.empty(len(owners))
    for fold in range(FOLDS):
        test, rest = folds == fold, folds != fold
        calibration = Calibration(scores[rest], in_domain[rest], positive[rest], weights[rest])
        probabilities[test] = calibration.probability(scores[test], in_domain[test])
    acted = acts(task, scores, in_domain, probabilities)

    # A true positive must hold at the end of its window, while a false one counts at any stage.
    at_stake = [(example, acted[owners == n]) for n, example in enumerate(examples) if example.at_stake]
    counts = Counter(example.positive for example, _ in at_stake)
    true_positives = sum(bool(stages[-1]) for example, stages in at_stake if example.positive)
    false_positives = [example for example, stages in at_stake if not example.positive and stages.any()]
    table = [
        [true_positives, counts[True] - true_positives],
        [len(false_positives), counts[False] - len(false_positives)],
    ]
    helps = (
        true_positives >= _LEAST_RECALL * counts[True]
        and len(false_positives) <= task.max_false_positive_rate * counts[False]
        and fisher_exact(np.array(table), alternative="greater").pvalue <= _SIGNIFICANCE
    )
    auc = float(roc_auc_score(positive, scores, sample_weight=weights))
    calibration = Calibration(scores, in_domain, positive, weights)
    return CrossValidation(
        counts[True], true_positives, counts[False], false_positives, auc, bool(helps), calibration
    )


def _held_out(name: LearnerName, task: Task, owners: Ints, folds: Ints, pause: Pause) -> tuple[Floats, Bools]:
    bags = [(bag, example.kind) for example in task.examples for bag in example.bags]
    scores, in_domain = np.empty(len(bags)), np.empty(len(bags), bool)
    for fold in range(FOLDS):
        rows = np.flatnonzero(folds == fold)
        training = [task.examples[number] for number in np.unique(owners[folds != fold])]
        domain = ApplicabilityDomain(training, task.bounded)
        scores[rows] = Learner.fit(name, training).scores([bags[row][0] for row in rows])
        in_domain[rows] = [domain.contains(*bags[row]) for row in rows]
        pause()
    return scores, in_domain
