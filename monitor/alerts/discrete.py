"""What the rules of settings and of states share: they act only where a value changes."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from monitor.alerts.analysis import Analysis
from monitor.alerts.rule import AssetRule, Signal
from monitor.alerts.subject import Subject
from monitor.arrays import Floats, Ints
from monitor.clock import span


@dataclass
class DiscreteRule(AssetRule):
    subject: Subject
    cause: str
    columns: list[int]
    # The latest known value of each column.
    values: list[float]
    # When the open incident's values were set, if there is one.
    since: int | None = None
    memory: dict[str, Any] = field(default_factory=dict)

    def check(self, analysis: Analysis) -> Iterator[Signal]:
        times, block = analysis.times, analysis.trusted[:, self.columns]
        rows = (
            [0, *(np.flatnonzero((block[1:] != block[:-1]).any(axis=1)) + 1).tolist()]
            if len(times) > 1
            else [0]
        )
        for row in rows:
            # A missing value is no change; NaN alone differs from itself.
            latest = [
                new if new == new else old for new, old in zip(block[row].tolist(), self.values, strict=True)
            ]
            if self._differs(latest):
                yield from self._adopt_if_due(times[:row])
                before, self.values = self.values, latest
                yield from self._changed(int(times[row]), before)
        yield from self._adopt_if_due(times)

    def _adopt_if_due(self, times: Ints) -> Iterator[Signal]:
        if self.since is not None:
            row = np.searchsorted(times, self.since + span(self.subject.layout.model.adopt_after))
            if row < len(times):
                yield self.adopt(int(times[row]))

    def adopt(self, time: int) -> Signal:
        """Take the present values as normal."""
        return self._end(time)

    def _end(self, time: int) -> Signal:
        self.since = None
        return Signal("end", self.cause, time)

    def _differs(self, latest: list[float]) -> bool:
        return any(new != old and new == new for new, old in zip(latest, self.values, strict=True))

    @abstractmethod
    def _changed(self, time: int, before: list[float]) -> Iterator[Signal]:
        """`self.values` has just replaced `before`."""


def last_known(block: Floats) -> list[float]:
    """Each column's last value that is not missing."""
    rows = len(block) - 1 - np.argmax(~np.isnan(block[::-1]), axis=0)
    values: list[float] = block[rows, np.arange(block.shape[1])].tolist()
    return values
