"""What neither the previous reading nor the other instances predict about a reading."""

from collections.abc import Mapping

import numpy as np

from monitor.anomaly.batch.gaps import Donors
from monitor.anomaly.batch.lof import has_value
from monitor.arrays import Bools, Floats, Ints

_LEAST_NOISE = 5e-4  # of a field's range
_LEAST_MEMORY = 0.4
_MOST_MISSING = 0.2
_ROWS_PER_COLUMN = 4
_FITTING_ROWS_PER_COLUMN = 500
_FITTED_SHARE = 0.95
_ROUNDS = 3
_CELLS_AT_ONCE = 1 << 22


class Regressions:
    """Each group of columns on all the others. One Gaussian over a row and its predecessor holds them all.

    `steps` is the resolution of each column. Unless the rows are `ordered`, predecessors play no part.
    """

    def __init__(self, table: Floats, steps: Floats, groups: Mapping[int, Bools], *, ordered: bool) -> None:
        varies = np.nanmax(table, axis=0) - np.nanmin(table, axis=0) > _LEAST_NOISE
        self._usable = usable = np.flatnonzero(varies & (np.isnan(table).mean(axis=0) <= _MOST_MISSING))
        # In a table that is no time series no column has a memory.
        self._remembered = usable[ordered & (_autocorrelation(table[:, usable]) > _LEAST_MEMORY)]
        width = len(usable) + len(self._remembered)
        # By group, the columns that get an error: none where there are too few rows, or nothing to go by.
        self.columns: dict[int, Ints] = {}
        if width < 2 or len(table) < _ROWS_PER_COLUMN * width or not groups:
            return
        noise = _LEAST_NOISE**2 + steps[np.r_[usable, self._remembered]] ** 2 / 4
        rows = self._beside_past(table, 1)[_fitting_rows(len(table), width)]
        self._mean, self._precision = _fit(rows, noise)
        places = {
            name: np.flatnonzero(group[usable]) for name, group in groups.items() if group[usable].any()
        }
        self.columns = {name: usable[own] for name, own in places.items()}
        self._whiteners = [_whitener(self._precision, own) for own in places.values()]

    def errors(self, table: Floats) -> Floats:
        """Of all `columns` side by side, in standard deviations, and uncorrelated within each group."""
        parts = [np.empty((len(table), 0))]
        if self.columns:
            after_one = self._centred(table, 1)
            after_two = self._centred(table, 2) if len(self._remembered) else after_one
            for columns, whiten in zip(self.columns.values(), self._whiteners, strict=True):
                errors = _without_echoes(after_one @ whiten, after_two @ whiten)
                parts.append(np.where(has_value(table[:, columns])[:, None], errors, np.nan))
        return np.hstack(parts)

    def _beside_past(self, table: Floats, delay: int) -> Floats:
        past = np.full((len(table), len(self._remembered)), np.nan)
        past[delay:] = table[:-delay, self._remembered]
        return np.hstack([table[:, self._usable], past])

    def _centred(self, table: Floats, delay: int) -> Floats:
        return _complete(self._beside_past(table, delay) - self._mean, self._precision)


def _whitener(precision: Floats, own: Ints) -> Floats:
    """The symmetric root (ZCA) keeps each error closest to its own column, which can so be named."""
    sizes, axes = np.linalg.eigh(precision[np.ix_(own, own)])
    return np.asarray(precision[:, own] @ (axes / np.sqrt(sizes)) @ axes.T)


def _autocorrelation(table: Floats) -> Floats:
    centred = np.nan_to_num(table - np.nanmean(table, axis=0))
    return np.asarray((centred[1:] * centred[:-1]).sum(axis=0) / (centred**2).sum(axis=0))


def _fitting_rows(rows: int, width: int) -> Ints:
    """Enough rows to fit on, drawn at random: a stride could keep step with a daily cycle."""
    return np.random.default_rng(0).permutation(rows)[: _FITTING_ROWS_PER_COLUMN * width]


def _fit(rows: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """Mean and inverse covariance, refitted without the strangest rows so that faults are not learned."""
    kept = Donors(rows).fill(rows)
    for _ in range(_ROUNDS):
        mean, precision = _moments(kept, noise)
        centred = _complete(rows - mean, precision)
        strangeness = (centred @ precision * centred).sum(axis=1)
        kept = centred[strangeness <= np.quantile(strangeness, _FITTED_SHARE)] + mean
    return _moments(kept, noise)


def _moments(rows: Floats, noise: Floats) -> tuple[Floats, Floats]:
    return rows.mean(axis=0), np.asarray(np.linalg.inv(np.cov(rows.T) + np.diag(noise)))


def _complete(centred: Floats, precision: Floats) -> Floats:
    """Give each missing value its expectation under the rest of the row, where it causes no surprise."""
    missing = np.isnan(centred)
    if not missing.any():
        return centred
    gaps, filled = missing.sum(axis=1), np.where(missing, 0, centred)
    for count in np.unique(gaps[gaps > 0]):
        alike = np.flatnonzero(gaps == count)
        for rows in np.array_split(alike, 1 + len(alike) * count**2 // _CELLS_AT_ONCE):
            columns = np.nonzero(missing[rows])[1].reshape(-1, count)
            pull = np.take_along_axis(filled[rows] @ precision, columns, axis=1)
            blocks = precision[columns[:, :, None], columns[:, None, :]]
            filled[rows[:, None], columns] = -np.linalg.solve(blocks, pull[..., None])[..., 0]
    return filled


def _without_echoes(after_one: Floats, after_two: Floats) -> Floats:
    """The return from a spike is no second fault: judge that reading from the one before the spike."""
    size, bridged = (np.linalg.norm(residual, axis=1) for residual in (after_one, after_two))
    echo = (np.r_[0, size[:-1]] > size / 2) & (bridged < size / 2) & (size > 3 * np.median(size))
    return np.where(echo[:, None], after_two, after_one)
