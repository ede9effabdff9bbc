"""Building a view from a warm-up, and rebuilding it after drift or an adopted shift."""

import numpy as np

from monitor.scoring.baseline import fit_baseline, rebase, trace
from monitor.scoring.calibration import EDGE, MEDIAN, fit_calibration
from monitor.scoring.cleaning import LEAST_VALUES, column_means, complete_pairs, resolutions, without_faults
from monitor.scoring.evidence import TYPICAL
from monitor.scoring.interface import Floats, Integers
from monitor.scoring.key_set import KeySet, empty_key_set, evenly, select
from monitor.scoring.modes import MODES, Modes, describe_modes, find_modes
from monitor.scoring.neighbours import arrange, measure
from monitor.scoring.predictor import new_predictor, solve
from monitor.scoring.view import (
    EVIDENCE,
    LARGEST,
    LOGGED,
    NEWCOMERS,
    SHIFT_READINGS,
    SHIFT_TIME,
    Fields,
    View,
)

MOST_CANDIDATES = 4000  # readings that compete for the key set and calibrate it
APART = 2.5  # spacings: readings closer in time are too alike to vouch for each other
LOG_LENGTH = 128
SHIFTED = 3.0  # standard errors by which a field must have moved for adoption to move its level
LEAST_HABIT = 24  # readings of a shift that show how it behaves, beyond where it lies


def fit_view(times: Integers, values: Floats, every: int) -> View:
    values, d = values.clip(-LARGEST, LARGEST), values.shape[1]
    known = (values == values).sum(axis=0) >= min(LEAST_VALUES, len(values))
    resolution = resolutions(values)
    sound = np.where(known, without_faults(values, resolution), 0)
    baseline, departures = fit_baseline(sound, int(times[-1] - times[0]) + every, every)
    pairs, rows = complete_pairs(without_faults(departures, resolution))

    predictor, keys = new_predictor(pairs, resolution), empty_key_set(d, MODES)
    sample = evenly(len(pairs), MOST_CANDIDATES)
    pairs, stamps = pairs[sample], times[rows[sample]]
    points = solve(predictor, pairs)
    modes = _populate(keys, pairs, stamps, points, every)
    calibration = _calibrate(keys, points, stamps, every)

    last_seen = np.isnan(sound)[::-1].argmin(axis=0)
    pair = np.concatenate([np.zeros(d), np.where(last_seen == 0, departures[-1], 0)])
    fields = Fields(known, last_seen.astype(np.float64), pair, *(np.zeros(d) for _ in range(6)))
    status, log, log_times = np.zeros(5), np.zeros((LOG_LENGTH, d)), np.zeros(LOG_LENGTH, np.int64)
    logged = min(len(values), LOG_LENGTH)
    status[EVIDENCE], status[LOGGED] = TYPICAL, logged
    log[:logged], log_times[:logged] = values[-logged:], times[-logged:]
    return View(fields, baseline, predictor, keys, modes, calibration, status, log, log_times)


def refit(view: View, every: int) -> View:
    """Solve the prediction anew from the decayed moments, and place the key instances accordingly."""
    keys, size = view.keys, view.keys.reference.size[0]
    points = solve(view.predictor, keys.pairs[:size])
    arrange(keys.reference, points, int(APART * every))
    return view._replace(modes=describe_modes(points, keys.modes[:size], view.modes.mixture[:, 0]))


def extend(view: View, every: int) -> View:
    """Start again from the log, once it shows enough of a field that the warm-up lacked."""
    view.status[NEWCOMERS] = 0
    times, values = _latest(view, LOG_LENGTH)
    shown = (values == values).sum(axis=0) >= LEAST_VALUES
    return fit_view(times, values, every) if (shown & ~view.fields.known).any() else view


def adopt_shift(view: View, every: int) -> View:
    """Make the present shift normal: its level at once, and its behaviour if it has lasted long enough."""
    baseline, predictor, d = view.baseline, view.predictor, len(view.fields.known)
    times, values = _latest(view, int(view.status[SHIFT_READINGS]))
    view.status[[EVIDENCE, SHIFT_TIME, SHIFT_READINGS]] = TYPICAL, 0, 0
    if not len(times):
        return view
    values = np.where(view.fields.known, values, 0)
    levels, departures = _levels_of_shift(values, baseline.gain)
    error = np.sqrt((predictor.moments.diagonal()[:d] + predictor.floor) / len(times))
    shift = levels - baseline.level
    rebase(baseline, np.where(np.abs(shift) > SHIFTED * error, shift, 0), len(times))
    view.fields.pair[d:] = np.nan_to_num(departures[-1])
    if len(times) < LEAST_HABIT:
        return view

    pairs, rows = complete_pairs(without_faults(departures, np.sqrt(predictor.floor)))
    predictor.moments[:] = (predictor.moments + pairs.T @ pairs / len(pairs)) / 2
    predictor.readings[:] = 4 / (1 / predictor.readings + 1 / len(pairs))
    size = view.keys.reference.size[0]
    pairs = np.concatenate([view.keys.pairs[:size], pairs])
    stamps = np.concatenate([view.keys.reference.stamps[:size], times[rows]])
    points = solve(predictor, pairs)
    modes = _populate(view.keys, pairs, stamps, points, every)
    shifted = _calibrate(view.keys, points[size:], stamps[size:], every)
    view.calibration[[MEDIAN, EDGE]] = np.maximum(view.calibration, shifted)[[MEDIAN, EDGE]]
    return view._replace(modes=modes)


def _levels_of_shift(values: Floats, gains: Floats) -> tuple[Floats, Floats]:
    """Where the baselines would stand had they started inside the shift, and the departures from them."""
    ordered, present = np.sort(values, axis=0), (values == values).sum(axis=0)
    levels = np.empty((len(values) + 1, len(gains)))
    for j, gain in enumerate(gains):
        path = np.empty((1, len(levels), 1))
        path[0, 0] = ordered[present[j] // 2, j]
        trace(values[:, [j]].copy(), np.array([gain]), path)
        levels[:, j] = path.ravel()
    return levels[-1], values - levels[:-1]


def _latest(view: View, count: int) -> tuple[Integers, Floats]:
    logged = int(view.status[LOGGED])
    slots = np.arange(logged - min(count, logged, LOG_LENGTH), logged) % LOG_LENGTH
    return view.log_times[slots], view.log[slots]


def _populate(keys: KeySet, pairs: Floats, stamps: Integers, points: Floats, every: int) -> Modes:
    labels = find_modes(points)
    arrange(keys.reference, points[select(keys, pairs, stamps, labels)], int(APART * every))
    return describe_modes(points, labels, np.bincount(labels, minlength=MODES) / len(labels))


def _calibrate(keys: KeySet, points: Floats, stamps: Integers, every: int) -> Floats:
    return fit_calibration(np.log(measure(keys.reference, points, stamps, int(APART * every))[2]), points)
