"""What the rules of settings and of states share. The scorer learns what is usual, and they tell of it."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from monitor.alerts.analysis import Analysis
from monitor.alerts.incident import Incident
from monitor.alerts.rule import AssetRule, Signal
from monitor.alerts.subject import Subject


@dataclass
class DiscreteRule(AssetRule):
    """The incident ends when the values are put back, accepted, or have stood for `adopt_after`."""

    subject: Subject
    cause: str
    columns: list[int]
    # When the open incident's values were last changed, if there is one.
    since: int | None = None

    @property
    def causes(self) -> tuple[str]:
        return (self.cause,)

    def check(self, analysis: Analysis) -> Iterator[Signal]:
        stands = analysis.scored.standing.take(self.columns, axis=1)
        if self.since is None and not np.count_nonzero(stands):
            return
        standing = np.asarray(stands.any(axis=1))
        changed = analysis.scored.changed.take(self.columns, axis=1).any(axis=1) & standing
        ended = ~standing
        ended[1:] &= standing[:-1]
        for row in (changed | ended).nonzero()[0].tolist():
            time = int(analysis.times[row])
            if self.since is not None and (ended[row] or self._is_another(time - self.since)):
                yield self.adopt(self.cause, time)
            if changed[row]:
                if self.since is None:
                    yield Signal("begin", self.cause, time, self._describe(analysis, row))
                self.since = time

    def adopt(self, cause: str, time: int) -> Signal:
        self.since = None
        return Signal("end", cause, time)

    def _is_another(self, after: int) -> bool:
        """Whether a change so long after the last one is an incident of its own."""
        return False

    @abstractmethod
    def _describe(self, analysis: Analysis, row: int) -> Incident: ...
