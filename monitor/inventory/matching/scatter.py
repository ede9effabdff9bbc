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
_ROLLING = (
    pl.col("stock").rolling_max(MEMORY, min_samples=1),
    pl.col("quiet", "open").rolling_quantile(_QUANTILE, "higher", MEMORY, min_samples=_FEWEST) / _NORMAL,
)


def noise_of(gauged: Gauged, ticketed: Bools) -> Floats:
    """Of each reading. It is the balance's own figure, as far as the steps without a ticket bear it out.

    The balance knows no tickets. It takes trucks that load between two readings for noise, and behind an
    outlet that is always open it keeps its first guess. Either figure would hide a truck.
    """
    # The scatter of a whole step is given to each reading, to leave room for errors that change slowly.
    quiet = np.append(np.nan, np.where(ticketed, np.nan, np.abs(gauged.change)))[: len(gauged.times)]
    is_open = np.append(False, gauged.inferred != 0)[: len(gauged.times)]
    columns = (
        pl.Series("stock", gauged.stock),
        pl.Series("quiet", quiet, nan_to_null=True),
        pl.Series("open", np.where(is_open, quiet, np.nan), nan_to_null=True),
    )
    size, scatter, while_open = (one.to_numpy() for one in pl.DataFrame(columns).select(_ROLLING))
    most = np.fmax(_MOST * size, scatter)
    # A gauge with a deadband stands quite still at rest, and then leaps.
    return np.asarray(np.maximum(np.fmin(np.fmin(gauged.noise, most), while_open), DISTURBANCE * size))
