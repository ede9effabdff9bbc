"""The diverse density family: find a point that positive bags come close to and negative bags avoid."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np
from scipy.optimize import minimize

from monitor.arrays import Bools, Floats
from monitor.mil._bags import Bags
from monitor.mil._base import InstanceScorer
from monitor.mil._decisions import fitted_threshold
from monitor.mil._distances import squares_to_bags
from monitor.mil._parameters import Allowed, at_least, one_of

# A concept is one vector: its point, then the log of each feature's weight. An instance's distance q from
# it is the weighted sum of squares, and exp(-q) is the chance that the instance is positive.
Loss = Callable[[Floats], tuple[float, Floats]]  # from the distances: the loss, and its slope by each

_LOG_WEIGHTS = (-20.0, 5.0)
_LEAST_BANDWIDTH = 1e-6
_NEAREST, _FURTHEST = 1e-12, -math.log(1e-12)  # keep a chance away from 1 and 0


class ConceptLearner(InstanceScorer):
    """Searches from several starts and thresholds the bags' closeness to the concepts found."""

    _allowed: ClassVar[dict[str, Allowed]] = {
        "n_starts": at_least(1),
        "max_iter": at_least(1),
        "combine": one_of("mean", "best", "max"),
    }

    def __init__(
        self, *, n_starts: int = 5, max_iter: int = 50, combine: str = "mean", standardize: bool = True
    ) -> None:
        self.n_starts = n_starts
        self.max_iter = max_iter
        self.combine = combine
        self.standardize = standardize

    @abstractmethod
    def _search(self, bags: Bags, positive: Bools, start: Floats) -> tuple[float, Floats]:
        """One run: its loss and its concept."""

    def _fit(self, bags: Bags, positive: Bools) -> None:
        runs = [self._search(bags, positive, start) for start in _starts(bags, positive, self.n_starts)]
        runs.sort(key=lambda run: run[0])
        self._concepts = np.array([concept for _, concept in (runs[:1] if self.combine == "best" else runs)])
        points, log_weights = np.hsplit(self._concepts, 2)
        self.concepts_ = self._scaling.undo(points)
        self.feature_weights_ = self._scaling.widen(np.exp(log_weights))
        self.threshold_ = fitted_threshold(self._closeness(bags), positive)

    def _decide(self, bags: Bags) -> Floats:
        return self._closeness(bags) - self.threshold_

    def _score_instances(self, instances: Floats) -> Floats:
        return self._closeness(Bags(instances, np.ones(len(instances), np.int64)))

    def _closeness(self, bags: Bags) -> Floats:
        runs = np.exp([-bags.min(distances(bags.instances, concept)) for concept in self._concepts])
        return np.asarray(runs.max(axis=0) if self.combine == "max" else runs.mean(axis=0))


def distances(instances: Floats, concept: Floats) -> Floats:
    point, log_weights = np.split(concept, 2)
    return np.asarray((instances - point) ** 2 @ np.exp(log_weights))


def log_miss(q: Floats) -> tuple[Floats, Floats]:
    """The log of the chance that an instance is not positive, and its slope by q."""
    clipped = np.clip(q, _NEAREST, _FURTHEST)
    return np.log(-np.expm1(-clipped)), (clipped == q) / np.expm1(clipped)


def objective(instances: Floats, loss: Loss) -> Callable[[Floats], tuple[float, Floats]]:
    """The loss as a function of the concept, with its gradient."""
    # With the square multiplied out, an evaluation is two matrix-vector products. Centring saves digits.
    centre = instances.mean(axis=0)
    powers = np.hstack([instances - centre, (instances - centre) ** 2])
    features = len(centre)

    def evaluate(concept: Floats) -> tuple[float, Floats]:
        point, weights = concept[:features] - centre, np.exp(concept[features:])
        q = powers @ np.concatenate([-2 * weights * point, weights]) + weights @ point**2
        value, slopes = loss(np.maximum(q, 0))
        total, (first, second) = slopes.sum(), (slopes @ powers).reshape(2, -1)
        by_point = 2 * weights * (total * point - first)
        by_log_weight = weights * (second - 2 * point * first + total * point**2)
        return value, np.concatenate([by_point, by_log_weight])

    return evaluate


def descend(instances: Floats, loss: Loss, start: Floats, iterations: int) -> tuple[float, Floats]:
    features = instances.shape[1]
    result = minimize(
        objective(instances, loss),
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=[(-np.inf, np.inf)] * features + [_LOG_WEIGHTS] * features,
        options={"maxiter": iterations},
    )
    return float(result.fun), result.x


def contrast(positive: Bools) -> Floats:
    """Weights that turn a value per bag into the positive bags' mean less the negative bags'."""
    return np.where(positive, 1 / int(positive.sum()), -1 / int((~positive).sum()))


def _starts(bags: Bags, positive: Bools, count: int) -> list[Floats]:
    """The most promising instances of distinct positive bags, each wide enough to reach half of those.

    With weights of 1 every chance underflows in many dimensions, and the search has no slope to follow.
    """
    candidates = bags.keep(positive[bags.owner])
    squares = squares_to_bags(candidates.instances, bags)
    # The nearest positive bag is an instance's own, so reach at least one more.
    rank = min(max(2, math.ceil(len(candidates) / 2)), len(candidates))
    widths = np.maximum(np.sort(squares[:, positive], axis=1)[:, rank - 1], _LEAST_BANDWIDTH)
    promise = np.exp(-squares / widths[:, None]) @ contrast(positive)
    best = candidates.top(promise)
    return [
        np.r_[
            candidates.instances[row],
            np.full(bags.instances.shape[1], np.clip(-np.log(widths[row]), *_LOG_WEIGHTS)),
        ]
        for row in best[np.argsort(-promise[best], kind="stable")[:count]]
    ]
