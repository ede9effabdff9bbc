"""Put fields on one scale, so that a distance over several of them means something. NaN stays NaN.

Each scale is fitted to the values that it is constructed with, and then called on any.
"""

import math
from collections.abc import Callable, Mapping

import numpy as np

from monitor.arrays import Floats, Ints

_MOST_CATEGORIES = 64
_TAIL = 0.0025
_HEAVY_SKEW = 10
_FEWEST_GAUGE_STEPS = 20

Scale = Callable[[Floats], Floats]


class OneHot:
    """A column per category, any two of them a distance of 1 apart. The rarest share a place."""

    def __init__(self, codes: Floats) -> None:
        self._seen, first, counts = np.unique(codes[~np.isnan(codes)], return_index=True, return_counts=True)
        self._commonest = self._seen[np.lexsort([first, -counts])[:_MOST_CATEGORIES]]

    def __call__(self, codes: Floats) -> Floats:
        flags = np.column_stack([codes[:, None] == self._commonest, ~np.isin(codes, self._seen)])
        return np.where(np.isnan(codes)[:, None], np.nan, flags * math.sqrt(0.5))


class UnitRange:
    """The least value becomes 0 and the greatest 1."""

    def __init__(self, values: Floats) -> None:
        self._least = float(np.nanmin(values))
        self._width = float(np.nanmax(values) - self._least) or 1.0

    def __call__(self, values: Floats) -> Floats:
        return (values - self._least) / self._width


class RobustRange:
    """Scale the middle 99.5% to a width of 1.

    What lies further out grows only logarithmically, so one wild value hides no other. The width is
    at least `least_steps` last digits, so a gauge that merely flickers does not seem to swing.
    """

    def __init__(self, values: Floats, least_steps: float) -> None:
        known = values[~np.isnan(values)]
        low, middle, high = quantiles = np.quantile(known, [_TAIL, 0.5, 1 - _TAIL])
        digit = _last_digit(known)
        # In a flag or a small count, a step of one is an event and no flicker.
        step = digit if least_steps and abs(middle) >= _FEWEST_GAUGE_STEPS * digit else 0.0
        self._log_from = 0.0
        if known.min() >= 0 and high - middle > _HEAVY_SKEW * (middle - low):
            self._log_from = max(digit, np.quantile(known[known > 0], 0.1) / 10, high * 1e-12, 1e-100)
            step /= self._log_from + middle
        low, self._middle, high = self._untailed(quantiles)
        self._width = max((high - low) or np.ptp(self._untailed(known)), least_steps * step, 1e-100)
        self.resolution: float = step / self._width

    def _untailed(self, values: Floats) -> Floats:
        return np.sign(values) * np.log1p(np.abs(values) / self._log_from) if self._log_from else values

    def __call__(self, values: Floats) -> Floats:
        offset: Floats = (self._untailed(values) - self._middle) / self._width
        size = np.abs(offset)
        return np.where(size > 1, np.sign(offset) * (1 + np.log(np.maximum(size, 1))), offset)


def _last_digit(known: Floats) -> float:
    """The decimal place to which the values were rounded; 0 if they were not."""
    for places in range(7):
        scaled = known * 10.0**places
        if np.abs(scaled - np.rint(scaled)).max() < 1e-4:
            return 10.0**-places
    return 0.0


def side_by_side(scales: Mapping[int, Scale], values: Floats) -> tuple[Floats, Ints]:
    """The scaled fields as one table, and the field that each of its columns came from."""
    parts = [np.column_stack([scale(values[:, field])]) for field, scale in scales.items()]
    fields = np.repeat(np.array(list(scales), np.int64), [part.shape[1] for part in parts])
    return np.hstack([np.empty((len(values), 0)), *parts]), fields


def leading_field(by_column: Floats, fields: Ints) -> Ints:
    """For each row, the field whose columns add up to the most."""
    distinct = np.unique(fields)
    totals = np.column_stack([by_column[:, fields == field].sum(axis=1) for field in distinct])
    return np.asarray(distinct[totals.argmax(axis=1)])
