"""The key instance set: the bounded sample of healthy readings that is LOF's reference."""

import math
from typing import NamedTuple

import numpy as np

from monitor.anomaly.stream.neighbours import NEIGHBOURS, Reference, density, empty_reference, radius
from monitor.arrays import Floats, Ints
from monitor.compiled import step

FEW_FIELDS, SMALL_SET, LARGE_SET = 8, 128, 256  # more members bought no accuracy on any benchmark
PROTECTED = NEIGHBOURS + 2  # the members a mode keeps however rare it is: a whole neighbourhood
AFFINITY = 0.25  # being the newcomer's twin counts like this share of the oldest member's age


class KeySet(NamedTuple):
    reference: Reference
    pairs: Floats  # each member's departures and those before it, from which a refit places it anew
    modes: Ints  # each member's mode
    headcount: Ints  # by mode
    credit: Floats  # the places that elapsed time has opened to newcomers


def empty_key_set(fields: int, modes: int) -> KeySet:
    capacity = SMALL_SET if fields <= FEW_FIELDS else LARGE_SET
    return KeySet(
        reference=empty_reference(fields, capacity),
        pairs=np.zeros((capacity, 2 * fields)),
        modes=np.zeros(capacity, np.int64),
        headcount=np.zeros(modes, np.int64),
        credit=np.zeros(1),
    )


def evenly(count: int, most: int) -> Ints:
    """At most `most` of `count` positions, evenly spread."""
    taken = min(count, most)
    return np.arange(taken) * count // max(taken, 1)


def select(keys: KeySet, pairs: Floats, stamps: Ints, modes: Ints) -> Ints:
    """Fill the set so that each mode has its share, or its protected places. Return the chosen rows."""
    counts = np.bincount(modes, minlength=len(keys.headcount))
    protected = np.minimum(counts, PROTECTED)
    spare, others = len(keys.modes) - protected.sum(), counts - protected
    keys.headcount[:] = protected + np.minimum(others, others * spare // max(others.sum(), 1))
    rows = np.concatenate(
        [
            np.flatnonzero(modes == mode)[evenly(counts[mode], quota)]
            for mode, quota in enumerate(keys.headcount)
        ]
    )
    size = len(rows)
    keys.pairs[:size], keys.modes[:size], keys.reference.stamps[:size] = (
        pairs[rows],
        modes[rows],
        stamps[rows],
    )
    return rows


@step
def offer(keys: KeySet, pair: Floats, point: Floats, found: int, mode: int, stamp: int, rate: float) -> None:
    """Give the healthy reading last searched for a place, if one is due.

    It brings its own radius and density. Its neighbours keep theirs until the next refit.
    """
    reference, capacity = keys.reference, len(keys.modes)
    keys.credit[0] = min(keys.credit[0] + rate * capacity, 2.0)
    # A mode that is short of members may borrow a place.
    if keys.credit[0] < (0 if keys.headcount[mode] < PROTECTED else 1):
        return
    keys.credit[0] -= 1
    place = reference.size[0]
    if place < capacity:
        reference.size[0] += 1
    else:
        place = _most_dispensable(keys, mode, stamp)
        keys.headcount[keys.modes[place]] -= 1
    keys.headcount[mode] += 1
    keys.modes[place], reference.stamps[place] = mode, stamp
    reference.radii[place], reference.densities[place] = radius(reference, found), density(reference, found)
    for j in range(len(point)):
        reference.points[j, place] = point[j]
    for j in range(len(pair)):
        keys.pairs[place, j] = pair[j]


@step
def _most_dispensable(keys: KeySet, mode: int, stamp: int) -> int:
    """The member that is oldest and most like the newcomer, in its mode or in one with some to spare."""
    reference, oldest = keys.reference, 1
    for m in range(len(keys.modes)):
        oldest = max(oldest, stamp - reference.stamps[m])
    loser, worst = 0, -math.inf
    for m in range(len(keys.modes)):
        headcount = keys.headcount[keys.modes[m]]
        if headcount > PROTECTED or (headcount == PROTECTED and keys.modes[m] == mode):
            affinity = 1 / (1 + reference.squares[m] / (reference.radii[m] * reference.radii[m]))
            dispensable = (stamp - reference.stamps[m]) / oldest + AFFINITY * affinity
            if dispensable > worst:
                loser, worst = m, dispensable
    return loser
