"""An instance's operating modes, and the Fisher-vector signal that they have moved."""

import math
from typing import NamedTuple

import numpy as np

from monitor.anomaly.stream.mixture import absorb, assign, fisher_into, maximise, maximise_into, summarise
from monitor.arrays import Floats, Ints
from monitor.compiled import step

MODES = 4
LEAST_VARIANCE = 0.1  # of a mode, where all readings together have 1
EM_ROUNDS = 3
FLUKES = 5  # fewer readings than this found no mode

# Drift is tested on a window with enough readings to show it, and enough weight to change a refit.
LEAST_READINGS, LEAST_WEIGHT = 32, 0.25
SIGNIFICANCE = 3.0  # standard deviations of the signal without drift

READINGS, WEIGHT, LIMIT = range(3)


class Modes(NamedTuple):
    statistics: Floats  # decayed
    mixture: Floats  # follows the statistics
    fitted: Floats  # the mixture at the last refit
    recent: Floats  # the window's statistics under `fitted`
    window: Floats
    responsibilities: Floats
    gradient: Floats


def find_modes(points: Floats) -> Ints:
    """Label each point with its mode. Seeds lie far apart, so that a rare mode gets one."""
    labels = np.zeros(len(points), np.int64)
    distances = (points**2).sum(axis=1)
    for mode in range(1, MODES):
        seed = points[np.argsort(distances, kind="stable")[-min(FLUKES, len(points))]]
        to_seed = ((points - seed) ** 2).sum(axis=1)
        labels[to_seed < distances] = mode
        distances = np.minimum(distances, to_seed)
    statistics = _statistics(points, labels, np.bincount(labels, minlength=MODES) / len(labels))
    for _ in range(EM_ROUNDS):
        statistics, responsibilities, likelihood = summarise(points, maximise(statistics, LEAST_VARIANCE))
    # Schwarz's criterion. The tails of a single mode must not pass for modes, and be protected as such.
    single = summarise(points, maximise(statistics.sum(axis=0, keepdims=True), LEAST_VARIANCE))[2]
    penalty = statistics[1:].size * math.log(len(points)) / 2
    return np.asarray(responsibilities.argmax(axis=1) * ((likelihood - single) * len(points) > penalty))


def describe_modes(points: Floats, labels: Ints, weights: Floats) -> Modes:
    statistics = _statistics(points, labels, weights)
    mixture = maximise(statistics, LEAST_VARIANCE)
    limit = 1 + SIGNIFICANCE / math.sqrt(points.shape[1])
    return Modes(
        statistics=statistics,
        mixture=mixture,
        fitted=mixture.copy(),
        recent=np.zeros(mixture.shape),
        window=np.array([0, 0, limit]),
        responsibilities=np.zeros(len(weights)),
        gradient=np.zeros(mixture.shape),
    )


def _statistics(points: Floats, labels: Ints, weights: Floats) -> Floats:
    members = labels == np.arange(len(weights))[:, None]
    sums = members @ np.concatenate([np.ones((len(points), 1)), points, points**2], axis=1)
    return np.asarray(sums * (weights[:, None] / np.maximum(sums[:, :1], 1)))


@step
def learn_mode(modes: Modes, point: Floats, rate: float) -> int:
    """Take a stepwise EM step, add the point to the window, and return its mode."""
    modes.window[READINGS] += 1
    modes.window[WEIGHT] += rate
    assign(point, modes.fitted, modes.responsibilities)
    absorb(point, modes.responsibilities, 1 / modes.window[READINGS], modes.recent)
    assign(point, modes.mixture, modes.responsibilities)
    absorb(point, modes.responsibilities, rate, modes.statistics)
    maximise_into(modes.statistics, LEAST_VARIANCE, modes.mixture)
    mode = 0
    for g in range(len(modes.responsibilities)):
        if modes.responsibilities[g] > modes.responsibilities[mode]:
            mode = g
    return mode


@step
def has_drifted(modes: Modes, members: int) -> bool:
    """Close the window if it is full, and say whether its Fisher vector is larger than chance makes it."""
    readings = modes.window[READINGS]
    if readings < LEAST_READINGS or modes.window[WEIGHT] < LEAST_WEIGHT:
        return False
    modes.window[READINGS] = modes.window[WEIGHT] = 0
    fisher_into(modes.recent, modes.fitted, modes.gradient)
    # Drift moves all modes alike, so their gradients are pooled: fewer terms, less noise.
    size, terms = 0.0, modes.gradient.shape[1] - 1
    for j in range(1, terms + 1):
        pooled = 0.0
        for g in range(len(modes.gradient)):
            pooled += math.sqrt(modes.fitted[g, 0]) * modes.gradient[g, j]
        size += pooled * pooled
    chance = terms * (1 / readings + 1 / members)
    return bool(size > modes.window[LIMIT] * chance)
