"""The default method: LOF on several views of each instance, with a distance floor and calibrated factors."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from monitor.anomaly.batch.hollows import hollow_columns
from monitor.anomaly.batch.lof import Density, LocalOutlierFactor, has_value
from monitor.anomaly.batch.neighbours import SAMPLE_ROWS, collapse
from monitor.anomaly.batch.residuals import Regressions
from monitor.anomaly.batch.scaling import OneHot, RobustRange, Scale, leading_field, side_by_side
from monitor.anomaly.batch.table import Scored, Table, weighted_mean
from monitor.arrays import Bools, Floats, Ints

_FEWEST_NEIGHBOURS = 10
_VALUE_FLOOR = 0.025  # of a field's range
_RESIDUAL_FLOOR = 1.0  # standard deviations
_RESIDUAL_KNEE = 3.0
_LEAST_SPREAD = 0.5  # of log factors; keeps the noise of an uneventful instance small
_GLOBAL_SHARE = 0.25
_JOINT_SHARE = 0.25

# The fields on one scale; the errors of the regressions; the fields as they came, if they are errors already.
_Source = Literal["scaled", "errors", "given"]


@dataclass(frozen=True)
class _View:
    """Some columns in which LOF is computed. An instance's factor is the largest among its views."""

    source: _Source
    columns: Ints
    # The field behind each column.
    fields: Ints
    # By instance, which of the columns are its own. One past the last stands for all measurements together.
    instances: dict[int, Bools]
    floor: float = _VALUE_FLOOR
    stretch: Floats | float = 1.0
    by_rarity: bool = False

    def points(self, sources: dict[_Source, Floats]) -> Floats:
        points = sources[self.source][:, self.columns] * self.stretch
        # Large errors are drawn in, so that one hides no other.
        return points if self.source == "scaled" else _RESIDUAL_KNEE * np.arcsinh(points / _RESIDUAL_KNEE)


class _Factor:
    """The log of a view's Local Outlier Factor above its median, in units of its own upper spread."""

    def __init__(self, view: _View, points: Floats) -> None:
        rows = int(has_value(points).sum())
        # A sample needs fewer neighbours to cover the same share of the rows; twice that is steadier.
        reference = min(rows, SAMPLE_ROWS)
        k = min(math.isqrt(reference), max(_FEWEST_NEIGHBOURS, int(2 * reference / math.sqrt(rows))))
        self.view, self.lof = view, LocalOutlierFactor(points, k, floor=view.floor)
        self._rarity = _Rarity(points) if view.by_rarity else None
        # In a short history the 99th percentile would be the outlier itself.
        shares = [0.5, max(0.5, min(0.99, 1 - 3 / rows))]
        self._usual, self._high = np.nanquantile(_log_factor(self.lof.fitted), shares)

    def __call__(self, points: Floats, density: Density | None = None) -> Floats:
        """A column for each of the view's instances."""
        excess = np.round(_log_factor(density or self.lof.density(points)) - self._usual, 12)
        factor: Floats = np.maximum(excess, 0) / (self._high - self._usual + _LEAST_SPREAD)
        if self._rarity:
            factor *= self._rarity(points)
        owns = np.array(list(self.view.instances.values()))
        if owns.all():
            return np.repeat(factor[:, None], len(owns), axis=1)
        # A pair of fields that spans two instances counts for the one in which the row departs most.
        leads = owns.T[self.lof.departures(points).argmax(axis=1)]
        return np.where(~np.isnan(points) @ owns.T, factor[:, None] * leads, np.nan)


def _log_factor(density: Density) -> Floats:
    """Faults that come in groups are each other's neighbours, so sheer isolation counts as well."""
    return (1 - _GLOBAL_SHARE) * np.log(density.factor) + _GLOBAL_SHARE * np.log(density.sparsity)


class _Rarity:
    """1 for a combination seen at most once, falling to 0 for one seen more than sqrt(n) times.

    Distances alone cannot tell these apart: all combinations of switches are about equally far.
    """

    def __init__(self, points: Floats) -> None:
        keys, _, counts = self._combinations(points)
        self._repeats = {key: n - 1 for key, n in zip(keys, counts.tolist(), strict=True) if n > 1}
        self._common = math.sqrt(len(points))

    def __call__(self, points: Floats) -> Floats:
        keys, row_of, _ = self._combinations(points)
        repeats = np.array([self._repeats.get(key, 0) for key in keys])
        return np.asarray(np.maximum(1 - repeats[row_of] / self._common, 0))

    @staticmethod
    def _combinations(points: Floats) -> tuple[list[bytes], Ints, Ints]:
        # Adding zero turns -0.0, which has other bytes, into 0.0.
        distinct, row_of, counts = collapse(np.nan_to_num(points, nan=1e6) + 0.0)
        return [row.tobytes() for row in distinct], row_of, counts


