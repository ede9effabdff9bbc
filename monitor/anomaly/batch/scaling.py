"""Put fields on one scale, so that a distance over several of them means something. NaN stays NaN."""

import math

import numpy as np

from monitor.arrays import Floats

_MOST_CATEGORIES = 64
_TAIL = 0.0025
_HEAVY_SKEW = 10
_FEWEST_GAUGE_STEPS = 20


def one_hot(codes: Floats) -> Floats:
    """A column per category, any two of them a distance of 1 apart. The rarest share a place."""
    missing = np.isnan(codes)
    levels, first, counts = np.unique(codes[~missing], return_index=True, return_counts=True)
    commonest = levels[np.lexsort([first, -counts])[:_MOST_CATEGORIES]]
    return np.where(missing[:, None], np.nan, (codes[:, None] == commonest) * math.sqrt(0.5))


def unit_range(values: Floats) -> Floats:
    """The least value becomes 0 and the greatest 1."""
    shifted = values - np.nanmin(values)
    return np.asarray(shifted / (np.nanmax(shifted) or 1))


def robust_range(values: Floats, least_steps: float) -> tuple[Floats, float]:
    """Scale the middle 99.5% to a width of 1; also return the size of the last digit on that scale.

    What lies further out grows only logarithmically, so one wild value hides no other. The width is
    at least `least_steps` last digits, so a gauge that merely flickers does not seem to swing.
    """
    known = values[~np.isnan(values)]
    low, middle, high = np.quantile(known, [_TAIL, 0.5, 1 - _TAIL])
    digit = _last_digit(known)
    # In a flag or a small count, a step of one is an event and no flicker.
    step = digit if least_steps and abs(middle) >= _FEWEST_GAUGE_STEPS * digit else 0.0
    if known.min() >= 0 and high - middle > _HEAVY_SKEW * (middle - low):
        small = max(digit, np.quantile(known[known > 0], 0.1) / 10, high * 1e-12)
        step /= small + middle
        values, low, middle, high = (np.log1p(v / small) for v in (values, low, middle, high))
    width = max((high - low) or np.nanmax(values) - np.nanmin(values), least_steps * step, 1e-100)
    offset = (values - middle) / width
    size = np.abs(offset)
    return np.where(size > 1, np.sign(offset) * (1 + np.log(np.maximum(size, 1))), offset), step / width


def _last_digit(known: Floats) -> float:
    """The decimal place to which the values were rounded; 0 if they were not."""
    for places in range(7):
        scaled = known * 10.0**places
        if np.abs(scaled - np.rint(scaled)).max() < 1e-4:
            return 10.0**-places
    return 0.0
