"""Faults that a field shows by itself: out of range, gone missing, or stuck."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from monitor.alerts.incident import Incident
from monitor.alerts.subject import Subject, spelled
from monitor.alerts.tracker import Signal
from monitor.arrays import Floats, Ints
from monitor.clock import MINUTE
from monitor.compiled import compiled, step
from monitor.records import Record, Records, new_records

HEALTHY, OUT_OF_RANGE, MISSING, STUCK = range(4)
# A cell's standing. The first readings out of range are still scored, as the outliers they are. Then the
# field counts as missing, so that it does not drown the others.
TRUSTED, FRESH_FAULT, WITHHELD = range(3)
FRESH_READINGS = 6
# Good readings that end a fault. After one that came back within the second number, it takes the third.
RECOVERY_READINGS, RELAPSE_READINGS, SLOW_RECOVERY_READINGS = 3, 24, 100
MISSING_READINGS, MISSING_TIME = 6, 30 * MINUTE
# A field is stuck when a healthy one would repeat so often less than once in this many readings.
STUCK_ODDS = 1e8
Standing = NDArray[np.int8]


class Health(Record):
    regular: bool  # nearly every reading has it
    most_repeats: int  # 0: it may repeat for ever
    last: float
    last_time: int
    changed_at: int
    repeats: int
    missing: int
    good: int
    bad: int
    fault: int
    reported: int
    recovered: bool
    relapsed: bool


@step
def _find_fault(field: Health, fault: int) -> None:
    if field.fault == HEALTHY:
        field.fault, field.bad = fault, 0
        field.relapsed = field.recovered and field.good < RELAPSE_READINGS + field.repeats
    field.good = 0


@step
def _check(field: Health, time: int, value: float, low: float, high: float) -> int:
    if math.isnan(value):
        field.missing += 1
        if field.regular and field.missing >= MISSING_READINGS and time - field.last_time >= MISSING_TIME:
            _find_fault(field, MISSING)
        return TRUSTED
    field.missing, field.last_time = 0, time
    if not low <= value <= high:
        _find_fault(field, OUT_OF_RANGE)
        field.bad += 1
        return FRESH_FAULT if field.bad <= FRESH_READINGS else WITHHELD
    # Zero is where a stopped machine rests.
    field.repeats = field.repeats + 1 if value == field.last and value != 0 else 0
    if value != field.last:
        field.last, field.changed_at = value, time
    if 0 < field.most_repeats <= field.repeats:
        _find_fault(field, STUCK)
        return WITHHELD
    field.good += 1
    if field.fault and field.good >= (SLOW_RECOVERY_READINGS if field.relapsed else RECOVERY_READINGS):
        field.fault, field.recovered = HEALTHY, True
    return TRUSTED


@compiled
def _check_until_news(
    fields: Records, ranges: Floats, times: Ints, values: Floats, start: int, standing: Standing
) -> int:
    """The first row from `start` at which a fault begins or ends; -1 when there is none."""
    for row in range(start, len(times)):
        news = False
        for column in range(len(fields)):
            field = fields[column]
            low, high = ranges[column, 0], ranges[column, 1]
            standing[row, column] = _check(field, times[row], values[row, column], low, high)
            news = news or field.fault != field.reported
        if news:
            return row
    return -1


def _most_repeats(values: Floats) -> int:
    changes = np.flatnonzero(np.diff(values, prepend=np.nan, append=np.nan) != 0)
    chance = (len(values) - len(changes) + 2) / (len(values) + 1)
    if chance > 0.25:
        return 0
    return max(math.ceil(-math.log(STUCK_ODDS) / math.log(chance)), 4 * int(np.diff(changes).max()), 8)


@dataclass
class HealthWatch:
    subject: Subject
    fields: Records

    @classmethod
    def fit(cls, subject: Subject, times: Ints, values: Floats) -> Self:
        layout, present = subject.layout, ~np.isnan(values)
        fields = new_records(Health, len(layout.fields))
        fields["regular"], fields["last"], fields["last_time"] = (
            present.mean(axis=0) >= 0.9,
            np.nan,
            times[-1],
        )
        live = {
            column
            for instance in layout.instances
            if instance.kind == "measurement"
            for column in instance.columns
        }
        # A good gauge on an idle tank repeats itself for days; the balance knows when it should not.
        live -= set(layout.columns_of("level", "volume", "mass", "received", "shipped"))
        for column in live - set(np.flatnonzero(subject.encoding.categorical)):
            fields["most_repeats"][column] = _most_repeats(values[present[:, column], column])
        return cls(subject, fields)

    def watch(self, times: Ints, values: Floats, standing: Standing) -> Iterator[Signal]:
        """Fill in each cell's standing."""
        fields, ranges, row = self.fields, self.subject.layout.ranges, -1
        while (row := _check_until_news(fields, ranges, times, values, row + 1, standing)) >= 0:
            time = int(times[row])
            for column in np.flatnonzero(fields["fault"] != fields["reported"]).tolist():
                cause, fault = f"field {column}", fields["fault"][column]
                fields["reported"][column] = fault
                if fault == HEALTHY:
                    yield Signal("end", cause, time)
                else:
                    yield Signal("begin", cause, time, self._describe(column, time, values[row, column]))

    def _describe(self, column: int, time: int, value: float) -> Incident:
        field: Health = self.fields[column]
        subject, (low, high) = self.subject, self.subject.layout.ranges[column]
        evidence = subject.evidence(column, value, field.last)
        if field.fault == OUT_OF_RANGE:
            onset, what = time, f"reads {spelled(value)}, outside its range of {low:g} to {high:g}"
        elif field.fault == MISSING:
            onset, what = field.last_time, f"has had no value since {subject.when(field.last_time)}"
        else:
            onset, what = (
                field.changed_at,
                f"has stood at {spelled(value)} since {subject.when(field.changed_at)}",
            )
        message = f"{evidence.field} {what}. What depends on it is not being judged. "
        message += "Check the instrument and its signal."
        return Incident(
            subject.asset, "sensor_fault", "medium", int(onset), time, message, evidence=(evidence,)
        )
