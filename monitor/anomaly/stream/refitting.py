"""Rebuilding a view after drift, an adopted shift or a new field."""

import numpy as np

from monitor.anomaly.stream.baseline import QUICK_GAINS, has_crept
from monitor.anomaly.stream.cleaning import LEAST_VALUES, complete_pairs, without_faults
from monitor.anomaly.stream.evidence import TYPICAL, smoothed
from monitor.anomaly.stream.fitting import APART, LOG_LENGTH, calibrate, fit_view, populate
from monitor.anomaly.stream.memory import MEMORY
from monitor.anomaly.stream.modes import describe_modes
from monitor.anomaly.stream.neighbours import arrange
from monitor.anomaly.stream.predictor import detach, solve, variance
from monitor.anomaly.stream.view import NumericView
from monitor.arrays import Floats, Ints

SHIFTED = 3.0  # standard errors by which a field must have moved for adoption to move its level
LEAST_HABIT = 24  # readings of a shift that show how it behaves, beyond where it lies


def refit(view: NumericView, every: int) -> NumericView:
    """Solve the prediction anew from the decayed moments, and place the key instances accordingly."""
    keys, size = view.keys, view.keys.reference.size[0]
    points = solve(view.predictor, keys.pairs[:size])
    arrange(keys.reference, points, int(APART * every))
    return view._replace(modes=describe_modes(points, keys.modes[:size], view.modes.mixture[:, 0]))


def release(view: NumericView, every: int) -> NumericView:
    """Let the creeping fields roam: the warm-up was too short to show that they do."""
    tracks, readings = view.tracks, view.statuses[0].shift_readings
    crept = np.flatnonzero([has_crept(track, variance(view.predictor, j)) for j, track in enumerate(tracks)])
    tracks["roams"][crept], tracks["gain"][crept] = True, QUICK_GAINS[2]
    tracks["wander"][crept] = tracks["shift"][crept] ** 2 / readings
    tracks["doubt"][crept] = tracks["shift"][crept] ** 2
    detach(view.predictor, crept)
    return refit(view, every)


def extend(view: NumericView, every: int) -> NumericView:
    """Start again from the log, once it shows enough of a field that the warm-up lacked."""
    view.statuses["newcomers"] = 0
    if view.statuses[0].shift_readings >= LEAST_VALUES:  # starting again would adopt the open shift
        return view
    times, values = _latest(view, LOG_LENGTH)
    shown = (values == values).sum(axis=0) >= LEAST_VALUES
    return fit_view(times, values, every)[0] if (shown & ~view.tracks["known"]).any() else view


def adopt_shift(view: NumericView, every: int) -> NumericView:
    """Make the present shift normal: its level at once, and its behaviour if it has lasted long enough."""
    status, tracks = view.statuses[0], view.tracks
    times, values = _latest(view, status.shift_readings)
    status.shift_time, status.shift_readings, status.evidence.level = 0, 0, TYPICAL
    view.leans["mean"] = 0
    if not len(times):
        return view
    values = np.where(tracks["known"], values, 0)
    # Where the baselines would stand had they started inside the shift.
    medians = np.sort(values, axis=0)[(values == values).sum(axis=0) // 2, np.arange(len(tracks))]
    levels = smoothed(values, tracks["gain"], medians)
    departures = values - levels[:-1]

    error = (view.predictor.moments.diagonal()[: len(tracks)] + view.predictor.floor) / len(times)
    moved = (levels[-1] - tracks["level"]) ** 2 > SHIFTED**2 * error
    if moved.any():
        tracks["former"], status.former_until = tracks["level"], times[-1] + MEMORY
        tracks["level"][moved] = tracks["home"][moved] = levels[-1, moved]
        tracks["doubt"][moved], tracks["shift"][moved] = error[moved], 0
    view.placed.pair[len(tracks) :] = np.nan_to_num(departures[-1])
    return _adopt_habit(view, times, departures, every) if len(times) >= LEAST_HABIT else view


def _adopt_habit(view: NumericView, times: Ints, departures: Floats, every: int) -> NumericView:
    """Give the shift's readings half the say in the model, and calibrate it to let them pass."""
    predictor, keys, size = view.predictor, view.keys, view.keys.reference.size[0]
    pairs, rows = complete_pairs(without_faults(departures, np.sqrt(predictor.floor)))
    predictor.moments[:] = (predictor.moments + pairs.T @ pairs / len(pairs)) / 2
    predictor.readings[:] = 4 / (1 / predictor.readings + 1 / len(pairs))
    pairs = np.concatenate([keys.pairs[:size], pairs])
    stamps = np.concatenate([keys.reference.stamps[:size], times[rows]])
    points = solve(predictor, pairs)
    modes = populate(keys, pairs, stamps, points, every)
    status, span = view.statuses[0], view.statuses[0].scale.span
    leans, _ = calibrate(status, keys, points[size:], stamps[size:], every)
    status.scale.span = max(status.scale.span, span)
    return view._replace(modes=modes, leans=leans)


def _latest(view: NumericView, count: int) -> tuple[Ints, Floats]:
    logged = view.statuses[0].logged
    slots = np.arange(logged - min(count, logged, LOG_LENGTH), logged) % LOG_LENGTH
    return view.log_times[slots], view.log[slots]
