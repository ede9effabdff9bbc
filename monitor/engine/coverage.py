"""Coverage: the share of the last day in which an asset was really judged."""

from dataclasses import dataclass

import numpy as np

from monitor.alerts.timeline import has_silence, patience
from monitor.arrays import Bools, Ints
from monitor.clock import DAY

# Bounds the record of an asset that is judged on and off. The stretches that lie closest are joined.
_MOST_STRETCHES = 48


@dataclass(frozen=True)
class Coverage:
    """It stays empty while the readings come as often as expected, and all are judged."""

    # The times that no judged reading stands for, in the day before the latest reading: start, end, length.
    blind: tuple[tuple[int, int, int], ...] = ()
    # The asset's own, where it is read less often than `readings.every`.
    spacing: int = 0

    def after(self, since: int | None, times: Ints, judged: Bools, every: int, pace: int) -> "Coverage":
        """A reading stands for the time since the one before, or after a silence for one spacing."""
        spacing, oldest = max(every, pace), int(times[-1]) - DAY
        own = spacing if spacing > every else 0
        if not self.blind and since is not None and judged.all() and not has_silence(since, times, spacing):
            return Coverage(spacing=own)
        starts = np.append(min(oldest, times[0]) if since is None else since, times[:-1])
        silent = times - starts > patience(spacing)
        rows = np.flatnonzero((~judged | silent) & (times > oldest))
        ends = np.where(judged[rows], times[rows] - spacing, times[rows])
        stretches = [list(one) for one in self.blind if one[1] > oldest]
        for start, end in zip(starts[rows].tolist(), ends.tolist(), strict=True):
            if stretches and stretches[-1][1] == start:
                stretches[-1][1:] = end, stretches[-1][2] + end - start
            else:
                stretches.append([start, end, end - start])
        return Coverage(_bounded(stretches), own)

    def share(self, last_time: int, every: int, now: int) -> float:
        """The time since the latest reading counts as that reading does, until the asset is overdue."""
        spacing = max(every, self.spacing)
        stretches, was_blind = list(self.blind), bool(self.blind) and self.blind[-1][1] >= last_time
        if now > last_time and (was_blind or now - last_time > patience(spacing)):
            stretches.append((last_time, now, now - last_time))
        lost = sum(
            length * max(min(end, now) - max(start, now - DAY), 0) / (end - start)
            for start, end, length in stretches
            if end > start
        )
        return max(1 - lost / DAY, 0.0)


def _bounded(stretches: list[list[int]]) -> tuple[tuple[int, int, int], ...]:
    if len(stretches) > _MOST_STRETCHES:
        starts, ends, lengths = np.array(stretches).T
        widest = np.sort(np.argsort(starts[1:] - ends[:-1], kind="stable")[1 - _MOST_STRETCHES :])
        firsts, lasts = np.append(0, widest + 1), np.append(widest, -1)
        stretches = np.column_stack([starts[firsts], ends[lasts], np.add.reduceat(lengths, firsts)]).tolist()
    return tuple((start, end, length) for start, end, length in stretches)
