"""Let a row with missing fields be scored by the fields it has."""

import numpy as np

from monitor.arrays import Floats

_MOST_DONORS = 1024
_ROWS_AT_ONCE = 2048


def fill_gaps(points: Floats) -> Floats:
    """Complete each row from the most similar of the fullest rows, so that a gap adds no strangeness.

    A mean would put the row between the operating modes, where nothing else is.
    """
    missing = np.isnan(points)
    gaps = missing.sum(axis=1)
    if not gaps.any():
        return points
    enough = np.quantile(gaps, 0.1, method="lower")
    fullest = np.flatnonzero(gaps <= enough)
    donors = points[fullest[:: -(-len(fullest) // _MOST_DONORS)]]
    donors = np.where(np.isnan(donors), np.nanmedian(points, axis=0), donors)

    filled, incomplete = np.nan_to_num(points), np.flatnonzero(gaps)
    for rows in np.array_split(incomplete, 1 + len(incomplete) // _ROWS_AT_ONCE):
        # Squared distance over the fields that each row has, less a term that is the same for all donors.
        distance = ~missing[rows] @ (donors**2).T - 2 * filled[rows] @ donors.T
        filled[rows] = np.where(missing[rows], donors[distance.argmin(axis=1)], points[rows])
    return filled
