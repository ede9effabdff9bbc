"""A field that is out of range, has gone missing, or is stuck."""

from collections.abc import Iterator
from dataclasses import dataclass

from monitor.alerts.analysis import Analysis, FieldChange
from monitor.alerts.incident import Incident
from monitor.alerts.rule import AlertKind, AssetRule, Signal
from monitor.alerts.subject import Subject, spelled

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
        subject, (low, high) = self.subject, self.subject.layout.ranges[change.column]
        evidence = subject.evidence(change.column, change.value, change.last_good)
        value, since = spelled(change.value), subject.when(change.onset)
        what = {
            "out_of_range": f"reads {value}, outside its range of {low:g} to {high:g}",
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
