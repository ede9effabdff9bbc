"""Let a row with missing fields be scored by the fields it has."""

import numpy as np

from monitor.arrays import Floats

_MOST_DONORS = 1024
_ROWS_AT_ONCE = 256


class Donors:
    """The fullest rows. The most similar of them completes a row, so that a gap adds no strangeness.

    A mean would put the row between the operating modes, where nothing else is.
    """

    def __init__(self, points: Floats) -> None:
        gaps = np.isnan(points).sum(axis=1)
        fullest = np.flatnonzero(gaps <= np.quantile(gaps, 0.1, method="lower"))
        self._rows = points[fullest[:: -(-len(fullest) // _MOST_DONORS)]]
        if np.isnan(self._rows).any():
            self._rows = np.where(np.isnan(self._rows), np.nanmedian(points, axis=0), self._rows)

    def fill(self, points: Floats) -> Floats:
        missing, donors = np.isnan(points), self._rows
        if not missing.any():
            return points
        filled, incomplete = np.nan_to_num(points), np.flatnonzero(missing.any(axis=1))
        for start in range(0, len(incomplete), _ROWS_AT_ONCE):
            # A product of another shape may round otherwise, and so choose another of two equal donors.
            rows = np.resize(incomplete[start : start + _ROWS_AT_ONCE], _ROWS_AT_ONCE)
            # Squared distance over the fields that each row has, less a term that is the same for all donors.
            distance = ~missing[rows] @ (donors**2).T - 2 * filled[rows] @ donors.T
            filled[rows] = np.where(missing[rows], donors[distance.argmin(axis=1)], points[rows])
        return filled