class Calibrated:
    """With `ordered`, the rows are a time series, and each is also judged from the one before it."""

    USUAL_FACTOR = 0.0

    def __init__(self, table: Table, *, ordered: bool) -> None:
        self._scales = _scales(table)
        scaled, fields = side_by_side(self._scales, table.values)
        measured = {i: g.columns for i, g in enumerate(table.groups) if g.kind == "measurement" and g.columns}
        numbers = {i: np.isin(fields, own) & ~table.categorical[fields] for i, own in measured.items()}
        steps = np.array([getattr(self._scales[field], "resolution", 0.0) for field in fields.tolist()])
        self._regressions = Regressions(scaled, steps, numbers, ordered=ordered)
        self._weights = np.r_[table.weights, _JOINT_SHARE * table.weights[list(measured)].sum()]

        sources, self._factors, fitted = self._sources(table.values), [], []
        views = [*_own_views(table, fields), *_joint_view(table, fields, measured)]
        views += [*_error_views(self._regressions, fields), *_hollow_views(scaled, fields, numbers)]
        for view in views:
            if has_value(points := view.points(sources)).sum() > 1:
                self._factors.append(factor := _Factor(view, points))
                fitted.append(factor(points, factor.lof.fitted))
        self.fitted = self._composite(len(scaled), fitted)

    def score(self, values: Floats) -> Scored:
        sources = self._sources(values)
        return self._composite(len(values), [factor(factor.view.points(sources)) for factor in self._factors])

    def leading_fields(self, values: Floats) -> Ints:
        """By row and instance, the field that departs most from the neighbours in its loudest view."""
        sources, shape = self._sources(values), (len(values), len(self._weights))
        leading, loudest = np.full(shape, -1), np.full(shape, -1.0)
        for factor in self._factors:
            view, points = factor.view, factor.view.points(sources)
            departures = factor.lof.departures(points)
            for (instance, own), size in zip(view.instances.items(), factor(points).T, strict=True):
                louder = size > loudest[:, instance]
                loudest[louder, instance] = size[louder]
                leading[louder, instance] = leading_field(departures[:, own], view.fields[own])[louder]
        return leading[:, :-1]

    def _sources(self, values: Floats) -> dict[_Source, Floats]:
        scaled, _ = side_by_side(self._scales, values)
        return {"scaled": scaled, "errors": self._regressions.errors(scaled), "given": values}

    def _composite(self, rows: int, of_views: list[Floats]) -> Scored:
        factors = np.full((rows, len(self._weights)), np.nan)
        for factor, size in zip(self._factors, of_views, strict=True):
            instances = list(factor.view.instances)
            factors[:, instances] = np.fmax(factors[:, instances], size)
        # Squares keep one loud instance from being averaged away.
        return Scored(np.sqrt(weighted_mean(factors**2, self._weights)), factors[:, :-1])


def _scales(table: Table) -> dict[int, Scale]:
    gauged = {column for group in table.groups if group.kind == "measurement" for column in group.columns}
    # A residual has its own scale, and must not excuse the jump in level that it reports.
    columns = {column for group in table.groups if group.kind != "residual" for column in group.columns}
    return {
        column: OneHot(table.values[:, column])
        if table.categorical[column]
        else RobustRange(table.values[:, column], least_steps=0.5 / _VALUE_FLOOR if column in gauged else 0)
        for column in sorted(columns)
    }


def _all_of(instance: int, columns: Ints) -> dict[int, Bools]:
    return {instance: np.ones(len(columns), bool)}


def _own_views(table: Table, fields: Ints) -> Iterator[_View]:
    for instance, group in enumerate(table.groups):
        if group.kind == "residual":
            columns = np.array(group.columns, np.int64)
            yield _View("given", columns, columns, _all_of(instance, columns), _RESIDUAL_FLOOR)
        else:
            columns = np.flatnonzero(np.isin(fields, group.columns))
            yield _View(
                "scaled",
                columns,
                fields[columns],
                _all_of(instance, columns),
                by_rarity=group.kind != "measurement",
            )


def _joint_view(table: Table, fields: Ints, measured: dict[int, list[int]]) -> Iterator[_View]:
    """All measurements together, for many small departures at once."""
    weights, widths = table.weights[list(measured)], np.array([len(own) for own in measured.values()])
    if len(measured) > 1 and weights.any():
        blocks = [np.flatnonzero(np.isin(fields, own)) for own in measured.values()]
        stretch = np.repeat(np.sqrt(weights / widths * widths.sum() / weights.sum()), list(map(len, blocks)))
        columns = np.concatenate(blocks)
        yield _View(
            "scaled", columns, fields[columns], _all_of(len(table.groups), columns), 2 * _VALUE_FLOOR, stretch
        )


def _error_views(regressions: Regressions, fields: Ints) -> Iterator[_View]:
    start = 0
    for instance, columns in regressions.columns.items():
        errors = start + np.arange(len(columns))
        yield _View("errors", errors, fields[columns], _all_of(instance, columns), _RESIDUAL_FLOOR)
        start += len(columns)


def _hollow_views(scaled: Floats, fields: Ints, numbers: dict[int, Bools]) -> Iterator[_View]:
    candidates = np.flatnonzero(np.any(list(numbers.values()), axis=0))
    for chosen in hollow_columns(scaled[:, candidates]) if len(candidates) > 1 else ():
        columns = candidates[chosen]
        instances = {instance: own[columns] for instance, own in numbers.items() if own[columns].any()}
        yield _View("scaled", columns, fields[columns], instances)
