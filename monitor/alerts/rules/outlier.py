"""An alert from the composite factor, for what no other rule has named.

A healthy asset enters the outlier domain about once in a hundred readings, but never far or for long.
So an alert waits until the score beyond the domain's edge has added up.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from monitor.alerts.analysis import Analysis, Warmup
from monitor.alerts.incident import Incident
from monitor.alerts.rule import AlertKind, AssetRule, Signal
from monitor.alerts.rules.setting_change import steady_columns
from monitor.alerts.subject import Subject
from monitor.arrays import Floats, Ints
from monitor.clock import HOUR, MINUTE

OUTLIER = AlertKind("outlier", "Unusual readings", "Not known", adoptable=True)
# The chance of a false alert falls exponentially with the sum that is asked for. So the sum grows with the
# logarithm of the reading rate, and a year holds as few false alerts at any rate.
_ENOUGH, _AT_SPACING, _PER_LOG_RATE = 5.0, 2 * HOUR, 1.5
_MOST_PER_READING, _FADE_PER_READING = 2.0, 0.25
# A fault that comes and goes is one incident: it must stay away for a quarter of the time it has lasted.
_CALM_READINGS, _CALM_SHARE, _LEAST_CALM, _MOST_CALM = 6, 0.25, 10 * MINUTE, 12 * HOUR
_RENEWING = 1.5  # the evidence that keeps an alert open; the outliers of health fall short of it
_NAMED_FIELDS = 3
_LOUDEST_VOTE = 10.0  # standard deviations


def leading_columns(deviations: Floats) -> list[int]:
    """The few columns that stray furthest in one reading, furthest first."""
    sizes = [(abs(size), column) for column, size in enumerate(deviations.tolist()) if abs(size) > 0]
    sizes.sort(reverse=True)
    return [column for size, column in sizes[:_NAMED_FIELDS] if size >= sizes[0][0] / 2]


@dataclass
class OutlierRule(AssetRule):
    name = cause = "outlier"
    kinds = (OUTLIER,)

    subject: Subject
    # The columns that no rule of settings or states looks after.
    columns: list[int]
    evidence: float = 0.0
    onset: int = 0
    last_outlier: int = 0
    calm_readings: int = 0
    is_open: bool = False
    # For each column that led a reading behind the evidence: its votes, and its latest value and expectation.
    suspects: dict[str, list[float]] = field(default_factory=dict)

    @classmethod
    def fit(cls, subject: Subject, warmup: Warmup) -> list[Self]:
        instances = subject.layout.instances
        live = {column for instance in instances if instance.kind != "state" for column in instance.columns}
        steady = {column for instance in instances for column in steady_columns(instance, warmup)}
        return [cls(subject, sorted(live - steady - set(subject.layout.columns_of("inlet", "outlet"))))]

    def check(self, analysis: Analysis) -> Iterator[Signal]:
        times, values, scored, expected = analysis.times, analysis.values, analysis.scored, analysis.expected
        done = 0
        for row in np.flatnonzero(scored.outlier).tolist():
            columns = self._culprits(analysis, row)
            if not columns or analysis.explained[row, columns[0]]:
                continue
            yield from self._stay_calm(times[done:row])
            done, time = row + 1, int(times[row])
            if not (self.is_open or self.evidence):
                self.onset, self.suspects = time, {}
            self.evidence += min(float(scored.score[row]) - 1, _MOST_PER_READING)
            if self.evidence >= _RENEWING or not self.is_open:
                self.last_outlier, self.calm_readings = time, 0
            if self.is_open:
                self.evidence = min(self.evidence, _RENEWING + 1)
                continue
            for column in columns:
                votes = self.suspects.get(str(column), [0.0])[0]
                votes += min(abs(float(scored.deviations[row, column])), _LOUDEST_VOTE)
                self.suspects[str(column)] = [votes, float(values[row, column]), float(expected[row, column])]
            if self.evidence >= self._enough(analysis.every):
                self.is_open = True
                yield Signal("begin", self.cause, time, self._describe(time))
        yield from self._stay_calm(times[done:])

    def _culprits(self, analysis: Analysis, row: int) -> list[int]:
        """The leading columns of the instance that drove the score, if they are this rule's."""
        scored = analysis.scored
        columns = self.subject.layout.scored_instances[int(scored.shares[row].argmax())].columns
        leading = [columns[index] for index in leading_columns(scored.deviations[row].take(columns))]
        return leading if leading and leading[0] in self.columns else []

    def _enough(self, every: int) -> float:
        enough = _ENOUGH + _PER_LOG_RATE * max(math.log(_AT_SPACING / every), 0)
        # The score itself scales with the sensitivity, which does the other half of the work.
        return enough / math.sqrt(self.subject.layout.model.sensitivity)

    def _stay_calm(self, times: Ints) -> Iterator[Signal]:
        if self.is_open:
            calm = min(max(int(_CALM_SHARE * (self.last_outlier - self.onset)), _LEAST_CALM), _MOST_CALM)
            by_count = _CALM_READINGS - 1 - self.calm_readings
            row = max(by_count, int(np.searchsorted(times, self.last_outlier + calm)))
            if row < len(times):
                yield self.adopt(int(times[row]))
        self.evidence = max(0.0, self.evidence - _FADE_PER_READING * len(times))
        self.calm_readings += len(times)

    def adopt(self, time: int) -> Signal:
        self.is_open, self.evidence = False, 0.0
        return Signal("end", self.cause, time)

    def _describe(self, time: int) -> Incident:
        suspects = list(self.suspects.items())
        leading = [suspects[index] for index in leading_columns(np.array([each[0] for _, each in suspects]))]
        evidence = tuple(self.subject.evidence(int(column), *each[1:]) for column, each in leading)
        where = " and ".join(dict.fromkeys(item.instance for item in evidence))
        what = "; ".join(map(self.subject.against_expected, evidence))
        message = (
            f"Unusual readings in {where} since {self.subject.when(self.onset)}: {what}. "
            "Check these instruments and what they measure. If the change is intended, accept it as normal."
        )
        return Incident(
            self.subject.asset, OUTLIER.name, "medium", self.onset, time, message, evidence=evidence
        )
