"""Batch MIL-LOF on numbers: fit it to one asset's readings, and score those or others."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from connectors.errors import UserError
from monitor.anomaly.bags.instance import Instance
from monitor.anomaly.batch.calibrated import Calibrated
from monitor.anomaly.batch.lof import has_value
from monitor.anomaly.batch.neighbours import TIE
from monitor.anomaly.batch.published import MOST_ROWS, Published
from monitor.anomaly.batch.table import Group, Scored, Table
from monitor.arrays import Bools, Floats, Ints

MIN_ROWS = 4
_LARGEST = 1e100  # keeps ranges and squares finite


class BatchModel:
    """NaN is missing. At least `MIN_ROWS` rows must hold a value.

    `fitted` is what `score` gives for the same rows, and scores above `edge` are in the outlier domain.
    """

    def __init__(
        self,
        values: Floats,
        categorical: Bools,
        instances: Sequence[Instance],
        *,
        published: bool,
        ordered: bool,
    ) -> None:
        self._instances = instances
        values, rows = _judgeable(values, instances)
        table = Table(values, categorical, _groups(instances, has_value(values.T)))
        self._method = Published(table) if published else Calibrated(table, ordered=ordered)
        self._weights = table.weights
        self.fitted = _spread(self._method.fitted, rows)
        self.edge = _edge(self.fitted.score)

    def score(self, values: Floats) -> Scored:
        values, rows = _judgeable(values, self._instances)
        nothing = Scored(np.empty(0), np.empty((0, len(self._instances))))
        return _spread(self._method.score(values) if rows.any() else nothing, rows)

    def drivers(self, values: Floats, factors: Floats) -> tuple[Ints, Ints]:
        """The instance that adds most to each row's score, and its leading field; -1 where none adds any."""
        usual = self._method.USUAL_FACTOR
        # As each method combines them.
        added = self._weights * np.fmax(factors - usual if usual else factors**2, 0)
        instances = np.where(added.any(axis=1), added.argmax(axis=1), -1)
        fields, (values, rows) = np.full(len(values), -1), _judgeable(values, self._instances)
        if rows.any():
            fields[rows] = self._method.leading_fields(values)[np.arange(len(values)), instances[rows]]
        return instances, np.where(instances < 0, -1, fields)


@dataclass(frozen=True)
class ScanResult:
    """One row per reading. A score or factor is NaN where there was nothing to judge."""

    score: Floats
    outlier: Bools
    factors: Floats


def scan_asset(
    values: Floats, categorical: Bools, instances: Sequence[Instance], *, published: bool
) -> ScanResult:
    """Judge every row against all the others. Rows are in time order if they have one.

    With fewer than `MIN_ROWS` rows that hold a value, nothing is scored.
    """
    rows = count_judgeable(values, instances)
    if rows < MIN_ROWS:
        score = np.full(len(values), np.nan)
        return ScanResult(score, score > 0, np.full((len(values), len(instances)), np.nan))
    if published and rows > MOST_ROWS:
        raise UserError(
            f"--published takes at most {MOST_ROWS:,} readings of one asset, and one has {rows:,}."
            " Scan a shorter period, or leave out --published."
        )
    model = BatchModel(values, categorical, instances, published=published, ordered=True)
    return ScanResult(model.fitted.score, model.fitted.score > model.edge, model.fitted.factors)


def count_judgeable(values: Floats, instances: Sequence[Instance]) -> int:
    return len(_judgeable(values, instances)[0])


def _judgeable(values: Floats, instances: Sequence[Instance]) -> tuple[Floats, Bools]:
    """The rows that hold a value, and which those are."""
    values = np.where(np.isfinite(values), np.clip(values, -_LARGEST, _LARGEST), np.nan)
    rows = has_value(values[:, [column for instance in instances for column in instance.columns]])
    return values[rows], rows


def _spread(scored: Scored, rows: Bools) -> Scored:
    result = Scored(np.full(len(rows), np.nan), np.full((len(rows), scored.factors.shape[1]), np.nan))
    result.score[rows], result.factors[rows] = scored
    return result


def _groups(instances: Sequence[Instance], has_values: Bools) -> list[Group]:
    """The default weight is an instance's share of the fields. A residual counts like the widest instance."""
    widths = [len(instance.columns) for instance in instances if instance.kind != "residual"] or [1]
    groups = []
    for instance in instances:
        share = (max(widths) if instance.kind == "residual" else len(instance.columns)) / sum(widths)
        columns = [column for column in instance.columns if has_values[column]]
        groups.append(Group(instance.kind, columns, share if instance.weight is None else instance.weight))
    return groups


def _edge(score: Floats) -> float:
    """Just below the k-th largest score, but never below a calibrated 0, which says "entirely usual"."""
    ranked = np.sort(score[score > 0])[::-1][: math.isqrt(int(np.isfinite(score).sum()))]
    return float(ranked[-1] / TIE) if len(ranked) else 0.0
