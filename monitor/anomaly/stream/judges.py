"""One judge for each kind of field, behind one interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from monitor.anomaly.stream.adoption import admit_fields, adopt, learn_shift, part_modes
from monitor.anomaly.stream.combinations import (
    Combinations,
    adopt_combination,
    fit_combinations,
    run_combinations,
)
from monitor.anomaly.stream.fitting import fit_view, refit
from monitor.anomaly.stream.interface import Batch, Cause, Findings
from monitor.anomaly.stream.kernel import DONE, DRIFTED, EXTENDED, OUTLASTED, Terms, run_view
from monitor.anomaly.stream.residual import run_residual
from monitor.anomaly.stream.settings import Settings, adopt_settings, fit_settings, run_settings
from monitor.anomaly.stream.tree import Tree
from monitor.anomaly.stream.view import View
from monitor.arrays import Floats, Ints

Refits = list[tuple[int, Cause]]


class Judge(ABC):
    """Gives some columns a factor. All that it learns is in `model`, a `model_type`."""

    model_type: type[Tree]
    model: Any

    def __init__(self, instance: int, terms: Terms) -> None:
        self.instance, self.terms = instance, terms

    @abstractmethod
    def fit(self, times: Ints, values: Floats) -> None:
        """Learn the warm-up of the judge's own columns."""

    @abstractmethod
    def run(self, batch: Batch, statistics: Floats, findings: Findings) -> Refits:
        """Fill in the statistics and the findings, learning on the way."""

    @abstractmethod
    def adopt(self) -> None:
        """Take the present as normal."""


class Numbers(Judge):
    model_type = View

    def fit(self, times: Ints, values: Floats) -> None:
        self.model = fit_view(times, values, self.terms)

    def run(self, batch: Batch, statistics: Floats, findings: Findings) -> Refits:
        refits: Refits = []
        row = -1
        while True:
            row, request = run_view(self.model, self.terms, row + 1, batch, statistics, findings)
            if request == DONE:
                return refits
            refits.append((row, self._refit(request)))

    def _refit(self, request: int) -> Cause:
        if request == DRIFTED:
            part_modes(self.model)
            refit(self.model)
            return "drift"
        if request == EXTENDED:
            admit_fields(self.model, self.terms)
            return "new field"
        return "shift" if request == OUTLASTED and learn_shift(self.model, self.terms) else "adopted"

    def adopt(self) -> None:
        adopt(self.model, self.terms)


class Categories(Judge):
    model_type = Combinations

    def fit(self, times: Ints, values: Floats) -> None:
        self.model = fit_combinations(values)

    def run(self, batch: Batch, statistics: Floats, findings: Findings) -> Refits:
        return _adoptions(run_combinations, self, batch, statistics, findings)

    def adopt(self) -> None:
        adopt_combination(self.model)


class Constants(Judge):
    model_type = Settings

    def fit(self, times: Ints, values: Floats) -> None:
        self.model = fit_settings(values)

    def run(self, batch: Batch, statistics: Floats, findings: Findings) -> Refits:
        return _adoptions(run_settings, self, batch, statistics, findings)

    def adopt(self) -> None:
        adopt_settings(self.model)


class Nothing(Tree):
    pass


class Residual(Judge):
    model_type = Nothing

    def fit(self, times: Ints, values: Floats) -> None:
        self.model = Nothing()

    def run(self, batch: Batch, statistics: Floats, findings: Findings) -> Refits:
        run_residual(int(self.terms.columns[0]), batch.values, statistics, findings)
        return []

    def adopt(self) -> None:
        """A loss is never adopted."""


def _adoptions(
    kernel: Callable[..., int], judge: Judge, batch: Batch, statistics: Floats, findings: Findings
) -> Refits:
    refits: Refits = []
    row, terms = -1, judge.terms
    while True:
        row = kernel(judge.model, terms.columns, terms.adopt_after, row + 1, batch, statistics, findings)
        if row == len(batch.times):
            return refits
        refits.append((row, "adopted"))
