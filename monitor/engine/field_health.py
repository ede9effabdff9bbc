"""Faults that a field shows by itself: out of range, gone missing, or stuck."""

import math
from dataclasses import dataclass
from typing import Final, Self

import numpy as np
from numpy.typing import NDArray

from monitor.alerts.analysis import FieldChange
from monitor.alerts.subject import Subject
from monitor.anomaly.bags.layout import Layout
from monitor.arrays import Bools, Floats, Ints
from monitor.clock import MINUTE
from monitor.compiled import compiled, step
from monitor.config.inventory_rules import GAUGES, METERS, RATES
from monitor.records import Record, Records, new_records, records_from

HEALTHY, OUT_OF_RANGE, MISSING, STUCK = range(4)
_CONDITIONS: Final = ("healthy", "out_of_range", "missing", "stuck")
# A cell's grade. The first readings out of range are still scored, as the outliers they are. Then the
# field counts as missing, so that it does not drown the others.
TRUSTED, FRESH_FAULT, WITHHELD = range(3)
FRESH_READINGS = 6
# Good readings that end a fault. After one that came back within the second number, it takes the third.
RECOVERY_READINGS, RELAPSE_READINGS, SLOW_RECOVERY_READINGS = 3, 24, 100
MISSING_READINGS, MISSING_TIME = 6, 30 * MINUTE
# A field is stuck when a healthy one would repeat so often less than once in this many readings.
STUCK_ODDS = 1e8
Grades = NDArray[np.int8]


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
def _check_until_change(
    fields: Records, ranges: Floats, times: Ints, values: Floats, start: int, grades: Grades
) -> int:
    """The first row from `start` at which a fault begins or ends; -1 when there is none."""
    for row in range(start, len(times)):
        changed = False
        for column in range(len(fields)):
            field = fields[column]
            low, high = ranges[column, 0], ranges[column, 1]
            grades[row, column] = _check(field, times[row], values[row, column], low, high)
            changed = changed or field.fault != field.reported
        if changed:
            return row
    return -1


def _most_repeats(values: Floats) -> int:
    changes = np.flatnonzero(np.diff(values, prepend=np.nan, append=np.nan) != 0)
    chance = (len(values) - len(changes) + 2) / (len(values) + 1)
    if chance > 0.25:
        return 0
    return max(math.ceil(-math.log(STUCK_ODDS) / math.log(chance)), 4 * int(np.diff(changes).max()), 8)


@dataclass
class Screened:
    """A batch of values, sorted by how far they can be trusted."""

    trusted: Floats
    # The values to score, and those among them that are scored although at fault.
    shown: Floats
    at_fault: Bools
    changes: list[FieldChange]

    @classmethod
    def of(cls, trusted: Floats, shown: Floats) -> Self:
        """Where nothing is known of faults."""
        return cls(trusted, shown, np.zeros(shown.shape, bool), [])


def within_range(layout: Layout, values: Floats) -> Floats:
    """The values to trust in a warm-up, of which nothing else is known yet."""
    return _screen(layout, values, layout.out_of_range(values) * np.int8(WITHHELD), []).trusted


def _screen(layout: Layout, values: Floats, grades: Grades, changes: list[FieldChange]) -> Screened:
    if not np.count_nonzero(grades):
        return Screened(values, values, np.zeros(values.shape, bool), changes)
    # Level, volume and mass come from one gauge, and share its faults.
    gauged = layout.columns_of(*GAUGES)
    grades[:, gauged] = grades[:, gauged].max(axis=1, initial=0)[:, None]
    shown = np.where(grades == WITHHELD, np.nan, values)
    return Screened(np.where(grades, np.nan, values), shown, grades == FRESH_FAULT, changes)


@dataclass
class FieldHealth:
    layout: Layout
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
        live -= set(layout.columns_of(*GAUGES, "water", *METERS))
        for column in live - set(np.flatnonzero(subject.encoding.categorical)):
            fields["most_repeats"][column] = _most_repeats(values[present[:, column], column])
        for column in layout.columns_of(*RATES):
            # A controlled flow may stand for hours. Only a rate that is new at most readings can be stuck.
            running = values[abs(values[:, column]) > 0, column]
            if 2 * len(np.unique(running)) > len(running):
                fields["most_repeats"][column] = _most_repeats(running)
        return cls(layout, fields)

    def check(self, times: Ints, values: Floats) -> Screened:
        fields, grades, changes, row = self.fields, np.zeros(values.shape, np.int8), [], -1
        while (row := _check_until_change(fields, self.layout.ranges, times, values, row + 1, grades)) >= 0:
            for column in np.flatnonzero(fields["fault"] != fields["reported"]).tolist():
                fields["reported"][column] = fields["fault"][column]
                changes.append(self._change(column, int(times[row]), float(values[row, column])))
        return _screen(self.layout, values, grades, changes)

    def _change(self, column: int, time: int, value: float) -> FieldChange:
        field: Health = self.fields[column]
        onset = {MISSING: field.last_time, STUCK: field.changed_at}.get(field.fault, time)
        return FieldChange(column, time, _CONDITIONS[field.fault], int(onset), value, float(field.last))

    def state(self) -> NDArray[np.uint8]:
        return self.fields.view(np.uint8)

    @classmethod
    def restore(cls, layout: Layout, state: NDArray[np.uint8]) -> Self:
        return cls(layout, records_from(Health, state))
