"""The learners by their names in the config. Nothing heavy is loaded until one is made."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.config.learning import LearnerName
from monitor.feedback.bags import Bag
from monitor.feedback.tasks import Example

CLASS_NAMES: dict[LearnerName, str] = {
    "hkmil": "HKMIL",
    "eldb": "ELDB",
    "diverse_density": "DiverseDensity",
    "emdd": "EMDD",
    "idd": "IDD",
    "citation_knn": "CitationKNN",
    "sparse_mil": "SparseMIL",
    "instance_svm": "InstanceSVM",
    "bag_svm": "BagSVM",
    "bag_mean": "BagMean",
}
# How much further a feature must go in one class than in the other, on average; or twice that in either.
_TELLING = 0.3


@dataclass(frozen=True)
class Learner:
    """An estimator of `monitor.mil`, shown only the features that bear on its task."""

    estimator: Any
    columns: Ints

    @classmethod
    def fit(cls, name: LearnerName, examples: Sequence[Example]) -> Self:
        from monitor import mil

        # The features share one unit already; standardising would make the noise as loud as the events.
        learner = cls(getattr(mil, CLASS_NAMES[name])(standardize=False), _telling(examples))
        learner.estimator.fit(*learner._bags_and_labels(examples))
        return learner

    @property
    def is_online(self) -> bool:
        return hasattr(self.estimator, "partial_fit")

    def updated(self, new: Sequence[Example], examples: Sequence[Example]) -> Self | None:
        """A copy that has learned the `new` among the `examples` too. None when they have drifted."""
        if not np.isin(_telling(examples), self.columns).all():
            return None
        learner = copy.deepcopy(self)
        if any(example.in_training for example in new):
            learner.estimator.partial_fit(*self._bags_and_labels(new))
        return None if learner.estimator.drifted_ else learner

    def scores(self, bags: Sequence[Bag]) -> Floats:
        return np.asarray(self.estimator.decision_function([self._shown(bag) for bag in bags]))

    def relevance(self, bag: Bag, positive: bool) -> Floats | None:
        """How much each reading speaks for that side, where the method can say."""
        if not hasattr(self.estimator, "score_instances"):
            return None
        return np.asarray(self.estimator.score_instances([self._shown(bag)])[0] * (1 if positive else -1))

    def _shown(self, bag: Bag) -> Floats:
        return bag.instances[:, self.columns]

    def _bags_and_labels(self, examples: Sequence[Example]) -> tuple[list[Floats], list[bool]]:
        pairs = [
            (self._shown(bag), item.positive) for item in examples if item.in_training for bag in item.bags
        ]
        return [instances for instances, _ in pairs], [label for _, label in pairs]


def _telling(examples: Sequence[Example]) -> Ints:
    """With a few dozen examples, a valve that happened to move in two of them would pass for a rule."""
    positive, negative = (
        np.mean([item.bags[-1].reach for item in examples if item.positive == side], axis=0).reshape(2, -1)
        for side in (True, False)
    )
    weight = np.maximum(abs(positive - negative), np.maximum(positive, negative) / 2).max(axis=0)
    return np.flatnonzero(weight >= min(_TELLING, weight.max() / 2))
