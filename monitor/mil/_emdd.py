"""EM-DD: diverse density on one instance per bag, picked anew as the concept moves."""

from functools import partial

import numpy as np

from monitor.arrays import Bools, Floats
from monitor.mil._bags import Bags
from monitor.mil._concepts import ConceptLearner, descend, distances, log_miss

_ITERATIONS_PER_ROUND = 10
_LEAST_GAIN = 0.01


class EMDD(ConceptLearner):
    """EM-DD (Zhang and Goldman). Runs are compared on the training bags alone.

    Parameters and attributes are those of `DiverseDensity`, but `max_iter` counts rounds of picking.
    """

    def __init__(
        self, *, n_starts: int = 5, max_iter: int = 10, combine: str = "mean", standardize: bool = True
    ) -> None:
        super().__init__(n_starts=n_starts, max_iter=max_iter, combine=combine, standardize=standardize)

    def _search(self, bags: Bags, positive: Bools, start: Floats) -> tuple[float, Floats]:
        loss = partial(single_instance_loss, positive)
        concept, q = start, distances(bags.instances, start)
        best = loss(bags.min(q))[0], start
        for _ in range(self.max_iter):
            _, concept = descend(bags.instances[bags.top(-q)], loss, concept, _ITERATIONS_PER_ROUND)
            q = distances(bags.instances, concept)
            value, before = loss(bags.min(q))[0], best[0]
            if value < before:
                best = value, concept
            if value > (1 - _LEAST_GAIN) * before:
                break
        return best


def single_instance_loss(positive: Bools, q: Floats) -> tuple[float, Floats]:
    """The negative log-likelihood, when one instance decides for each bag."""
    misses, slopes = log_miss(q)
    return float(np.where(positive, q, -misses).sum()), np.where(positive, 1, -slopes)
