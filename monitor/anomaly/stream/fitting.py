"""Building a view from a warm-up."""

import numpy as np

from monitor.anomaly.stream.baseline import fit_tracks
from monitor.anomaly.stream.calibration import fit_scale
from monitor.anomaly.stream.cleaning import LARGEST, LEAST_VALUES, complete_pairs, resolutions, without_faults
from monitor.anomaly.stream.evidence import fit_evidence, fit_leans
from monitor.anomaly.stream.key_set import KeySet, empty_key_set, evenly, select
from monitor.anomaly.stream.modes import MODES, Modes, describe_modes, find_modes
from monitor.anomaly.stream.neighbours import arrange, measure
from monitor.anomaly.stream.predictor import new_predictor, solve
from monitor.anomaly.stream.view import NumericView, Placed, ViewStatus
from monitor.arrays import Floats, Ints
from monitor.records import Records, new_records

# A long warm-up is sampled for the key set and its calibration: in stretches, since evidence needs runs.
STRETCHES, STRETCH = 40, 250
APART = 2.5  # spacings: readings closer in time are too alike to vouch for each other
LOG_LENGTH = 128
REFUSING = 0.42  # the least evidence at which readings are refused for learning
PATIENCE = 2  # warm-ups


def fit_view(times: Ints, values: Floats, every: int) -> tuple[NumericView, Floats]:
    """The view, and the factor of each reading as if it had been left out; NaN where it was not judged."""
    values, (n, d) = values.clip(-LARGEST, LARGEST), values.shape
    known = (values == values).sum(axis=0) >= min(LEAST_VALUES, n)
    resolution, span = resolutions(values), int(times[-1] - times[0]) + every
    tracks, departures = fit_tracks(np.where(known, without_faults(values, resolution), 0), span, every)
    tracks["known"] = known
    pairs, rows = complete_pairs(without_faults(departures, resolution))

    predictor, keys = new_predictor(pairs, resolution), empty_key_set(d, MODES)
    sample = _stretches(len(pairs))
    pairs, rows = pairs[sample], rows[sample]
    points, statuses, factors = solve(predictor, pairs), new_records(ViewStatus), np.full(n, np.nan)
    modes = populate(keys, pairs, times[rows], points, every)
    leans, factors[rows] = calibrate(statuses[0], keys, points, times[rows], every)

    pair = np.concatenate([np.zeros(d), np.nan_to_num(departures[-1])])
    placed = Placed(pair, np.zeros(d), np.zeros(d), np.zeros(d), np.zeros(d), np.zeros(d), np.zeros((2, d)))
    log, log_times, logged = np.zeros((LOG_LENGTH, d)), np.zeros(LOG_LENGTH, np.int64), min(n, LOG_LENGTH)
    log[:logged], log_times[:logged] = values[-logged:], times[-logged:]
    statuses["logged"], statuses["patience"], statuses["former_until"] = logged, PATIENCE * span, times[0]
    return NumericView(statuses, tracks, leans, placed, predictor, keys, modes, log, log_times), factors


def populate(keys: KeySet, pairs: Floats, stamps: Ints, points: Floats, every: int) -> Modes:
    """Find the modes of these candidates, and choose the key instances among them."""
    labels = find_modes(points)
    arrange(keys.reference, points[select(keys, pairs, stamps, labels)], int(APART * every))
    return describe_modes(points, labels, np.bincount(labels, minlength=MODES) / len(labels))


def calibrate(
    status: ViewStatus, keys: KeySet, points: Floats, stamps: Ints, every: int
) -> tuple[Records, Floats]:
    """Set the status's scale and edges by a run of healthy points. Return fresh leans, and their factors."""
    log_factors = np.log(measure(keys.reference, points, stamps, int(APART * every))[2])
    fit_scale(status.scale, log_factors, points)
    factors = np.maximum(log_factors - status.scale.median, 0) / status.scale.span
    fit_evidence(status.evidence, factors, REFUSING)
    return fit_leans(status.lean, points), factors


def _stretches(count: int) -> Ints:
    if count <= STRETCHES * STRETCH:
        return np.arange(count)
    return (evenly(count, STRETCHES)[:, None] + np.arange(STRETCH)).ravel()
