"""Breunig's Local Outlier Factor of a point against a small reference, by brute force."""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from monitor.anomaly.stream.tree import Tree
from monitor.arrays import Floats, Ints
from monitor.compiled import compiled, step
from monitor.records import Record, Records, new_records

NEIGHBOURS = 10
MOST_MEMBERS = 256  # a power of two, as the last bits of a rank number the member
_RANKS = 2**32  # a rank has the bits of a single-precision number
# The smallest neighbourhood, in standard deviations. Among duplicates textbook LOF divides by zero.
LEAST_RADIUS = 0.5


class Reference(Tree):
    """Room for a fixed number of members. The first `size[0]` are in use."""

    size: Ints
    points: Annotated[NDArray[np.float32], 2]  # a column each, so that distances take vector instructions
    stamps: Ints  # when each was seen
    radii: Floats  # k-distance
    densities: Floats  # local reachability density
    # Left by the latest search:
    squares: NDArray[np.float32]  # squared distance to each member
    nearest: Ints  # the k nearest, closest first


class _Search(Record):
    found: int
    nearest: Annotated[list[int], NEIGHBOURS]
    squares: Annotated[Floats, NEIGHBOURS]
    density: float
    factor: float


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
    """Find the nearest members that were seen at least `apart` from `stamp`, and return how many.

    In a plain scan, the mispredicted branches cost more than all the distances. So members are drawn by rank,
    which is their rounded distance. Only those that round to the same as the k-th are then compared with it.
    """
    size, squares, nearest = reference.size[0], reference.squares, reference.nearest
    for m in range(size):
        squares[m] = 0
    for j in range(len(point)):
        coordinate, row = np.float32(point[j]), reference.points[j]
        for m in range(size):
            squares[m] += (row[m] - coordinate) * (row[m] - coordinate)
    k, found, rank = max(1, min(NEIGHBOURS, size // 3)), 0, -1
    for _ in range(size):
        rank = _next_rank(reference, rank)
        if found == k:
            if rank <= _rank(squares[nearest[k - 1]], MOST_MEMBERS - 1):
                for m in range(size):
                    if squares[m] < squares[nearest[k - 1]] and _rank(squares[m], m) >= rank:
                        _admit(reference, m, stamp, apart, k - 1)
            break
        found += _admit(reference, rank % MOST_MEMBERS, stamp, apart, found)
    return found


@step
def _rank(square: float, member: int) -> np.uint32:
    """Read as integers, distances keep their order. The member takes the place of the last digits."""
    return np.uint32(np.float32(square).view(np.uint32) & (_RANKS - MOST_MEMBERS) | member)


@step
def _next_rank(reference: Reference, last: int) -> int:
    """The least one after `last`. The earlier ones wrap around, so the loop needs no branch."""
    squares, first, least = reference.squares, np.uint32(last + 1), np.uint32(_RANKS - 1)
    for m in range(reference.size[0]):
        least = min(least, np.uint32(np.int64(_rank(squares[m], m)) - first))
    return last + 1 + int(least)


@step
def _admit(reference: Reference, member: int, stamp: int, apart: int, place: int) -> bool:
    """Put it among the nearest, at this place or as far ahead as it belongs, if it may be a neighbour."""
    squares, nearest = reference.squares, reference.nearest
    if not squares[member] < math.inf or abs(reference.stamps[member] - stamp) < apart:
        return False
    while place > 0 and squares[nearest[place - 1]] > squares[member]:
        nearest[place] = nearest[place - 1]
        place -= 1
    nearest[place] = member
    return True


@step
def radius(reference: Reference, found: int) -> float:
    """The k-distance of the point last searched for."""
    return max(math.sqrt(reference.squares[reference.nearest[max(found - 1, 0)]]), LEAST_RADIUS)


@step
def density(reference: Reference, found: int) -> float:
    """The local reachability density of the point last searched for."""
    reach = 0.0
    for place in range(found):
        m = reference.nearest[place]
        reach += max(math.sqrt(reference.squares[m]), reference.radii[m])
    return found / reach if found else 1 / LEAST_RADIUS


@step
def outlier_factor(reference: Reference, found: int, own: float) -> float:
    """The LOF of the point last searched for, from its own density."""
    around = 0.0
    for place in range(found):
        around += reference.densities[reference.nearest[place]]
    return around / found / own if found else 1.0


@compiled
def _survey(
    reference: Reference, points: Floats, stamps: Ints, apart: int, radii: Floats, searches: Records
) -> None:
    """A density needs the radii of the neighbours. So each search is kept, until all have written theirs."""
    for i in range(len(points)):
        kept = searches[i]
        kept.found = search(reference, points[i], stamps[i], apart)
        radii[i] = radius(reference, kept.found)
        for place in range(kept.found):
            m = kept.nearest[place] = reference.nearest[place]
            kept.squares[place] = reference.squares[m]
    for kept in searches:
        for place in range(kept.found):
            m = reference.nearest[place] = kept.nearest[place]
            reference.squares[m] = kept.squares[place]
        kept.density = density(reference, kept.found)
        kept.factor = outlier_factor(reference, kept.found, kept.density)


def measure(reference: Reference, points: Floats, stamps: Ints, apart: int) -> Floats:
    """The LOF of each point."""
    searches = new_records(_Search, len(points))
    _survey(reference, np.ascontiguousarray(points), stamps, apart, np.empty(len(points)), searches)
    return searches["factor"].copy()


def arrange(reference: Reference, points: Floats, apart: int) -> None:
    """Put the members at `points`, and work out their neighbourhoods."""
    size = reference.size[0] = len(points)
    reference.points[:, :size], searches = points.T, new_records(_Search, size)
    _survey(reference, np.ascontiguousarray(points), reference.stamps, apart, reference.radii, searches)
    reference.densities[:size] = searches["density"]
