"""From a reading's values to the point that LOF judges."""

import math

from monitor.anomaly.stream.cleaning import bounded
from monitor.anomaly.stream.interface import FARTHEST
from monitor.anomaly.stream.view import View
from monitor.anomaly.stream.whitening import deviation_given_others, whiten
from monitor.arrays import Floats, Ints
from monitor.compiled import step


@step
def place(view: View, columns: Ints, row: Floats) -> tuple[int, int]:
    """Put the reading in its likeliest mode. Returns how many fields have a value, and how many are used."""
    placed, status, shown, present = view.placed, view.statuses[0], 0, 0
    for j in range(len(columns)):
        value = row[columns[j]]
        placed.values[j] = bounded(value)
        placed.missing[j] = math.isnan(value) or not view.known[j]
        shown, present = shown + (not math.isnan(value)), present + (not placed.missing[j])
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
    return shown, present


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
    """Give the missing fields values to learn from: their likeliest, with the noise that they have had.

    Without that noise, a dead sensor would seem ever more exact.
    """
    placed, mode = view.placed, view.statuses[0].mode
    for j in range(len(placed.point)):
        if placed.missing[j]:
            noise = _gaussian(view.clocks[0].seen, j) * deviation_given_others(view.metric, j)
            placed.values[j] = bounded(view.mixture.means[mode, j] + placed.residual[j] + noise)
            placed.missing[j] = False
    _place_in(view, mode)


@step
def _gaussian(reading: int, field: int) -> float:
    """Box and Muller's transform of two Weyl sequences: a draw that needs no state."""
    radius, angle = (
        (reading * math.sqrt(2) + field * math.sqrt(3)) % 1,
        reading * (field + 1) * math.sqrt(5) % 1,
    )
    return math.sqrt(-2 * math.log(1 - radius)) * math.cos(math.tau * angle)
