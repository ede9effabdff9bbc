"""Building a view from a warm-up, and solving it anew."""

import numpy as np

from monitor.anomaly.stream.charts import fit_charts, new_charts
from monitor.anomaly.stream.cleaning import LARGEST, LEAST_VALUES, complete_rows, resolutions, without_faults
from monitor.anomaly.stream.kernel import Terms
from monitor.anomaly.stream.key_set import evenly, new_key_set
from monitor.anomaly.stream.memory import start_clock, usual_spacing
from monitor.anomaly.stream.mixture import between, find_modes, new_mixture
from monitor.anomaly.stream.neighbours import arrange, measure
from monitor.anomaly.stream.recent import new_recent
from monitor.anomaly.stream.view import Placed, Status, View
from monitor.anomaly.stream.whitening import left_out, new_metric, solve, within_reach
from monitor.arrays import Floats, Ints
from monitor.records import new_records

# A long warm-up is sampled for the charts: in stretches, since their averages need runs.
STRETCHES, STRETCH = 40, 250
APART = 0.01  # of the time that a view has learned from
REFUSED = 64
# This part of the covariance between the warm-up's modes counts as noise. A mode may be one exact value.
BETWEEN = 0.005
LEAST_VARIANCE = 0.01  # of a coordinate: what a smaller one does is no drift


def fit_view(times: Ints, values: Floats, terms: Terms) -> View:
    present = values == values
    counts = present.sum(axis=0)
    known = counts >= min(LEAST_VALUES, len(times))
    # A sparse field's shift would never fill enough of the joint view's readings to be learned there.
    known &= (2 * counts >= len(times)) | (not terms.is_joint)
    shown = present.any(axis=1) | (not known.any())
    times, values, d = times[shown], values.compress(shown, axis=0).clip(-LARGEST, LARGEST), len(known)
    every = terms.every if shown.all() else usual_spacing(times)
    clocks, resolution = start_clock(times, every), np.maximum(resolutions(values), terms.resolution)

    values = without_faults(values, resolution)
    healthy, rows = complete_rows(np.where(known, values, 0))
    labels, times = find_modes(healthy, resolution), times[rows]
    mixture = new_mixture(healthy, labels)
    mixture.modes["visited"] = clocks[0].time
    view = View(
        statuses=new_records(Status),
        clocks=clocks,
        known=known,
        placed=Placed(np.zeros(d), np.zeros(d, bool), *(np.zeros(d) for _ in range(4))),
        metric=new_metric(healthy - mixture.means.take(labels, axis=0), resolution, clocks[0].trending),
        mixture=mixture,
        keys=new_key_set(healthy, times, labels, mixture.means),
        charts=new_charts(d),
        recent=new_recent(values, resolution, every),
        refused=np.zeros((REFUSED, d)),
        onset=np.zeros(d),
    )
    status = view.statuses[0]
    status.readings, status.mode, status.stayed = len(rows), labels[-1], len(rows)
    refit(view)
    sample = _stretches(len(rows))
    log_factors, whitened = survey(view, healthy.take(sample, axis=0), labels[sample], times[sample])
    fit_charts(view.charts, log_factors, whitened)
    return view


def refit(view: View) -> None:
    """Solve the metric anew from its moments, and place the modes and the key instances accordingly."""
    status, metric, mixture, keys = view.statuses[0], view.metric, view.mixture, view.keys
    readings, means, weights = status.readings, mixture.means, mixture.modes["weight"]
    slack = BETWEEN * between(means, weights * (keys.protected > 0))
    whitener = metric.whitener[:] = solve(metric, readings, slack)
    # Single precision is exact enough near the origin, so that lies where the readings mostly are.
    centres = mixture.centres[:] = within_reach((means - means[weights.argmax()]) @ whitener)
    variances = (metric.covariance @ whitener * whitener).sum(axis=0)
    mixture.variances[:] = np.maximum(variances, LEAST_VARIANCE)
    status.apart = int(max(APART * readings, 0.5) * view.clocks[0].every)
    size = keys.reference.size[0]
    modes = keys.modes[:size]
    whitened = left_out(whitener, keys.values[:size] - means.take(modes, axis=0), readings)
    arrange(keys.reference, centres.take(modes, axis=0) + whitened, status.apart)


def survey(view: View, values: Floats, modes: Ints, times: Ints) -> tuple[Floats, Floats]:
    """The log LOF and the whitened residual of readings that have been learned, as if they had not."""
    status, mixture = view.statuses[0], view.mixture
    whitened = left_out(view.metric.whitener, values - mixture.means.take(modes, axis=0), status.readings)
    points = mixture.centres.take(modes, axis=0) + whitened
    return np.log(measure(view.keys.reference, points, times, status.apart)), whitened


def _stretches(count: int) -> Ints:
    if count <= STRETCHES * STRETCH:
        return np.arange(count)
    return (evenly(count, STRETCHES)[:, None] + np.arange(STRETCH)).ravel()
