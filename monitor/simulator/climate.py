"""Simulated weather, and quantities that follow it slowly."""

import math

import numpy as np
import polars as pl

from monitor.arrays import Floats


def lagged(values: Floats, step: float, lag: float) -> Floats:
    """What a body with the time constant `lag` makes of `values`, which are `step` apart."""
    return pl.Series(values).ewm_mean(alpha=-math.expm1(-step / lag), adjust=False).to_numpy()


def wander(rng: np.random.Generator, count: int, step: float, lag: float) -> Floats:
    """Noise of unit variance that remembers its past for about `lag`."""
    shocks = rng.standard_normal(count)
    shocks[1:] /= math.sqrt(math.tanh(step / lag / 2))
    return lagged(shocks, step, lag)


def daily_swing(days: Floats) -> Floats:
    """Between -1 and 1, warmest in mid-afternoon."""
    return np.cos(2 * np.pi * (days - 15 / 24))


def air_temperature(rng: np.random.Generator, days: Floats, step: float) -> Floats:
    """A temperate coast, starting in spring: seasons, spells of weather, day and night."""
    season: Floats = 12 + 10 * np.sin(2 * np.pi * days / 365.25)
    return season + 2.5 * wander(rng, len(days), step, 4) + 4 * daily_swing(days)
