"""What a warm-up says about each field's resolution, and which of its values are faults."""

import math

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.compiled import step

SMALLEST, LARGEST = 1e-50, 1e50  # sizes whose ratio can still be squared
LEAST_VALUES = 8  # a field with fewer is not judged yet
CONSTANT_RESOLUTION = 1e-3  # assumed, relative to its value, of a field that has never moved
COARSEST_RESOLUTION = 0.1  # relative: a wider gap between two values is a switch, not rounding
ROUNDING_NOISE = 1e-12  # relative: a narrower one comes from arithmetic
TAIL, FENCE = 0.05, 3.0  # a wild value lies this many times the central range beyond that range
MOST_WILD = 8  # more of them than this are a way of operating


@step
def bounded(value: float) -> float:
    return value if math.isnan(value) else min(max(value, -LARGEST), LARGEST)


def resolutions(values: Floats) -> Floats:
    """The smallest step that each field takes."""
    ordered = np.sort(values, axis=0)
    size = np.fmax.reduce(np.abs(ordered), axis=0, initial=0)
    gaps = ordered[1:] - ordered[:-1]
    smallest = np.where(gaps > ROUNDING_NOISE * size, gaps, np.inf).min(axis=0, initial=np.inf)
    assumed = CONSTANT_RESOLUTION * np.where(size > 0, size, 1)
    found = np.where(smallest < np.inf, np.minimum(smallest, COARSEST_RESOLUTION * size), assumed)
    return np.maximum(found, SMALLEST)


def without_faults(values: Floats, resolution: Floats) -> Floats:
    """Blank the few wild values of each field, which would otherwise pass for its noise."""
    ordered, fields = np.sort(values, axis=0), np.arange(values.shape[1])
    last = np.maximum((values == values).sum(axis=0) - 1, 0)
    tail = np.ceil(TAIL * last).astype(np.int64)
    low, high = ordered[tail, fields], ordered[last - tail, fields]
    margin = FENCE * (high - low + resolution)
    wild = (values < low - margin) | (values > high + margin)
    few = wild.sum(axis=0) <= MOST_WILD
    return np.where(wild & few, np.nan, values)


def complete_rows(values: Floats) -> tuple[Floats, Ints]:
    """The readings without gaps, and the rows that they come from.

    Incomplete rows are dropped while enough remain. Otherwise a gap borrows another value of its
    field, which keeps the field's spread and only understates its relations.
    """
    missing = np.isnan(values)
    rows = np.flatnonzero(~missing.any(axis=1))
    if len(rows) < max(LEAST_VALUES, len(values) // 3):
        rows, values, donors = np.arange(len(values)), values.copy(), np.random.default_rng(0)
        for field, gaps in zip(values.T, missing.T, strict=True):
            field[gaps] = 0 if gaps.all() else donors.choice(field[~gaps], gaps.sum())
    return values.take(rows, axis=0), rows
