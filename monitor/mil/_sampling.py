"""Seeded samples, splits and clusters."""

import numpy as np
from numpy.random import RandomState
from sklearn.cluster import kmeans_plusplus

from monitor.arrays import Bools, Floats, Ints

_MOST_LLOYD_STEPS = 30


def sample(count: int, most: int, random: RandomState) -> Ints:
    """At most `most` of `count` positions, in random order."""
    return random.permutation(count)[:most].astype(np.int64)


def stratified_folds(positive: Bools, count: int, random: RandomState) -> Ints:
    """The fold of each bag. Each class is shuffled and spread over the folds in turn, from fold 0."""
    fold = np.empty(len(positive), np.int64)
    for members in (positive, ~positive):
        fold[members] = random.permutation(int(members.sum())) % count
    return fold


def cluster(points: Floats, clusters: int, most: int, random: RandomState) -> Ints:
    """Each point's cluster, by k-means on at most `most` of the points.

    scikit-learn's KMeans adds up its threads' results in any order, so its ties can fall either way.
    """
    points = points - points.mean(axis=0)
    fitting = points[sample(len(points), most, random)]
    centres = kmeans_plusplus(fitting, min(clusters, len(fitting)), random_state=random)[0]
    for _ in range(_MOST_LLOYD_STEPS):
        nearest = _nearest(fitting, centres)
        members = np.unique(nearest)[:, None] == nearest
        previous, centres = centres, members @ fitting / members.sum(axis=1, keepdims=True)
        if np.array_equal(previous, centres):
            break
    return _nearest(points, centres)


def _nearest(points: Floats, centres: Floats) -> Ints:
    return np.asarray(((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1))


class Reservoir:
    """The bags seen so far or, once a class has filled its half of the room, a uniform sample of it."""

    def __init__(self, room: int, random: RandomState) -> None:
        self._places, self._random = room // 2, random
        self._kept: dict[bool, list[Floats]] = {False: [], True: []}
        self._seen = {False: 0, True: 0}

    def add(self, bags: list[Floats], positive: Bools) -> None:
        for bag, label in zip(bags, positive.tolist(), strict=True):
            kept = self._kept[label]
            self._seen[label] += 1
            # A copy, because a view would keep its whole batch alive.
            if len(kept) < self._places:
                kept.append(bag.copy())
            elif (place := self._random.randint(self._seen[label])) < self._places:
                kept[place] = bag.copy()

    @property
    def bags(self) -> list[Floats]:
        return self._kept[False] + self._kept[True]

    @property
    def positive(self) -> Bools:
        return np.arange(len(self.bags)) >= len(self._kept[False])
