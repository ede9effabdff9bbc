"""The scorer of one asset: each field's step from the previous reading, against the warm-up's steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from monitor.scoring.interface import Flags, Floats, Instance, Integers, Scored, Tuning


@dataclass
class Scorer:
    instances: Sequence[Instance]
    tuning: Tuning
    arrays: dict[str, np.ndarray]

    @classmethod
    def fit(
        cls,
        instances: Sequence[Instance],
        categorical: Flags,
        tuning: Tuning,
        times: Integers,
        values: Floats,
    ) -> Self:
        spread = np.maximum(np.nan_to_num(np.diff(values, axis=0)).std(axis=0), 1e-4)
        usual = np.ma.median(np.ma.masked_invalid(values), axis=0).filled(np.nan)
        return cls(instances, tuning, {"spread": spread, "previous": values[-1].copy(), "usual": usual})

    def run(self, times: Integers, values: Floats, hold: Flags) -> Scored:
        rows = np.vstack([self.arrays["previous"], values])
        expected, self.arrays["previous"] = rows[:-1].copy(), rows[-1].copy()
        expected = np.where(np.isnan(expected), values, expected)
        spread = self.arrays["spread"].copy()
        for instance in self.instances:
            columns = list(instance.columns)
            if instance.kind == "residual":
                expected[:, columns], spread[columns] = 0, 1
            elif instance.kind == "setting":
                expected[:, columns] = self.arrays["usual"][columns]
            elif instance.kind == "state":
                spread[columns] = 1
        deviations = (values - expected) / spread
        largest = [np.fmax.reduce(abs(deviations[:, list(i.columns)]), axis=1) for i in self.instances]
        factors = np.log2(1 + np.column_stack(largest) / 3)
        score = np.fmax.reduce(factors, axis=1) * self.tuning.sensitivity / 1.2
        parts = np.nan_to_num(factors) ** 3 + 1e-12
        shares = parts / parts.sum(axis=1, keepdims=True)
        return Scored(score, score >= 1, factors, shares, expected, deviations, [])

    def adopt(self, instances: Sequence[int] | None = None) -> None:
        for index in range(len(self.instances)) if instances is None else instances:
            columns = list(self.instances[index].columns)
            self.arrays["usual"][columns] = self.arrays["previous"][columns]

    def state(self) -> dict[str, np.ndarray]:
        return {name: array.copy() for name, array in self.arrays.items()}

    @classmethod
    def restore(
        cls, instances: Sequence[Instance], categorical: Flags, tuning: Tuning, state: dict[str, np.ndarray]
    ) -> Self:
        return cls(instances, tuning, {name: array.copy() for name, array in state.items()})
