"""From the plant's clock to UTC, across clock changes."""

from collections.abc import Callable

import numpy as np
import polars as pl

from connectors.formats.times import in_utc
from connectors.layout import ReadingsSettings
from monitor.arrays import Bools, Ints
from monitor.clock import span


class LocalClock:
    """When the clocks go back, a series is in the repeated hour's second pass once its times step back."""

    def __init__(self, layout: ReadingsSettings, passed: dict[str, int]) -> None:
        self._zone, self._every = layout.timezone, span(layout.every)
        # By series, the latest time given out inside a repeated hour.
        self.passed = passed

    def to_utc(self, local: Ints, series: Callable[[int], str]) -> tuple[Ints, Bools]:
        """The times, and which of them the clock skipped. `series` names the asset or tag of a row."""
        if self._zone == "UTC":
            return local, np.zeros(len(local), bool)
        earliest = in_utc(pl.Series(local), self._zone, "earliest")
        times = earliest.fill_null(0).to_numpy(writable=True)
        latest = in_utc(pl.Series(local), self._zone, "latest").fill_null(0).to_numpy()
        repeated = np.flatnonzero(times != latest)
        newest_first = np.sign(np.diff(local)).sum() < -2
        for row in repeated[::-1] if newest_first else repeated:
            key, first, shift = series(row), int(times[row]), int(latest[row] - times[row])
            behind = self.passed.get(key, first - 1) - first
            # The same time twice is a second pass only if readings come often enough to fall in both.
            if 0 < behind < 2 * shift or (behind == 0 and shift <= self._every < 2 * shift):
                times[row] = latest[row]
            self.passed[key] = int(times[row])
        return times, earliest.is_null().to_numpy()
