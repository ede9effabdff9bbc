"""When a source and its assets were heard from, kept as the stretches in which they were not."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monitor.arrays import Ints
from monitor.clock import MINUTE
from monitor.ingest.probation import PROBATION

# The end of a stretch that has none yet.
OPEN = 2**63 - 1
# An asset that reports less often than `readings.every` shows it in this many readings.
PACE_READINGS = 16
# One or two lost readings are everyday noise on a plant network.
MISSED_READINGS = 3
_LEAST_PATIENCE = 5 * MINUTE
# Most questions about a source are settled by this many of its open gaps.
_FIRST_FEW = 8

# By asset: the times of its last `PACE_READINGS` readings before those added, oldest first.
Recall = Callable[[Sequence[str]], Mapping[str, Ints]]
# How many readings count for an asset before those added. `PROBATION` stands for any more.
Credit = Callable[[str], int]


def patience(spacing: int) -> int:
    """A gap longer than this is silence."""
    return max((2 * MISSED_READINGS + 1) * spacing // 2, _LEAST_PATIENCE)


def has_silence(since: int, times: Ints, spacing: int) -> bool:
    """Among an asset's readings, which follow its reading at `since`."""
    limit = patience(spacing)
    return bool(times[-1] - since > limit and np.diff(times, prepend=since).max() > limit)


def shortest_lull(every: int) -> int:
    """No shorter pause of a whole source can be why an asset is overdue."""
    return patience(every) // 2


@dataclass(frozen=True)
class Gap:
    """From one reading of an asset to its next."""

    asset: str
    start: int
    end: int
    # The median over the readings before it, and at least `readings.every`.
    spacing: int
    # It began at the asset's first reading or on probation, so only later readings show it to be silence.
    early: bool = False

    @property
    def patience(self) -> int:
        return patience(self.spacing)

    @property
    def due(self) -> int:
        return self.start + self.patience


