"""Switches and valves in a combination that this asset does not use."""

import math
from collections.abc import Iterator
from typing import Self

import numpy as np

from monitor.alerts.analysis import Warmup
from monitor.alerts.discrete import DiscreteRule, last_known
from monitor.alerts.incident import Incident, Priority
from monitor.alerts.rule import AlertKind, Signal
from monitor.alerts.subject import Subject
from monitor.anomaly.bags.instance import Instance
from monitor.arrays import Floats

UNUSUAL_STATE = AlertKind(
    "unusual_state", "Unusual state", "Valves or switches", adoptable=True, lasting=True
)
# Where new combinations keep turning up, one more is no surprise (Good and Turing's estimate, by stays).
_MOST_NEW = 0.1
_FEW_COMBINATIONS = 4
# A combination that comes back this often is part of the routine.
_ROUTINE_STAYS = 3
_REMEMBERED = 1000
# A valve that is open at more than this share of the readings is left open, also while the other one works.
_LEFT_OPEN = 0.9


def _key(values: list[float]) -> str:
    return " ".join(repr(value + 0.0) for value in values)


class StateRule(DiscreteRule):
    """Counts how often each combination was entered. Inlet and outlet are left to `ValveRule`."""

    name = "state"
    kinds = (UNUSUAL_STATE,)

    @classmethod
    def fit(cls, subject: Subject, warmup: Warmup) -> list[Self]:
        states = (instance for instance in subject.layout.instances if instance.kind == "state")
        return [
            rule for state in states if (rule := cls._of_instance(subject, state, warmup.trusted)).columns
        ]

    @classmethod
    def _of_instance(cls, subject: Subject, instance: Instance, values: Floats) -> Self:
        valves = subject.layout.columns_of("inlet", "outlet")
        columns = [c for c in instance.columns if c not in valves and not np.isnan(values[:, c]).all()]
        block = values[:, columns]
        block = block[~np.isnan(block).any(axis=1)]
        entered = block[np.r_[True, (block[1:] != block[:-1]).any(axis=1)]] if len(block) else block
        keys = [_key(row) for row in entered.tolist()]
        stays = dict.fromkeys(list(dict.fromkeys(keys))[:_REMEMBERED], _ROUTINE_STAYS)
        memory = {"stays": stays, "changes": len(keys)}
        return cls(
            subject, f"instance {instance.name}", columns, last_known(values[:, columns]), memory=memory
        )

    def _is_unusual(self) -> bool:
        stays, key = self.memory["stays"], _key(self.values)
        self.memory["changes"] += 1
        settled = len(stays) <= max(_FEW_COMBINATIONS, _MOST_NEW * self.memory["changes"])
        if key in stays or len(stays) < _REMEMBERED:
            stays[key] = stays.get(key, 0) + 1 if settled else _ROUTINE_STAYS
        return bool(stays.get(key, _ROUTINE_STAYS) < _ROUTINE_STAYS)

    def _changed(self, time: int, before: list[float]) -> Iterator[Signal]:
        unusual = self._is_unusual()
        if unusual and self.since is None:
            yield Signal("begin", self.cause, time, self._describe(time, before))
        if unusual:
            self.since = time
        elif self.since is not None:
            yield self._end(time)

    def adopt(self, time: int) -> Signal:
        self.memory["stays"][_key(self.values)] = _ROUTINE_STAYS
        return super().adopt(time)

    def _describe(self, time: int, before: list[float]) -> Incident:
        evidence = tuple(map(self.subject.evidence, self.columns, self.values, before))
        priority, advice = self._advice()
        states = (f"{item.field} is {self.subject.spelled(item.field, item.observed)}" for item in evidence)
        message = ", ".join(states) + advice
        return Incident(
            self.subject.asset, UNUSUAL_STATE.name, priority, time, time, message, evidence=evidence
        )

    def _advice(self) -> tuple[Priority, str]:
        return (
            "low",
            ", which is not usual here. Check the line-up; if it was meant, accept it as the new normal.",
        )


class ValveRule(StateRule):
    """Either valve may open at any time. Both at once is unusual until it is seen in warm-up, or adopted."""

    name = "valves"

    @classmethod
    def fit(cls, subject: Subject, warmup: Warmup) -> list[Self]:
        columns, values = subject.layout.columns_of("inlet", "outlet"), warmup.trusted
        if len(set(columns)) < 2:
            return []
        opened = abs(values[:, columns]) > 0
        usual = bool(opened.all(axis=1).sum() > _ROUTINE_STAYS or opened.mean(axis=0).max() > _LEFT_OPEN)
        return [cls(subject, "valves", columns, last_known(values[:, columns]), memory={"usual": usual})]

    def _is_unusual(self) -> bool:
        return not self.memory["usual"] and all(value != 0 and not math.isnan(value) for value in self.values)

    def adopt(self, time: int) -> Signal:
        self.memory["usual"] = True
        return self._end(time)

    def _advice(self) -> tuple[Priority, str]:
        return "medium", ": inlet and outlet are open together, which is not usual here. Check the line-up."
