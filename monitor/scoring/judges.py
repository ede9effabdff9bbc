"""One judge for each kind of field, behind one interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from monitor.scoring.combinations import Combinations, adopt_combination, fit_combinations, run_combinations
from monitor.scoring.fitting import adopt_shift, extend, fit_view, refit
from monitor.scoring.interface import Cause, Flags, Floats, Integers, Tuning
from monitor.scoring.residual import run_residual
from monitor.scoring.settings import Settings, adopt_settings, fit_settings, run_settings
from monitor.scoring.view import DONE, DRIFTED, OVERDUE, View, run_view

Refits = list[tuple[int, Cause]]


class Batch(NamedTuple):
    times: Integers
    values: Floats
    hold: Flags
    pace: Floats


class Judge(ABC):
    """Gives some columns a factor. All that it learns is in `model`, a tree of arrays of type `layout`."""

    layout: type
    model: Any

    def __init__(self, instance: int, columns: list[int], tuning: Tuning) -> None:
        self.instance, self.columns, self.tuning = instance, np.array(columns, np.int64), tuning

    @abstractmethod
    def fit(self, times: Integers, values: Floats, categorical: Flags) -> None:
        """Learn the warm-up of the judge's own columns."""

    @abstractmethod
    def run(self, batch: Batch, factors: Floats, explanation: Floats) -> Refits:
        """Fill in factors and explanations, learning on the way."""

    @abstractmethod
    def adopt(self) -> None:
        """Take the present shift as normal."""


class Numbers(Judge):
    layout = View

    def fit(self, times: Integers, values: Floats, categorical: Flags) -> None:
        self.model = fit_view(times, values, self.tuning.every)

    def run(self, batch: Batch, factors: Floats, explanation: Floats) -> Refits:
        refits: Refits = []
        row, adopt_after = -1, self.tuning.adopt_after
        while True:
            row, request = run_view(
                self.model, self.columns, adopt_after, row + 1, *batch, factors, explanation
            )
            if request == DONE:
                return refits
            rebuild = {DRIFTED: refit, OVERDUE: adopt_shift}.get(request, extend)
            self.model = rebuild(self.model, self.tuning.every)
            refits.append((row, "drift" if request == DRIFTED else "adopted"))

    def adopt(self) -> None:
        self.model = adopt_shift(self.model, self.tuning.every)


class Categories(Judge):
    layout = Combinations

    def fit(self, times: Integers, values: Floats, categorical: Flags) -> None:
        self.model = fit_combinations(values)

    def run(self, batch: Batch, factors: Floats, explanation: Floats) -> Refits:
        return _adoptions(run_combinations, self, batch, factors, explanation)

    def adopt(self) -> None:
        adopt_combination(self.model)


class Constants(Judge):
    layout = Settings

    def fit(self, times: Integers, values: Floats, categorical: Flags) -> None:
        self.model = fit_settings(values, categorical)

    def run(self, batch: Batch, factors: Floats, explanation: Floats) -> Refits:
        return _adoptions(run_settings, self, batch, factors, explanation)

    def adopt(self) -> None:
        adopt_settings(self.model)


class Nothing(NamedTuple):
    pass


class Residual(Judge):
    layout = Nothing

    def fit(self, times: Integers, values: Floats, categorical: Flags) -> None:
        self.model = Nothing()

    def run(self, batch: Batch, factors: Floats, explanation: Floats) -> Refits:
        run_residual(int(self.columns[0]), batch.values, factors, explanation)
        return []

    def adopt(self) -> None:
        """A loss is never adopted."""


def _adoptions(
    kernel: Callable[..., int], judge: Judge, batch: Batch, factors: Floats, explanation: Floats
) -> Refits:
    refits: Refits = []
    row, adopt_after = -1, judge.tuning.adopt_after
    while True:
        row = kernel(judge.model, judge.columns, adopt_after, row + 1, *batch, factors, explanation)
        if row == len(factors):
            return refits
        refits.append((row, "adopted"))
