"""From a reading's values to the point that LOF judges."""

import math

from monitor.anomaly.stream.cleaning import LARGEST
from monitor.anomaly.stream.interface import FARTHEST
from monitor.anomaly.stream.view import View
from monitor.anomaly.stream.whitening import whiten
from monitor.arrays import Floats, Ints
from monitor.compiled import step


@step
def _bounded(value: float) -> float:
    return value if math.isnan(value) else min(max(value, -LARGEST), LARGEST)


@step
def place(view: View, columns: Ints, row: Floats) -> int:
    """Put the reading in its likeliest mode, and return how many of its fields could be used."""
    placed, status, present = view.placed, view.statuses[0], 0
    for j in range(len(columns)):
        value = row[columns[j]]
        placed.values[j] = _bounded(value)
        placed.missing[j] = math.isnan(value) or not view.known[j]
        present += not placed.missing[j]
    nearest, least, tried = 0, math.inf, 0
    for mode in range(len(view.mixture.modes)):
        if view.mixture.modes[mode].weight:
            tried, squares = mode, _place_in(view, mode)
            if squares < least:
                nearest, least = mode, squares
    if nearest != tried:
        _place_in(view, nearest)
    if present:
        status.mode, status.stayed = nearest, status.stayed + 1 if nearest == status.mode else 0
    return present


@step
def _place_in(view: View, mode: int) -> float:
    placed, metric, origin = view.placed, view.metric, view.mixture.means[mode]
    for j in range(len(origin)):
        farthest = FARTHEST * (math.sqrt(metric.covariance[j, j]) + metric.resolution[j])
        placed.residual[j] = min(max(placed.values[j] - origin[j], -farthest), farthest)
    squares = whiten(metric, placed.missing, placed.residual, placed.whitened)
    for j in range(len(origin)):
        placed.point[j] = view.mixture.centres[mode, j] + placed.whitened[j]
    return squares


@step
def complete(view: View) -> None:
    """Give the missing fields values to learn from, which stray as those of some key instance did.

    With their likeliest values alone, a dead sensor would seem ever more exact.
    """
    placed, keys, mode = view.placed, view.keys, view.statuses[0].mode
    donor, means = view.statuses[0].stayed % keys.reference.size[0], view.mixture.means
    for j in range(len(placed.point)):
        placed.point[j] = means[mode, j] + keys.values[donor, j] - means[keys.modes[donor], j]
        placed.residual[j] = placed.values[j] - placed.point[j]
    whiten(view.metric, placed.missing, placed.residual, placed.whitened)
    for j in range(len(placed.point)):
        if placed.missing[j]:
            placed.values[j], placed.missing[j] = _bounded(placed.point[j] + placed.residual[j]), False
    _place_in(view, mode)
