"""Bags as one table of instances, so that work on all of them is a few array operations."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from monitor.arrays import Bools, Floats, Ints

LARGEST = 1e15  # beyond this, the squares that the kernels need overflow the SVM solver's floats


class Bags:
    """`instances` holds the first bag's rows, then the second's, and so on. No bag is empty."""

    def __init__(self, instances: Floats, sizes: Ints) -> None:
        self.instances = instances
        self.sizes = sizes
        self.starts = np.cumsum(sizes) - sizes
        self.owner = np.repeat(np.arange(len(sizes)), sizes)

    @classmethod
    def of(cls, bags: list[Floats]) -> Self:
        return cls(np.concatenate(bags), np.array([len(bag) for bag in bags]))

    def __len__(self) -> int:
        return len(self.sizes)

    def __iter__(self) -> Iterator[Floats]:
        return iter(self.split(self.instances))

    def keep(self, chosen: Bools) -> "Bags":
        """Only the chosen instances. A bag that has none of them is left out."""
        sizes = np.bincount(self.owner[chosen])
        return Bags(self.instances[chosen], sizes[sizes > 0])

    # Each of the rest takes a value, or a row of values, for every instance.

    def split(self, values: Floats) -> list[Floats]:
        return np.split(values, self.starts[1:])

    def sum(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts)

    def mean(self, values: Floats) -> Floats:
        return (self.sum(values).T / self.sizes).T

    def min(self, values: Floats) -> Floats:
        return np.minimum.reduceat(values, self.starts)

    def ranks(self, values: Floats) -> Ints:
        """Each instance's place within its bag: 0 for the highest value, the earlier first on a tie."""
        ranks = np.empty(len(values), np.int64)
        ranks[np.lexsort([-values, self.owner])] = np.arange(len(values)) - self.starts[self.owner]
        return ranks

    def top(self, values: Floats) -> Ints:
        """The row of each bag's highest value."""
        return np.flatnonzero(self.ranks(values) == 0)


def check_bags(X: Iterable[ArrayLike], features: int | None = None) -> Bags:
    """The caller's bags, or a ValueError that names the first bad one."""
    bags = [_check_bag(bag, number) for number, bag in enumerate(X)]
    if not bags:
        raise ValueError("There are no bags. Pass a list of 2-D arrays, each with a row per instance.")
    features = features or bags[0].shape[1]
    for number, bag in enumerate(bags):
        if bag.shape[1] != features:
            raise ValueError(
                f"Bag {number} has {bag.shape[1]} features where {features} are expected. "
                "Give every bag the same columns."
            )
    return Bags.of(bags)


def _check_bag(given: ArrayLike, number: int) -> Floats:
    try:
        bag = np.asarray(given, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Bag {number} is not a dense table of numbers: {error}") from error
    if not bag.size:
        raise ValueError(f"Bag {number} is empty. Leave it out, with its label.")
    if bag.ndim != 2:
        raise ValueError(
            f"Bag {number} has shape {bag.shape}. Pass a list of 2-D arrays, each with a row per instance."
        )
    if not np.isfinite(bag).all():
        raise ValueError(f"Bag {number} holds NaN or infinity. Fill in those values or drop their instances.")
    if np.abs(bag).max() > LARGEST:
        raise ValueError(f"Bag {number} holds a value beyond ±{LARGEST:g}. Use a larger unit.")
    return bag


def check_labels(y: ArrayLike, bags: Bags) -> NDArray[Any]:
    labels = np.asarray(y)
    if labels.shape != (len(bags),):
        raise ValueError(
            f"There are {len(bags)} bags but y has shape {labels.shape}. Give one label per bag."
        )
    for number, label in enumerate(labels.tolist()):
        if label is None or label != label:  # only NaN differs from itself
            raise ValueError(f"The label of bag {number} is missing. Label that bag or leave it out.")
    return labels