class Timeline:
    """Each asset's readings must come in time order. The assets may come in any.

    An asset counts for its source once its probation has ended and its readings span `every`: a burst of
    rows under a junk name is no regular reporting.
    """

    def __init__(self, every: int, credit: Credit = lambda _: 0, recall: Recall = lambda _: {}) -> None:
        self.every, self._credit, self._recall = every, credit, recall
        # Those that ended, and lasted beyond their patience.
        self.gaps: list[Gap] = []
        # By asset, its first reading among those added.
        self.first_added: dict[str, int] = {}
        # The last reading under any name, be it on probation.
        self.last_heard: int | None = None
        # By asset: since when it counts, or else how many readings it has towards that.
        self._counts_since: dict[str, int] = {}
        self._served: dict[str, int] = {}
        # Of those that do not count yet: the time of the first reading.
        self._first: dict[str, int] = {}
        self._recent: dict[str, Ints] = {}
        self._recalled: dict[str, Ints] = {}
        self._open: dict[str, Gap] = {}
        # The start and end of each stretch without a lull.
        self._spells = np.empty((0, 2), np.int64)

    def begun(self, first_times: Mapping[str, int]) -> None:
        """The first reading of each asset whose readings so far span less than `every`."""
        self._first |= first_times

    def resume(self, last_times: Mapping[str, int], latest: int | None) -> None:
        """Go on from a past that has been judged: the last reading of each asset, and of the source."""
        self._counts_since |= {asset: -OPEN for asset in last_times if self._credit(asset) >= PROBATION}
        self._recent |= dict(
            zip(last_times, np.array(list(last_times.values()), np.int64)[:, None], strict=True)
        )
        if latest is not None:
            self._add_spells(np.array([[-OPEN, latest]]))

    def reopen(self, asset: str, times: Ints) -> None:
        """Of an asset that was resumed: its only two readings, whose gap is still to be judged."""
        self._recent[asset] = times

    def hear(self, time: int) -> None:
        self.last_heard = time if self.last_heard is None else max(self.last_heard, time)

    def add(self, times: Ints, rows_by_asset: Iterable[tuple[str, Ints]]) -> None:
        own = {asset: times[rows] for asset, rows in rows_by_asset}
        if not own:
            return
        self.hear(int(times.max()))
        limit = patience(self.every)
        self._look_back([a for a, new in own.items() if new[-1] - self._recent.get(a, new)[0] > limit])
        counting = [self._past_probation(asset, new) for asset, new in own.items()]
        for asset, new in own.items():
            self._add_asset(asset, new)
        self._add_spells(np.unique(np.concatenate(counting))[:, None].repeat(2, axis=1))

    def _past_probation(self, asset: str, new: Ints) -> Ints:
        if asset in self._counts_since:
            return new
        served = self._served.pop(asset, self._credit(asset))
        counting = new[max(PROBATION - 1 - served, 0) :]
        if not served:
            self._first.setdefault(asset, int(new[0]))
        if asset in self._first:
            counting = counting[counting >= self._first[asset] + self.every]
        if len(counting):
            self._counts_since[asset] = int(counting[0])
        else:
            self._served[asset] = served + len(new)
        return counting

    def _add_asset(self, asset: str, new: Ints) -> None:
        self.first_added.setdefault(asset, int(new[0]))
        self._open.pop(asset, None)
        known = self._recent.get(asset, new[:0])
        times = np.concatenate([known, new])
        self._recent[asset] = times[-PACE_READINGS:].copy()
        long = np.flatnonzero(np.diff(times) > patience(self.every))
        # The first gap is judged together with the second, which stands in for the usual spacing.
        unjudged = len(known) - 1 if len(known) > 2 else 0
        if not len(long := long[long >= unjudged]) or asset not in self._counts_since:
            return
        for row, spacing in zip(long.tolist(), self._spacings(asset, times, long), strict=True):
            if spacing is not None or len(times) > 2:
                usual, start = spacing or max(int(times[2] - times[1]), self.every), int(times[row])
                early = spacing is None or start < self._counts_since[asset]
                gap = Gap(asset, start, int(times[row + 1]), usual, early)
                self.gaps += [gap] if gap.due < gap.end else []

    def _look_back(self, assets: Iterable[str]) -> None:
        if missing := [asset for asset in assets if asset not in self._recalled]:
            self._recalled |= dict.fromkeys(missing, np.empty(0, np.int64)) | dict(self._recall(missing))

    def _spacings(self, asset: str, times: Ints, rows: Ints) -> list[int | None]:
        """The usual spacing up to each of these rows; None at the asset's first reading."""
        earlier = self._recalled[asset][self._recalled[asset] < times[0]]
        rows, width = rows + len(earlier), PACE_READINGS - 1
        lengths = np.concatenate([np.full(width, OPEN), np.diff(np.concatenate([earlier, times]))])
        windows = np.sort(sliding_window_view(lengths, width)[rows], axis=1)
        medians = windows[np.arange(len(rows)), (np.minimum(rows, width) - 1) // 2]
        return [None if median == OPEN else max(median, self.every) for median in medians.tolist()]

    def _add_spells(self, new: Ints) -> None:
        if not len(new):
            return
        spells = np.concatenate([self._spells, new])
        starts, ends = spells[np.argsort(spells[:, 0], kind="stable")].T
        ends = np.maximum.accumulate(ends)
        breaks = np.flatnonzero(starts[1:] > ends[:-1] + shortest_lull(self.every))
        self._spells = np.column_stack([starts[np.r_[0, breaks + 1]], ends[np.r_[breaks, -1]]])

    @property
    def latest(self) -> int | None:
        return int(self._spells[-1, 1]) if len(self._spells) else None

    def lulls(self) -> Iterator[tuple[int, int]]:
        """The start and end of each stretch between two readings in which no asset gave any."""
        return zip(self._spells[:-1, 1].tolist(), self._spells[1:, 0].tolist(), strict=True)

    def assets_at(self, time: int) -> int:
        """How many counted by then."""
        return sum(since <= time for since in self._counts_since.values())

    def overdue(self, by: int) -> list[tuple[str, int]]:
        """The assets whose open gap may have fallen due before then, with its start; the latest first."""
        starts = ((asset, int(self._recent[asset][-1])) for asset in self._counts_since)
        limit = by - patience(self.every)
        return sorted((pair for pair in starts if pair[1] < limit), key=lambda pair: (-pair[1], pair[0]))

    def open_gaps(self, assets: Sequence[str]) -> Iterator[Gap]:
        """It costs two recalls at most, and the large one only if the caller reads on."""
        for part in (assets[:_FIRST_FEW], assets[_FIRST_FEW:]):
            self._look_back(part)
            yield from map(self._open_gap, part)

    def _open_gap(self, asset: str) -> Gap:
        if asset not in self._open:
            times = self._recent[asset]
            (spacing,) = self._spacings(asset, times, np.array([len(times) - 1]))
            self._open[asset] = Gap(asset, int(times[-1]), OPEN, spacing or self.every, spacing is None)
        return self._open[asset]
