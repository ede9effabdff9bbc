"""One asset's history as both methods take it."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bools, Floats


@dataclass(frozen=True)
class Group:
    """An instance, less the columns that never have a value."""

    kind: str
    columns: list[int]
    weight: float


@dataclass(frozen=True)
class Table:
    """Rows with at least one value each, and the instances over their columns."""

    values: Floats
    categorical: Bools
    groups: list[Group]

    @property
    def weights(self) -> Floats:
        return np.array([group.weight for group in self.groups])


def weighted_mean(factors: Floats, weights: Floats) -> Floats:
    """Each row's mean over the factors it has; NaN when none of those has any weight."""
    present = ~np.isnan(factors) @ weights
    return np.asarray(np.nan_to_num(factors) @ weights / np.where(present > 0, present, np.nan))
