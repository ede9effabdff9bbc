"""Keep a time far in the future from making every later reading late."""

from typing import Any

import numpy as np
import polars as pl

from connectors.formats.decoded import WHERE, Unreadable
from connectors.layout import ReadingsSettings
from monitor.arrays import Bools, Ints
from monitor.clock import DAY, HOUR, span
from monitor.ingest.cells import place_name
from monitor.ingest.samples import set_aside

# How far a plant's clock may run ahead of ours.
AHEAD_OF_NOW = HOUR
AFTER_NOW = "the time is in the future; check the plant's clock and readings.timezone"
FAR_AHEAD = "the time is far ahead of the readings around it"
# A leap is a real gap in the data once this many different times follow it.
_CONFIRMING_TIMES = 4
_MOST_HELD = 20_000


class FutureGuard:
    """Without a wall clock, rows that leap ahead are held until the next rows follow them or do not."""

    def __init__(self, layout: ReadingsSettings, state: Any = None) -> None:
        self._leap = max(25 * DAY, 100 * span(layout.every))
        self.clock: int | None = state["clock"] if state else None
        self._held = pl.DataFrame()
        if state and state["held"]:
            self._held = pl.DataFrame(state["held"]).cast({pl.Null: pl.String})
            self._held = self._held.with_columns(pl.col(r"^n\d+$").cast(pl.Float64).fill_null(np.nan))

    def state(self) -> Any:
        held = self._held.fill_nan(None).to_dict(as_series=False) if self._held.height else None
        return {"clock": self.clock, "held": held}

    def admit(self, samples: pl.DataFrame, now: int | None) -> tuple[pl.DataFrame, list[Unreadable]]:
        if self._held.height:
            samples = pl.concat([self._held, samples], how="diagonal_relaxed")
            self._held = pl.DataFrame()
        if samples.is_empty():
            return samples, []
        times = samples["time"].to_numpy()
        if now is None:
            refused, end = self._by_own_clock(times)
            if end < len(times):
                places = pl.Series(WHERE, [place_name(place) for place in samples[WHERE][end:]])
                self._held, samples, refused = (
                    samples[end:].with_columns(places),
                    samples[:end],
                    refused[:end],
                )
        else:
            refused = times > now + AHEAD_OF_NOW
            if not refused.all():
                self.clock = max(self.clock or 0, int(times[~refused].max()))
        if not refused.any():
            return samples, []
        return samples.filter(~refused), set_aside(
            samples.filter(refused), FAR_AHEAD if now is None else AFTER_NOW
        )

    def give_up(self) -> list[Unreadable]:
        """At the end of the data, nothing can confirm what is held."""
        held, self._held = self._held, pl.DataFrame()
        return set_aside(held, FAR_AHEAD)

    def _by_own_clock(self, times: Ints) -> tuple[Bools, int]:
        """Which rows are refused, and the row from which it is too early to say."""
        refused = np.zeros(len(times), bool)
        first = np.sort(times[:5])
        clock = int(first[(len(first) - 1) // 2]) if self.clock is None else self.clock
        reached = np.maximum.accumulate(np.r_[clock, times])
        if (times - reached[:-1] <= self._leap).all():
            self.clock = int(reached[-1])
            return refused, len(times)
        start, leaps = 0, set[int]()
        for row, time in enumerate(times.tolist()):
            if time - clock <= self._leap:
                refused[start:row] = True
                clock, start, leaps = max(clock, time), row + 1, set()
                continue
            leaps.add(time)
            if len(leaps) >= _CONFIRMING_TIMES or row - start >= _MOST_HELD:
                refused[start:row] = times[start:row] - time > self._leap
                clock, start, leaps = max(t for t in leaps if t - time <= self._leap), row + 1, set()
        self.clock = clock
        return refused, start
