"""The streaming scorer behind River's protocol for anomaly detectors."""

import math
from collections.abc import Hashable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from monitor.anomaly.bags.arguments import instances_of
from monitor.anomaly.bags.encoding import Encoding
from monitor.anomaly.bags.instance import Instance
from monitor.anomaly.stream.interface import Scored, Tuning
from monitor.anomaly.stream.memory import usual_spacing
from monitor.anomaly.stream.scorer import Scorer
from monitor.arrays import Floats, Ints, Texts
from monitor.clock import HOUR, SECOND, from_datetime, span
from monitor.config.detection import LONGEST_WARMUP, SHORTEST_WARMUP, USUAL_WARMUP, ModelSettings

Reading = Mapping[Any, Any]
Time = datetime | float | None
# Between readings that come without a time: what a site's config assumes too.
_UNTIMED = 2 * HOUR
_LATEST = 1e12  # seconds: beyond the year 9999, so probably some other unit


class Explanation(NamedTuple):
    """Of one reading. Where it has no score, `instance` and `field` are None."""

    score: float
    instance: str | None
    field: Any
    expected: float | str | None
    """What that field should have been."""
    factors: dict[str, float]


class StreamingMILLOF:
    """Multi-instance Local Outlier Factor in a stream, with bounded memory. This is the daemon's scorer.

    A reading is a dict. A key that is absent, None or NaN is a missing value, and text is a category.
    A time is a `datetime` or a number of seconds. Without one, readings count as two hours apart.

    Parameters
    ----------
    instances : maps a name to its keys. Other keys are ignored. By default the keys of the warm-up are
        one instance, `all`.
    weights : by instance.
    kinds : by instance, `state` or `setting` in place of `measurement`.
    warmup, sensitivity, adopt_after : as under `model` in a config.
    """

    # River's pipelines ask this of their last step.
    _supervised = False

    def __init__(
        self,
        instances: Mapping[str, Sequence[Hashable]] | None = None,
        weights: Mapping[str, float] | None = None,
        *,
        kinds: Mapping[str, str] | None = None,
        warmup: int | timedelta | str = USUAL_WARMUP,
        sensitivity: float = 1.0,
        adopt_after: timedelta | str = "14d",
    ) -> None:
        self.instances, self.weights, self.kinds = instances, weights, kinds
        self.warmup, self.sensitivity, self.adopt_after = warmup, sensitivity, adopt_after
        try:
            settings = {"warmup": warmup, "sensitivity": sensitivity, "adopt_after": adopt_after}
            self._settings = ModelSettings.model_validate(settings)
        except ValidationError as error:
            raise ValueError("; ".join(f"{one['loc'][0]}: {one['msg']}" for one in error.errors())) from None
        self._columns: dict[Any, int] = {}
        self._instances = self._resolved({"all": [None]} if instances is None else instances)
        self._waiting: list[tuple[int, Reading]] = []
        self._fitted: tuple[Encoding, Scorer] | None = None
        self._last, self._every = 0, _UNTIMED

    def score_one(self, x: Reading, time: Time = None) -> float:
        """Higher is stranger, and from 1 on it is an outlier. NaN in the warm-up, or with no value."""
        scored = self._scored(x, time)
        return float(scored.score[0]) if scored else math.nan

    def explain_one(self, x: Reading, time: Time = None) -> Explanation:
        """Which instance and field drive the score. Like `score_one`, it changes nothing."""
        scored, names = self._scored(x, time), [instance.name for instance in self._instances]
        if not (self._fitted and scored and scored.score[0] >= 0):
            return Explanation(math.nan, None, None, None, dict.fromkeys(names, math.nan))
        leader = self._instances[scored.shares[0].argmax()]
        column = leader.columns[np.nanargmax(abs(scored.deviations[0, leader.columns]))]
        expected = self._fitted[0].decode(column, scored.expected[0, column])
        factors = dict(zip(names, scored.factors[0].tolist(), strict=True))
        return Explanation(
            float(scored.score[0]), leader.name, list(self._columns)[column], expected, factors
        )

    def learn_one(self, x: Reading, time: Time = None) -> None:
        """What the reading teaches depends on how strange it is, so pass every one."""
        times = self._times(time)
        if times[0] < self._last and (self._fitted or self._waiting):
            raise ValueError(f"the time {time!r} is before the last one learned; give readings in order")
        if self._fitted:
            values = self._fitted[0].encode(*self._cells([x]))[0]
            self._fitted[1].run(times, values, np.zeros(values.shape, bool))
        else:
            self._waiting.append(
                (
                    int(times[0]),
                    {key: _cell(key, x.get(key)) for key in (self._columns if self.instances else x)},
                )
            )
            if self._is_warm():
                self._fit()
        self._last = int(times[0])

    def _is_warm(self) -> bool:
        count, warmup = len(self._waiting), self._settings.warmup
        if isinstance(warmup, int):
            return count >= warmup
        lasted = self._waiting[-1][0] - self._waiting[0][0]
        return count >= LONGEST_WARMUP or (count >= SHORTEST_WARMUP and lasted >= span(warmup))

    def _fit(self) -> None:
        times, readings = np.array([time for time, _ in self._waiting]), [x for _, x in self._waiting]
        if self.instances is None:
            # In an order that does not depend on how the dicts were built.
            self._instances = self._resolved({"all": sorted({key for x in readings for key in x}, key=repr)})
        cells, self._every = self._cells(readings), usual_spacing(times)
        states = {column for one in self._instances if one.kind == "state" for column in one.columns}
        types = ["category" if column in states else None for column in range(len(self._columns))]
        encoding = Encoding.fit(types, *cells)
        tuning = Tuning(self._settings.sensitivity, span(self._settings.adopt_after), self._every)
        scorer = Scorer.fit(self._instances, encoding.categorical, tuning, times, encoding.encode(*cells)[0])
        self._fitted, self._waiting = (encoding, scorer), []

    def _scored(self, x: Reading, time: Time) -> Scored | None:
        if not self._fitted:
            return None
        # Even a new word is not remembered.
        values = Encoding(self._fitted[0].categorical).encode(*self._cells([x]))[0]
        return self._fitted[1].try_out(self._times(time), values)

    def _resolved(self, given: object) -> list[Instance]:
        columns: dict[Any, int] = {}
        self._columns = columns
        return instances_of(
            given, self.weights, self.kinds, lambda _, key: columns.setdefault(key, len(columns))
        )

    def _times(self, time: Time) -> Ints:
        if time is None:
            return np.array([self._last + self._every])
        if isinstance(time, datetime):
            return np.array([from_datetime(time if time.tzinfo else time.replace(tzinfo=UTC))])
        if not (isinstance(time, Real) and abs(time) < _LATEST):
            raise ValueError(f"time must be a datetime or a number of seconds, not {time!r}")
        return np.array([round(float(time) * SECOND)])

    def _cells(self, readings: Sequence[Reading]) -> tuple[Floats, Texts | None]:
        numbers, words = np.full((len(readings), len(self._columns)), np.nan), None
        for row, x in enumerate(readings):
            for key, column in self._columns.items():
                if isinstance(value := _cell(key, x.get(key)), str):
                    words = np.full(numbers.shape, None) if words is None else words
                    words[row, column] = value
                else:
                    numbers[row, column] = value
        return numbers, words


def _cell(key: object, value: Any) -> float | str:
    if isinstance(value, str):
        return value
    if value is None or type(value).__name__ == "NAType":  # pandas is optional
        return math.nan
    try:
        return float(value) if math.isfinite(value) else math.nan
    except TypeError:
        raise ValueError(
            f"{key!r} is {value!r}; give a number, a text or None, or name the keys in instances"
        ) from None
