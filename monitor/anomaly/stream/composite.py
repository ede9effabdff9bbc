"""From the factors of a bag's instances to one score, and each instance's share in it.

A bag is as strange as its strangest instance, which is the standard assumption of multi-instance learning
(Dietterich et al., 1997). A sum would average one loud instance away.
"""

import math
from collections.abc import Sequence

import numpy as np

from monitor.anomaly.bags.instance import Instance
from monitor.anomaly.stream.interface import FACTOR, NOVELTY
from monitor.arrays import Floats, Ints
from monitor.compiled import compiled, step

POWER = 3  # a share is a weight times this power of a factor
QUIET = 1e-3  # the factor of an instance at rest, so that shares exist when all are


def gains_of(instances: Sequence[Instance]) -> Floats:
    """What each instance's factor is multiplied by. The heaviest counts in full."""
    weights = np.array([1 / len(instances) if each.weight is None else each.weight for each in instances])
    return np.asarray((weights / (weights.max() or 1)) ** (1 / POWER))


@compiled
def combine(
    gains: Floats, members: Ints, statistics: Floats, blame: Floats, scores: Floats, shares: Floats
) -> None:
    """`members` has a row of instance and column for each field of the joint view, which is last."""
    for i in range(len(shares)):
        _credit_joint_view(members, blame[i], shares[i])
        total = 0.0
        for k in range(len(gains)):
            credit, shares[i, k] = shares[i, k], 0
            if math.isnan(statistics[k, FACTOR, i]) or not gains[k]:
                continue
            for row in (NOVELTY, FACTOR):
                own = statistics[k, row, i]
                factor = gains[k] * (max(own, credit * statistics[-1, row, i]) if credit else own)
                if not scores[row, i] >= factor:
                    scores[row, i] = factor
            shares[i, k] = max(factor, QUIET) ** POWER
            total += shares[i, k]
        for k in range(len(gains)):
            shares[i, k] /= total or 1.0


@step
def _credit_joint_view(members: Ints, blame: Floats, credits: Floats) -> None:
    """The instance that holds the field most to blame takes all of the joint view's factor."""
    most = 0.0
    for m in range(len(members)):
        k, size = members[m, 0], blame[members[m, 1]]
        if size > credits[k]:
            credits[k], most = size, max(most, size)
    for k in range(len(credits)):
        # Squared, or the mere noise of a quiet instance would earn it part of another's loud fault.
        credits[k] = (credits[k] / most) ** 2 if most else 0.0
