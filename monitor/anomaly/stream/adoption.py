"""Taking into a view what it has refused or never seen: a shift, a field, or a second mode."""

import numpy as np

from monitor.anomaly.stream.charts import calibrate, reset
from monitor.anomaly.stream.cleaning import resolutions
from monitor.anomaly.stream.fitting import refit, survey
from monitor.anomaly.stream.kernel import NEWCOMER_VALUES, Terms
from monitor.anomaly.stream.key_set import PROTECTED, evenly
from monitor.anomaly.stream.mixture import APART, open_mode, widest_gap
from monitor.anomaly.stream.recent import IN_DEVIATIONS, accept, latest
from monitor.anomaly.stream.view import View
from monitor.arrays import Floats

NEW_MODE = 4.0  # standard deviations from every known one
NEW_WEIGHT = 0.1
PLACES = 3 / 8  # of the key instances go to a shift
LEAST_HABIT = 24  # readings of a shift that show how it behaves, beyond where it lies
MAD = 1.48  # a Gaussian's deviation, in median absolute ones
RAMP = 1 / 12  # the variance of a ramp of height 1
DOUBT = 1.5  # a new field's few values may understate its deviation by this much


def learn_shift(view: View, terms: Terms) -> bool:
    """Make it a mode, or move the nearest mode there. True if that leaves it to be adopted later."""
    status, mixture, metric = view.statuses[0], view.mixture, view.metric
    readings, lasted, time = view.refused[: status.refused], status.shift_time, view.clocks[0].time
    status.refused = status.shift_readings = status.shift_time = 0
    reset(view.charts)
    if not len(readings):
        return False
    # The first readings of a brief shift may be on their way there.
    mean, modes = np.median(readings, axis=0), mixture.modes
    distances = np.linalg.norm((mean - mixture.means) @ metric.whitener, axis=1)
    mode = int(np.where(modes["weight"] > 0, distances, np.inf).argmin())
    if is_new := bool(distances[mode] > NEW_MODE and len(modes) > 1):
        # The level that it leaves stays welcome, unless that was a shift itself.
        left, mode = int(modes["weight"].argmax()), int(modes["weight"].argmin())
        view.keys.protected[left] = 0 if modes[left].unadopted else 2 * PROTECTED
        view.keys.protected[mode] = 0
        open_mode(mixture, mode, NEW_WEIGHT, time, max(terms.adopt_after - lasted, 0))
    _give_places(view, mode, is_new, mean, readings, (time - lasted, time))

    residuals = readings - mean
    is_rougher = np.abs(residuals @ metric.whitener).mean() > np.sqrt(mixture.variances).mean()
    if len(readings) >= LEAST_HABIT and is_rougher:
        for moments in (metric.covariance, metric.detrended):
            moments[:] = (moments + residuals.T @ residuals / len(residuals)) / 2
    scales = view.recent.fields["scale"]
    scales[:] = np.maximum(scales, IN_DEVIATIONS * MAD * np.median(abs(residuals), axis=0))
    # How far it has crept since it began is a trend, such as too short a warm-up hides.
    crept = (view.recent.fields["median"] - view.onset) * view.known
    metric.covariance[:] += np.outer(crept, crept) * RAMP
    metric.trend[:] = 0
    refit(view)
    return bool(modes[mode].unadopted)


def _give_places(
    view: View, mode: int, is_new: bool, mean: Floats, readings: Floats, span: tuple[int, int]
) -> None:
    """Some go to its readings. Those show too little of its spread, so the others are moved there."""
    keys, means, size = view.keys, view.mixture.means, view.keys.reference.size[0]
    # A new mode may have taken the number of an old one, whose members must then all go.
    is_stale = (keys.modes[:size] == mode) & is_new
    oldest = np.argsort(keys.reference.stamps[:size], kind="stable")[: 2 * int(PLACES * size) : 2]
    places = np.union1d(oldest, np.flatnonzero(is_stale))
    keys.values[places] += mean - means[keys.modes[places]]
    own = readings[evenly(len(readings), len(places) // 2)]
    keys.values[places[: len(own)]] = own
    keys.modes[places], means[mode], keys.anchors[mode] = mode, mean, mean
    keys.reference.stamps[places] = np.linspace(*span, len(places))
    keys.headcount[:] = np.bincount(keys.modes[:size], minlength=len(means))
    view.mixture.modes["weight"] *= keys.headcount > 0


def adopt(view: View, terms: Terms) -> None:
    """An operator has called the present normal."""
    if view.statuses[0].refused:
        learn_shift(view, terms)
    view.mixture.modes["unadopted"] = view.mixture.modes["returning"] = 0
    accept(view.recent)


def admit_fields(view: View, terms: Terms) -> None:
    """Those that have now shown enough values. How they relate to the others is learned from here on."""
    metric, keys, size = view.metric, view.keys, view.keys.reference.size[0]
    for j in np.flatnonzero(~view.known & (view.recent.fields["count"] >= NEWCOMER_VALUES)).tolist():
        values = latest(view.recent, j)
        mean, deviation = values.mean(), DOUBT * values.std()
        view.known[j], metric.resolution[j] = True, max(resolutions(values[:, None])[0], terms.resolution[j])
        view.mixture.means[:, j] = keys.anchors[:, j] = view.refused[:, j] = view.onset[j] = mean
        for moments in (metric.covariance, metric.detrended):
            moments[j] = moments[:, j] = 0
            moments[j, j] = deviation**2
        keys.values[:, j] = np.random.default_rng(j).normal(mean, deviation, len(keys.values))
        view.recent.fields["scale"][j] = max(IN_DEVIATIONS * deviation, metric.resolution[j])
    refit(view)
    stamps = keys.reference.stamps[:size]
    calibrate(view.charts.charts[0], *survey(view, keys.values[:size], keys.modes[:size], stamps))


def part_modes(view: View) -> None:
    """If the key instances of the commonest mode have drifted into two, make it two."""
    keys, mixture, metric = view.keys, view.mixture, view.metric
    weights, size = mixture.modes["weight"], keys.reference.size[0]
    old, new = int(weights.argmax()), int(weights.argmin())
    if weights[new]:
        return
    members = (keys.modes[:size] == old).nonzero()[0]
    members = members[keys.reference.stamps[members].argsort(kind="stable")]
    values, weight = keys.values.take(members, axis=0), weights[old]
    distance, upper = widest_gap(values, metric.resolution)
    if distance < APART:
        return
    for mode, side in ((old, ~upper), (new, upper)):
        mixture.means[mode], weights[mode] = values[side].mean(axis=0), weight * side.mean()
        keys.modes[members[side]], keys.headcount[mode], keys.protected[mode] = mode, side.sum(), PROTECTED
    keys.anchors[[old, new]] = mixture.means[[old, new]]
    open_mode(mixture, new, weights[new], view.clocks[0].time)
    # The moments shrink along the gap, as the members' residuals do.
    gap = mixture.means[new] - mixture.means[old]
    along = metric.whitener @ (gap @ metric.whitener)
    across = values @ along / (gap @ along)
    kept = (across - upper).std() / across.std()
    shrink = np.eye(len(gap)) - (1 - kept) * np.outer(gap, along / (gap @ along))
    for moments in (metric.covariance, metric.detrended):
        moments[:] = shrink @ moments @ shrink.T
