"""The way of each reading through a view: place it, judge it by both pasts, explain it, learn from it."""

import math
from typing import NamedTuple

from monitor.anomaly.stream.charts import A_LITTLE, calibrated, learn_limits, plot, reweigh
from monitor.anomaly.stream.explanation import explain, explain_by_the_recent_past
from monitor.anomaly.stream.interface import FACTOR, NOVELTY, Batch, Findings, in_limits
from monitor.anomaly.stream.key_set import is_due, offer
from monitor.anomaly.stream.memory import Pace
from monitor.anomaly.stream.mixture import has_drifted, learn_mode
from monitor.anomaly.stream.neighbours import outlier_factor, search
from monitor.anomaly.stream.placing import complete, place
from monitor.anomaly.stream.recent import LIMIT, excess, learn_departure, remember
from monitor.anomaly.stream.view import View
from monitor.anomaly.stream.whitening import learn_residual
from monitor.arrays import Bools, Floats, Ints
from monitor.clock import DAY
from monitor.compiled import compiled, step

# A calibrated LOF that is refused for learning. It lies well beyond the healthy 99%, because cutting the
# tail off what is learned would narrow the model at every refit.
LOUD = 2.0
# A shift is learned after this long, or once it has lasted twice as long as health.
PATIENCE, OF_THE_AGE = 2 * DAY, 2 / 3
# It also needs so many readings: few to be followed as drift where it is mild, and more to become a mode.
SHORT_PATIENCE, LEAST_PATIENCE = 24, 128
# A shift begins at the limit and ends well inside it, or it would be learned whenever it flickered.
RELEASE = 0.8
# What a shift scores beyond the limit fades over this many readings, to this part, so that what is new,
# or getting worse, outranks it.
HABITUATION, HABITUAL = 48, 0.1
NEWCOMER_VALUES = 16  # a field that the warm-up lacked is learned once it has shown this many

DONE, DRIFTED, OUTLASTED, ADOPTED, EXTENDED = range(5)  # why a run stopped


class Terms(NamedTuple):
    """What a view is told, and does not learn."""

    columns: Ints
    resolution: Floats  # by column: the least difference that matters, or 0
    is_joint: bool
    multiplicity: float  # the logarithm of the number of the asset's views
    every: int
    adopt_after: int


@compiled
def run_view(
    view: View, terms: Terms, start: int, batch: Batch, statistics: Floats, findings: Findings
) -> tuple[int, int]:
    """Score and learn from row `start` on. Stop after a row that calls for a refit, and say where and why."""
    for i in range(start, len(batch.paces)):
        pace, held, request = batch.paces[i], _is_held(terms.columns, batch.hold[i]), DONE
        present = place(view, terms.columns, batch.values[i])
        log_factor = _judge(view, terms, pace, i, statistics, findings) if present else math.nan
        if not held:
            is_extended = _remember(view, pace)
            if present:
                request = _learn(view, terms, pace, log_factor, present)
            request = request or EXTENDED * is_extended
        if request != DONE:
            return i, request
    return len(batch.paces), DONE


@step
def _is_held(columns: Ints, hold: Bools) -> bool:
    held = False
    for column in columns:
        held |= hold[column]
    return held


@step
def _judge(view: View, terms: Terms, pace: Pace, i: int, statistics: Floats, findings: Findings) -> float:
    """Returns the logarithm of the reading's LOF."""
    status, chart, log_factor = view.statuses[0], view.charts.charts[0], math.log(_local_outlier_factor(view))
    plot(view.charts, calibrated(chart, log_factor), view.placed.whitened, terms.multiplicity)
    long = max(chart.single, chart.lasting, chart.shifted)
    beyond = max(long - 1, 0.0)
    long -= (1 - HABITUAL) * min(status.habit, beyond)
    status.habit += (beyond - status.habit) / HABITUATION
    explain(view, terms.columns, terms.is_joint, findings, i)

    # Once a shift fills half of the recent past, the median has followed it.
    half = view.recent.ring.shape[1] // 2
    is_lasting, is_outage = (
        status.shift_time > half * terms.every,
        pace.time - status.last > 2 * half * terms.every,
    )
    status.last, status.stale = pace.time, half + 1 if is_outage else max(status.stale - 1, 0)
    recent = 0.0 if terms.is_joint or status.stale else in_limits(_against_the_recent_past(view, is_lasting))
    if recent > (1.0 if is_lasting else max(long, 1.0)):
        explain_by_the_recent_past(view, terms.columns, findings, i)
    statistics[FACTOR, i] = max(long, recent)
    statistics[NOVELTY, i] = recent if is_lasting else max(long, recent)
    return log_factor


