"""From one asset's readings to composite factors and the outlier domain."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from monitor.anomaly.batch.calibrated import score_calibrated
from monitor.anomaly.batch.neighbours import TIE
from monitor.anomaly.batch.published import score_as_published
from monitor.anomaly.batch.table import Group, Table
from monitor.arrays import Bools, Floats

if TYPE_CHECKING:  # importing it for real would load numba
    from monitor.anomaly.bags.instance import Instance

MIN_ROWS = 4
_LARGEST = 1e100  # keeps ranges and squares finite


@dataclass(frozen=True)
class ScanResult:
    """One row per reading. A score or factor is NaN where there was nothing to judge."""

    score: Floats
    outlier: Bools
    factors: Floats


def scan_asset(
    values: Floats, categorical: Bools, instances: "Sequence[Instance]", *, published: bool
) -> ScanResult:
    """Judge every row against all the others. Rows are in time order if they have one; NaN is missing.

    With fewer than `MIN_ROWS` rows that hold a value, nothing is scored.
    """
    score, factors = np.full(len(values), np.nan), np.full((len(values), len(instances)), np.nan)
    values = np.where(np.isfinite(values), np.clip(values, -_LARGEST, _LARGEST), np.nan)
    known = ~np.isnan(values)
    rows = known[:, [column for instance in instances for column in instance.columns]].any(axis=1)
    if rows.sum() >= MIN_ROWS:
        table = Table(values[rows], categorical, _groups(instances, np.asarray(known.any(axis=0))))
        score[rows], factors[rows] = (score_as_published if published else score_calibrated)(table)
    return ScanResult(score, _outlier_domain(score), factors)


def _groups(instances: "Sequence[Instance]", has_values: Bools) -> list[Group]:
    """The default weight is an instance's share of the fields. A residual counts like the widest instance."""
    widths = [len(instance.columns) for instance in instances if instance.kind != "residual"] or [1]
    groups = []
    for instance in instances:
        share = (max(widths) if instance.kind == "residual" else len(instance.columns)) / sum(widths)
        columns = [column for column in instance.columns if has_values[column]]
        groups.append(Group(instance.kind, columns, share if instance.weight is None else instance.weight))
    return groups


def _outlier_domain(score: Floats) -> Bools:
    """Every score at or above the k-th largest, except a calibrated 0, which says "entirely usual"."""
    ranked = np.sort(score[score > 0])[::-1]
    if not len(ranked):
        return np.zeros(len(score), bool)
    k = math.isqrt(int(np.isfinite(score).sum()))
    return np.asarray(score * TIE >= ranked[:k][-1])
