"""The way of each reading through a view: place it, judge it by both pasts, explain it, learn from it."""

import math
from typing import NamedTuple

from monitor.anomaly.stream.charts import calibrated, learn_limits, plot
from monitor.anomaly.stream.explanation import explain, explain_by_the_recent_past
from monitor.anomaly.stream.interface import FACTOR, NOVELTY, Batch, Findings, in_limits
from monitor.anomaly.stream.key_set import carry_along, is_due, offer
from monitor.anomaly.stream.memory import tick
from monitor.anomaly.stream.mixture import LEAST_WEIGHT, has_drifted, learn_mode
from monitor.anomaly.stream.neighbours import density, outlier_factor, search
from monitor.anomaly.stream.placing import complete, place
from monitor.anomaly.stream.recent import LIMIT, excess, learn_departure, remember
from monitor.anomaly.stream.shift import (
    RETURNING,
    age_mode,
    habituate,
    half_window,
    has_outlasted,
    is_drift,
    is_lasting,
    is_shift,
    is_standing,
    time_shift,
    visit_mode,
)
from monitor.anomaly.stream.view import View
from monitor.anomaly.stream.whitening import learn_residual
from monitor.arrays import Bools, Floats, Ints
from monitor.compiled import compiled, step

# A calibrated LOF that is refused for learning. It lies well beyond the healthy 99%, because cutting the
# tail off what is learned would narrow the model at every refit.
LOUD = 2.0
LONE = 1.2  # limits: the most that a lone reading scores by the recent past, where glitches are common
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
    for i in range(start, len(batch.times)):
        shown, present = place(view, terms.columns, batch.values[i])
        if shown:
            tick(view.clocks[0], batch.times[i])
        absence = visit_mode(view) if present else 0
        log_factor = _judge(view, terms, i, statistics, findings) if present else math.nan
        if is_standing(view):
            for column in terms.columns:
                findings.standing[i, column] = True
        if not shown or _is_held(terms.columns, batch.hold[i]):
            continue
        is_extended = _remember(view) and not terms.is_joint
        request = _learn(view, terms, log_factor, present, absence) if present else DONE
        if request or is_extended:
            return i, request or EXTENDED
    return len(batch.times), DONE


@step
def _is_held(columns: Ints, hold: Bools) -> bool:
    held = False
    for column in columns:
        held |= hold[column]
    return held


@step
def _judge(view: View, terms: Terms, i: int, statistics: Floats, findings: Findings) -> float:
    """Returns the logarithm of the reading's LOF."""
    chart, log_factor = view.charts.charts[0], math.log(_local_outlier_factor(view))
    plot(view.charts, calibrated(chart, log_factor), view.placed.whitened, terms.multiplicity)
    long = habituate(view, max(chart.single, chart.lasting, chart.shifted))
    recent = 0.0 if terms.is_joint else _against_the_recent_past(view)
    statistics[FACTOR, i] = max(long, recent)
    statistics[NOVELTY, i] = recent if is_lasting(view) else max(long, recent)

    explain(view, terms.columns, terms.is_joint, findings, i)
    if recent > 1 and recent == statistics[NOVELTY, i]:
        explain_by_the_recent_past(view, terms.columns, findings, i)
    return log_factor


@step
def _local_outlier_factor(view: View) -> float:
    reference = view.keys.reference
    found = search(reference, view.placed.point, 0, 0)
    return outlier_factor(reference, found, density(reference, found))


@step
def _against_the_recent_past(view: View) -> float:
    """After an outage, on the way to a known mode or back from a shift, the median alone is no guide."""
    status, placed, clock, half = view.statuses[0], view.placed, view.clocks[0], half_window(view)
    status.stale = half + 1 if clock.gap > 2 * half * clock.every else max(status.stale - 1, 0)
    in_transit, largest = is_lasting(view) or status.stayed <= half, 0.0
    for j in range(len(placed.values)):
        if not (placed.missing[j] or status.stale):
            home = view.mixture.means[status.mode, j] if in_transit else math.nan
            largest = max(largest, abs(excess(view.recent.fields[j], placed.values[j], home)) / LIMIT)
    factor, status.was_new = in_limits(largest if status.was_new else min(largest, LONE)), largest > 1
    return max(factor, RETURNING) if view.mixture.modes[status.mode].returning else factor


@step
def _remember(view: View) -> bool:
    """Every reading joins the recent past. True when an unknown field has shown enough values."""
    is_extended, window = False, view.recent.ring.shape[1]
    for j in range(len(view.known)):
        field, value = view.recent.fields[j], view.placed.values[j]
        if not math.isnan(value):
            if view.known[j]:
                learn_departure(field, value, view.metric.resolution[j], view.clocks[0].nudge, window)
            remember(view.recent, j, value)
            is_extended |= not view.known[j] and field.count >= NEWCOMER_VALUES
    return is_extended


@step
def _learn(view: View, terms: Terms, log_factor: float, present: int, absence: int) -> int:
    """Only a healthy reading joins the long past."""
    chart, clock, known = view.charts.charts[0], view.clocks[0], 0
    for is_known in view.known:
        known += is_known
    is_whole = present == known
    is_loud = calibrated(chart, log_factor) >= LOUD
    is_healthy = not is_loud and (is_drift(view) or not is_shift(view))
    if is_healthy and is_whole:
        learn_limits(view.charts, log_factor, view.placed.whitened, clock.rate, clock.nudge)
    if present < len(terms.columns):
        complete(view)
    time_shift(view, is_loud, is_whole)
    if has_outlasted(view, terms.adopt_after):
        return OUTLASTED
    if is_healthy:
        _learn_healthy(view)
    if age_mode(view):
        return ADOPTED
    # A mode that was long left has lost members, and the radii of the others are out of date.
    is_thinned = absence * clock.rate > LEAST_WEIGHT * clock.elapsed
    return DRIFTED if is_thinned or (is_healthy and has_drifted(view.mixture)) else DONE


@step
def _learn_healthy(view: View) -> None:
    status, placed, keys, clock = view.statuses[0], view.placed, view.keys, view.clocks[0]
    status.readings = min(status.readings + 1, 1 / clock.rate)
    learn_residual(view.metric, placed.residual, clock.rate, clock.trending)
    learn_mode(view.mixture, status.mode, placed.residual, placed.whitened, clock.rate, clock.tracking)
    if is_due(keys, status.mode, clock.rate):
        # It costs some of the judgement of a level, and a lone field has no relation to save by it.
        if len(view.known) > 1:
            carry_along(keys, status.mode, view.mixture.means[status.mode], view.metric.whitener)
        loser = offer(keys, placed.values, placed.point, status.mode, clock.time, status.apart)
        if not keys.headcount[loser]:
            view.mixture.modes[loser].weight = 0
