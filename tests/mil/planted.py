"""Simulated bags with a known answer."""

from typing import NamedTuple

import numpy as np

CONCEPT = np.array([3.0, -3.0])


class Planted(NamedTuple):
    bags: list
    labels: np.ndarray
    witnesses: list  # for each bag, which of its instances come from the concept


def planted(count=60, seed=0, *, size=8, witnesses=2, features=5, concept=CONCEPT):
    """Bags of noise. In every second one, some instances lie near the concept in the first features."""
    random = np.random.default_rng(seed)
    labels, bags, marks = np.arange(count) % 2, [], []
    for label in labels:
        bag = random.normal(size=(size + random.integers(3), features))
        mark = random.permutation(len(bag)) < witnesses * label
        bag[mark, : len(concept)] = concept + random.normal(0, 0.2, (mark.sum(), len(concept)))
        bags.append(bag)
        marks.append(mark)
    return Planted(bags, labels, marks)


def centred(count=60, seed=0):
    """With each bag's mean taken away, so that only a method that looks at instances can learn."""
    data = planted(count, seed, size=16, witnesses=1)
    return data._replace(bags=[bag - bag.mean(axis=0) for bag in data.bags])


def witnesses_found(learner, data):
    """The share of positive bags whose highest-scoring instance is from the concept."""
    pairs = zip(data.witnesses, learner.score_instances(data.bags), strict=True)
    return np.mean([mark[score.argmax()] for mark, score in pairs if mark.any()])


def accuracy(learner, data):
    return learner.score(data.bags, data.labels)
