"""A setting that someone changed."""

import math
from collections.abc import Iterator
from typing import Self

import numpy as np

from monitor.alerts.analysis import Warmup
from monitor.alerts.discrete import DiscreteRule, last_known
from monitor.alerts.incident import Incident
from monitor.alerts.rule import AlertKind, Signal
from monitor.alerts.subject import Subject
from monitor.anomaly.bags.instance import Instance
from monitor.arrays import Floats
from monitor.clock import HOUR

SETTING_CHANGE = AlertKind("setting_change", "Setting change", "A setting", adoptable=True, lasting=True)
# The same setting, sent in single and in double precision, differs by less than this.
_PRECISION = 2e-7
# A setting that changed at more than this share of the warm-up's readings is scored like a measurement.
_ROUTINE = 0.05
# Changes this close together are one piece of work, such as entering a new product.
_ONE_JOB = 6 * HOUR


def _changes(before: list[float], after: list[float]) -> list[int]:
    """A setting that is heard of for the first time has not changed."""
    pairs = enumerate(zip(before, after, strict=True))
    return [index for index, (old, new) in pairs if not (math.isnan(old) or _same(old, new))]


def _same(old: float, new: float) -> bool:
    whole = old.is_integer() and new.is_integer()
    return old == new if whole else math.isclose(old, new, rel_tol=_PRECISION)


def _is_routine(values: Floats) -> bool:
    known = values[~np.isnan(values)]
    return bool(
        (abs(np.diff(known)) > _PRECISION * np.minimum(abs(known[1:]), 1e6)).sum()
        > max(2, _ROUTINE * len(known))
    )


def steady_columns(instance: Instance, warmup: Warmup) -> list[int]:
    """Those that this rule looks after."""
    settings = instance.columns if instance.kind == "setting" else ()
    return [column for column in settings if not _is_routine(warmup.trusted[:, column])]


class SettingRule(DiscreteRule):
    """The incident ends when the settings are put back, accepted, or have stood for `adopt_after`."""

    name = "setting"
    kinds = (SETTING_CHANGE,)

    @classmethod
    def fit(cls, subject: Subject, warmup: Warmup) -> list[Self]:
        return [
            cls(subject, f"instance {instance.name}", columns, last_known(warmup.trusted[:, columns]))
            for instance in subject.layout.instances
            if (columns := steady_columns(instance, warmup))
        ]

    def _changed(self, time: int, before: list[float]) -> Iterator[Signal]:
        if not _changes(before, self.values):
            return
        if self.since is not None:
            if not _changes(self.memory["before"], self.values):
                yield self._end(time)
                return
            if time - self.since <= _ONE_JOB:
                self.since = time
                return
            yield self._end(time)
        self.since, self.memory = time, {"before": before}
        yield Signal("begin", self.cause, time, self._describe(time, before))

    def _describe(self, time: int, before: list[float]) -> Incident:
        changed = _changes(before, self.values)
        evidence = tuple(self.subject.evidence(self.columns[i], self.values[i], before[i]) for i in changed)
        spelled = self.subject.spelled
        what = ", ".join(
            f"{e.field} changed from {spelled(e.field, e.expected)} to {spelled(e.field, e.observed)}"
            for e in evidence
        )
        message = f"{what}. Check who changed it and why; if it was meant, accept it as the new normal."
        return Incident(
            self.subject.asset, SETTING_CHANGE.name, "medium", time, time, message, evidence=evidence
        )
