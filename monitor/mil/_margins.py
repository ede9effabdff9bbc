"""The SVM family: one function on instances, trained on examples that are averages of instances."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.svm import SVC

from monitor.arrays import Bools, Floats, Ints
from monitor.mil._bags import Bags
from monitor.mil._base import InstanceScorer
from monitor.mil._decisions import fitted_threshold
from monitor.mil._distances import map_squares
from monitor.mil._parameters import FINITE, POSITIVE, SHARE, Allowed, at_least, one_of

_FIRST_EXAMPLES = 500  # of each class
MOST_KERNEL_VALUES = 10_000**2  # 0.8 GB, of which training holds up to three copies
_CLOSE = 1.02  # examples this near their margin join too, which saves solving again for a few
_TOLERANCE = 1e-3  # the solver's own


@dataclass(frozen=True)
class Machine:
    """f(x) = the sum of coefficient × kernel(x, support point), plus the intercept."""

    kernel: str
    support: Floats
    coefficients: Floats
    intercept: float

    def __call__(self, points: Floats) -> Floats:
        return _kernel_times(self.kernel, points, self.support, self.coefficients) + self.intercept


def _kernel_times(kernel: str, points: Floats, others: Floats, weights: Any) -> Floats:
    """The kernel matrix times `weights`, without ever holding that matrix."""
    if kernel == "linear":
        return np.asarray(points @ (others.T @ weights))
    return map_squares(points, others, lambda squares: np.exp(squares / -points.shape[1]) @ weights)


class Trainer:
    """Trains SVMs on one set of bags, again and again as their instances are relabelled.

    Copies of an instance become one example with a greater cost. The solver sees a working set, to which
    examples that break their margin are added until none is left: the same optimum, from a small kernel.
    """

    def __init__(self, bags: Bags, kernel: str) -> None:
        self._bags, self._kernel = bags, kernel
        self._points, self._point_of = np.unique(bags.instances, axis=0, return_inverse=True)
        self._supported = np.zeros(len(self._points), bool)

    def on_instances(self, positive_costs: Floats, negative_costs: Floats) -> tuple[Machine, Floats]:
        """Each instance has a cost as a positive and as a negative example; 0 leaves it out."""
        return self._train(*self._singles(positive_costs), *self._singles(negative_costs))

    def on_positive_bags(self, positive: Bools, cost: float) -> tuple[Machine, Floats]:
        """Each positive bag, as the mean of its instances in kernel space, against each negative instance."""
        owner = self._bags.owner
        means = sparse.csr_array((1 / self._bags.sizes[owner], (owner, self._point_of)))
        negatives = self._singles(np.where(positive[owner], 0.0, cost))
        return self._train(means[np.flatnonzero(positive)], np.full(positive.sum(), cost), *negatives)

    def _singles(self, costs: Floats) -> tuple[Any, Floats]:
        pooled = np.bincount(self._point_of, costs).astype(np.float64)
        used = np.flatnonzero(pooled)
        return sparse.eye_array(len(pooled), format="csr")[used], pooled[used]

    def _train(
        self, positives: Any, positive_costs: Floats, negatives: Any, negative_costs: Floats
    ) -> tuple[Machine, Floats]:
        """The machine, and its value at every training instance."""
        examples = sparse.vstack([positives, negatives], format="csr")
        costs = np.concatenate([positive_costs, negative_costs])
        signs = np.repeat([1, -1], [len(positive_costs), len(negative_costs)])
        working = examples @ self._supported > 0
        for members in (np.flatnonzero(signs > 0), np.flatnonzero(signs < 0)):
            working[members[:: 1 + len(members) // _FIRST_EXAMPLES]] = True
        while True:
            machine = self._solve(examples[np.flatnonzero(working)], signs[working], costs[working])
            values = machine(self._points)
            margins = np.where(working, np.inf, signs * (examples @ values))
            if margins.min() >= 1 - _TOLERANCE:
                return machine, values[self._point_of]
            joining = min(int((margins < _CLOSE).sum()), int(working.sum()))
            working[np.argsort(margins, kind="stable")[:joining]] = True

    def _solve(self, examples: Any, signs: Ints, costs: Floats) -> Machine:
        used = np.unique(examples.indices)
        if len(used) * len(signs) > MOST_KERNEL_VALUES:
            raise ValueError(
                f"Training on these {len(self._bags.instances):,} instances needs more than "
                f"{MOST_KERNEL_VALUES:,} kernel values at once. Use fewer or smaller bags, or HKMIL."
            )
        points, shares = self._points[used], examples[:, used]
        gram = shares @ _kernel_times(self._kernel, points, points, shares.T)
        svm = SVC(kernel="precomputed", tol=_TOLERANCE, random_state=0).fit(gram, signs, sample_weight=costs)
        coefficients = examples[svm.support_].T @ svm.dual_coef_[0]
        self._supported = examples[svm.support_].sum(axis=0) > 0
        support = self._points[self._supported]
        return Machine(self._kernel, support, coefficients[self._supported], float(svm.intercept_[0]))


class MarginLearner(InstanceScorer):
    """Thresholds a summary of the machine's values over each bag."""

    _allowed: ClassVar[dict[str, Allowed]] = {
        "C": POSITIVE,
        "kernel": one_of("rbf", "linear"),
        "threshold": FINITE.or_none(),
    }
    kernel: str
    threshold: float | None

    @abstractmethod
    def _train(self, trainer: Trainer, bags: Bags, positive: Bools) -> Machine: ...

    @abstractmethod
    def _summarise(self, bags: Bags, values: Floats) -> Floats: ...

    def _fit(self, bags: Bags, positive: Bools) -> None:
        self._machine = self._train(Trainer(bags, self.kernel), bags, positive)
        scores = self._summarise(bags, self._machine(bags.instances))
        self.threshold_ = fitted_threshold(scores, positive) if self.threshold is None else self.threshold

    def _decide(self, bags: Bags) -> Floats:
        return self._summarise(bags, self._machine(bags.instances)) - self.threshold_

    def _score_instances(self, instances: Floats) -> Floats:
        return self._machine(instances)


class WitnessLearner(MarginLearner):
    """A bag is as positive as the least of its witnesses: its top instances, `positive_share` of them."""

    _allowed: ClassVar[dict[str, Allowed]] = MarginLearner._allowed | {
        "positive_share": SHARE,
        "max_iter": at_least(1),
    }

    def __init__(
        self,
        *,
        C: float = 10.0,
        kernel: str = "rbf",
        positive_share: float = 0.0,
        max_iter: int = 20,
        threshold: float | None = None,
        standardize: bool = True,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.positive_share = positive_share
        self.max_iter = max_iter
        self.threshold = threshold
        self.standardize = standardize

    def _witnesses(self, bags: Bags, values: Floats) -> Bools:
        # Rounded first: 0.28 × 25 is a little over 7 in floating point.
        counts = np.maximum(1, np.ceil(np.round(self.positive_share * bags.sizes, 9)))
        return np.asarray(bags.ranks(values) < counts[bags.owner])

    def _summarise(self, bags: Bags, values: Floats) -> Floats:
        return bags.min(np.where(self._witnesses(bags, values), values, np.inf))
