"""The watches that turn one asset's evidence into incidents."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from monitor.alerts.discrete import DiscreteWatch
from monitor.alerts.field_health import Health, HealthWatch
from monitor.alerts.outliers import OutlierWatch
from monitor.alerts.settings import SettingWatch
from monitor.alerts.states import StateWatch, ValveWatch
from monitor.alerts.stock import StockWatch
from monitor.alerts.subject import Subject
from monitor.arrays import Floats, Ints
from monitor.records import records_from

# The names under which snapshots store them.
_DISCRETE: dict[str, type[DiscreteWatch]] = {
    "setting": SettingWatch,
    "state": StateWatch,
    "valves": ValveWatch,
}


@dataclass
class Watches:
    health: HealthWatch
    stock: StockWatch
    discrete: list[DiscreteWatch]
    outliers: OutlierWatch

    @classmethod
    def fit(cls, subject: Subject, times: Ints, values: Floats) -> Self:
        instances, valves = subject.layout.instances, subject.layout.columns_of("inlet", "outlet")
        discrete: list[DiscreteWatch] = [
            SettingWatch.fit(subject, i, values) for i in instances if i.kind == "setting"
        ]
        steady = {column for watch in discrete for column in watch.columns}
        discrete += [StateWatch.fit(subject, i, values) for i in instances if i.kind == "state"]
        if len(set(valves)) == 2:
            discrete.append(ValveWatch.of_tank(subject, values))
        live = {column for i in instances if i.kind != "state" for column in i.columns} - steady - set(valves)
        return cls(
            HealthWatch.fit(subject, times, values),
            StockWatch(subject),
            [watch for watch in discrete if watch.columns],
            OutlierWatch(subject, sorted(live)),
        )

    def of_cause(self, cause: str) -> DiscreteWatch | OutlierWatch:
        return next((watch for watch in self.discrete if watch.cause == cause), self.outliers)

    def state(self) -> dict[str, Any]:
        names = {kind: name for name, kind in _DISCRETE.items()}
        return {
            "health": self.health.fields.view(np.uint8),
            "stock": self.stock.reported,
            "discrete": [[names[type(watch)], watch.state()] for watch in self.discrete],
            "outliers": self.outliers.state(),
        }

    @classmethod
    def restore(cls, subject: Subject, state: dict[str, Any]) -> Self:
        return cls(
            HealthWatch(subject, records_from(Health, state["health"])),
            StockWatch(subject, state["stock"]),
            [_DISCRETE[name](subject, **fields) for name, fields in state["discrete"]],
            OutlierWatch(subject, **state["outliers"]),
        )
