"""A run of outliers: Page's cumulative sum (1954) opens it, and a calm that lasts closes it."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from monitor.arrays import Bools, Ints
from monitor.clock import HOUR, MINUTE

# An outlier adds at least what another reading takes off, so a mild shift opens it too, if it lasts.
_MOST_PER_READING, _FADE_PER_READING = 2.0, 0.25
# A fault that comes and goes is one incident: it must stay away for a quarter of the time it has lasted.
_CALM_READINGS, _CALM_SHARE, _LEAST_CALM, _MOST_CALM = 6, 0.25, 10 * MINUTE, 12 * HOUR
_RENEWING = 1.5  # the evidence that keeps it open; the outliers of health fall short of it


@dataclass
class Episode:
    evidence: float = 0.0
    onset: int = 0
    last_outlier: int = 0
    calm_readings: int = 0
    is_open: bool = False
    # For each column that led a reading behind the evidence: its votes, and its latest value and expectation.
    suspects: dict[str, list[float]] = field(default_factory=dict)

    def add(self, time: int, score: float, enough: float) -> bool:
        """An outlier. True when that opens it."""
        was_open = self.is_open
        if not (was_open or self.evidence):
            self.onset, self.suspects = time, {}
        self.evidence += min(max(score - 1, _FADE_PER_READING), _MOST_PER_READING)
        if self.evidence >= _RENEWING or not was_open:
            self.last_outlier, self.calm_readings = time, 0
        self.is_open |= self.evidence >= enough
        if self.is_open:
            self.evidence = min(self.evidence, _RENEWING + 1)
        return self.is_open and not was_open

    def calm_down(self, times: Ints, standing: Bools) -> int | None:
        """Readings that are no outliers. Gives the row that closes it: never one with a `standing` cell."""
        closing = None
        if self.is_open:
            calm = min(max(int(_CALM_SHARE * (self.last_outlier - self.onset)), _LEAST_CALM), _MOST_CALM)
            by_count = _CALM_READINGS - 1 - self.calm_readings
            row = max(by_count, int(times.searchsorted(self.last_outlier + calm)))
            if row < len(times) and len(free := np.flatnonzero(~standing[row:].any(axis=1))):
                closing = row + int(free[0])
                self.close()
        self.evidence = max(0.0, self.evidence - _FADE_PER_READING * len(times))
        self.calm_readings += len(times)
        return closing

    def shadow(self, other: Self) -> None:
        """Open with it, unless open already."""
        if not self.is_open:
            vars(self).update(vars(other), suspects=dict(other.suspects))

    def close(self) -> None:
        self.is_open, self.evidence = False, 0.0
