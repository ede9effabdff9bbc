"""One asset from its first reading on: warm-up, then detection."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from monitor.alerts.handover import Handover, Known
from monitor.alerts.incident import Change, Incident
from monitor.alerts.registry import ADOPTABLE
from monitor.alerts.rules.limit import LimitWatch
from monitor.alerts.subject import Subject
from monitor.alerts.tracker import Tracker
from monitor.anomaly.bags.encoding import Encoding
from monitor.anomaly.bags.layout import Layout
from monitor.arrays import Floats, Ints
from monitor.clock import NEVER, iso
from monitor.config.site import Site
from monitor.engine.detector import Detector
from monitor.engine.in_step import Stages
from monitor.engine.outcome import Outcome, Scores, Status
from monitor.engine.warmup import expected_length, readings_within
from monitor.ingest.bad_cells import BadCells
from monitor.ingest.readings import Readings
from monitor.inventory.absences import Absences
from monitor.inventory.learned import Learned
from monitor.inventory.ledger import Unjudged


class AssetMonitor:
    def __init__(self, name: str, layout: Layout, site: Site) -> None:
        self.name, self.layout, self._site = name, layout, site
        self._seen, self._last_time = 0, NEVER
        self._warmup: list[Readings] = []
        # The readings that the warm-up took, once it is over.
        self._warmed = 0
        self._detector: Detector | None = None
        self._tracker, self._handover = Tracker(), Handover()
        self._limits = LimitWatch(name, layout, site)
        # The starts of the absences that open no new books.
        self._unfelt: list[int] = []

    def take(self, readings: Readings, rows: Ints, scores: Scores, absences: Absences) -> Stages[Outcome]:
        """Take the asset's `rows` of a batch, and fill in those rows of `scores`."""
        outcome, last_time = Outcome(scores), self._last_time
        rows, times = self._without_late(rows, readings.times[rows])
        outcome.changes += self._limits.check(readings.times, readings.numbers, rows)
        for run, is_away in absences.runs(times):
            if is_away:
                self._pass_over(readings, rows[run], outcome)
            else:
                yield from self._judge(readings, rows[run], last_time, outcome, absences)
            last_time = times[run.stop - 1]
        outcome.changes.sort(key=lambda change: change.time)
        outcome.open += self._open()
        return outcome

    def _pass_over(self, readings: Readings, rows: Ints, outcome: Outcome) -> None:
        """Readings out of service do not count towards the warm-up."""
        outcome.scores.ledger["unjudged"][rows] = Unjudged.OUT_OF_SERVICE
        if self._detector is not None:
            self._detector.pass_over(self._encode(self._detector.subject.encoding, readings, rows, outcome))
            self._seen += len(rows)

    def _judge(
        self, readings: Readings, rows: Ints, before: int, outcome: Outcome, absences: Absences
    ) -> Stages[None]:
        """`before` is the time of the reading before these."""
        if self._detector is None:
            own = yield from self._warm_up(readings, rows, outcome, absences)
            before, rows = readings.times[own[-1]] if len(own) else before, rows[len(own) :]
        if self._detector is None or not len(rows):
            return
        times = readings.times[rows]
        values = self._encode(self._detector.subject.encoding, readings, rows, outcome)
        if absences:
            self._unfelt += absences.unfelt(np.append(before, times[:-1]), times, self._detector.every)
            absences = absences.without(self._unfelt)
        judged = yield from self._detector.judge(times, values, absences)
        self._seen += len(rows)
        outcome.scores.place(rows, judged.scores)
        outcome.changes += self._handover.apply(self._tracker, judged.signals, times)
        outcome.refits += judged.refits

    def _without_late(self, rows: Ints, times: Ints) -> tuple[Ints, Ints]:
        if len(rows) and (times[0] <= self._last_time or np.count_nonzero(times[1:] <= times[:-1])):
            is_new = times > np.maximum.accumulate(np.append(self._last_time, times[:-1]))
            rows, times = rows[is_new], times[is_new]
        if len(rows):
            self._last_time = int(times[-1])
        return rows, times

    def _warm_up(self, readings: Readings, rows: Ints, outcome: Outcome, absences: Absences) -> Stages[Ints]:
        """Keep the rows that belong to the warm-up, and give them."""
        warmup, offered = self.layout.model.warmup, self._seen + len(rows)
        if isinstance(warmup, int):
            length, is_over = warmup, offered >= warmup
        else:
            times = readings.times[rows]
            first = self._warmup[0].times[0] if self._warmup else times[0]
            length = readings_within(warmup, int(first), self._seen, times)
            is_over = offered > length
        own = rows[: length - self._seen]
        self._warmup.append(readings[own])
        self._seen += len(own)
        if is_over:
            yield from self._fit(outcome, absences)
        return own

    def _fit(self, outcome: Outcome, absences: Absences) -> Stages[None]:
        warmup, self._warmup, self._warmed = Readings.join(self._warmup), [], self._seen
        encoding = Encoding.fit(self.layout.types, warmup.numbers, warmup.words)
        values = self._encode(encoding, warmup, np.arange(len(warmup)), outcome)
        subject = self._subject(encoding)
        self._detector, signals = yield from Detector.fit(subject, warmup.times, values, absences)
        outcome.changes += self._handover.apply(self._tracker, signals, warmup.times[-1:])

    def _encode(self, encoding: Encoding, readings: Readings, rows: Ints, outcome: Outcome) -> Floats:
        if readings.words is None:
            return readings.numbers.take(rows, axis=0)
        readings = readings[rows]
        values, bad = encoding.encode(readings.numbers, readings.words)
        for column, count in bad.items():
            assert readings.words is not None
            row = np.flatnonzero(readings.words[:, column].astype(bool))[-1]
            where, text = f"the reading of {iso(int(readings.times[row]))}", readings.words[row, column]
            outcome.bad_cells.append(
                BadCells(self.name, self.layout.fields[column], "not a number", count, where, text)
            )
        return values

    def _subject(self, encoding: Encoding) -> Subject:
        return Subject(self.name, self.layout, encoding, self._site)

    def accept(self, incident_id: str) -> Sequence[Change]:
        incident, detector = self._tracker.open.get(incident_id), self._detector
        if incident is None or incident.kind not in ADOPTABLE or detector is None:
            return []
        return self._tracker.apply(
            [detector.accept(c, self._last_time) for c in self._tracker.causes[incident_id]]
        )

    def take_over(self, known: Known, ended: Sequence[Incident]) -> list[Change]:
        has_balance = bool(self.layout.role_columns)
        return [
            *self._limits.take_over([*known.open, *known.closed], self._last_time),
            *self._handover.take_over(self._tracker, ended, known, self._last_time, has_balance=has_balance),
        ]

    def keep_deadlines(self, earlier: dict[str, Any]) -> None:
        if handover := earlier.get("handover"):
            self._handover.keep_deadlines(Handover.restore(handover), judging=self._detector is not None)

    def _open(self) -> tuple[Incident, ...]:
        return (*self._tracker.open.values(), *self._handover.awaited, *self._limits.open)

    def status(self) -> Status:
        spacing = self._detector.every if self._detector else 0
        return Status(self._seen, self._warmup_length(), self._last_time, self._open(), spacing)

    def _warmup_length(self) -> int:
        warmup = self.layout.model.warmup
        if isinstance(warmup, int):
            return warmup
        elapsed = self._last_time - int(self._warmup[0].times[0]) if self._warmup else 0
        return self._warmed or expected_length(warmup, self._seen, elapsed, self._site.readings.every)

    def learned(self) -> Learned | None:
        balance = self._detector and self._detector.balance
        # A tank that has never been gauged has nothing to show but the model's assumptions.
        return balance.learned() if balance and balance.tank.started else None

    def state(self) -> dict[str, Any]:
        state: dict[str, Any] = {
            "seen": self._seen,
            "last_time": self._last_time,
            "incidents": self._tracker.state(),
        }
        if limits := self._limits.state():
            state["limits"] = limits
        if self._unfelt:
            state["unfelt"] = self._unfelt
        if handover := self._handover.state():
            state["handover"] = handover
        if self._detector:
            encoding = self._detector.subject.encoding
            state |= {"categorical": encoding.categorical, "words": list(encoding.words.items())}
            state["detector"] = self._detector.state()
            if not isinstance(self.layout.model.warmup, int):
                state["warmed"] = self._warmed
        elif self._warmup:
            warmup = Readings.join(self._warmup)
            words = None if warmup.words is None else warmup.words.tolist()
            state["warmup"] = {"times": warmup.times, "numbers": warmup.numbers, "words": words}
        return state

    def restore(self, state: dict[str, Any]) -> None:
        self._seen, self._last_time = state["seen"], state["last_time"]
        self._warmed, self._unfelt = state.get("warmed", 0), list(state.get("unfelt", ()))
        self._tracker = Tracker.restore(state["incidents"])
        self._handover = Handover.restore(state.get("handover"))
        self._limits.restore(state.get("limits", ()))
        if "detector" in state:
            subject = self._subject(Encoding(state["categorical"], dict(state["words"])))
            self._detector = Detector.restore(subject, state["detector"])
        elif warmup := state.get("warmup"):
            words = None if warmup["words"] is None else np.array(warmup["words"], object)
            assets = np.full(len(warmup["times"]), self.name, object)
            self._warmup = [Readings(warmup["times"], assets, warmup["numbers"], words)]
