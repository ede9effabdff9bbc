"""The way of each reading through a view: place, compare, explain, learn."""

import math

from monitor.anomaly.stream.baseline import has_crept
from monitor.anomaly.stream.calibration import rescale
from monitor.anomaly.stream.cleaning import LARGEST
from monitor.anomaly.stream.evidence import accumulate, lean_on
from monitor.anomaly.stream.explanation import explain
from monitor.anomaly.stream.key_set import offer
from monitor.anomaly.stream.memory import ELAPSED, NUDGE, RATE, STEPS
from monitor.anomaly.stream.modes import has_drifted, learn_mode
from monitor.anomaly.stream.neighbours import outlier_factor, search
from monitor.anomaly.stream.placing import advance, fill_gaps, place
from monitor.anomaly.stream.predictor import learn_pair, variance
from monitor.anomaly.stream.view import NumericView
from monitor.arrays import Bools, Floats, Ints
from monitor.clock import DAY
from monitor.compiled import compiled, step

# A reading this loud is refused for learning. It lies well beyond the healthy 99%, because cutting the
# tail off what is learned would narrow the model at every refit.
LOUD = 1.6
# A shift below so many standard deviations cannot be told from a season's drift, and is learned in time.
SLIGHT, LONGEST_LEAN = 1.5, DAY
ONSET_READINGS = 24  # by then a step has shown its size
NEWCOMER_VALUES = 48  # a field that the warm-up lacked is learned once it has shown this many

DONE, DRIFTED, CREPT, OVERDUE, EXTENDED = range(5)  # why a run stopped
FACTOR, LEAN = range(2)  # the rows of an instance's statistics


@compiled
def run_view(
    view: NumericView,
    columns: Ints,
    adopt_after: int,
    start: int,
    times: Ints,
    values: Floats,
    hold: Bools,
    pace: Floats,
    statistics: Floats,
    explanation: Floats,
) -> tuple[int, int]:
    """Score and learn from row `start` on. Stop after a row that calls for a refit, and say where and why."""
    status, point, reference = view.statuses[0], view.placed.point, view.keys.reference
    for i in range(start, len(times)):
        nudge, request = 0.0 if hold[i] else pace[i, NUDGE], DONE
        present = place(view, columns, values[i], pace[i, STEPS], hold[i])
        if present:
            found = search(reference, point, times[i], 0)
            log_factor = math.log(outlier_factor(reference, found))
            statistics[FACTOR, i] = factor = max(log_factor - status.scale.median, 0.0) / status.scale.span
            statistics[LEAN, i] = lean = lean_on(view.leans, status.lean, point, nudge)
            explain(view, columns, factor, lean > 1, explanation, i)

            calm = status.evidence.level < status.evidence.edge.value and lean < 1
            if calm and factor < LOUD and present == len(columns):
                rescale(status.scale, log_factor, nudge)
            mild = accumulate(status.evidence, factor, nudge) < 1 and factor < LOUD
            healthy = mild and lean < 1
            learnable = healthy or (mild and _is_drifting(view))
            if not hold[i]:
                _time_shift(view, healthy, pace[i, ELAPSED])
                if learnable:
                    request = _learn(view, found, times[i], pace[i, RATE])
                if not (healthy or request):
                    request = _review_shift(view, adopt_after)
            advance(view, learnable, hold[i], times[i])
        if not hold[i]:
            _log(view, columns, values[i], times[i])
        if status.newcomers >= NEWCOMER_VALUES:
            request = EXTENDED
        if request != DONE:
            return i, request
    return len(times), DONE


@step
def _learn(view: NumericView, found: int, time: int, rate: float) -> int:
    placed = view.placed
    fill_gaps(view)
    learn_pair(view.predictor, placed.pair, rate)
    mode = learn_mode(view.modes, placed.point, rate)
    offer(view.keys, placed.pair, placed.point, found, mode, time, rate)
    return DRIFTED if has_drifted(view.modes, view.keys.reference.size[0]) else DONE


@step
def _review_shift(view: NumericView, adopt_after: int) -> int:
    status = view.statuses[0]
    if status.shift_time >= adopt_after:
        return OVERDUE
    for j in range(len(view.tracks)):
        track = view.tracks[j]
        if status.shift_readings <= ONSET_READINGS:
            track.onset = track.shift
        elif status.shift_time >= status.patience and has_crept(track, variance(view.predictor, j)):
            return CREPT
    return DONE


@step
def _is_drifting(view: NumericView) -> bool:
    status = view.statuses[0]
    for j in range(len(view.tracks)):
        if view.tracks[j].shift ** 2 > SLIGHT * SLIGHT * variance(view.predictor, j):
            return False
    return bool(status.shift_time > min(status.patience, LONGEST_LEAN))


@step
def _time_shift(view: NumericView, healthy: bool, elapsed: float) -> None:
    """One healthy reading does not end a shift, but a few dozen in a row do."""
    status = view.statuses[0]
    if healthy:
        kept = max(status.shift_readings - 1, 0) * 7 // 8
        status.shift_time *= kept / max(status.shift_readings, 1)
        status.shift_readings = kept
    else:
        status.shift_time += elapsed
        status.shift_readings += 1


@step
def _log(view: NumericView, columns: Ints, row: Floats, time: int) -> None:
    status, newcomer = view.statuses[0], False
    slot = status.logged % len(view.log)
    status.logged += 1
    view.log_times[slot] = time
    for j in range(len(columns)):
        value = row[columns[j]]
        view.log[slot, j] = value if math.isnan(value) else min(max(value, -LARGEST), LARGEST)
        newcomer |= not (view.tracks[j].known or math.isnan(value))
    status.newcomers += newcomer
