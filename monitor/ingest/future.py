"""Keep a mistyped time from pushing an asset's next readings out of the window in which they are judged.

A row that leaps further than that window beyond its asset's latest is held. Rows that follow it show a real
gap; rows that go on behind it show a stray.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from connectors.formats.decoded import WHERE
from connectors.formats.unreadable import Unreadable
from connectors.layout import ReadingsSettings
from monitor.arrays import Ints
from monitor.clock import DAY, HOUR, span
from monitor.config.sections import MAX_ASSETS
from monitor.ingest.cells import place_name
from monitor.ingest.held import rearranged
from monitor.ingest.samples import set_aside
from monitor.ingest.stored import Stored

# How far a plant's clock may run ahead of ours.
_AHEAD_OF_NOW = HOUR
_AFTER_NOW = "the time is in the future; check the plant's clock and readings.timezone"
_FAR_AHEAD = "the time is far ahead of the readings around it"
_HELD = (
    "held, not refused: the time is far ahead of the asset's other readings. The row is taken within "
    "{hours} h, unless the asset's next readings are earlier"
)
# This many different times beyond a leap show a gap, and as many behind it show a stray.
_CONFIRMATIONS = 4
# Held rows are stored with every batch.
_MOST_HELD = 20_000


@dataclass
class _Leap:
    """An asset's held rows of one time."""

    # How many later readings were behind it.
    behind: int = 0
    # The wall clock when people were told of it.
    listed: int | None = None


@dataclass
class _Progress:
    """Of one asset."""

    latest: int
    # The long gap that its latest reading came after. A tank that is dipped monthly may take as long again.
    gap: int = 0
    leaps: dict[int, _Leap] = field(default_factory=dict)


class _Stray(NamedTuple):
    asset: str
    time: int
    listed: bool
    # The row that showed it. A later row with the same time may well be right.
    shown_at: int = 0


