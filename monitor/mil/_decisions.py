"""From scores to decisions: the fitted threshold and the weighted vote."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.svm import SVC

from monitor.arrays import Bools, Floats


def rbf_svm(C: float) -> Any:
    # Without a seed of its own it would draw one from numpy's global generator.
    return SVC(C=C, gamma="scale", random_state=0)


def fitted_threshold(scores: Floats, positive: Bools) -> float:
    """The midpoint between two scores that gets the most bags right; the middle one if several do."""
    levels, level_of = np.unique(scores, return_inverse=True)
    if len(levels) == 1:
        return float(levels[0] if positive.mean() >= 0.5 else np.nextafter(levels[0], np.inf))
    gain = np.cumsum(np.bincount(level_of, np.where(positive, -1, 1)))[:-1]
    best = np.flatnonzero(gain == gain.max())
    below = best[len(best) // 2]
    return float((levels[below] + levels[below + 1]) / 2)


def weighted_vote(margins: Sequence[Floats], weights: Floats) -> Floats:
    """The members' vote, from -1 to 1, times their mean confidence.

    The sign is the vote's alone. The confidence ranks the many bags on which all members agree.
    """
    shares = weights if weights.any() else None
    vote = np.average(np.where(np.array(margins) >= 0, 1, -1), axis=0, weights=shares)
    return np.asarray(np.round(vote, 12) * np.average(np.abs(margins), axis=0, weights=shares))
