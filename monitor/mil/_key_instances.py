"""HKMIL's key instance sets: a few instances that stand for each class, chosen and refined by affinity."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import RandomState
from scipy.special import expit

from monitor.arrays import Bools, Floats
from monitor.mil._bags import Bags
from monitor.mil._distances import bandwidth, map_squares, squared_distances
from monitor.mil._sampling import cluster, sample

_SUBSPACES = 15
_CLUSTERS = 10
_SAMPLE = 1000
_BANDWIDTH_SAMPLE = 500
_REPLACED_SHARE = 0.1  # per round; without a cap a set collapses onto one mode
MOST_KEYS = 500


@dataclass(frozen=True)
class KeySets:
    """One state of the two sets. Each change gives a new state."""

    positive: Floats
    negative: Floats
    bandwidth: float

    @classmethod
    def select(cls, bags: Bags, positive: Bools, random: RandomState) -> "KeySets":
        """The first state: a key from each bag."""
        keys = _purest(bags, positive, random)
        width = bandwidth(bags.instances[sample(len(bags.instances), _BANDWIDTH_SAMPLE, random)])
        return cls(_trim(keys[positive], width), _trim(keys[~positive], width), width)

    def refine(self, bags: Bags, positive: Bools, random: RandomState) -> "KeySets":
        """One round in which sampled instances may take the place of their class's weakest keys."""
        rows = sample(len(bags.instances), _SAMPLE, random)
        candidates, label = bags.instances[rows], positive[bags.owner[rows]]
        positives = _replace_weakest(self.positive, self.negative, candidates[label], self.bandwidth)
        negatives = _replace_weakest(self.negative, positives, candidates[~label], self.bandwidth)
        return KeySets(positives, negatives, self.bandwidth)

    def extend(self, bags: Bags, positive: Bools, new: int, random: RandomState) -> "KeySets":
        """With a key from each of the last `new` bags.

        They are chosen like the first keys. Choosing by affinity would never let a new concept in.
        """
        keys, positive = _purest(bags, positive, random)[-new:], positive[-new:]
        return KeySets(
            _trim(np.vstack([self.positive, keys[positive]]), self.bandwidth),
            _trim(np.vstack([self.negative, keys[~positive]]), self.bandwidth),
            self.bandwidth,
        )

    def positiveness(self, instances: Floats) -> Floats:
        """The positive set's share of each instance's affinity to both."""
        to_positive = _log_affinity(instances, self.positive, self.bandwidth)
        return np.asarray(expit(to_positive - _log_affinity(instances, self.negative, self.bandwidth)))

    def negative_affinity(self, instances: Floats) -> Floats:
        return np.exp(_log_affinity(instances, self.negative, self.bandwidth))


def _purest(bags: Bags, positive: Bools, random: RandomState) -> Floats:
    """From each bag, the instance whose clusters in random subspaces most share the bag's label."""
    count, features = bags.instances.shape
    label, purity = positive[bags.owner], np.zeros(count)
    for _ in range(_SUBSPACES):
        subspace = sample(features, max(2, math.ceil(features / 4)), random)
        clusters = cluster(bags.instances[:, subspace], _CLUSTERS, _SAMPLE, random)
        share = np.bincount(clusters, label)[clusters] / np.bincount(clusters)[clusters]
        purity += np.where(label, share, 1 - share)
    return bags.instances[bags.top(purity)]


def _log_affinity(points: Floats, keys: Floats, width: float) -> Floats:
    """The log of the mean Gaussian kernel to the keys. As a log it stays meaningful far from all of them.

    A point that is itself a key leaves that key out, whether it comes from a training bag or a new one.
    """

    def reduce(squares: Floats) -> Floats:
        own = np.flatnonzero((squares.min(axis=1) == 0) & (len(keys) > 1))
        squares[own, squares[own].argmin(axis=1)] = np.inf
        others = np.full(len(squares), len(keys))
        others[own] -= 1
        nearest = squares.min(axis=1)
        return np.asarray(
            np.log(np.exp((nearest[:, None] - squares) / width).sum(axis=1) / others) - nearest / width
        )

    return map_squares(points, keys, reduce)


def _trim(keys: Floats, width: float) -> Floats:
    if len(keys) <= MOST_KEYS:
        return keys
    return keys[np.sort(np.argsort(-_log_affinity(keys, keys, width), kind="stable")[:MOST_KEYS])]


def _replace_weakest(own: Floats, opposite: Floats, candidates: Floats, width: float) -> Floats:
    """A candidate replaces the weakest key if it fits the set better, and better than the other set."""
    size = len(own)
    if size < 2 or not len(candidates):
        return own
    pool, members = np.vstack([own, candidates]), np.arange(size)
    squares = squared_distances(pool, own)
    kernel, waiting = np.exp(-squares / width), squares.min(axis=1) > 0
    to_opposite = np.exp(_log_affinity(pool, opposite, width))
    for _ in range(math.ceil(_REPLACED_SHARE * size)):
        total = kernel.sum(axis=1)
        weakest = total[members].argmin()
        without_weakest = total - kernel[:, weakest]
        wins = waiting & (total / size > to_opposite) & (without_weakest > without_weakest[members[weakest]])
        if not wins.any():
            break
        members[weakest] = winner = wins.argmax()
        to_winner = ((pool - pool[winner]) ** 2).sum(axis=1)
        kernel[:, weakest] = np.exp(-to_winner / width)
        waiting[:winner] = False
        waiting &= to_winner > 0
    return pool[members]
