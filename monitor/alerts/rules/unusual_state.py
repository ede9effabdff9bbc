"""Switches and valves in a combination that this asset does not use."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from monitor.alerts.analysis import Analysis, Warmup
from monitor.alerts.discrete import DiscreteRule
from monitor.alerts.incident import Incident, Priority
from monitor.alerts.rule import AlertKind, AssetRule, Signal
from monitor.alerts.subject import Subject
from monitor.arrays import Bools, Floats
from monitor.clock import span

UNUSUAL_STATE = AlertKind(
    "unusual_state", "Unusual state", "Valves or switches", adoptable=True, lasting=True
)
# Inlet and outlet may be open together where the warm-up shows that at more than so many readings, or
# where one of them is open at more than this share of its readings.
_SEEN_TOGETHER, _LEFT_OPEN = 3, 0.9


def _incident(
    subject: Subject, columns: Sequence[int], analysis: Analysis, row: int, priority: Priority, advice: str
) -> Incident:
    time = int(analysis.times[row])
    evidence = tuple(subject.evidence(c, analysis.values[row, c], analysis.expected[row, c]) for c in columns)
    states = (f"{item.field} is {subject.spelled(item.field, item.observed)}" for item in evidence)
    message = ", ".join(states) + advice
    return Incident(subject.asset, UNUSUAL_STATE.name, priority, time, time, message, evidence=evidence)


def _is_open(before: bool, values: Floats) -> Bools:
    """Before these readings, and at each. A valve without a value is as it last was."""
    opened, missing = np.empty(len(values) + 1, bool), np.isnan(values)
    opened[0], opened[1:] = before, values
    if np.count_nonzero(missing):
        opened[1:] = opened[np.maximum.accumulate(np.arange(1, len(opened)) * ~missing)]
    return opened


class StateRule(DiscreteRule):
    """Inlet and outlet are left to `ValveRule`."""

    name = "state"
    kinds = (UNUSUAL_STATE,)

    @classmethod
    def fit(cls, subject: Subject, warmup: Warmup) -> list[Self]:
        valves = subject.layout.columns_of("inlet", "outlet")
        return [
            cls(subject, f"instance {instance.name}", columns)
            for instance in subject.layout.instances
            if instance.kind == "state" and (columns := [c for c in instance.columns if c not in valves])
        ]

    def _describe(self, analysis: Analysis, row: int) -> Incident:
        shown = [column for column in self.columns if not np.isnan(analysis.values[row, column])]
        advice = ", which is not usual here. Check the line-up; if it was meant, accept it as the new normal."
        return _incident(self.subject, shown, analysis, row, "low", advice)


@dataclass
class ValveRule(AssetRule):
    """Either valve may open at any time. Both at once never become a habit, though they can be adopted."""

    name = "valves"
    kinds = (UNUSUAL_STATE,)
    causes = ("valves",)

    subject: Subject
    columns: list[int]
    is_usual: bool
    # By the last value of each.
    opened: list[bool]
    since: int | None = None

    @classmethod
    def fit(cls, subject: Subject, warmup: Warmup) -> list[Self]:
        columns = subject.layout.columns_of("inlet", "outlet")
        if len(set(columns)) < 2:
            return []
        opened = abs(warmup.trusted[:, columns]) > 0
        is_usual = opened.all(axis=1).sum() > _SEEN_TOGETHER or opened.mean(axis=0).max() > _LEFT_OPEN
        return [cls(subject, columns, bool(is_usual), opened[-1].tolist())]

    def check(self, analysis: Analysis) -> Iterator[Signal]:
        if self.is_usual:
            return
        inlet = _is_open(self.opened[0], analysis.trusted[:, self.columns[0]])
        outlet = _is_open(self.opened[1], analysis.trusted[:, self.columns[1]])
        both, self.opened = inlet & outlet, [bool(inlet[-1]), bool(outlet[-1])]
        if not np.count_nonzero(both):
            return
        for row in np.flatnonzero(both[1:] | both[:-1]).tolist():
            time = int(analysis.times[row])
            if self.since is None and not both[row]:
                self.since = time
                advice = ": inlet and outlet are open together, which is not usual here. Check the line-up."
                incident = _incident(self.subject, self.columns, analysis, row, "medium", advice)
                yield Signal("begin", self.causes[0], time, incident)
            elif self.since is not None and not both[row + 1]:
                self.since = None
                yield Signal("end", self.causes[0], time)
            elif self.since is not None and time - self.since >= span(self.subject.layout.model.adopt_after):
                yield self.adopt(self.causes[0], time)
                return

    def adopt(self, cause: str, time: int) -> Signal:
        self.is_usual, self.since = True, None
        return Signal("end", cause, time)
