"""HKMIL's new bags: one that looks negative keeps only its more telling half."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats
from monitor.mil._bags import Bags
from monitor.mil._distances import bandwidth, map_squares
from monitor.mil._key_instances import KeySets

_SMALLEST_PRUNED = 3
_BANDWIDTH_SAMPLE = 1500


@dataclass(frozen=True)
class Pruning:
    """A bag is pruned when its mean affinity to the negative keys is above `limit`. No label is used."""

    keys: KeySets
    limit: float

    @classmethod
    def fit(cls, keys: KeySets, bags: Bags, share: float) -> "Pruning":
        """With the limit that this share of these bags exceed."""
        affinity = bags.mean(keys.negative_affinity(bags.instances))
        # A little higher, or rounding would decide for a bag that lies exactly on the limit.
        return cls(keys, float(np.quantile(affinity, 1 - share)) * (1 + 1e-9) if share else math.inf)

    def apply(self, bags: Bags, emphasis: Floats) -> Bags:
        """Instances are ranked by how positive they are, times their `emphasis`."""
        affinity = bags.mean(self.keys.negative_affinity(bags.instances))
        pruned = (affinity > self.limit) & (bags.sizes >= _SMALLEST_PRUNED)
        kept = np.where(pruned, (bags.sizes + 1) // 2, bags.sizes)
        return bags.keep(bags.ranks(self.keys.positiveness(bags.instances) * emphasis) < kept[bags.owner])


def emphasis(bags: Bags, beta: int) -> Floats:
    """Each instance's density within its own bag, to the power of beta."""
    if not beta:
        return np.ones(len(bags.instances))
    return np.concatenate([_density(bag) for bag in bags]) ** beta


def _density(bag: Floats) -> Floats:
    width = bandwidth(bag[:: math.ceil(len(bag) / _BANDWIDTH_SAMPLE)])
    return map_squares(bag, bag, lambda squares: np.exp(-squares / width).sum(axis=1) - 1)
