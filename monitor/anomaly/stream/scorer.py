"""The streaming scorer of one asset."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from monitor.anomaly.bags.instance import Instance
from monitor.anomaly.stream.composite import Composite, calm, combine, fit_composite, weigh
from monitor.anomaly.stream.explanation import BLAME, DEVIATION, EXPECTED
from monitor.anomaly.stream.interface import Cause, Scored, Tuning
from monitor.anomaly.stream.judges import Categories, Constants, Judge, Numbers, Residual, ScoringInput
from monitor.anomaly.stream.kernel import FACTOR
from monitor.anomaly.stream.memory import start_clock, tick
from monitor.anomaly.stream.storage import flatten, unflatten
from monitor.arrays import Bools, Floats, Ints

SENSITIVITY_POWER = 0.2  # the tail of healthy scores falls with about their fifth power
MOST_JOINED = 256  # fields; no warm-up is long enough to learn the relations between more


class Scorer:
    """Judges each reading from its past, then learns from it. Made by `fit` or `restore`."""

    _clock: Ints
    _composite: Composite

    def __init__(self, instances: Sequence[Instance], categorical: Bools, tuning: Tuning) -> None:
        self._every, self._sensitivity, self._count = tuning.every, tuning.sensitivity, len(instances)
        self._judges = [
            judge
            for k, instance in enumerate(instances)
            for judge in _judges(k, instance, categorical, tuning)
        ]
        # One more view, over all measurements, sees the relations that cross instances.
        views = [judge for judge in self._judges if isinstance(judge, Numbers)]
        members = [(view.instance, column) for view in views for column in view.columns.tolist()]
        columns = sorted({column for _, column in members})
        if len(views) > 1 and len(columns) <= MOST_JOINED:
            self._judges.append(Numbers(self._count, columns, tuning))
        else:
            members = []
        self._members = np.array(members, np.int64).reshape(-1, 2)

    @classmethod
    def fit(
        cls,
        instances: Sequence[Instance],
        categorical: Bools,
        tuning: Tuning,
        times: Ints,
        values: Floats,
    ) -> Self:
        """Learn a warm-up. NaN is a missing value, and categories are codes."""
        scorer = cls(instances, categorical, tuning)
        factors = _unknown(len(instances) + 1, len(times))
        for judge in scorer._judges:
            own = judge.fit(times, values.take(judge.columns, axis=1), categorical[judge.columns])
            np.fmax(factors[judge.instance], own, out=factors[judge.instance])
        scorer._clock = start_clock(times, tuning.every)
        scorer._composite = fit_composite(instances, scorer._members, factors)
        return scorer

    def run(self, times: Ints, values: Floats, hold: Bools) -> Scored:
        """Score the next readings. Those marked `hold` are scored, but never learned or adopted."""
        n, count = len(times), self._count
        batch = ScoringInput(
            _plain(times, np.int64), _plain(values, np.float64), _plain(hold, np.bool_), np.empty((n, 4))
        )
        statistics, explanation = _unknown(count + 1, 2, n), _unknown(3, n, values.shape[1])
        scores, shares = _unknown(n), np.zeros((n, count))

        tick(self._clock, batch.times, self._every, batch.pace)
        refits = [
            (row, judge.instance, cause)
            for judge in self._judges
            for row, cause in judge.run(batch, statistics[judge.instance], explanation)
        ]
        combine(
            self._composite,
            self._members,
            batch.hold,
            batch.pace,
            statistics,
            explanation[BLAME],
            scores,
            shares,
        )
        if self._sensitivity != 1:
            scores *= self._sensitivity**SENSITIVITY_POWER
        return Scored(
            score=scores,
            outlier=scores >= 1,
            factors=statistics[:count, FACTOR].T,
            shares=shares,
            expected=explanation[EXPECTED],
            deviations=explanation[DEVIATION],
            refits=self._by_instance(refits, shares) if refits else refits,
        )

    def adopt(self, instances: Sequence[int] | None = None) -> None:
        """An operator's "new normal": learn the present shift of these instances, or of all."""
        chosen = set(range(self._count) if instances is None else instances)
        if self._composite.parts["joined"][list(chosen)].any():
            chosen.add(self._count)
        for judge in self._judges:
            if judge.instance in chosen:
                judge.adopt()
        calm(self._composite)

    def state(self) -> dict[str, np.ndarray]:
        arrays = flatten(self._clock, "clock") | flatten(self._composite, "composite")
        for number, judge in enumerate(self._judges):
            arrays |= flatten(judge.model, str(number))
        return arrays

    @classmethod
    def restore(
        cls,
        instances: Sequence[Instance],
        categorical: Bools,
        tuning: Tuning,
        state: Mapping[str, np.ndarray],
    ) -> Self:
        """Continue from `state`. The tuning and the weights may have changed, but not the columns."""
        scorer = cls(instances, categorical, tuning)
        scorer._clock = unflatten(np.ndarray, state, "clock")
        scorer._composite = unflatten(Composite, state, "composite")
        weigh(scorer._composite.parts, instances, scorer._members)
        for number, judge in enumerate(scorer._judges):
            judge.model = unflatten(judge.layout, state, str(number))
        return scorer

    def _by_instance(
        self, refits: list[tuple[int, int, Cause]], shares: Floats
    ) -> list[tuple[int, int, Cause]]:
        """Put the refits in order. Those of the joint view go to the measurements with the largest share."""
        joined = np.flatnonzero(self._composite.parts["joined"])
        return sorted(
            {
                (row, k if k < self._count else int(joined[shares[row, joined].argmax()]), cause)
                for row, k, cause in refits
            }
        )


def _judges(k: int, instance: Instance, categorical: Bools, tuning: Tuning) -> list[Judge]:
    columns = list(instance.columns)
    groups: dict[type[Judge], list[int]]
    if instance.kind == "measurement":
        groups = {
            Numbers: [column for column in columns if not categorical[column]],
            Categories: [column for column in columns if categorical[column]],
        }
    else:
        kinds: dict[str, type[Judge]] = {"state": Categories, "setting": Constants, "residual": Residual}
        groups = {kinds[instance.kind]: columns}
    return [judge(k, group, tuning) for judge, group in groups.items() if group]


def _plain(array: np.ndarray, dtype: type) -> np.ndarray:
    """The one memory layout that the kernels are compiled for. Any other would compile them all again."""
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.writeable else array.copy()


def _unknown(*shape: int) -> Floats:
    array = np.empty(shape)
    array.fill(np.nan)
    return array
