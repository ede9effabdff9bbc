"""Whether a bag is like the training examples. A classifier gives every bag a class, however foreign."""

from collections.abc import Sequence

import numpy as np

from monitor.alerts.incident import Kind
from monitor.feedback.bags import Bag
from monitor.feedback.tasks import Example
from monitor.feedback.training_set import LabelledWindow
from monitor.store.feedback.assessments import Similar

# In the features' units: about twice as far, or half.
_SLACK = 0.75
# What receipts and the weather do to any window, whatever else happens in it.
_EVERYDAY = 0.5
_LONGER = 1.5
# One verdict may be a slip.
_LEAST_NEIGHBOURS = 2
_MOST_SIMILAR = 3


class ApplicabilityDomain:
    """The bags that are like positive examples of their kind.

    Such a bag has gone about as far in an example's main features as that had when raised and, if
    `bounded`, no further in any feature and no longer than it went in the end.
    """

    def __init__(self, examples: Sequence[Example], bounded: bool) -> None:
        known = [example for example in examples if example.positive]
        self._kinds = np.array([example.kind for example in known], object)
        raised, whole = (np.array([example.bags[stage].reach for example in known]) for stage in (0, -1))
        self._least = np.where(raised >= raised.max(axis=1, keepdims=True) / 2, raised - _SLACK, 0)
        self._most = np.maximum(whole, _EVERYDAY) + _SLACK
        self._longest = np.array([example.bags[-1].outliers for example in known]) * _LONGER + 1
        self._bounded = bounded

    def contains(self, bag: Bag, kind: Kind | None) -> bool:
        like = (self._kinds == kind) & (bag.reach >= self._least).all(axis=1)
        if self._bounded:
            like &= (bag.reach <= self._most).all(axis=1) & (bag.outliers <= self._longest)
        return bool(like.sum() >= _LEAST_NEIGHBOURS)


def most_similar(bag: Bag, incident: str, labelled: Sequence[LabelledWindow]) -> tuple[Similar, ...]:
    """Past incidents with a verdict, by how far each feature went. None that is plainly different."""
    near = []
    for window in labelled:
        if window.incident not in (None, incident):
            gap = min((abs(past.reach - bag.reach) for past in window.bags), key=np.linalg.norm)
            if gap.max() <= 2 * _SLACK:
                found = Similar(window.incident or "", window.asset, window.start, window.end, window.real)
                near.append((float(np.linalg.norm(gap)), found))
    return tuple(found for _, found in sorted(near, key=lambda pair: pair[0])[:_MOST_SIMILAR])
