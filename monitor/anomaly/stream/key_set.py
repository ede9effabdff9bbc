"""The key instance set: the bounded sample of healthy readings that is LOF's reference."""

import math

import numpy as np

from monitor.anomaly.stream.neighbours import (
    MOST_MEMBERS,
    NEIGHBOURS,
    Reference,
    density,
    empty_reference,
    radius,
    search,
)
from monitor.anomaly.stream.tree import Matrix, Tree
from monitor.arrays import Floats, Ints
from monitor.compiled import step

FEW_FIELDS, SMALL_SET, LARGE_SET = 8, 128, MOST_MEMBERS  # more members bought no accuracy on any benchmark
PROTECTED = NEIGHBOURS + 2  # the members a mode keeps however rare it is: a whole neighbourhood
AFFINITY = 0.25  # being the newcomer's twin counts like this share of the oldest member's age


class KeySet(Tree):
    reference: Reference
    values: Matrix  # each member's reading, from which a refit places it anew
    modes: Ints  # each member's mode
    headcount: Ints  # by mode
    protected: Ints  # by mode: the places that it keeps. A shift has none, and is forgotten once it has gone.
    anchors: Matrix  # by mode: the mean that its members have been carried to
    credit: Floats  # the places that elapsed time has opened to newcomers


def evenly(count: int, most: int) -> Ints:
    """At most `most` of `count` positions, evenly spread."""
    taken = min(count, most)
    return np.arange(taken) * count // max(taken, 1)


def new_key_set(values: Floats, times: Ints, labels: Ints, means: Floats) -> KeySet:
    """Each mode gets its share of the places, or its protected ones."""
    d, counts = values.shape[1], np.bincount(labels, minlength=len(means))
    capacity = SMALL_SET if d <= FEW_FIELDS else LARGE_SET
    protected = np.minimum(counts, PROTECTED) * (counts[0] < len(labels))
    spare, others = capacity - protected.sum(), counts - protected
    headcount = protected + np.minimum(others, others * spare // max(others.sum(), 1))
    rows = np.concatenate(
        [
            np.flatnonzero(labels == mode)[evenly(counts[mode], quota)]
            for mode, quota in enumerate(headcount)
            if quota
        ]
    )
    reference, size = empty_reference(d, capacity), len(rows)
    members, modes = np.zeros((capacity, d)), np.zeros(capacity, np.int64)
    members[:size], modes[:size] = values[rows], labels[rows]
    reference.size[0], reference.stamps[:size] = size, times[rows]
    return KeySet(reference, members, modes, headcount, protected, means, np.zeros(1))


@step
def is_due(keys: KeySet, mode: int, rate: float) -> bool:
    """Whether a healthy reading of this weight gets a place. A mode that is short of members may borrow."""
    capacity = len(keys.modes)
    keys.credit[0] = min(keys.credit[0] + rate * capacity, 2.0)
    is_short = keys.headcount[mode] < PROTECTED or keys.reference.size[0] < capacity
    return bool(keys.credit[0] >= (0 if is_short else 1))


@step
def carry_along(keys: KeySet, mode: int, mean: Floats, whitener: Floats) -> None:
    """Move a mode's members after its mean, over one memory, or a season would break their relations."""
    size, modes, values = keys.reference.size[0], keys.modes, keys.values
    is_alone = keys.headcount[mode] == size  # as it mostly is, and the loops then run without their test
    for j in range(len(mean)):
        move = (mean[j] - keys.anchors[mode, j]) / len(modes)
        keys.anchors[mode, j] += move
        for m in range(size):
            if is_alone or modes[m] == mode:
                values[m, j] += move
        for k in range(len(mean)):
            row, along = keys.reference.points[k], move * whitener[j, k]
            for m in range(size):
                row[m] += along if is_alone else along * (modes[m] == mode)


@step
def offer(keys: KeySet, values: Floats, point: Floats, mode: int, stamp: int, apart: int) -> int:
    """Give the reading a place, and return the mode that loses one.

    It brings its own radius and density. Its neighbours keep theirs until the next refit.
    """
    reference = keys.reference
    found, place, loser = search(reference, point, stamp, apart), reference.size[0], mode
    if place < len(keys.modes):
        reference.size[0] += 1
    else:
        place = _most_dispensable(keys, mode, stamp)
        loser = keys.modes[place]
        keys.headcount[loser] -= 1
        keys.credit[0] -= 1
    keys.headcount[mode] += 1
    keys.modes[place], reference.stamps[place] = mode, stamp
    reference.radii[place], reference.densities[place] = radius(reference, found), density(reference, found)
    for j in range(len(point)):
        reference.points[j, place], keys.values[place, j] = point[j], values[j]
    return loser


@step
def _most_dispensable(keys: KeySet, mode: int, stamp: int) -> int:
    """The member that is oldest and most like the newcomer, in its mode or in one with some to spare."""
    reference, oldest, oldest_in_mode = keys.reference, 1, 0
    for m in range(len(keys.modes)):
        age = stamp - reference.stamps[m]
        oldest, oldest_in_mode = max(oldest, age), max(oldest_in_mode, age * (keys.modes[m] == mode))
    # Below this age, no affinity lets a member catch up with the oldest in the mode. The 2 covers rounding.
    least_age, loser, worst = oldest_in_mode - int(AFFINITY * oldest) - 2, 0, -math.inf
    for m in range(len(keys.modes)):
        own, age = keys.modes[m], stamp - reference.stamps[m]
        if oldest_in_mode and age < least_age:
            continue
        if own == mode or keys.headcount[own] > keys.protected[own]:
            affinity = 1 / (1 + reference.squares[m] / (reference.radii[m] * reference.radii[m]))
            dispensable = age / oldest + AFFINITY * affinity
            if dispensable > worst:
                loser, worst = m, dispensable
    return loser
