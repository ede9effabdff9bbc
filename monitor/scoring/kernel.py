"""The way of each reading through a view: place, compare, explain, learn."""

import math

from monitor.arrays import Bools, Floats, Ints
from monitor.compiled import compiled, step
from monitor.scoring.baseline import has_crept
from monitor.scoring.calibration import rescale
from monitor.scoring.cleaning import LARGEST
from monitor.scoring.evidence import accumulate, lean_on
from monitor.scoring.explanation import explain
from monitor.scoring.key_set import offer
from monitor.scoring.memory import ELAPSED, RATE, STEPS
from monitor.scoring.modes import has_drifted, learn_mode
from monitor.scoring.neighbours import outlier_factor, search
from monitor.scoring.placing import advance, fill_gaps, place
from monitor.scoring.predictor import learn_pair, variance
from monitor.scoring.view import View

# A reading this loud is refused for learning. It lies well beyond the healthy 99%, because cutting the
# tail off what is learned would narrow the model at every refit.
LOUD = 1.6
ONSET_READINGS = 24
NEWCOMER_VALUES = 48  # a field that the warm-up lacked is learned once it has shown this many

DONE, DRIFTED, CREPT, OVERDUE, EXTENDED = range(5)  # why a run stopped
FACTOR, LEAN = range(2)  # the rows of a verdict


@compiled
def run_view(
    view: View,
    columns: Ints,
    adopt_after: int,
    start: int,
    times: Ints,
    values: Floats,
    hold: Bools,
    pace: Floats,
    verdict: Floats,
    explanation: Floats,
) -> tuple[int, int]:
    """Score and learn from row `start` on. Stop after a row that calls for a refit, and say where and why."""
    status, point, reference = view.statuses[0], view.placed.point, view.keys.reference
    for i in range(start, len(times)):
        rate, request = 0.0 if hold[i] else pace[i, RATE], DONE
        present = place(view, columns, values[i], pace[i, STEPS], hold[i])
        if present:
            found = search(reference, point, times[i], 0)
            log_factor = math.log(outlier_factor(reference, found))
            verdict[FACTOR, i] = factor = max(log_factor - status.scale.median, 0.0) / status.scale.span
            verdict[LEAN, i] = lean = lean_on(view.leans, status.lean, point, rate)
            explain(view, columns, factor, lean > 1, explanation, i)

            if present == len(columns) and status.evidence.level < status.evidence.edge.value and lean < 1:
                rescale(status.scale, log_factor, rate)
            healthy = accumulate(status.evidence, factor, rate) < 1 and lean < 1 and factor < LOUD
            if not hold[i]:
                _time_shift(view, healthy, pace[i, ELAPSED])
                request = _learn(view, found, times[i], rate) if healthy else _refuse(view, adopt_after)
            advance(view, healthy, hold[i], times[i])
        if not hold[i]:
            _log(view, columns, values[i], times[i])
        if status.newcomers >= NEWCOMER_VALUES:
            request = EXTENDED
        if request != DONE:
            return i, request
    return len(times), DONE


@step
def _learn(view: View, found: int, time: int, rate: float) -> int:
    placed = view.placed
    fill_gaps(view)
    learn_pair(view.predictor, placed.pair, rate)
    mode = learn_mode(view.modes, placed.point, rate)
    offer(view.keys, placed.pair, placed.point, found, mode, time, rate)
    return DRIFTED if has_drifted(view.modes, view.keys.reference.size[0]) else DONE


@step
def _refuse(view: View, adopt_after: int) -> int:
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
def _time_shift(view: View, healthy: bool, elapsed: float) -> None:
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
def _log(view: View, columns: Ints, row: Floats, time: int) -> None:
    status, newcomer = view.statuses[0], False
    slot = status.logged % len(view.log)
    status.logged += 1
    view.log_times[slot] = time
    for j in range(len(columns)):
        value = row[columns[j]]
        view.log[slot, j] = value if math.isnan(value) else min(max(value, -LARGEST), LARGEST)
        newcomer |= not (view.tracks[j].known or math.isnan(value))
    status.newcomers += newcomer
