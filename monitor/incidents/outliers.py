"""An alert from the composite factor, for what no other watch has named."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.clock import MINUTE
from monitor.incidents.incident import Incident
from monitor.incidents.subject import Subject, against_expected
from monitor.incidents.tracker import Signal
from monitor.scoring import Scored

CAUSE = "outlier"
# A healthy asset enters the outlier domain about once in a hundred readings, so an alert needs much more:
# this much composite beyond the domain's edge, summed over readings that are close together.
_ENOUGH = 3.0
_MOST_PER_READING = 3.0
_FADE_PER_READING = 0.5
_CALM_READINGS, _CALM_TIME = 6, 10 * MINUTE
_NAMED_FIELDS = 3


def leading_columns(deviations: Floats) -> list[int]:
    """The few columns that stray furthest in one reading, furthest first."""
    sizes = [(abs(size), column) for column, size in enumerate(deviations.tolist()) if abs(size) > 0]
    sizes.sort(reverse=True)
    return [column for size, column in sizes[:_NAMED_FIELDS] if size >= sizes[0][0] / 2]


@dataclass
class OutlierWatch:
    subject: Subject
    # The columns that no watch of settings or states looks after.
    columns: list[int]
    evidence: float = 0.0
    onset: int = 0
    last_outlier: int = 0
    calm_readings: int = 0
    is_open: bool = False

    def watch(
        self, times: Ints, values: Floats, scored: Scored, expected: Floats, explained: Bools
    ) -> Iterator[Signal]:
        """`explained` marks the cells whose strangeness another incident already accounts for."""
        done = 0
        for row, strength in self._unexplained(scored, explained):
            yield from self._stay_calm(times[done:row])
            done, time = row + 1, int(times[row])
            if self.evidence == 0:
                self.onset = time
            self.evidence += min(strength - 1, _MOST_PER_READING)
            self.last_outlier, self.calm_readings = time, 0
            if not self.is_open and self.evidence >= _ENOUGH / self.subject.layout.model.sensitivity:
                self.is_open = True
                yield Signal(
                    "begin", CAUSE, time, self._describe(time, values[row], expected[row], scored, row)
                )
        yield from self._stay_calm(times[done:])

    def _unexplained(self, scored: Scored, explained: Bools) -> list[tuple[int, float]]:
        rows = np.flatnonzero(scored.outlier)
        if not len(rows):
            return []
        share, watched = np.zeros(len(rows)), set(self.columns)
        for index, instance in enumerate(self.subject.layout.instances):
            if columns := [column for column in instance.columns if column in watched]:
                cells = np.ix_(rows, columns)
                leading = np.nan_to_num(abs(scored.deviations[cells])).argmax(axis=1)
                share += (
                    np.nan_to_num(scored.shares[rows, index])
                    * ~explained[cells][np.arange(len(rows)), leading]
                )
        # The composite is a cubic mean, so this is what it would be without the other instances.
        strength = scored.score[rows] * np.cbrt(share)
        return list(zip(rows[strength > 1].tolist(), strength[strength > 1].tolist(), strict=True))

    def _stay_calm(self, times: Ints) -> Iterator[Signal]:
        if self.is_open:
            by_count = _CALM_READINGS - 1 - self.calm_readings
            row = max(by_count, int(np.searchsorted(times, self.last_outlier + _CALM_TIME)))
            if row < len(times):
                yield self.adopt(int(times[row]))
        elif self.evidence:
            self.evidence = max(0.0, self.evidence - _FADE_PER_READING * len(times))
        self.calm_readings += len(times)

    def adopt(self, time: int) -> Signal:
        self.is_open, self.evidence = False, 0.0
        return Signal("end", CAUSE, time)

    def _describe(self, time: int, values: Floats, expected: Floats, scored: Scored, row: int) -> Incident:
        columns = [self.columns[index] for index in leading_columns(scored.deviations[row, self.columns])]
        evidence = tuple(
            self.subject.evidence(column, values[column], expected[column]) for column in columns
        )
        where = " and ".join(dict.fromkeys(item.instance for item in evidence)) or "the measurements"
        what = "; ".join(map(against_expected, evidence))
        message = f"Unusual readings in {where} since {self.subject.when(self.onset)}: {what}."
        return Incident(self.subject.asset, "outlier", "medium", self.onset, time, message, evidence=evidence)

    def state(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "subject"}
