"""The way of one reading through a group of numeric fields: depart, predict, compare, learn."""

import math
from typing import NamedTuple

from monitor.compiled import compiled, step
from monitor.scoring.baseline import QUICK_GAINS, Baseline, follow, follow_on_leash
from monitor.scoring.calibration import calibrated, recalibrate
from monitor.scoring.clock import ELAPSED, RATE, STEPS
from monitor.scoring.evidence import accumulate
from monitor.scoring.interface import Flags, Floats, Integers
from monitor.scoring.key_set import KeySet, offer
from monitor.scoring.modes import Modes, has_drifted, learn_mode
from monitor.scoring.neighbours import outlier_factor, search
from monitor.scoring.predictor import FARTHEST, Predictor, excuse, learn_pair, multiply, slack_after

# A reading is refused for learning when it is this loud, or the evidence this strong. Both lie well
# beyond the healthy 99%: cutting the tail off what is learned would narrow the model at every refit.
LOUD, SUSTAINED = 1.6, 0.45
LATE = 1.5  # spacings after which the previous value is stale
LARGEST = 1e100  # keeps squares finite
NEWCOMER_VALUES = 48  # a field that the warm-up lacked is learned once it has shown this many

EVIDENCE, SHIFT_TIME, SHIFT_READINGS, LOGGED, NEWCOMERS = range(5)  # the entries of a status
DONE, DRIFTED, OVERDUE, EXTENDED = range(4)  # why a run stopped
EXPECTED, DEVIATION, BLAME = range(3)  # the layers of an explanation


class Fields(NamedTuple):
    """What is known of each field at the present reading."""

    known: Flags  # false until it has shown enough values
    waited: Floats  # spacings since its last value
    pair: Floats
    departure: Floats  # NaN when missing
    prediction: Floats
    residual: Floats
    slack: Floats
    excused: Floats
    point: Floats


class View(NamedTuple):
    fields: Fields
    baseline: Baseline
    predictor: Predictor
    keys: KeySet
    modes: Modes
    calibration: Floats
    status: Floats
    log: Floats  # a ring of the latest readings that were not held, for adoption
    log_times: Integers


@compiled
def run_view(
    view: View,
    columns: Integers,
    adopt_after: int,
    start: int,
    times: Integers,
    values: Floats,
    hold: Flags,
    pace: Floats,
    factors: Floats,
    explanation: Floats,
) -> tuple[int, int]:
    """Score and learn from row `start` on. Stop after a row that calls for a refit, and say where and why."""
    fields, status, reference = view.fields, view.status, view.keys.reference
    for i in range(start, len(times)):
        rate, request = pace[i, RATE], DONE
        present = _place(view, columns, values[i], pace[i, STEPS])
        if present:
            found = search(reference, fields.point, times[i], 0)
            log_factor = math.log(outlier_factor(reference, found))
            factors[i] = factor = calibrated(view.calibration, log_factor)
            _explain(view, columns, explanation, i)

            if present == len(columns) and status[EVIDENCE] < SUSTAINED and not hold[i]:
                recalibrate(view.calibration, log_factor, rate)
            status[EVIDENCE] = accumulate(status[EVIDENCE], factor, SUSTAINED)
            healthy = factor < LOUD and status[EVIDENCE] < SUSTAINED
            if not hold[i]:
                _time_shift(status, healthy, pace[i, ELAPSED])
                if healthy:
                    learn_pair(view.predictor, fields.pair, fields.slack, rate)
                    mode = learn_mode(view.modes, fields.point, rate)
                    offer(view.keys, fields.pair, fields.point, found, mode, times[i], rate)
                    request = DRIFTED if has_drifted(view.modes, reference.size[0]) else DONE
                elif status[SHIFT_TIME] >= adopt_after:
                    request = OVERDUE
            _advance(view, healthy, hold[i], rate)
        if not hold[i]:
            _log(view, columns, values[i], times[i])
        if status[NEWCOMERS] >= NEWCOMER_VALUES:
            request = EXTENDED
        if request != DONE:
            return i, request
    return len(times), DONE


