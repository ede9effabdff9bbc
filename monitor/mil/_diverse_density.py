"""Diverse density: the concept that makes the bags' labels most likely under a noisy-or model."""

from functools import partial

import numpy as np

from monitor.arrays import Bools, Floats
from monitor.mil._bags import Bags
from monitor.mil._concepts import ConceptLearner, descend, log_miss


class DiverseDensity(ConceptLearner):
    """Diverse density (Maron and Lozano-Pérez). Instance scores run from 0 to 1, at the concept.

    Unlike in the paper, each start has a bandwidth from its neighbours, as unit weights underflow in many
    dimensions. The runs are averaged by default, so no held-out bag is needed to choose one.

    Parameters
    ----------
    n_starts
        Runs of the search, each from an instance of a different positive bag.
    max_iter
        The optimiser's iterations in each run.
    combine
        Score by the "mean" of the runs, by the "best" run, or by their "max" when there are several concepts.
    standardize
        Scale each feature by the training instances' mean and deviation.

    Attributes
    ----------
    concepts_
        The point that each run found, in the features' own units, the best first.
    feature_weights_
        For each run, how much each scaled feature counts in the distance from that point.
    threshold_
        The closeness from which a bag, or an instance, is positive.
    """

    def _search(self, bags: Bags, positive: Bools, start: Floats) -> tuple[float, Floats]:
        return descend(bags.instances, partial(noisy_or_loss, bags, positive), start, self.max_iter)


def noisy_or_loss(bags: Bags, positive: Bools, q: Floats) -> tuple[float, Floats]:
    """The negative log-likelihood, when a bag is negative only if all its instances miss the concept."""
    misses, slopes = log_miss(q)
    all_miss = bags.sum(misses)
    any_hit = -np.expm1(all_miss)
    loss = -np.where(positive, np.log(any_hit), all_miss).sum()
    return float(loss), np.where(positive, np.exp(all_miss) / any_hit, -1)[bags.owner] * slopes
