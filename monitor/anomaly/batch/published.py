"""MIL-LOF exactly as published: the reference for the default method."""

import math

import numpy as np

from connectors.errors import UserError
from monitor.anomaly.batch.lof import local_outlier_factor
from monitor.anomaly.batch.scaling import one_hot, unit_range
from monitor.anomaly.batch.table import Table, weighted_mean
from monitor.arrays import Floats

# Every row keeps its sqrt(n) neighbours in memory: about 1.8 GB at this size.
MOST_ROWS = 200_000


def score_as_published(table: Table) -> tuple[Floats, Floats]:
    """The composite factor of each row, and the Local Outlier Factor of each of its instances."""
    if len(table.values) > MOST_ROWS:
        raise UserError(
            f"--published takes at most {MOST_ROWS:,} readings of one asset, and one has "
            f"{len(table.values):,}. Scan a shorter period, or leave out --published."
        )
    factors = np.full((len(table.values), len(table.groups)), np.nan)
    for i, group in enumerate(table.groups):
        if group.columns:
            fields = [
                (one_hot if table.categorical[c] else unit_range)(table.values[:, c]) for c in group.columns
            ]
            factors[:, i] = local_outlier_factor(
                np.column_stack(fields), math.isqrt(len(table.values))
            ).factor
    return weighted_mean(factors, table.weights), factors
