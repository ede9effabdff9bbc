"""Citation-kNN: a vote of the bags nearest to a query, and of those to which the query is near."""

from typing import ClassVar

import numpy as np

from monitor.arrays import Bools, Floats
from monitor.mil._bags import Bags
from monitor.mil._base import BagClassifier
from monitor.mil._distances import METRICS
from monitor.mil._parameters import Allowed, at_least, one_of


class CitationKNN(BagClassifier):
    """Citation-kNN (Wang and Zucker). A tied vote is negative, so the score is the vote less a half.

    Parameters
    ----------
    n_references
        How many of the nearest training bags vote.
    citer_rank
        A training bag also votes when the query is closer to it than its own neighbour of this rank.
        None is `n_references + 2`.
    metric
        "minimal" is the distance between the bags' closest instances.
        "hausdorff" and "mean" are as in `ELDB`.
    standardize
        Scale each feature by the training instances' mean and deviation.
    """

    _allowed: ClassVar[dict[str, Allowed]] = {
        "n_references": at_least(1),
        "citer_rank": at_least(1).or_none(),
        "metric": one_of(*METRICS),
    }

    def __init__(
        self,
        *,
        n_references: int = 2,
        citer_rank: int | None = None,
        metric: str = "minimal",
        standardize: bool = True,
    ) -> None:
        self.n_references = n_references
        self.citer_rank = citer_rank
        self.metric = metric
        self.standardize = standardize

    def _fit(self, bags: Bags, positive: Bools) -> None:
        self._bags, self._votes = bags, np.where(positive, 1.0, -1.0)
        rank = min(self.citer_rank or self.n_references + 2, len(bags) - 1)
        # Rank 0 is the bag itself.
        self._reach = np.sort(self._distances(bags), axis=1)[:, rank]

    def _decide(self, bags: Bags) -> Floats:
        distances = self._distances(bags)
        references = np.argsort(distances, axis=1, kind="stable")[:, : self.n_references]
        return np.asarray(self._votes[references].sum(axis=1) + (distances < self._reach) @ self._votes - 0.5)

    def _distances(self, bags: Bags) -> Floats:
        # Fewer digits, so that distances that are equal on paper tie.
        return METRICS[self.metric](bags, self._bags).astype(np.float32).astype(np.float64)
