"""What every learner shares: scikit-learn's conventions, checks on the input, and the scaling."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from monitor.arrays import Bools, Floats
from monitor.mil._bags import LARGEST, Bags, check_bags, check_labels
from monitor.mil._parameters import Allowed, one_of

_ROUNDING = 1e-14  # a spread below this share of the value is only rounding


class Scaling:
    """Drops the features that were constant in training and, if asked, standardises the others."""

    def __init__(self, instances: Floats, standardize: bool) -> None:
        self._first = instances[0].copy()
        spread = (instances - self._first).std(axis=0)
        self._varies = spread > _ROUNDING * np.abs(self._first)
        if not self._varies.any():
            raise ValueError(
                "All instances are identical, so nothing can be learned. Add a feature that varies."
            )
        self._centre = instances.mean(axis=0)[self._varies] if standardize else 0.0
        self._spread = spread[self._varies] if standardize else 1.0

    def apply(self, bags: Bags) -> Bags:
        scaled = (bags.instances[:, self._varies] - self._centre) / self._spread
        return Bags(np.clip(scaled, -LARGEST, LARGEST, order="C"), bags.sizes)

    def undo(self, points: Floats) -> Floats:
        """Points in the caller's own units and columns."""
        restored = np.tile(self._first, (len(points), 1))
        restored[:, self._varies] = points * self._spread + self._centre
        return restored

    def widen(self, weights: Floats) -> Floats:
        """Rows with a value per kept feature, with zeros put in for the dropped ones."""
        wide = np.zeros((len(weights), len(self._varies)))
        wide[:, self._varies] = weights
        return wide

    def hides_change(self, bags: Bags) -> bool:
        """Whether a dropped feature has left its constant value in these bags."""
        return not np.allclose(bags.instances[:, ~self._varies], self._first[~self._varies], 1e-9, 0)


class BagClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A learner implements `_fit` and `_decide`, on bags that are already checked and scaled."""

    _allowed: ClassVar[dict[str, Allowed]]
    standardize: bool

    def fit(self, X: Iterable[ArrayLike], y: ArrayLike) -> Self:
        """Learn from bags, each a 2-D array with a row per instance, and one label per bag."""
        self._check_parameters()
        bags = check_bags(X)
        labels = check_labels(y, bags)
        classes = np.unique(labels)
        if len(classes) == 1:
            raise ValueError(f"All bags are of one class, {classes.item()!r}. Add bags of the other class.")
        if len(classes) > 2:
            raise ValueError(f"There are {len(classes)} classes. Label the bags with exactly two.")
        self._scaling = Scaling(bags.instances, self.standardize)
        # Should the rest fail, the learner is unfitted rather than half old and half new.
        self.__dict__.pop("classes_", None)
        self._fit(self._scaling.apply(bags), labels == classes[1])
        self.classes_: NDArray[Any] = classes
        self.n_features_in_: int = bags.instances.shape[1]
        return self

    def decision_function(self, X: Iterable[ArrayLike]) -> Floats:
        """A score per bag. Zero or more means the positive class, `classes_[1]`; it is not a probability."""
        return self._decide(self._scaled(X))

    def predict(self, X: Iterable[ArrayLike]) -> NDArray[Any]:
        """A label per bag."""
        positive = self.decision_function(X) >= 0
        return self.classes_.take(positive.astype(np.int64))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags

    def _check_parameters(self) -> None:
        for name, allowed in (self._allowed | {"standardize": one_of(True, False)}).items():
            allowed.check(name, getattr(self, name))

    def _checked(self, X: Iterable[ArrayLike]) -> Bags:
        check_is_fitted(self, "classes_")
        return check_bags(X, self.n_features_in_)

    def _scaled(self, X: Iterable[ArrayLike]) -> Bags:
        bags = self._checked(X)
        return self._scaling.apply(bags)

    @abstractmethod
    def _fit(self, bags: Bags, positive: Bools) -> None: ...

    @abstractmethod
    def _decide(self, bags: Bags) -> Floats: ...


class InstanceScorer(BagClassifier):
    """A learner that can also say which instances make a bag positive."""

    def score_instances(self, X: Iterable[ArrayLike]) -> list[Floats]:
        """For each bag, a score per instance: the higher, the more it is like the positive concept."""
        bags = self._scaled(X)
        return bags.split(self._score_instances(bags.instances))

    @abstractmethod
    def _score_instances(self, instances: Floats) -> Floats: ...
