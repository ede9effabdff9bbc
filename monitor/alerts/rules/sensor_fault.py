"""A field that is out of range, has gone missing, or is stuck."""

from collections.abc import Iterator
from dataclasses import dataclass

from monitor.alerts.analysis import Analysis, FieldChange
from monitor.alerts.incident import Incident
from monitor.alerts.rule import AlertKind, AssetRule, Signal
from monitor.alerts.subject import Subject

SENSOR_FAULT = AlertKind("sensor_fault", "Sensor fault", suspect="Gauge")


@dataclass
class SensorFaultRule(AssetRule):
    name = "sensor"
    kinds = (SENSOR_FAULT,)

    subject: Subject

    def check(self, analysis: Analysis) -> Iterator[Signal]:
        for change in analysis.field_changes:
            cause = f"field {change.column}"
            if change.to == "healthy":
                yield Signal("end", cause, change.time)
            else:
                yield Signal("begin", cause, change.time, self._describe(change))

    def _describe(self, change: FieldChange) -> Incident:
        subject = self.subject
        evidence = subject.evidence(change.column, change.value, change.last_good)
        numbers = (change.value, *subject.layout.ranges[change.column])
        value, low, high = (subject.spelled(evidence.field, number) for number in numbers)
        since = subject.when(change.onset)
        what = {
            "out_of_range": f"reads {value}, outside its range of {low} to {high}",
            "missing": f"has had no value since {since}",
            "stuck": f"has stood at {value} since {since}",
        }[change.to]
        message = f"{evidence.field} {what}. What depends on it is not being judged. "
        message += "Check the instrument and its signal."
        return Incident(
            subject.asset,
            SENSOR_FAULT.name,
            "medium",
            change.onset,
            change.time,
            message,
            evidence=(evidence,),
        )
