"""The detector of one asset that has finished its warm-up."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from monitor.alerts.explanations import explain
from monitor.alerts.field_health import FRESH_FAULT, WITHHELD, Standing
from monitor.alerts.subject import Subject
from monitor.alerts.tracker import Signal
from monitor.anomaly.bags.layout import Layout
from monitor.anomaly.stream import Instance, Scorer, Tuning
from monitor.arrays import Bools, Floats, Ints
from monitor.clock import span
from monitor.engine.outcome import Refit, Scores
from monitor.engine.tank_bag import bag_of, expected_of, left_to_the_balance, roles_of, usual_spacing
from monitor.engine.watches import Watches
from monitor.inventory.balance import Balance, Balanced

_GAUGED = ("level", "volume", "mass")
# Smoothing and prediction carry a fault into the next few scores.
_ECHO_READINGS = 6


@dataclass
class Judged:
    scores: Scores
    signals: list[Signal]
    refits: list[Refit]


@dataclass
class Detector:
    subject: Subject
    every: int
    scorer: Scorer
    balance: Balance | None
    watches: Watches
    # For each field, the readings since it was last at fault, up to `_ECHO_READINGS`.
    since_fault: Ints

    def judge(self, times: Ints, values: Floats) -> Judged:
        """One batch, stage by stage: gauge health, stock balance, MIL-LOF, incidents."""
        standing = np.zeros(values.shape, np.int8)
        signals = list(self.watches.health.watch(times, values, standing))
        trusted, shown, at_fault = _sort_out(self.subject.layout, values, standing)

        balanced = Balanced(*values.shape) if self.balance else None
        if balanced:
            signals += self._follow_stock(times, trusted, balanced)
            at_fault[:, self.subject.layout.columns_of(*_GAUGED, "temperature")] |= balanced.troubled[:, None]

        scored = self.scorer.run(
            times, bag_of(self.subject.layout, shown, balanced), hold=np.asarray(at_fault.any(axis=1))
        )
        expected = expected_of(self.subject.layout, values, balanced, scored.expected)

        for watch in self.watches.discrete:
            signals += watch.watch(times, trusted)
        explained = self._with_echo(at_fault)
        if balanced:
            explained = explained | left_to_the_balance(self.subject.layout, values, expected, balanced)
        signals += self.watches.outliers.watch(times, values, scored, expected, explained, self.every)

        explanations = explain(
            self.subject, values, scored, expected, balanced.residual if balanced else None
        )
        ledger = balanced.ledger if balanced else np.empty((len(times), 0))
        scores = Scores(scored.score, scored.outlier, scored.factors, scored.shares, ledger, explanations)
        instances = self.subject.layout.scored_instances
        refits = [
            Refit(self.subject.asset, int(times[row]), instances[i].name, why)
            for row, i, why in scored.refits
        ]
        return Judged(scores, signals, refits)

    def _follow_stock(self, times: Ints, values: Floats, balanced: Balanced) -> Iterator[Signal]:
        assert self.balance is not None
        for row in self.balance.follow(times, values, balanced):
            yield from self.watches.stock.news(self.balance.tank, int(times[row]))
        yield from self.watches.stock.figures(self.balance.tank, int(times[-1]))

    def _with_echo(self, at_fault: Bools) -> Bools:
        if not at_fault.any() and self.since_fault.min() >= _ECHO_READINGS:
            return at_fault
        rows = np.arange(len(at_fault))[:, None]
        since = rows - np.maximum.accumulate(np.where(at_fault, rows, -1 - self.since_fault), axis=0)
        self.since_fault = np.minimum(since[-1], _ECHO_READINGS)
        return np.asarray(since <= _ECHO_READINGS)

    def accept(self, cause: str, time: int) -> Signal:
        """Take what raised this cause as the new normal."""
        watch = self.watches.of_cause(cause)
        instances = enumerate(self.subject.layout.instances)
        self.scorer.adopt(
            [index for index, instance in instances if set(instance.columns) & set(watch.columns)]
        )
        return watch.adopt(time)

    @classmethod
    def fit(cls, subject: Subject, times: Ints, values: Floats) -> tuple[Self, list[Signal]]:
        """Learn from the warm-up. The signals are of faults that are still under way at its end."""
        layout, every = subject.layout, usual_spacing(times)
        standing = np.where(layout.out_of_range(values), WITHHELD, 0)
        trusted, _, _ = _sort_out(layout, values, standing.astype(np.int8))
        watches, balance, balanced, signals = Watches.fit(subject, times, trusted), None, None, []
        if layout.role_columns:
            balance, balanced = Balance.fit(roles_of(layout), every, times, trusted)
            balance.tune(layout.model.sensitivity, span(layout.model.adopt_after))
            signals = list(watches.stock.news(balance.tank, int(times[-1])))
        bag = bag_of(layout, trusted, balanced)
        if balanced:
            bag[balanced.troubled[:, None] & np.append(layout.is_balanced, True)] = np.nan
        scorer = Scorer.fit(*_scorer_setup(subject, every), times, bag)
        return cls(
            subject, every, scorer, balance, watches, np.full(values.shape[1], _ECHO_READINGS)
        ), signals

    def state(self) -> dict[str, Any]:
        return {
            "every": self.every,
            "scorer": self.scorer.state(),
            "balance": self.balance.state() if self.balance else None,
            "watches": self.watches.state(),
            "since_fault": self.since_fault,
        }

    @classmethod
    def restore(cls, subject: Subject, state: dict[str, Any]) -> Self:
        layout, balance = subject.layout, None
        if state["balance"]:
            balance = Balance.restore(roles_of(layout), state["balance"])
            balance.tune(layout.model.sensitivity, span(layout.model.adopt_after))
        scorer = Scorer.restore(*_scorer_setup(subject, state["every"]), state["scorer"])
        watches = Watches.restore(subject, state["watches"])
        return cls(subject, state["every"], scorer, balance, watches, state["since_fault"])


def _sort_out(layout: Layout, values: Floats, standing: Standing) -> tuple[Floats, Floats, Bools]:
    """The values to rely on, the values to score, and the cells that are scored although at fault."""
    if not standing.any():
        return values, values, np.zeros(values.shape, bool)
    # Level, volume and mass come from one gauge, and share its faults.
    gauged = layout.columns_of(*_GAUGED)
    standing[:, gauged] = standing[:, gauged].max(axis=1, initial=0)[:, None]
    return (
        np.where(standing, np.nan, values),
        np.where(standing == WITHHELD, np.nan, values),
        standing == FRESH_FAULT,
    )


def _scorer_setup(subject: Subject, every: int) -> tuple[tuple[Instance, ...], Bools, Tuning]:
    layout, categorical = subject.layout, subject.encoding.categorical
    tuning = Tuning(layout.model.sensitivity, span(layout.model.adopt_after), every)
    return (
        layout.scored_instances,
        np.append(categorical, False) if layout.role_columns else categorical,
        tuning,
    )
