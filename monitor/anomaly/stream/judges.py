"""One judge for each kind of field, behind one interface."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from monitor.anomaly.stream.combinations import (
    Combinations,
    adopt_combination,
    fit_combinations,
    run_combinations,
)
from monitor.anomaly.stream.fitting import fit_view
from monitor.anomaly.stream.interface import Cause, Tuning
from monitor.anomaly.stream.kernel import CREPT, DONE, DRIFTED, EXTENDED, FACTOR, OVERDUE, run_view
from monitor.anomaly.stream.refitting import adopt_shift, extend, refit, release
from monitor.anomaly.stream.residual import run_residual
from monitor.anomaly.stream.settings import Setpoints, adopt_settings, fit_settings, run_settings
from monitor.anomaly.stream.view import NumericView
from monitor.arrays import Bools, Floats, Ints

Refits = list[tuple[int, Cause]]

_REBUILDS: dict[int, tuple[Callable[[NumericView, int], NumericView], Cause]] = {
    DRIFTED: (refit, "drift"),
    CREPT: (release, "drift"),
    OVERDUE: (adopt_shift, "adopted"),
    EXTENDED: (extend, "new field"),
}


class ScoringInput(NamedTuple):
    times: Ints
    values: Floats
    hold: Bools
    pace: Floats


class Judge(ABC):
    """Gives some columns a factor. All that it learns is in `model`, a tree of arrays of type `layout`."""

    layout: type
    model: Any

    def __init__(self, instance: int, columns: list[int], tuning: Tuning) -> None:
        self.instance, self.columns, self.tuning = instance, np.array(columns, np.int64), tuning

    @abstractmethod
    def fit(self, times: Ints, values: Floats, categorical: Bools) -> Floats | float:
        """Learn the warm-up of the judge's own columns, and return the factors of its readings."""

    @abstractmethod
    def run(self, batch: ScoringInput, statistics: Floats, explanation: Floats) -> Refits:
        """Fill in the factor, the lean and the explanation, learning on the way."""

    @abstractmethod
    def adopt(self) -> None:
        """Take the present shift as normal."""


class Numbers(Judge):
    layout = NumericView

    def fit(self, times: Ints, values: Floats, categorical: Bools) -> Floats | float:
        self.model, factors = fit_view(times, values, self.tuning.every)
        return factors

    def run(self, batch: ScoringInput, statistics: Floats, explanation: Floats) -> Refits:
        refits: Refits = []
        row, adopt_after = -1, self.tuning.adopt_after
        while True:
            row, request = run_view(
                self.model, self.columns, adopt_after, row + 1, *batch, statistics, explanation
            )
            if request == DONE:
                return refits
            rebuild, cause = _REBUILDS[request]
            self.model = rebuild(self.model, self.tuning.every)
            refits.append((row, cause))

    def adopt(self) -> None:
        self.model = adopt_shift(self.model, self.tuning.every)


class Categories(Judge):
    layout = Combinations

    def fit(self, times: Ints, values: Floats, categorical: Bools) -> Floats | float:
        self.model = fit_combinations(values)
        return math.nan

    def run(self, batch: ScoringInput, statistics: Floats, explanation: Floats) -> Refits:
        return _adoptions(run_combinations, self, batch, statistics[FACTOR], explanation)

    def adopt(self) -> None:
        adopt_combination(self.model)


class Constants(Judge):
    layout = Setpoints

    def fit(self, times: Ints, values: Floats, categorical: Bools) -> Floats | float:
        self.model = fit_settings(values, categorical)
        return math.nan

    def run(self, batch: ScoringInput, statistics: Floats, explanation: Floats) -> Refits:
        return _adoptions(run_settings, self, batch, statistics[FACTOR], explanation)

    def adopt(self) -> None:
        adopt_settings(self.model)


class Nothing(NamedTuple):
    pass


class Residual(Judge):
    layout = Nothing

    def fit(self, times: Ints, values: Floats, categorical: Bools) -> Floats | float:
        self.model, factors = Nothing(), np.full(len(times), np.nan)
        run_residual(0, values, factors, np.empty((3, len(times), 1)))
        return factors

    def run(self, batch: ScoringInput, statistics: Floats, explanation: Floats) -> Refits:
        run_residual(int(self.columns[0]), batch.values, statistics[FACTOR], explanation)
        return []

    def adopt(self) -> None:
        """A loss is never adopted."""


def _adoptions(
    kernel: Callable[..., int], judge: Judge, batch: ScoringInput, factors: Floats, explanation: Floats
) -> Refits:
    refits: Refits = []
    row, adopt_after = -1, judge.tuning.adopt_after
    while True:
        row = kernel(judge.model, judge.columns, adopt_after, row + 1, *batch, factors, explanation)
        if row == len(factors):
            return refits
        refits.append((row, "adopted"))
