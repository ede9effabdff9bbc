"""What a replay has to say of one tank's books, beside its incidents."""

from monitor.arrays import Ints
from monitor.engine.lapses import HourLost, Lapse, hours_lost, lapse_in, reasons_of, spoils_a_day
from monitor.engine.unconfirmed import UnconfirmedMovements
from monitor.inventory.learned import Learned
from monitor.records import Records


class TankHistory:
    def __init__(self) -> None:
        self.unconfirmed = UnconfirmedMovements()
        self.learned: Learned | None = None
        # From the end of the warm-up to the latest reading.
        self._first = self._last = 0
        self._lost: dict[tuple[int, int], int] = {}

    def add(self, times: Ints, ledger: Records, warmup: int) -> None:
        """The first `warmup` of these readings belong to the warm-up."""
        if warmup:
            self._first = self._last = int(times[warmup - 1])
        times, ledger = times[warmup:], ledger[warmup:]
        if len(times):
            for hour, reason, length in hours_lost(self._last, times, reasons_of(ledger, 0)):
                self._lost[hour, reason] = self._lost.get((hour, reason), 0) + length
            self.unconfirmed.add(times, ledger)
            self._last = int(times[-1])

    @property
    def lapse(self) -> Lapse | None:
        """After the warm-up, and only if it took most of a day at least once."""
        hours = [HourLost(*key, length) for key, length in self._lost.items()]
        return lapse_in(hours) if spoils_a_day(hours, self._first, self._last) else None

    @property
    def judged_share(self) -> float:
        """Of the time after the warm-up."""
        length = self._last - self._first
        return 1 - sum(self._lost.values()) / length if length else 0.0
