"""The streaming scorer of one asset."""

import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from typing import Self

import numpy as np

from monitor.anomaly.bags.instance import Instance
from monitor.anomaly.stream.composite import combine, gains_of
from monitor.anomaly.stream.interface import FACTOR, NOVELTY, Batch, Cause, Findings, Scored, Tuning
from monitor.anomaly.stream.judges import Categories, Constants, Judge, Numbers, Residual
from monitor.anomaly.stream.kernel import Terms
from monitor.arrays import Bools, Floats, Ints

SENSITIVITY_POWER = 0.2  # the tail of healthy scores falls with about their fifth power
MOST_JOINED = 256  # fields; no warm-up is long enough to learn the relations between more


class Scorer:
    """Judges each reading from its past, then learns from it. Made by `fit` or `restore`."""

    def __init__(self, instances: Sequence[Instance], categorical: Bools, tuning: Tuning) -> None:
        self._sensitivity, self._gains = tuning.sensitivity, gains_of(instances)
        parts = [(k, *part) for k, instance in enumerate(instances) for part in _parts(instance, categorical)]
        views = [(k, columns) for k, judge, columns in parts if judge is Numbers]
        # One more view, over all measurements, sees the relations that cross instances. It comes first,
        # so that an instance's own view has the last word on what is new.
        members = [(k, column) for k, columns in views for column in columns]
        joined = sorted({column for _, column in members})
        is_joined = len(views) > 1 and len(joined) <= MOST_JOINED
        if is_joined:
            parts.insert(0, (len(instances), Numbers, joined))
        self._members = np.array(members * is_joined, np.int64).reshape(-1, 2)

        resolution = np.zeros(len(categorical))
        for column, least in tuning.resolutions.items():
            resolution[column] = least
        multiplicity = math.log(max(len(views) + is_joined, 1))
        self._judges: list[Judge] = []
        for k, judge, columns in parts:
            shared = multiplicity, tuning.every, tuning.adopt_after
            self._judges.append(
                judge(k, Terms(np.array(columns), resolution[columns], k == len(instances), *shared))
            )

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
        for judge in scorer._judges:
            judge.fit(times, values.take(judge.terms.columns, axis=1))
        return scorer

    def run(self, times: Ints, values: Floats, hold: Bools) -> Scored:
        """Score the next readings. A judge scores those with a cell marked `hold`, and never learns them."""
        n, count = len(times), len(self._gains)
        batch = Batch(_plain(times, np.int64), _plain(values, np.float64), _plain(hold, np.bool_))
        expected, deviations = _unknown(values.shape), _unknown(values.shape)
        blame = _unknown(values.shape if len(self._members) else (n, 0))
        standing, changed = np.zeros(values.shape, bool), np.zeros(values.shape, bool)
        findings = Findings(expected, deviations, standing, changed, blame)
        statistics, scores, shares = _unknown((count + 1, 2, n)), _unknown((2, n)), np.zeros((n, count))

        refits = [
            (row, judge.instance, cause)
            for judge in self._judges
            for row, cause in judge.run(batch, statistics[judge.instance], findings)
        ]
        combine(self._gains, self._members, statistics, blame, scores, shares)
        if self._sensitivity != 1:
            scores *= self._sensitivity**SENSITIVITY_POWER
        return Scored(
            score=scores[FACTOR],
            outlier=scores[FACTOR] >= 1,
            novelty=scores[NOVELTY],
            factors=statistics[:count, FACTOR].T,
            shares=shares,
            expected=expected,
            deviations=deviations,
            standing=standing,
            changed=changed,
            refits=self._by_instance(refits, shares) if refits else refits,
        )

    def try_out(self, times: Ints, values: Floats) -> Scored:
        """What `run` would score for the next reading. The scorer is left as it was."""
        with ExitStack() as trial:
            for judge in self._judges:
                trial.enter_context(judge.model.on_trial())
            return self.run(times, values, np.ones(values.shape, bool))

    def adopt(self, columns: Collection[int]) -> None:
        """An operator's "new normal": the judges of these columns learn what they see now."""
        for judge in self._judges:
            if set(columns) & set(judge.terms.columns.tolist()):
                judge.adopt()

    def state(self) -> dict[str, np.ndarray]:
        arrays: dict[str, np.ndarray] = {}
        for number, judge in enumerate(self._judges):
            arrays |= judge.model.state(str(number))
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
        for number, judge in enumerate(scorer._judges):
            judge.model = judge.model_type.restore(str(number), state)
        return scorer

    def _by_instance(
        self, refits: list[tuple[int, int, Cause]], shares: Floats
    ) -> list[tuple[int, int, Cause]]:
        """Put the refits in order. Those of the joint view go to the measurements with the largest share."""
        joined = self._members[:, 0]
        return sorted(
            {
                (row, k if k < len(self._gains) else int(joined[shares[row, joined].argmax()]), cause)
                for row, k, cause in refits
            }
        )


def _parts(instance: Instance, categorical: Bools) -> list[tuple[type[Judge], list[int]]]:
    """The judges that an instance needs, with their columns."""
    columns = instance.columns
    parts: list[tuple[type[Judge], list[int]]]
    if instance.kind == "measurement":
        parts = [
            (Numbers, [column for column in columns if not categorical[column]]),
            (Categories, [column for column in columns if categorical[column]]),
        ]
    elif instance.kind == "state":
        parts = [
            (Categories, [c for c in columns if (c in instance.valves) == side]) for side in (False, True)
        ]
    else:
        parts = [(Constants if instance.kind == "setting" else Residual, list(columns))]
    return [part for part in parts if part[1]]


def _plain(array: np.ndarray, dtype: type) -> np.ndarray:
    """The one memory layout that the kernels are compiled for. Any other would compile them all again."""
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.writeable else array.copy()


def _unknown(shape: tuple[int, ...]) -> Floats:
    array = np.empty(shape)
    array.fill(np.nan)
    return array
