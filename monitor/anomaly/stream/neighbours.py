"""Breunig's Local Outlier Factor of a point against a small reference, by brute force."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Floats, Ints
from monitor.compiled import compiled, step

NEIGHBOURS = 10
# The smallest neighbourhood, in standard deviations. Among duplicates textbook LOF divides by zero.
LEAST_RADIUS = 0.5


class Reference(NamedTuple):
    """Room for a fixed number of members. The first `size[0]` are in use."""

    size: Ints
    points: NDArray[np.float32]  # a column each, so that the distance loop runs on vector instructions
    stamps: Ints  # when each was seen
    radii: Floats  # k-distance
    densities: Floats  # local reachability density
    # Left by the latest search:
    squares: NDArray[np.float32]  # squared distance to each member
    nearest: Ints  # the k nearest, closest first


def empty_reference(dimensions: int, capacity: int) -> Reference:
    return Reference(
        size=np.zeros(1, np.int64),
        points=np.zeros((dimensions, capacity), np.float32),
        stamps=np.zeros(capacity, np.int64),
        radii=np.zeros(capacity),
        densities=np.zeros(capacity),
        squares=np.zeros(capacity, np.float32),
        nearest=np.zeros(NEIGHBOURS, np.int64),
    )


@step
def search(reference: Reference, point: Floats, stamp: int, apart: int) -> int:
    """Find the nearest members that were seen at least `apart` from `stamp`, and return how many."""
    size, squares, nearest = reference.size[0], reference.squares, reference.nearest
    for m in range(size):
        squares[m] = 0
    for j in range(len(point)):
        coordinate, row = np.float32(point[j]), reference.points[j]
        for m in range(size):
            squares[m] += (row[m] - coordinate) * (row[m] - coordinate)
    k, found, limit = max(1, min(NEIGHBOURS, size // 3)), 0, math.inf
    for m in range(size):
        if squares[m] < limit and abs(reference.stamps[m] - stamp) >= apart:
            found = min(found + 1, k)
            place = found - 1
            while place > 0 and squares[nearest[place - 1]] > squares[m]:
                nearest[place] = nearest[place - 1]
                place -= 1
            nearest[place] = m
            if found == k:
                limit = squares[nearest[k - 1]]
    return found


@step
def radius(reference: Reference, found: int) -> float:
    """The k-distance of the point last searched for."""
    return max(math.sqrt(reference.squares[reference.nearest[max(found - 1, 0)]]), LEAST_RADIUS)


@step
def density(reference: Reference, found: int) -> float:
    """The local reachability density of the point last searched for."""
    reach = 0.0
    for m in reference.nearest[:found]:
        reach += max(math.sqrt(reference.squares[m]), reference.radii[m])
    return found / reach if found else 1 / LEAST_RADIUS


@step
def outlier_factor(reference: Reference, found: int) -> float:
    """The LOF of the point last searched for."""
    around = 0.0
    for m in reference.nearest[:found]:
        around += reference.densities[m]
    return around / found / density(reference, found) if found else 1.0


@compiled
def survey(reference: Reference, points: Floats, stamps: Ints, apart: int, out: Floats) -> None:
    """Write each point's radius, density and factor into the three rows of `out`."""
    for i in range(len(points)):
        found = search(reference, points[i], stamps[i], apart)
        out[0, i] = radius(reference, found)
        out[1, i] = density(reference, found)
        out[2, i] = outlier_factor(reference, found)


def measure(reference: Reference, points: Floats, stamps: Ints, apart: int) -> Floats:
    out = np.empty((3, len(points)))
    survey(reference, np.ascontiguousarray(points), stamps, apart, out)
    return out


def arrange(reference: Reference, points: Floats, apart: int) -> None:
    """Put the members at `points`, and work out their neighbourhoods."""
    size = reference.size[0] = len(points)
    reference.points[:, :size] = points.T
    stamps = reference.stamps[:size]
    # A density needs the radii of the neighbours, hence two passes.
    reference.radii[:size] = measure(reference, points, stamps, apart)[0]
    reference.densities[:size] = measure(reference, points, stamps, apart)[1]
