"""What neither the previous reading nor the other instances predict about a reading."""

import numpy as np

from monitor.anomaly.batch.gaps import fill_gaps
from monitor.arrays import Floats, Ints

_LEAST_NOISE = 5e-4  # of a field's range
_LEAST_MEMORY = 0.4
_MOST_MISSING = 0.2
_ROWS_PER_COLUMN = 4
_FITTING_ROWS_PER_COLUMN = 500
_FITTED_SHARE = 0.95
_ROUNDS = 3
_CELLS_AT_ONCE = 1 << 22


def whitened_residuals(table: Floats, steps: Floats, groups: list[Ints]) -> list[Floats | None]:
    """For each group of columns, its errors of prediction in standard deviations, made uncorrelated.

    One Gaussian over each row and its predecessor holds all the regressions. `steps` is the resolution
    of each column. A group gets None where there are too few rows, or nothing to go by.
    """
    varies = np.nanmax(table, axis=0) - np.nanmin(table, axis=0) > _LEAST_NOISE
    usable = np.flatnonzero(varies & (np.isnan(table).mean(axis=0) <= _MOST_MISSING))
    # In a table that is no time series no column has a memory, and row order plays no part.
    remembered = usable[_autocorrelation(table[:, usable]) > _LEAST_MEMORY]
    width = len(usable) + len(remembered)
    if width < 2 or len(table) < _ROWS_PER_COLUMN * width:
        return [None] * len(groups)

    noise = _LEAST_NOISE**2 + steps[np.r_[usable, remembered]] ** 2 / 4
    after_one, after_two = (np.hstack([table[:, usable], _delay(table[:, remembered], n)]) for n in (1, 2))
    mean, precision = _fit(after_one[_fitting_rows(len(table), width)], noise)
    after_one, after_two = (_complete(rows - mean, precision) for rows in (after_one, after_two))

    residuals: list[Floats | None] = []
    for group in groups:
        own = np.flatnonzero(np.isin(usable, group))
        if not len(own):
            residuals.append(None)
            continue
        whiten = np.linalg.solve(np.linalg.cholesky(precision[np.ix_(own, own)]), precision[own]).T
        residuals.append(_without_echoes(after_one @ whiten, after_two @ whiten))
    return residuals


def _autocorrelation(table: Floats) -> Floats:
    centred = np.nan_to_num(table - np.nanmean(table, axis=0))
    return np.asarray((centred[1:] * centred[:-1]).sum(axis=0) / (centred**2).sum(axis=0))


def _delay(table: Floats, rows: int) -> Floats:
    return np.vstack([np.full((rows, table.shape[1]), np.nan), table[:-rows]])


def _fitting_rows(rows: int, width: int) -> Ints:
    """Enough rows to fit on, drawn at random: a stride could keep step with a daily cycle."""
    return np.random.default_rng(0).permutation(rows)[: _FITTING_ROWS_PER_COLUMN * width]


def _fit(rows: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """Mean and inverse covariance, refitted without the strangest rows so that faults are not learned."""
    kept = fill_gaps(rows)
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
