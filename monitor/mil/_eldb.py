"""ELDB: a bag is described by its distances to the bags that best tell the classes apart."""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import check_random_state

from monitor.arrays import Bools, Floats, Ints
from monitor.mil._bags import Bags
from monitor.mil._base import BagClassifier
from monitor.mil._decisions import rbf_svm, weighted_vote
from monitor.mil._distances import METRICS
from monitor.mil._parameters import Allowed, at_least, one_of
from monitor.mil._sampling import stratified_folds

_COST = 100.0  # distance columns are strongly correlated, and a softer margin underfits
_CHOSEN_SHARE, _MOST_CONSIDERED = 0.9, 100


class ELDB(BagClassifier):
    """Multi-instance ensemble learning with discriminative bags (Yang, Zhang, Wang and Min).

    Three quarters of the bags supply the first reference set. The rest arrive in batches and may enter
    it. Each state of the set gives one classifier, weighted by its accuracy on that last quarter.

    Parameters
    ----------
    initial
        Where the first references come from: "g" either class, "p" the positive bags, "n" the negative
        bags, "b" both in equal numbers.
    update
        A bag that beats the weakest reference is added ("a") or replaces it ("r").
    metric
        The distance between two bags: "mean" is that between their means, and "hausdorff" the mean
        distance from an instance of either to the nearest in the other. The paper names the first and
        gives the formula of the second.
    n_batches
        The batches in which the last quarter arrives.
    estimator
        Any scikit-learn classifier. None is an RBF SVM with C = 100.
    standardize
        Scale each feature by the training instances' mean and deviation.
    random_state
        Seeds the split.

    Attributes
    ----------
    references_
        For each member of the ensemble, the positions of its reference bags among the training bags.
    """

    _allowed: ClassVar[dict[str, Allowed]] = {
        "initial": one_of("g", "p", "n", "b"),
        "update": one_of("a", "r"),
        "metric": one_of("mean", "hausdorff"),
        "n_batches": at_least(1),
        "estimator": Allowed("a scikit-learn classifier", lambda value: hasattr(value, "predict")).or_none(),
    }

    def __init__(
        self,
        *,
        initial: str = "g",
        update: str = "a",
        metric: str = "mean",
        n_batches: int = 2,
        estimator: Any = None,
        standardize: bool = True,
        random_state: int | RandomState | None = 0,
    ) -> None:
        self.initial = initial
        self.update = update
        self.metric = metric
        self.n_batches = n_batches
        self.estimator = estimator
        self.standardize = standardize
        self.random_state = random_state

    def transform(self, X: Iterable[ArrayLike]) -> Floats:
        """A row per bag: its distances to the last reference set."""
        return self._embed(self._scaled(X))[-1]

    def _fit(self, bags: Bags, positive: Bools) -> None:
        random = check_random_state(self.random_state)
        later = stratified_folds(positive, 4, random) == 3
        distances = METRICS[self.metric](bags, bags)
        scores = discrimination(distances[:, ~later], positive[~later])

        self.references_ = [self._first_references(np.flatnonzero(~later), scores, positive)]
        for batch in np.array_split(random.permutation(np.flatnonzero(later)), self.n_batches):
            references = self._admit(self.references_[-1], batch, scores)
            if not np.array_equal(references, self.references_[-1]):
                self.references_.append(references)

        estimator = rbf_svm(_COST) if self.estimator is None else self.estimator
        self._members, self._weights = [], np.zeros(len(self.references_))
        for member, references in enumerate(self.references_):
            vectors = distances[:, references]
            if later.any():
                trial = clone(estimator).fit(vectors[~later], positive[~later])
                self._weights[member] = np.mean(trial.predict(vectors[later]) == positive[later])
            self._members.append(clone(estimator).fit(vectors, positive))
        self._used = np.unique(np.concatenate(self.references_))
        self._bags = bags.keep(np.isin(bags.owner, self._used))

    def _first_references(self, candidates: Ints, scores: Floats, positive: Bools) -> Ints:
        size = max(2, int(_CHOSEN_SHARE * min(_MOST_CONSIDERED, len(candidates))))
        ranked = candidates[np.argsort(-scores[candidates], kind="stable")]
        positives, negatives = ranked[positive[ranked]], ranked[~positive[ranked]]
        each = min(size // 2, len(positives), len(negatives))
        balanced = np.concatenate([positives[:each], negatives[:each]])
        return {"g": ranked, "p": positives, "n": negatives, "b": balanced}[self.initial][:size]

    def _admit(self, references: Ints, batch: Ints, scores: Floats) -> Ints:
        for bag in batch:
            weakest = scores[references].argmin()
            if scores[bag] > scores[references[weakest]]:
                references = np.append(
                    references if self.update == "a" else np.delete(references, weakest), bag
                )
        return references

    def _embed(self, bags: Bags) -> list[Floats]:
        distances = METRICS[self.metric](bags, self._bags)
        return [distances[:, np.searchsorted(self._used, references)] for references in self.references_]

    def _decide(self, bags: Bags) -> Floats:
        margins = [
            member.decision_function(vectors)
            if hasattr(member, "decision_function")
            else np.where(member.predict(vectors), 1.0, -1.0)
            for member, vectors in zip(self._members, self._embed(bags), strict=True)
        ]
        return weighted_vote(margins, self._weights)


def discrimination(distances: Floats, positive: Bools) -> Floats:
    """For each row b, the sum over pairs of ±(b_i - b_j)²: plus across the classes, minus within one.

    This is the paper's b L bᵀ without building L. It can be negative, and the largest is the best.
    """
    signs = np.where(positive, 1.0, -1.0)
    return np.asarray((distances @ signs) ** 2 - signs.sum() * (distances**2 @ signs))
