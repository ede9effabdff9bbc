"""MIL-LOF exactly as published: the reference for the default method."""

import math

import numpy as np

from monitor.anomaly.batch.lof import LocalOutlierFactor, has_value
from monitor.anomaly.batch.scaling import OneHot, Scale, UnitRange, leading_field, side_by_side
from monitor.anomaly.batch.table import Scored, Table, weighted_mean
from monitor.arrays import Floats, Ints

# Every row keeps its sqrt(n) neighbours in memory: about 1.8 GB at this size.
MOST_ROWS = 200_000
# In ranges of the field. Keeps the squares of a new row's distances finite.
_FARTHEST = 1e100


class Published:
    """The weighted mean of each instance's Local Outlier Factor, on fields scaled to [0, 1]."""

    USUAL_FACTOR = 1.0

    def __init__(self, table: Table) -> None:
        values, self._weights = table.values, table.weights
        self._scales: list[dict[int, Scale]] = [
            {c: (OneHot if table.categorical[c] else UnitRange)(values[:, c]) for c in group.columns}
            for group in table.groups
        ]
        self._models = {
            instance: LocalOutlierFactor(self._block(instance, values)[0], math.isqrt(len(values)))
            for instance, group in enumerate(table.groups)
            if has_value(values[:, group.columns]).sum() > 1
        }
        self.fitted = self._composite(len(values), [model.fitted.factor for model in self._models.values()])

    def score(self, values: Floats) -> Scored:
        factors = [model.density(self._block(i, values)[0]).factor for i, model in self._models.items()]
        return self._composite(len(values), factors)

    def leading_fields(self, values: Floats) -> Ints:
        """By row and instance, the field in which the row differs most from its neighbours."""
        leading = np.full((len(values), len(self._weights)), -1)
        for instance, model in self._models.items():
            points, fields = self._block(instance, values)
            leading[:, instance] = leading_field(model.departures(points), fields)
        return leading

    def _block(self, instance: int, values: Floats) -> tuple[Floats, Ints]:
        with np.errstate(over="ignore"):
            points, fields = side_by_side(self._scales[instance], values)
        return np.clip(points, -_FARTHEST, _FARTHEST), fields

    def _composite(self, rows: int, of_models: list[Floats]) -> Scored:
        factors = np.full((rows, len(self._weights)), np.nan)
        for instance, factor in zip(self._models, of_models, strict=True):
            factors[:, instance] = factor
        return Scored(weighted_mean(factors, self._weights), factors)
