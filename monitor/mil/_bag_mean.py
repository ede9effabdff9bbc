"""The baseline that a multi-instance method has to beat."""

from collections.abc import Iterable
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from monitor.arrays import Bools, Floats
from monitor.mil._bags import Bags
from monitor.mil._base import BagClassifier
from monitor.mil._decisions import rbf_svm
from monitor.mil._parameters import POSITIVE, Allowed


class BagMean(BagClassifier):
    """An RBF SVM on the mean of each bag.

    Parameters
    ----------
    C
        The SVM's cost of a mistake.
    standardize
        Scale each feature by the training instances' mean and deviation.
    """

    _allowed: ClassVar[dict[str, Allowed]] = {"C": POSITIVE}

    def __init__(self, *, C: float = 10.0, standardize: bool = True) -> None:
        self.C = C
        self.standardize = standardize

    def transform(self, X: Iterable[ArrayLike]) -> Floats:
        """A row per bag: the mean of its scaled instances."""
        bags = self._scaled(X)
        return bags.mean(bags.instances)

    def _fit(self, bags: Bags, positive: Bools) -> None:
        self._svm = rbf_svm(self.C).fit(bags.mean(bags.instances), positive)

    def _decide(self, bags: Bags) -> Floats:
        return np.asarray(self._svm.decision_function(bags.mean(bags.instances)))
