"""Bags as Fisher vectors of a Gaussian mixture."""

from dataclasses import dataclass

import numpy as np
from numpy.random import RandomState

from monitor.arrays import Floats
from monitor.mil._bags import Bags
from monitor.mil._mixture import fisher_vector, maximise, summarise
from monitor.mil._sampling import cluster

_VARIANCE_FLOOR = 1e-3
_CLUSTERED = 2000
_MOST_EM_STEPS = 50
_SETTLED = 1e-3  # gain in log-likelihood per instance
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Mixture:
    """A diagonal mixture, kept as the average statistics of the `seen` instances behind it."""

    statistics: Floats
    seen: int

    @classmethod
    def fit(cls, instances: Floats, components: int, random: RandomState) -> "Mixture":
        moments = np.column_stack([np.ones(len(instances)), instances, instances**2])
        if components == 1:
            return cls(moments.mean(axis=0, keepdims=True), len(instances))
        members = np.arange(components)[:, None] == cluster(instances, components, _CLUSTERED, random)
        statistics, best = members @ moments / len(instances), -np.inf
        for _ in range(_MOST_EM_STEPS):
            statistics, likelihood = summarise(instances, maximise(statistics, _VARIANCE_FLOOR))
            if likelihood < best + _SETTLED:
                break
            best = likelihood
        return cls(statistics, len(instances))

    def update(self, instances: Floats, rate: float | None) -> "Mixture":
        """One stepwise EM step. Without a rate, old and new instances count alike."""
        seen = self.seen + len(instances)
        rate = rate or len(instances) / seen
        batch = summarise(instances, maximise(self.statistics, _VARIANCE_FLOOR))[0]
        return Mixture((1 - rate) * self.statistics + rate * batch, seen)

    def embed(self, bags: Bags) -> Floats:
        """Each bag's Fisher vector, after a signed square root, at unit length."""
        mixture = maximise(self.statistics, _VARIANCE_FLOOR)
        statistics = np.array([summarise(bag, mixture)[0] for bag in bags])
        vectors = fisher_vector(statistics, mixture).reshape(len(bags), -1)
        # The square root would blow rounding errors up.
        vectors = np.where(np.abs(vectors) > _ROUNDING, np.sign(vectors) * np.sqrt(np.abs(vectors)), 0)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.asarray(vectors / np.where(lengths > 0, lengths, 1))

    def likelihoods(self, bags: Bags) -> Floats:
        """The mean log-likelihood of each bag's instances."""
        mixture = maximise(self.statistics, _VARIANCE_FLOOR)
        return np.array([summarise(bag, mixture)[1] for bag in bags])
