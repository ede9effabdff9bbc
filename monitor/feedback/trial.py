"""Cross-validation of the whole rule by which a learner acts: its score, the likeness and the chance."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.config.learning import LearnerName
from monitor.feedback.calibration import Calibration
from monitor.feedback.learners import Learner
from monitor.feedback.lessons import Pause
from monitor.feedback.likeness import Likeness
from monitor.feedback.questions import Example, Question

FOLDS = 5
_LEAST_HITS = 1 / 3
_LUCK = 0.01


@dataclass(frozen=True)
class Trial:
    """What the learner did with examples that it had not seen."""

    positives: int
    hits: int
    negatives: int
    mistakes: Sequence[Example]
    # Of the learner's score alone: the chance that it ranks a positive bag above a negative one.
    auc: float
    helps: bool
    calibration: Calibration


def acts(question: Question, scores: Floats, alike: Bools, chances: Floats) -> Bools:
    return (scores >= 0) & alike & (chances >= question.sure)


def deal(examples: Sequence[Example]) -> Ints:
    """A fold for each example. A group stays whole, and each class is spread evenly."""
    classes: dict[object, set[tuple[bool, bool]]] = {}
    for example in examples:
        classes.setdefault(example.group, set()).add((example.at_stake, example.positive))
    in_order = sorted(classes, key=lambda group: sorted(classes[group]))
    folds = {group: place % FOLDS for place, group in enumerate(in_order)}
    return np.array([folds[example.group] for example in examples])


def try_out(name: LearnerName, question: Question, pause: Pause = lambda: None) -> Trial:
    """The question must be answerable. A ValueError says why the learner could not be fitted."""
    from scipy.stats import fisher_exact
    from sklearn.metrics import roc_auc_score

    examples = question.examples
    owners = np.array([number for number, example in enumerate(examples) for _ in example.bags])
    folds = deal(examples)[owners]
    scores, alike = _held_out(name, question, owners, folds, pause)
    positive = np.array([example.positive for example in examples])[owners]
    weights = 1 / np.bincount(owners)[owners]

    chances = np.empty(len(owners))
    for fold in range(FOLDS):
        test, rest = folds == fold, folds != fold
        calibration = Calibration(scores[rest], alike[rest], positive[rest], weights[rest])
        chances[test] = calibration.chance(scores[test], alike[test])
    acted = acts(question, scores, alike, chances)

    # A hit must stand at the end of its window, while a mistake counts at any stage.
    at_stake = [(example, acted[owners == n]) for n, example in enumerate(examples) if example.at_stake]
    counts = Counter(example.positive for example, _ in at_stake)
    hits = sum(bool(stages[-1]) for example, stages in at_stake if example.positive)
    mistakes = [example for example, stages in at_stake if not example.positive and stages.any()]
    table = [[hits, counts[True] - hits], [len(mistakes), counts[False] - len(mistakes)]]
    helps = (
        hits >= _LEAST_HITS * counts[True]
        and len(mistakes) <= question.most_mistakes * counts[False]
        and fisher_exact(np.array(table), alternative="greater").pvalue <= _LUCK
    )
    auc = float(roc_auc_score(positive, scores, sample_weight=weights))
    calibration = Calibration(scores, alike, positive, weights)
    return Trial(counts[True], hits, counts[False], mistakes, auc, bool(helps), calibration)


def _held_out(
    name: LearnerName, question: Question, owners: Ints, folds: Ints, pause: Pause
) -> tuple[Floats, Bools]:
    bags = [(bag, example.kind) for example in question.examples for bag in example.bags]
    scores, alike = np.empty(len(bags)), np.empty(len(bags), bool)
    for fold in range(FOLDS):
        rows = np.flatnonzero(folds == fold)
        taught = [question.examples[number] for number in np.unique(owners[folds != fold])]
        likeness = Likeness(taught, question.bounded)
        scores[rows] = Learner.fit(name, taught).scores([bags[row][0] for row in rows])
        alike[rows] = [likeness.holds(*bags[row]) for row in rows]
        pause()
    return scores, alike
