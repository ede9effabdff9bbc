"""An alert from the composite factor, for what no other rule has named.

A healthy asset enters the outlier domain now and then, but never far or for long.
So an alert waits until the score beyond the domain's edge has added up.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from monitor.alerts.analysis import Analysis, Warmup
from monitor.alerts.episode import Episode
from monitor.alerts.incident import Incident
from monitor.alerts.rule import AlertKind, AssetRule, Signal
from monitor.alerts.subject import Subject
from monitor.arrays import Floats
from monitor.clock import HOUR, span

OUTLIER = AlertKind("outlier", "Unusual readings", "Not known", adoptable=True)
# The chance of a false alert falls exponentially with the sum that is asked for. So the sum grows with the
# logarithm of the reading rate, and a year holds as few false alerts at any rate.
_ENOUGH, _AT_SPACING, _PER_LOG_RATE = 5.0, 2 * HOUR, 1.5
_NAMED_FIELDS = 3
_LOUDEST_VOTE = 10.0  # standard deviations


def leading_columns(deviations: Floats) -> list[int]:
    """The few columns that stray furthest in one reading, furthest first."""
    sizes = [(abs(size), column) for column, size in enumerate(deviations.tolist()) if abs(size) > 0]
    sizes.sort(reverse=True)
    return [column for size, column in sizes[:_NAMED_FIELDS] if size >= sizes[0][0] / 2]


def _leading(episode: Episode) -> list[tuple[str, list[float]]]:
    suspects = list(episode.suspects.items())
    return [suspects[index] for index in leading_columns(np.array([votes for _, (votes, *_) in suspects]))]


@dataclass
class OutlierRule(AssetRule):
    """While one incident is open, only what is new against the recent past raises another."""

    name = "outlier"
    kinds = (OUTLIER,)
    causes = ("outlier", "outlier on top")

    subject: Subject
    # The columns that no rule of settings or states looks after.
    columns: list[int]
    first: Episode = field(default_factory=Episode)
    on_top: Episode = field(default_factory=Episode)

    def __post_init__(self) -> None:
        # A snapshot holds them as plain data.
        self.first, self.on_top = (Episode(**one) if isinstance(one, dict) else one for one in self._episodes)

    @property
    def _episodes(self) -> tuple[Episode, Episode]:
        return self.first, self.on_top

    @classmethod
    def fit(cls, subject: Subject, warmup: Warmup) -> list[Self]:
        layout = subject.layout
        live, settings = (
            {column for instance in layout.instances if instance.kind == kind for column in instance.columns}
            for kind in ("measurement", "setting")
        )
        return [cls(subject, sorted(live - settings - set(layout.columns_of("inlet", "outlet"))))]

    def check(self, analysis: Analysis) -> Iterator[Signal]:
        scored, done = analysis.scored, 0
        for row in scored.outlier.nonzero()[0].tolist():
            columns = self._culprits(analysis, row)
            if not columns or analysis.explained[row, columns[0]]:
                continue
            yield from self._stay_calm(analysis, slice(done, row), self._episodes)
            done, time = row + 1, int(analysis.times[row])
            if scored.novelty[row] >= 1 and (self.first.is_open or self.on_top.is_open):
                if self._add(self.on_top, analysis, row, columns, scored.novelty[row]):
                    yield Signal("begin", self.causes[1], time, self._describe(self.on_top, time))
                # The same reading must not raise the other one too.
                if not self.first.is_open:
                    continue
            else:
                yield from self._stay_calm(analysis, slice(row, done), [self.on_top])
            if self._add(self.first, analysis, row, columns, scored.score[row]):
                # What is new now is this very event.
                self.on_top.shadow(self.first)
                yield Signal("begin", self.causes[0], time, self._describe(self.first, time))
        yield from self._stay_calm(analysis, slice(done, None), self._episodes)

    def _add(self, episode: Episode, analysis: Analysis, row: int, columns: list[int], score: float) -> bool:
        """True when that opens it."""
        is_raised = episode.add(int(analysis.times[row]), float(score), self._enough(analysis.every))
        for column in columns if is_raised or not episode.is_open else ():
            votes = episode.suspects.get(str(column), [0.0])[0]
            votes += min(abs(float(analysis.scored.deviations[row, column])), _LOUDEST_VOTE)
            latest = float(analysis.values[row, column]), float(analysis.expected[row, column])
            episode.suspects[str(column)] = [votes, *latest]
        return is_raised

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

    def _stay_calm(self, analysis: Analysis, rows: slice, episodes: Sequence[Episode]) -> Iterator[Signal]:
        for cause, episode in zip(self.causes, self._episodes, strict=True):
            if (episode.is_open or episode.evidence) and any(episode is one for one in episodes):
                suspects = [int(column) for column, _ in _leading(episode)]
                times, values = analysis.times[rows], analysis.values[rows].take(suspects, axis=1)
                # A shift that the scorer has learned is quiet, and still an incident until it is adopted.
                standing = analysis.scored.standing[rows].take(suspects if episode is self.first else [], 1)
                if np.count_nonzero(missing := np.isnan(values)):
                    # A reading without a sparse field says nothing of it, unless the field has gone for good.
                    gone = episode.last_outlier + span(self.subject.layout.model.adopt_after)
                    tells = ~missing.all(axis=1) | (times > gone)
                    times, standing = times[tells], standing[tells]
                if (row := episode.calm_down(times, standing)) is not None:
                    yield Signal("end", cause, int(times[row]))

    def adopt(self, cause: str, time: int) -> Signal:
        self._episodes[self.causes.index(cause)].close()
        return Signal("end", cause, time)

    def _describe(self, episode: Episode, time: int) -> Incident:
        leading = _leading(episode)
        evidence = tuple(self.subject.evidence(int(column), *each[1:]) for column, each in leading)
        where = " and ".join(dict.fromkeys(item.instance for item in evidence))
        what = "; ".join(map(self.subject.against_expected, evidence))
        message = (
            f"Unusual readings in {where} since {self.subject.when(episode.onset)}: {what}. "
            "Check these instruments and what they measure. If the change is intended, accept it as normal."
        )
        return Incident(
            self.subject.asset, OUTLIER.name, "medium", episode.onset, time, message, evidence=evidence
        )