class FutureGuard:
    def __init__(self, layout: ReadingsSettings, stored: Stored, state: Any = None) -> None:
        every, self._stored = span(layout.every), stored
        self._leap = max(span(layout.window), 2 * every)
        self._patience = min(max(_CONFIRMATIONS * every, HOUR), DAY)
        # The tags of one reading have times this far apart, and count once.
        self._scan = max(min(span(layout.wait), every), 1) if layout.tagged else 1
        # The latest time of any asset.
        self.clock: int | None = state["clock"] if state else None
        self._assets: dict[str, _Progress] = {}
        self._held = pl.DataFrame()
        if state:
            self._restore(state)

    def state(self) -> Any:
        held = self._held.fill_nan(None).to_dict(as_series=False) if self._held.height else None
        assets = {
            name: [one.latest, one.gap, [[t, leap.behind, leap.listed] for t, leap in one.leaps.items()]]
            for name, one in self._assets.items()
            if one.gap or one.leaps
        }
        return {"clock": self.clock, "held": held, "assets": assets}

    def _restore(self, state: Any) -> None:
        for name, (latest, gap, leaps) in state.get("assets", {}).items():
            own = {time: _Leap(*leap) for time, *leap in leaps} if state["held"] else {}
            self._assets[name] = _Progress(latest, gap, own)
        if state["held"]:
            self._held = pl.DataFrame(state["held"]).cast({pl.Null: pl.String})
            self._held = self._held.with_columns(pl.col(r"^n\d+$").cast(pl.Float64).fill_null(np.nan))
            for name, time in self._held.select("asset", "time").rows():
                self._assets.setdefault(name, _Progress(state["clock"])).leaps.setdefault(time, _Leap())

    def follow_fields(self, before: Sequence[str], after: Sequence[str], *, tagged: bool) -> list[Unreadable]:
        """The config has changed since the state was stored. Gives the held rows that lose something."""
        if self._held.is_empty():
            return []
        self._held, listed = rearranged(self._held, before, after, tagged=tagged)
        left = set(self._held.select("asset", "time").rows() if self._held.height else ())
        for name, progress in self._assets.items():
            progress.leaps = {time: leap for time, leap in progress.leaps.items() if (name, time) in left}
        return listed

    def admit(self, samples: pl.DataFrame, now: int | None) -> tuple[pl.DataFrame, list[Unreadable]]:
        """The rows that go on, among them those held before, and the rows that are set aside."""
        rejected: list[Unreadable] = []
        if now is not None and samples.height and (future := samples["time"] > now + _AHEAD_OF_NOW).any():
            samples, rejected = samples.filter(~future), set_aside(samples.filter(future), _AFTER_NOW)
        if samples.is_empty():
            return samples, rejected
        strays = [stray for row in self._suspects(samples) for stray in self._follow(*row)]
        admitted, refused = self._sorted_out(samples, strays)
        if self._held.height > _MOST_HELD:
            # So many rows are no typing error.
            for progress in self._assets.values():
                self._advance(progress, max(progress.leaps, default=progress.latest))
            admitted = self._sorted_out(admitted, [])[0]
        return admitted, rejected + refused

    def flush(self, now: int | None) -> tuple[pl.DataFrame, list[Unreadable]]:
        """As `admit`, when the source has given all that it has. With None, it never will give more."""
        if self._held.is_empty():
            return self._held, []
        strays, untold = [], {}
        for name in self._held["asset"].unique(maintain_order=True):
            progress = self._assets[name]
            for time, leap in sorted(progress.leaps.items()):
                waited = now is None or (leap.listed is not None and now - leap.listed >= self._patience)
                if time not in progress.leaps:
                    continue
                if now is not None and not leap.behind and (waited or self._borne_out(time, now)):
                    self._advance(progress, time)
                elif waited:
                    strays.append(_Stray(name, time, progress.leaps.pop(time).listed is not None))
                elif leap.listed is None:
                    untold[name, time], leap.listed = 0, now
        admitted, refused = self._sorted_out(pl.DataFrame(), strays)
        if untold:
            reason = _HELD.format(hours=-(-self._patience // HOUR))
            refused += set_aside(self._held.filter(_before(self._held, untold, self._held.height)), reason)
        return admitted, refused

    def _borne_out(self, time: int, now: int) -> bool:
        """It is the present, by the wall clock or for the source's other assets."""
        with_others = self.clock is not None and -self._patience <= self.clock - time <= self._leap
        return with_others or now - time <= self._patience

    def _suspects(self, samples: pl.DataFrame) -> list[tuple[int, str, int]]:
        """The number, asset and time of the rows that need following. Other assets are brought up to date."""
        time, rows = pl.col("time"), samples.select("asset", "time").with_row_index("row")
        assets = (
            rows.group_by("asset")
            .agg(
                pl.col("row").first(),
                first=time.first(),
                start=time.head(5).quantile(0.5, "lower").cast(pl.Int64),
                last=time.max(),
                step=time.cum_max().diff().max().fill_null(0),
            )
            .rows()
        )
        if len(self._assets) > MAX_ASSETS:
            self._assets = {name: one for name, one in self._assets.items() if one.gap or one.leaps}
        # Another partition may have brought an asset further than is known here.
        long, known = self._leap // 2, self._assets
        unsure = [n for n, *_, last, _ in assets if n not in known or last - known[n].latest > long]
        stored = self._stored.latest(unsure) if unsure else {}
        reached, suspects = self._reached(samples["time"].to_numpy()), []
        for name, row, first, start, last, step in assets:
            if name not in known:
                known[name] = _Progress(stored.get(name, min(start, int(reached[row]))))
            progress = known[name]
            if stored.get(name, progress.latest) > progress.latest:
                self._advance(progress, stored[name])
            if progress.gap or progress.leaps or max(step, first - progress.latest) > long:
                suspects.append(name)
            else:
                progress.latest = max(progress.latest, last)
        return rows.filter(pl.col("asset").is_in(suspects)).rows() if suspects else []

    def _reached(self, times: Ints) -> Ints:
        """The source's clock before each row, by which a new asset's first rows are judged."""
        first = np.sort(times[:5])
        clock = first[(len(first) - 1) // 2] if self.clock is None else self.clock
        return np.maximum.accumulate(np.r_[clock, times])

    def _follow(self, row: int, name: str, time: int) -> Iterator[_Stray]:
        progress = self._assets[name]
        if time - progress.latest > self._leap + progress.gap:
            progress.leaps.setdefault(time, _Leap())
            sound = [held for held, leap in progress.leaps.items() if not leap.behind]
            if len({held // self._scan for held in sound}) >= _CONFIRMATIONS:
                self._advance(progress, min(sound))
        elif time > progress.latest:
            is_new_scan = time // self._scan > progress.latest // self._scan
            self._advance(progress, time)
            for held, leap in list(progress.leaps.items()):
                leap.behind += is_new_scan
                if leap.behind >= _CONFIRMATIONS:
                    yield _Stray(name, held, progress.leaps.pop(held).listed is not None, row)

    def _advance(self, progress: _Progress, time: int) -> None:
        """Held rows that this brings within reach go on too."""
        while True:
            if (step := time - progress.latest) >= self._scan:
                progress.gap = step if step > self._leap // 2 else 0
            progress.latest = max(progress.latest, time)
            progress.leaps.pop(time, None)
            if (
                not progress.leaps
                or (time := min(progress.leaps)) - progress.latest > self._leap + progress.gap
            ):
                return

    def _sorted_out(
        self, samples: pl.DataFrame, strays: list[_Stray]
    ) -> tuple[pl.DataFrame, list[Unreadable]]:
        """Divide these rows and the held ones into those that go on, are set aside, and are held."""
        held = {(name, time): samples.height for name, one in self._assets.items() for time in one.leaps}
        refused: list[Unreadable] = []
        if held or strays or self._held.height:
            old, samples = self._held.height, pl.concat([self._held, samples], how="diagonal_relaxed")
            stray = _before(samples, {one[:2]: one.shown_at for one in strays}, old)
            told = _before(samples, {one[:2]: one.shown_at for one in strays if one.listed}, old)
            waits = _before(samples, held, old) & ~stray
            refused, waiting = set_aside(samples.filter(stray & ~told), _FAR_AHEAD), samples.filter(waits)
            places = pl.Series(WHERE, [place and place_name(place) for place in waiting[WHERE]], pl.String)
            self._held = waiting.with_columns(places) if held else pl.DataFrame()
            samples = samples.filter(~stray & ~waits)
        if samples.height:
            self.clock = max(self.clock or 0, int(samples["time"].to_numpy().max()))
        return samples, refused


def _before(samples: pl.DataFrame, ends: dict[tuple[str, int], int], old: int) -> pl.Series:
    """The rows of these assets and times, up to a row of the batch. `old` held rows stand in front of it."""
    keys = enumerate(zip(samples["asset"].to_list(), samples["time"].to_list(), strict=True), -old)
    return pl.Series([row < ends.get(key, -old) for row, key in keys], dtype=pl.Boolean)
