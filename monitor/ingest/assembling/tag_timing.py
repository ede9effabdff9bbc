"""When in its closed slots a tag gave the value that counted.

The store has each reading's values, but not their own times. A collector is regular, so a few runs of
slots describe them all. Times here are offsets from the time of the slot's reading.
"""

from bisect import bisect_right
from typing import Any, NamedTuple

from monitor.clock import SECOND
from monitor.ingest.assembling.slot import Grid, Value

# These are stored with every batch. One odd slot takes two more runs, so this keeps the last two exact.
_MOST_RUNS = 5
# Offsets this close count as the same: a scan of a few thousand tags takes about that long.
_JITTER = 5 * SECOND


class Run(NamedTuple):
    """From the slot `first` up to the next run."""

    first: int
    # Whether some of its slots had no value of the tag. If none had, the other members are None.
    gaps: bool = True
    # The offsets of the values that counted.
    oldest: int | None = None
    newest: int | None = None
    # The newest offset of a value that gave way.
    superseded: int | None = None

    def joined(self, later: "Run") -> "Run":
        def among(*offsets: int | None) -> list[int]:
            return [offset for offset in offsets if offset is not None]

        return Run(
            self.first,
            self.gaps or later.gaps,
            min(among(self.oldest, later.oldest), default=None),
            max(among(self.newest, later.newest), default=None),
            max(among(self.superseded, later.superseded), default=None),
        )

    def steady(self, within: int) -> bool:
        if self.oldest is None or self.newest is None:
            return True
        return self.newest - self.oldest <= within and (
            self.superseded is None or self.superseded < self.oldest
        )


class TagTiming:
    def __init__(self, grid: Grid, state: Any = ()) -> None:
        self._grid = grid
        self.runs = [Run(*run) for run in state]

    def run_of(self, slot: int) -> Run:
        """Before the first run, all that is known is that no value is much newer than its reading."""
        at = bisect_right(self.runs, slot, key=lambda run: run.first)
        return self.runs[at - 1] if at else Run(slot, True, -self._grid.every, -self._grid.tolerance)

    def counts(self, slot: int, offset: int, filled: bool) -> bool | None:
        """Whether a late value is as new as the one that counted. None if there is no telling."""
        run = self.run_of(slot)
        if run.oldest is None or run.newest is None or offset >= run.newest or (run.gaps and not filled):
            return True
        if offset < run.oldest:
            return False
        return run.steady(self._grid.tolerance) or None

    def note(self, slot: int, time: int, value: Value | None, closed: int) -> None:
        """The slot's reading has this `time` and `value`. The asset's last closed slot is `closed`."""
        offset, superseded = (
            (value.time - time, value.superseded and value.superseded - time) if value else (None, None)
        )
        alike = (not value, offset, offset, superseded)
        if self.runs and slot == closed and self.runs[-1][1:] == alike:
            return
        new = Run(slot, *alike)
        at = bisect_right(self.runs, slot, key=lambda run: run.first)
        if at and (old := self.runs[at - 1]).gaps == new.gaps and (old.oldest is None) == (not value):
            both = old.joined(new)
            if both.steady(min(_JITTER, self._grid.tolerance)):
                self.runs[at - 1] = both
                return
        following = slot + self._grid.every
        runs = {run.first: run for run in self.runs}
        if following <= closed:
            runs[following] = self.run_of(following)._replace(first=following)
        self.runs = [run for _, run in sorted((runs | {slot: new}).items())]
        while len(self.runs) > _MOST_RUNS:
            self._join_two()

    def _join_two(self) -> None:
        """The oldest two that stay steady together, or else the oldest."""
        pairs = [run.joined(later) for run, later in zip(self.runs, self.runs[1:-1], strict=False)]
        at = next((at for at, both in enumerate(pairs) if both.steady(self._grid.tolerance)), 0)
        self.runs[at : at + 2] = [pairs[at]]
