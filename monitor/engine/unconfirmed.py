"""The falls that a tank's ledger has booked as shipped without evidence."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.inventory.ledger import is_booked
from monitor.records import Records

# In m³. A total that is carried across a rebuild may move by a rounding error.
_ROUNDING = 1e-6


@dataclass(frozen=True)
class UnconfirmedMovement:
    # The readings before and after the fall.
    start: int
    end: int
    volume_m3: float


class UnconfirmedMovements:
    """Collects them from one tank's entries, in batches of any size."""

    def __init__(self) -> None:
        self.found: list[UnconfirmedMovement] = []
        self._time: Ints = np.empty(0, np.int64)
        self._total: Floats = np.empty(0)

    def add(self, times: Ints, ledger: Records) -> None:
        booked = is_booked(ledger)
        times = np.concatenate([self._time, times[booked]])
        totals = np.concatenate([self._total, ledger["unconfirmed_m3"][booked]])
        self._time, self._total = times[-1:].copy(), totals[-1:].copy()
        falling = np.diff(totals) > _ROUNDING
        for first, last in np.flatnonzero(np.diff(falling, prepend=False, append=False)).reshape(-1, 2):
            start, volume = int(times[first]), float(totals[last] - totals[first])
            if self.found and self.found[-1].end == start:
                begun = self.found.pop()
                start, volume = begun.start, begun.volume_m3 + volume
            self.found.append(UnconfirmedMovement(start, int(times[last]), volume))


def unconfirmed_in(times: Ints, ledger: Records) -> list[UnconfirmedMovement]:
    """Oldest first. Falls in consecutive steps are one movement."""
    movements = UnconfirmedMovements()
    movements.add(times, ledger)
    return movements.found
