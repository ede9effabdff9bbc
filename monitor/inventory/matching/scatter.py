"""The noise of a tank's readings, against which its movements are told and checked."""

import numpy as np
import polars as pl

from monitor.arrays import Bools, Floats
from monitor.inventory.matching.gauged import Gauged
from monitor.inventory.noise import DISTURBANCE

# The noise is taken from this many readings, if at least so many of them are quiet.
MEMORY, _FEWEST = 150, 12
# Four in five normal errors are within 1.28 standard deviations. The rest may be trucks without a ticket.
_QUANTILE, _NORMAL = 0.8, 1.28
# Of the largest stock: the most that is believed of a noise that nobody has measured. It is 3 mm in 3 m.
_MOST = 1e-3


def noise_of(gauged: Gauged, ticketed: Bools) -> Floats:
    """Of each reading. It is the balance's own figure, where the balance has seen the tank at rest.

    Behind an outlet that is always open it never has, and its first guess would hide a truck. There the
    steps without a ticket show the noise. Their whole scatter, which is that of two readings, is given to
    each, to leave room for errors that change slowly.
    """

    def by_reading(steps: Floats) -> pl.Series:
        return pl.Series(np.append(np.nan, steps)[: len(gauged.times)], nan_to_null=True)

    quiet = by_reading(np.where(ticketed | (gauged.inferred == 0), np.nan, np.abs(gauged.change)))
    scatter = quiet.rolling_quantile(_QUANTILE, "higher", MEMORY, min_samples=_FEWEST).to_numpy() / _NORMAL
    rests = by_reading(1.0 * (gauged.inferred == 0)).rolling_sum(MEMORY, min_samples=1).to_numpy()
    size = pl.Series(gauged.stock).rolling_max(MEMORY, min_samples=1).to_numpy()
    known = np.where(rests >= _FEWEST, gauged.noise, np.fmin(gauged.noise, _MOST * size))
    # A gauge with a deadband stands quite still at rest, and then leaps.
    return np.asarray(np.maximum(np.fmin(known, scatter), DISTURBANCE * size))
