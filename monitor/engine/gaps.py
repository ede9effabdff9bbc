"""Silence in a history, by the data's own clock."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from statistics import median_low

import numpy as np

from monitor.alerts.incident import Incident
from monitor.alerts.silence import asset_silence, patience, source_silence
from monitor.arrays import Ints

# An asset that reports less often than `readings.every` shows it within this many readings.
_FIRST_GAPS = 16
_NEVER = 2**63 - 1


@dataclass
class _Pace:
    first: int
    last: int
    gaps: list[int] = field(default_factory=list)


class Gaps:
    def __init__(self, source: str, every: int) -> None:
        self._source, self._every = source, every
        self._assets: dict[str, _Pace] = {}
        self._ended: list[Incident] = []

    def add(self, asset: str, times: Ints) -> None:
        if asset not in self._assets:
            self._assets[asset], times = _Pace(int(times[0]), int(times[0])), times[1:]
        pace = self._assets[asset]
        latest = np.maximum.accumulate(np.concatenate([[pace.last], times]))
        gaps, early = np.diff(latest), _FIRST_GAPS - len(pace.gaps)
        limits = np.empty(len(gaps), np.int64)
        for index, gap in enumerate(gaps[:early].tolist()):
            limits[index] = self._patience(pace) if pace.gaps else _NEVER
            pace.gaps.append(gap)
        limits[early:] = self._patience(pace)
        for index in np.flatnonzero(gaps > limits).tolist():
            last, resumed = latest[index : index + 2].tolist()
            self._ended.append(
                replace(asset_silence(asset, last, last + int(limits[index])), cleared=resumed)
            )
        pace.last = int(latest[-1])

    def _patience(self, pace: _Pace) -> int:
        return patience(max(self._every, median_low(pace.gaps or [0])))

    def incidents(self) -> list[Incident]:
        end = max((pace.last for pace in self._assets.values()), default=0)
        lasting = [
            asset_silence(asset, pace.last, pace.last + self._patience(pace))
            for asset, pace in self._assets.items()
            if pace.last + self._patience(pace) <= end
        ]
        return list(self._one_for_the_source(sorted(self._ended + lasting, key=lambda item: item.onset)))

    def _one_for_the_source(self, silences: list[Incident]) -> Iterator[Incident]:
        firsts = np.sort([pace.first for pace in self._assets.values()])
        onsets = np.array([item.onset for item in silences], np.int64)
        ends = np.sort([item.cleared or _NEVER for item in silences])
        start = 0
        while start < len(silences):
            stop = int(np.searchsorted(onsets, silences[start].raised))
            group, last = silences[start:stop], int(onsets[stop - 1])
            silent = stop - np.searchsorted(ends, last, "right")
            resumed = min(item.cleared or _NEVER for item in group)
            raised = max(item.raised for item in group)
            if (
                len(group) > 1
                and silent == np.searchsorted(firsts, last, "right")
                and raised < resumed < _NEVER
            ):
                yield replace(source_silence(self._source, len(group), last, raised), cleared=resumed)
                yield from _still_silent(group, resumed)
                start = stop
            else:
                yield silences[start]
                start += 1


def _still_silent(group: list[Incident], resumed: int) -> Iterator[Incident]:
    """The assets that did not come back with their source."""
    for item in group:
        raised = resumed + item.raised - item.onset
        if (item.cleared or _NEVER) > raised:
            yield replace(asset_silence(item.asset, item.onset, raised), cleared=item.cleared)
