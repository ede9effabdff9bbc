"""The detector of one asset that has finished its warm-up."""

from dataclasses import dataclass, is_dataclass
from typing import Any, Self

import numpy as np

from monitor.alerts.analysis import Analysis, Warmup
from monitor.alerts.registry import ASSET_RULES
from monitor.alerts.rule import Adopting, AssetRule, Signal
from monitor.alerts.subject import Subject
from monitor.anomaly.bags.instance import Instance
from monitor.anomaly.stream import Scorer, Tuning
from monitor.anomaly.stream.memory import usual_spacing
from monitor.arrays import Bools, Floats, Ints
from monitor.clock import span
from monitor.engine.explanations import explain
from monitor.engine.field_health import FieldHealth, within_range
from monitor.engine.in_step import Stages
from monitor.engine.outcome import Refit, Scores
from monitor.engine.snapshot import Incompatible
from monitor.engine.tank_bag import bag_of, expected_of, resolutions_of, warmup_bag
from monitor.inventory.absences import Absences
from monitor.inventory.balance import Balance
from monitor.inventory.ledger import blank_ledger
from monitor.inventory.samples import Roles

# The charts' averages carry a fault into the next few scores.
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
    health: FieldHealth
    balance: Balance | None
    scorer: Scorer
    rules: list[AssetRule]
    # For each field, the readings since it was last at fault, up to `_ECHO_READINGS`.
    since_fault: Ints

    def judge(self, times: Ints, values: Floats, absences: Absences) -> Stages[Judged]:
        # 1. Field health: which cells can be trusted?
        health = self.health.check(times, values)
        yield
        # 2. Stock balance: what do flow and temperature leave unexplained?
        balanced = self.balance.follow(times, health.trusted, absences) if self.balance else None
        yield
        # 3. MIL-LOF: how strange is each reading? It does not learn from those at fault.
        bag, at_fault = bag_of(self.subject.layout, health, balanced)
        scored = self.scorer.run(times, bag, at_fault)
        yield
        explained = self._with_echo(at_fault[:, : values.shape[1]])
        expected = expected_of(values, health.trusted, balanced, scored.expected, explained)
        # 4. Rules: what begins, and what ends?
        analysis = Analysis(
            times, values, self.every, health.changes, health.trusted, balanced, scored, expected, explained
        )
        signals = [signal for rule in self.rules for signal in rule.check(analysis)]
        yield
        return Judged(self._scores(analysis), signals, self._refits(analysis))

    def pass_over(self, values: Floats) -> None:
        """Readings out of service are neither judged nor learned from."""
        if self.balance:
            self.balance.pass_over(within_range(self.subject.layout, values))

    def _with_echo(self, at_fault: Bools) -> Bools:
        cells = np.zeros(at_fault.shape, bool)
        if np.count_nonzero(at_fault) or min(self.since_fault.tolist()) < _ECHO_READINGS:
            rows, echoing = np.arange(len(at_fault)), self.since_fault < _ECHO_READINGS
            for column in (echoing | at_fault.any(axis=0)).nonzero()[0].tolist():
                faults = np.where(at_fault[:, column], rows, -1 - self.since_fault[column])
                since = rows - np.maximum.accumulate(faults)
                cells[:, column] = since <= _ECHO_READINGS
                self.since_fault[column] = min(since[-1], _ECHO_READINGS)
        return cells

    def _scores(self, analysis: Analysis) -> Scores:
        scored, balanced = analysis.scored, analysis.balanced
        ledger = balanced.ledger if balanced else blank_ledger(len(analysis.times))
        explanations = explain(self.subject, analysis)
        return Scores(scored.score, scored.outlier, scored.factors, scored.shares, ledger, explanations)

    def _refits(self, analysis: Analysis) -> list[Refit]:
        instances = self.subject.layout.scored_instances
        return [
            Refit(self.subject.asset, int(analysis.times[row]), instances[index].name, why)
            for row, index, why in analysis.scored.refits
        ]

    def accept(self, cause: str, time: int) -> Signal:
        """Take what raised this cause as the new normal."""
        rule = next(rule for rule in self.rules if isinstance(rule, Adopting) and cause in rule.causes)
        self.scorer.adopt(rule.columns)
        return rule.adopt(cause, time)

    @classmethod
    def fit(
        cls, subject: Subject, times: Ints, values: Floats, absences: Absences
    ) -> Stages[tuple[Self, list[Signal]]]:
        """Learn from the warm-up. The signals are of faults that are still under way at its end."""
        layout, every = subject.layout, usual_spacing(times)
        trusted, balance, balanced = within_range(layout, values), None, None
        health = FieldHealth.fit(subject, times, trusted)
        yield
        if layout.role_columns:
            balance, balanced = Balance.fit(
                Roles.of(subject.site, subject.asset, layout), every, times, trusted, absences
            )
            balance.tune(layout.model.sensitivity, span(layout.model.adopt_after))
        yield
        scorer = Scorer.fit(*_scorer_setup(subject, every), times, warmup_bag(layout, trusted, balanced))
        yield
        warmup = Warmup(times, trusted, balanced)
        rules = [rule for kind in ASSET_RULES for rule in kind.fit(subject, warmup)]
        detector = cls(
            subject, every, health, balance, scorer, rules, np.full(values.shape[1], _ECHO_READINGS)
        )
        return detector, [signal for rule in rules for signal in rule.under_way(warmup)]

    def state(self) -> dict[str, Any]:
        rules: dict[str, list[Any]] = {kind.name: [] for kind in ASSET_RULES}
        for rule in self.rules:
            own = {key: value for key, value in vars(rule).items() if key != "subject"}
            rules[rule.name].append(
                {key: vars(one) if is_dataclass(one) else one for key, one in own.items()}
            )
        return {
            "every": self.every,
            "health": self.health.state(),
            "balance": self.balance.state() if self.balance else None,
            "scorer": self.scorer.state(),
            "rules": rules,
            "since_fault": self.since_fault.copy(),
        }

    @classmethod
    def restore(cls, subject: Subject, state: dict[str, Any]) -> Self:
        if state["rules"].keys() != {kind.name for kind in ASSET_RULES}:
            raise Incompatible("this release has other rules")
        layout, balance = subject.layout, None
        if state["balance"]:
            roles = Roles.of(subject.site, subject.asset, layout)
            if state["balance"].get("gauging") != roles.gauging.fingerprint:
                raise Incompatible("its capacity table, its gauging or the balance has changed")
            balance = Balance.restore(roles, state["balance"])
            balance.tune(layout.model.sensitivity, span(layout.model.adopt_after))
        health = FieldHealth.restore(layout, state["health"])
        scorer = Scorer.restore(*_scorer_setup(subject, state["every"]), state["scorer"])
        rules = [kind(subject, **fields) for kind in ASSET_RULES for fields in state["rules"][kind.name]]
        return cls(subject, state["every"], health, balance, scorer, rules, state["since_fault"].copy())


def _scorer_setup(subject: Subject, every: int) -> tuple[tuple[Instance, ...], Bools, Tuning]:
    layout, categorical = subject.layout, subject.encoding.categorical
    tuning = Tuning(layout.model.sensitivity, span(layout.model.adopt_after), every, resolutions_of(layout))
    return (
        layout.scored_instances,
        np.append(categorical, False) if layout.role_columns else categorical,
        tuning,
    )
