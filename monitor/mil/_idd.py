"""iDD: diverse density as the difference of two kernel density estimates."""

from functools import partial

import numpy as np

from monitor.arrays import Bools, Floats
from monitor.mil._bags import Bags
from monitor.mil._concepts import ConceptLearner, contrast, descend


class IDD(ConceptLearner):
    """A reconstruction of iDD (Hou, Chen and Zhang), whose formulas were not available.

    The concept maximises the positive bags' Gaussian kernel density less the negative bags', each bag
    counting by its nearest instance. It is not known to beat `DiverseDensity`, whose parameters and
    attributes it shares. The solver is L-BFGS-B, in place of the paper's three.
    """

    def _search(self, bags: Bags, positive: Bools, start: Floats) -> tuple[float, Floats]:
        return descend(bags.instances, partial(density_loss, bags, positive), start, self.max_iter)


def density_loss(bags: Bags, positive: Bools, q: Floats) -> tuple[float, Floats]:
    nearest, slopes = bags.top(-q), np.zeros(len(q))
    slopes[nearest] = contrast(positive) * np.exp(-q[nearest])
    return -float(slopes.sum()), slopes