@step
def _place(view: View, columns: Integers, row: Floats, steps: float) -> int:
    """Turn a reading into a pair and a point, and return how many of its fields could be used."""
    fields, predictor, d = view.fields, view.predictor, len(columns)
    multiply(fields.pair[d:], predictor.slopes, fields.prediction)
    present = 0
    for j in range(d):
        value = row[columns[j]]
        fields.waited[j] += steps
        fields.excused[j] = fields.slack[j] = 0
        if math.isnan(value) or not fields.known[j]:
            fields.departure[j], fields.residual[j], fields.slack[j] = math.nan, 0, math.inf
            continue
        present += 1
        limit = FARTHEST * predictor.spread[j]
        fields.departure[j] = min(max(value - view.baseline.level[j], -limit), limit)
        fields.residual[j] = fields.departure[j] - fields.prediction[j]
        if fields.waited[j] > LATE:
            fields.slack[j] = slack_after(predictor, j, view.baseline.gain[j], fields.waited[j])
    multiply(fields.residual, predictor.whitener, fields.point)
    excuse(predictor, fields.slack, fields.excused, fields.point)
    for j in range(d):
        fields.pair[j] = fields.prediction[j] + fields.residual[j] - fields.excused[j]
    return present


@step
def _explain(view: View, columns: Integers, explanation: Floats, i: int) -> None:
    """Of the views that hold a field, the one that finds it strangest explains it. The last one blames."""
    fields, reference = view.fields, view.keys.reference
    for j in range(len(columns)):
        if math.isnan(fields.departure[j]):
            continue
        column, deviation = columns[j], (fields.residual[j] - fields.excused[j]) / view.predictor.spread[j]
        if not abs(deviation) <= abs(explanation[DEVIATION, i, column]):
            explanation[DEVIATION, i, column] = deviation
            explanation[EXPECTED, i, column] = (
                view.baseline.level[j] + fields.prediction[j] + fields.excused[j]
            )
        gap = fields.point[j] - reference.points[j, reference.nearest[0]]
        explanation[BLAME, i, column] = gap * gap


@step
def _time_shift(status: Floats, healthy: bool, elapsed: float) -> None:
    """Time the present shift. Healthy readings wind the clock back, so one of them does not restart it."""
    sign = -1 if healthy else 1
    status[SHIFT_TIME] = max(status[SHIFT_TIME] + sign * elapsed, 0.0)
    status[SHIFT_READINGS] = 0 if healthy else status[SHIFT_READINGS] + 1


@step
def _advance(view: View, healthy: bool, held: bool, rate: float) -> None:
    """Move the baseline, and make this reading the previous one."""
    fields, baseline, d = view.fields, view.baseline, len(view.fields.known)
    for j in range(d):
        if math.isnan(fields.departure[j]):
            fields.pair[d + j] = fields.pair[j]
            continue
        gain = max(min(baseline.gain[j] * max(fields.waited[j], 1.0), 1.0), 1 / (baseline.settled[j] + 1))
        pull = gain * fields.departure[j]
        if held:
            # A quick baseline is the previous reading, smoothed. A slow one is something learned.
            if baseline.gain[j] >= QUICK_GAINS[-1]:
                baseline.centre[j] += pull
                follow(baseline, j, pull, 0.0)
        elif healthy:
            follow(baseline, j, pull, rate)
        else:
            follow_on_leash(baseline, j, pull)
        fields.pair[d + j] = fields.departure[j] - gain * fields.excused[j]
        fields.waited[j] = 0


@step
def _log(view: View, columns: Integers, row: Floats, time: int) -> None:
    slot, newcomer = int(view.status[LOGGED]) % len(view.log), False
    view.status[LOGGED] += 1
    view.log_times[slot] = time
    for j in range(len(columns)):
        value = row[columns[j]]
        view.log[slot, j] = value if math.isnan(value) else min(max(value, -LARGEST), LARGEST)
        newcomer |= not (view.fields.known[j] or math.isnan(value))
    view.status[NEWCOMERS] += newcomer
