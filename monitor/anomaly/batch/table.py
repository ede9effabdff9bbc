"""One asset's history as both methods take it, and what they give back."""

from dataclasses import dataclass
from typing import NamedTuple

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


class Scored(NamedTuple):
    """By row; NaN where there was nothing to judge."""

    score: Floats
    factors: Floats
    """A column for each instance."""


def weighted_mean(factors: Floats, weights: Floats) -> Floats:
    """Each row's mean over the factors it has; NaN when none of those has any weight."""
    present = (~np.isnan(factors) * weights).sum(axis=1)
    return np.asarray(np.nansum(factors * weights, axis=1) / np.where(present > 0, present, np.nan))