@step
def _local_outlier_factor(view: View) -> float:
    return outlier_factor(view.keys.reference, search(view.keys.reference, view.placed.point, 0, 0))


@step
def _against_the_recent_past(view: View, is_lasting: bool) -> float:
    """In limits. On the way to a known mode, or back from a shift, the median alone is no guide."""
    status, placed, largest = view.statuses[0], view.placed, 0.0
    in_transit = is_lasting or status.stayed <= view.recent.ring.shape[1] // 2
    for j in range(len(placed.values)):
        if not placed.missing[j]:
            field, home = (
                view.recent.fields[j],
                view.mixture.means[status.mode, j] if in_transit else math.nan,
            )
            largest = max(largest, abs(excess(field, placed.values[j], home)))
    return largest / LIMIT


@step
def _remember(view: View, pace: Pace) -> bool:
    """Every reading joins the recent past. True when an unknown field has shown enough values."""
    is_extended = False
    for j in range(len(view.known)):
        field, value = view.recent.fields[j], view.placed.values[j]
        if not math.isnan(value):
            if view.known[j]:
                learn_departure(
                    field, value, view.metric.resolution[j], pace.nudge, view.recent.ring.shape[1]
                )
            remember(view.recent, j, value)
            is_extended |= not view.known[j] and field.count >= NEWCOMER_VALUES
    return is_extended


@step
def _learn(view: View, terms: Terms, pace: Pace, log_factor: float, present: int) -> int:
    """Only a healthy reading joins the long past."""
    status, chart, placed = view.statuses[0], view.charts.charts[0], view.placed
    mode, size = view.mixture.modes[status.mode], max(chart.lasting, chart.shifted)
    is_shift = size >= (RELEASE if status.shift_readings else 1)
    patience = min(PATIENCE, OF_THE_AGE * pace.age)
    is_drift = size < A_LITTLE and status.shift_time >= max(patience, SHORT_PATIENCE * terms.every)
    is_healthy = calibrated(chart, log_factor) < LOUD and (is_drift or not is_shift)
    if is_healthy and present == view.known.sum():
        learn_limits(view.charts, log_factor, placed.whitened, pace.rate, pace.nudge)
    if present < len(terms.columns):
        complete(view)
    _time_shift(view, is_shift, pace.elapsed)
    reweigh(chart, status.shift_readings, pace.nudge)

    if status.shift_time >= min(max(patience, LEAST_PATIENCE * terms.every), terms.adopt_after):
        return OUTLASTED
    was_unadopted, mode.unadopted = mode.unadopted > 0, max(mode.unadopted - pace.elapsed, 0)
    if is_healthy:
        _learn_healthy(view, pace)
    if was_unadopted and not mode.unadopted:
        return ADOPTED
    return DRIFTED if is_healthy and has_drifted(view.mixture) else DONE


@step
def _learn_healthy(view: View, pace: Pace) -> None:
    status, placed, keys = view.statuses[0], view.placed, view.keys
    status.readings = min(status.readings + 1, 1 / pace.rate)
    learn_residual(view.metric, placed.residual, pace.rate, pace.trending)
    learn_mode(view.mixture, status.mode, placed.residual, placed.whitened, pace.rate, pace.tracking)
    if is_due(keys, status.mode, pace.rate):
        loser = offer(keys, placed.values, placed.point, status.mode, pace.time, status.apart)
        if not keys.headcount[loser]:
            view.mixture.modes[loser].weight = 0


@step
def _time_shift(view: View, is_shift: bool, elapsed: int) -> None:
    """A shift that comes and goes is learned too, if it takes up more than a quarter of the time."""
    status = view.statuses[0]
    if is_shift:
        for j in range(len(view.known)):
            view.refused[status.refused % len(view.refused), j] = view.placed.values[j]
            if status.refused <= view.recent.ring.shape[1]:
                view.onset[j] = view.recent.fields[j].median
        status.refused += 1
        status.shift_readings += 1
        status.shift_time += elapsed
    else:
        status.shift_readings = max(status.shift_readings - 1, 0) * 7 // 8
        status.shift_time = max(status.shift_time - elapsed // 3, 0)
        status.refused *= status.shift_time > 0
