"""A window of an asset's stored readings as a bag of bounded size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, Self

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.feedback.features import CONTEXT, LEAST_CONTEXT, STRANGE, count_outliers, describe
from monitor.store import readings
from monitor.store.store import Store

MOST_INSTANCES = 12
_READINGS_AT_ONCE, _MOST_PARTS = 2000, 50


@dataclass(frozen=True, eq=False)
class Bag:
    """The strangest readings of a window, in time order."""

    times: Ints
    instances: Floats
    # All of the window's readings, counted, and the outliers among them.
    readings: int
    outliers: int

    @classmethod
    def of(cls, times: Ints, instances: Floats) -> Self:
        # First the reading at which each feature went furthest, so that a loud one cannot crowd out another.
        sides = np.hstack([instances, -instances])
        records = np.where(sides.argmax(axis=0) == np.arange(len(times))[:, None], sides, 0).max(axis=1)
        order = np.lexsort([-sides.max(axis=1), -np.where(records >= STRANGE, records, 0)])
        kept = np.sort(order[:MOST_INSTANCES])
        return cls(times[kept], instances[kept], len(times), count_outliers(instances))

    def followed_by(self, other: Self) -> Self:
        both = self.of(
            np.concatenate([self.times, other.times]), np.vstack([self.instances, other.instances])
        )
        return replace(both, readings=self.readings + other.readings, outliers=self.outliers + other.outliers)

    @cached_property
    def reach(self) -> Floats:
        """How far each feature went, upwards and then downwards."""
        return np.concatenate([self.instances.max(axis=0, initial=0), -self.instances.min(axis=0, initial=0)])

    def as_json(self, names: Sequence[str]) -> dict[str, Any]:
        columns = zip(names, self.instances.T, strict=True)
        features = {name: column.tolist() for name, column in columns if column.any()}
        return {
            "times": self.times.tolist(),
            "readings": self.readings,
            "outliers": self.outliers,
            "features": features,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], names: Sequence[str]) -> Self:
        """A feature that the config has gained since counts as ordinary; one that it has lost is dropped."""
        ordinary = [0.0] * len(stored["times"])
        instances = np.column_stack([stored["features"].get(name, ordinary) for name in names])
        return cls(np.array(stored["times"], np.int64), instances, stored["readings"], stored["outliers"])


def bag_of(store: Store, asset: str, start: int, end: int) -> Bag | None:
    """Both ends belong to the window. None when it has no scored readings."""
    bag = None
    for times, instances in islice(described(store, asset, start, end), _MOST_PARTS):
        part = Bag.of(times, instances)
        bag = bag.followed_by(part) if bag else part
    return bag


def described(store: Store, asset: str, start: int, end: int) -> Iterator[tuple[Ints, Floats]]:
    """The times and features of the scored readings, a part at a time."""
    while True:
        with store.reading() as connection:
            times = readings.scored_times(connection, asset, start, end + 1, limit=_READINGS_AT_ONCE)
            if not times:
                return
            since = (readings.times_before(connection, asset, times[0], CONTEXT) or times)[0]
            series = readings.between(connection, store.shape, asset, since, times[-1] + 1, with_late=False)
        # At the edge of what retention has kept, the first readings must serve as the past.
        context = max(int(np.searchsorted(series.readings.times, times[0])), LEAST_CONTEXT)
        if len(series) > context:
            yield series.readings.times[context:], describe(store.site, series, context)
        if len(times) < _READINGS_AT_ONCE:
            return
        start = times[-1] + 1
