"""A setting that someone changed."""

from typing import Self

from monitor.alerts.analysis import Analysis, Warmup
from monitor.alerts.discrete import DiscreteRule
from monitor.alerts.incident import Incident
from monitor.alerts.rule import AlertKind
from monitor.alerts.subject import Subject
from monitor.clock import HOUR

SETTING_CHANGE = AlertKind("setting_change", "Setting change", "A setting", adoptable=True, lasting=True)
# Changes this close together are one piece of work, such as entering a new product.
_ONE_JOB = 6 * HOUR


class SettingRule(DiscreteRule):
    name = "setting"
    kinds = (SETTING_CHANGE,)

    @classmethod
    def fit(cls, subject: Subject, warmup: Warmup) -> list[Self]:
        settings = (instance for instance in subject.layout.instances if instance.kind == "setting")
        return [cls(subject, f"instance {instance.name}", list(instance.columns)) for instance in settings]

    def _is_another(self, after: int) -> bool:
        return after > _ONE_JOB

    def _describe(self, analysis: Analysis, row: int) -> Incident:
        subject, spelled, time = self.subject, self.subject.spelled, int(analysis.times[row])
        evidence = tuple(
            subject.evidence(column, analysis.values[row, column], analysis.expected[row, column])
            for column in self.columns
            if analysis.scored.changed[row, column]
        )
        what = ", ".join(
            f"{e.field} changed from {spelled(e.field, e.expected)} to {spelled(e.field, e.observed)}"
            for e in evidence
        )
        message = f"{what}. Check who changed it and why; if it was meant, accept it as the new normal."
        return Incident(subject.asset, SETTING_CHANGE.name, "medium", time, time, message, evidence=evidence)
