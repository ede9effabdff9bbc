"""The default method: MIL-LOF on values and on residuals, with a distance floor and calibrated factors."""

import math

import numpy as np

from monitor.anomaly.batch.lof import local_outlier_factor
from monitor.anomaly.batch.neighbours import SAMPLE_ROWS, collapse
from monitor.anomaly.batch.residuals import whitened_residuals
from monitor.anomaly.batch.scaling import one_hot, robust_range
from monitor.anomaly.batch.table import Group, Table, weighted_mean
from monitor.arrays import Floats, Ints

_FEWEST_NEIGHBOURS = 10
_VALUE_FLOOR = 0.025  # of a field's range
_RESIDUAL_FLOOR = 1.0  # standard deviations
_RESIDUAL_KNEE = 3.0
_LEAST_SPREAD = 0.5  # of log factors; keeps the noise of an uneventful instance small
_GLOBAL_SHARE = 0.25
_JOINT_SHARE = 0.25


def score_calibrated(table: Table) -> tuple[Floats, Floats]:
    """The composite factor of each row, and the calibrated factor of each of its instances."""
    scaled, steps, source = _scale(table)
    blocks = [np.flatnonzero(np.isin(source, group.columns)) for group in table.groups]
    factors = np.full((len(scaled), len(blocks)), np.nan)
    for i, (group, block) in enumerate(zip(table.groups, blocks, strict=True)):
        if group.columns and group.kind == "residual":
            factors[:, i] = _residual_factor(table.values[:, group.columns])
        elif group.columns:
            factors[:, i] = _calibrated_factor(scaled[:, block], _VALUE_FLOOR)
            if group.kind in ("state", "setting"):
                factors[:, i] *= _rarity(scaled[:, block])

    measured = [i for i, group in enumerate(table.groups) if group.kind == "measurement" and group.columns]
    if measured:
        numbers = [blocks[i][~table.categorical[source[blocks[i]]]] for i in measured]
        residuals = whitened_residuals(scaled, steps, numbers)
        for i, residual in zip(measured, residuals, strict=True):
            if residual is not None:
                residual[np.isnan(factors[:, i])] = np.nan
                factors[:, i] = np.maximum(factors[:, i], _residual_factor(residual))

    joint, joint_weight = _joint_factor(
        [(table.groups[i], scaled[:, blocks[i]]) for i in measured], len(scaled)
    )
    # Squares keep one loud instance from being averaged away.
    squares = np.column_stack([factors, joint]) ** 2
    return np.sqrt(weighted_mean(squares, np.r_[table.weights, joint_weight])), factors


def _scale(table: Table) -> tuple[Floats, Floats, Ints]:
    """The scaled columns side by side, their resolutions, and the field that each came from."""
    gauged = {column for group in table.groups if group.kind == "measurement" for column in group.columns}
    # A residual has its own scale, and must not excuse the jump in level that it reports.
    columns = {column for group in table.groups if group.kind != "residual" for column in group.columns}
    fields, steps, source = [np.empty((len(table.values), 0))], [], []
    for column in sorted(columns):
        values = table.values[:, column]
        if table.categorical[column]:
            field, step = one_hot(values), 0.0
        else:
            field, step = robust_range(values, least_steps=0.5 / _VALUE_FLOOR if column in gauged else 0)
        width = field.size // len(values)
        fields.append(field)
        steps += [step] * width
        source += [column] * width
    return np.column_stack(fields), np.array(steps), np.array(source, np.int64)


def _calibrated_factor(points: Floats, floor: float) -> Floats:
    """The log of the Local Outlier Factor above its median, in units of its own upper spread."""
    rows = int((~np.isnan(points).all(axis=1)).sum())
    if rows < 2:
        return np.full(len(points), np.nan)
    # A sample needs fewer neighbours to cover the same share of the rows; twice that steadies the estimate.
    reference = min(rows, SAMPLE_ROWS)
    k = min(math.isqrt(reference), max(_FEWEST_NEIGHBOURS, int(2 * reference / math.sqrt(rows))))
    factor, sparsity = local_outlier_factor(points, k, floor=floor)
    # Faults that come in groups are each other's neighbours, so sheer isolation counts as well.
    logs = (1 - _GLOBAL_SHARE) * np.log(factor) + _GLOBAL_SHARE * np.log(sparsity)
    # In a short history the 99th percentile would be the outlier itself.
    usual, high = np.nanquantile(logs, [0.5, max(0.5, min(0.99, 1 - 3 / rows))])
    excess = np.round(logs - usual, 12)
    return np.asarray(np.maximum(excess, 0) / (high - usual + _LEAST_SPREAD))


def _residual_factor(deviations: Floats) -> Floats:
    """For errors in standard deviations. Large ones are drawn in, so that one hides no other."""
    return _calibrated_factor(_RESIDUAL_KNEE * np.arcsinh(deviations / _RESIDUAL_KNEE), _RESIDUAL_FLOOR)


def _rarity(points: Floats) -> Floats:
    """1 for a combination seen once, falling to 0 for one seen more than sqrt(n) times.

    Distances alone cannot tell these apart: all combinations of switches are about equally far.
    """
    _, row_of, counts = collapse(np.nan_to_num(points, nan=1e6))
    return np.asarray(np.maximum(1 - (counts[row_of] - 1) / math.sqrt(len(points)), 0))


def _joint_factor(measured: list[tuple[Group, Floats]], rows: int) -> tuple[Floats, float]:
    """One more factor over all measurements, for many small departures at once, and its weight."""
    weight = sum(group.weight for group, _ in measured)
    if len(measured) < 2 or not weight:
        return np.full(rows, np.nan), 0.0
    per_field = weight / sum(len(group.columns) for group, _ in measured)
    stretched = [
        block * math.sqrt(group.weight / len(group.columns) / per_field) for group, block in measured
    ]
    return _calibrated_factor(np.hstack(stretched), 2 * _VALUE_FLOOR), _JOINT_SHARE * weight
