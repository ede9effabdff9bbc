"""From a reading's values to the point that LOF judges, and on to the next reading."""

import math

from monitor.anomaly.stream.baseline import JUMP, follow, reach
from monitor.anomaly.stream.cleaning import LARGEST
from monitor.anomaly.stream.memory import MEMORY
from monitor.anomaly.stream.predictor import FARTHEST, excuse, multiply, staleness, variance
from monitor.anomaly.stream.view import NumericView
from monitor.arrays import Floats, Ints
from monitor.compiled import step

LATE = 1.5  # spacings after which the previous value is stale


@step
def place(view: NumericView, columns: Ints, row: Floats, steps: float, held: bool) -> int:
    """Turn a reading into a pair and a point, and return how many of its fields could be used."""
    placed, predictor, d = view.placed, view.predictor, len(columns)
    multiply(placed.pair[d:], predictor.slopes, placed.prediction)
    present = 0
    for j in range(d):
        track, value = view.tracks[j], row[columns[j]]
        track.waited += steps
        placed.excused[j] = placed.slack[j] = 0
        if math.isnan(value) or not track.known:
            track.departure, placed.residual[j], placed.slack[j] = math.nan, 0, math.inf
            continue
        present += 1
        limit = FARTHEST * predictor.spread[j]
        track.departure = min(max(min(max(value, -LARGEST), LARGEST) - track.level, -limit), limit)
        placed.residual[j] = track.departure - placed.prediction[j]
        if track.waited > LATE:
            placed.slack[j] = staleness(predictor, j, track.gain, track.waited)
            track.doubt += track.wander * (track.waited - 1)
        if track.doubt and not held and abs(track.departure) <= reach(track, variance(predictor, j)):
            placed.slack[j] += track.doubt
    multiply(placed.residual, predictor.whitener, placed.point)
    excuse(predictor, placed.slack, placed.excused, placed.point)
    for j in range(d):
        placed.pair[j] = placed.prediction[j] + placed.residual[j] - placed.excused[j]
    return present


@step
def fill_gaps(view: NumericView) -> None:
    """Lend the fields with slack the noise of a key instance, or a dead sensor would seem ever more exact."""
    placed, reference = view.placed, view.keys.reference
    if max(placed.slack) == 0:
        return
    lender, point, lent = view.statuses[0].logged % reference.size[0], placed.spare[0], placed.spare[1]
    for j in range(len(point)):
        point[j], lent[j] = reference.points[j, lender], 0
    excuse(view.predictor, placed.slack, lent, point)
    for j in range(len(point)):
        placed.point[j] += reference.points[j, lender] - point[j]
        placed.pair[j] += lent[j]


@step
def advance(view: NumericView, healthy: bool, held: bool, time: int) -> None:
    """Move the baselines, and make this reading the previous one."""
    placed, d = view.placed, len(view.tracks)
    if not (healthy or held) and time < view.statuses[0].former_until and _is_back_at_former(view):
        view.statuses[0].former_until = time + MEMORY
        for j in range(d):
            track = view.tracks[j]
            track.departure += track.level - track.former
            track.level, track.former, track.home = track.former, track.level, track.former
    for j in range(d):
        track, usual = view.tracks[j], variance(view.predictor, j)
        if math.isnan(track.departure):
            placed.pair[d + j] = placed.pair[j]
            continue
        jumped = not healthy and abs(track.departure) > reach(track, usual)
        if held and track.roams and track.departure * track.departure > JUMP * JUMP * usual:
            # Whatever holds the reading accounts for the jump, should it outlast the hold.
            track.doubt, jumped, gain = track.departure * track.departure, True, 0.0
        else:
            gain = follow(track, usual, healthy and not held)
        # A wild value says nothing about the next one, and would spoil the predictions of other fields.
        placed.pair[d + j] = placed.prediction[j] if jumped else track.departure - gain * placed.excused[j]
        track.waited = 0


@step
def _is_back_at_former(view: NumericView) -> bool:
    """Whether the reading has returned to the levels that were normal before the last adoption."""
    from_level = from_former = 0.0
    for j in range(len(view.tracks)):
        track, usual = view.tracks[j], variance(view.predictor, j)
        if not math.isnan(track.departure):
            away = (track.departure + track.level - track.former) ** 2 / usual
            if away > JUMP * JUMP:
                return False
            from_level, from_former = from_level + track.departure**2 / usual, from_former + away
    return from_level - from_former > JUMP * JUMP
