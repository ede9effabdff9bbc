"""The course of a shift: refused at first, then habitual, then a mode, and adopted in the end."""

from monitor.anomaly.stream.view import View
from monitor.clock import DAY
from monitor.compiled import step

# A shift is learned after this long, or once it has lasted twice as long as health.
PATIENCE, OF_THE_AGE = 2 * DAY, 2 / 3
# It also needs so many readings: few to be followed as drift where it is mild, and more to become a mode.
AS_DRIFT, AS_MODE = 24, 128
MILD = 1.4  # limits
# A shift begins at the limit and ends well inside it, or it would be learned whenever it flickered.
RELEASE = 0.8
# What a shift scores beyond the limit fades over this many readings, to this part, so that what is new,
# or getting worse, outranks it.
HABITUATION, HABITUAL = 48, 0.1
RETURNS = 3  # stays, from which on a mode is part of the routine, as a combination of states is
RETURNING = 2.0  # the factor of a return to a mode that has not been adopted


@step
def half_window(view: View) -> int:
    """Once a change fills this much of the recent past, the medians have followed it."""
    return int(view.recent.ring.shape[1] // 2)


@step
def _size(view: View) -> float:
    return float(max(view.charts.charts[0].lasting, view.charts.charts[0].shifted))


@step
def is_shift(view: View) -> bool:
    return _size(view) >= (RELEASE if view.statuses[0].shift_readings else 1)


@step
def is_standing(view: View) -> bool:
    return bool(_size(view) >= 1 or view.mixture.modes[view.statuses[0].mode].unadopted > 0)


@step
def is_lasting(view: View) -> bool:
    return bool(view.statuses[0].shift_time > half_window(view) * view.clocks[0].every)


@step
def _patience(view: View, readings: int) -> float:
    return float(max(min(PATIENCE, OF_THE_AGE * view.clocks[0].age), readings * view.clocks[0].every))


@step
def is_drift(view: View) -> bool:
    return bool(_size(view) < MILD and view.statuses[0].shift_time >= _patience(view, AS_DRIFT))


@step
def has_outlasted(view: View, adopt_after: int) -> bool:
    return bool(view.statuses[0].shift_time >= min(_patience(view, AS_MODE), adopt_after))


@step
def habituate(view: View, factor: float) -> float:
    status, beyond = view.statuses[0], max(factor - 1, 0.0)
    factor -= (1 - HABITUAL) * min(status.habit, beyond)
    status.habit += (beyond - status.habit) / HABITUATION
    return factor


@step
def visit_mode(view: View) -> int:
    """Note that the reading is in its mode, and return how long the mode had been left."""
    mode, clock = view.mixture.modes[view.statuses[0].mode], view.clocks[0]
    absence, mode.visited = clock.time - clock.gap - mode.visited, clock.time
    if mode.unadopted and absence > half_window(view) * clock.every:
        mode.returning = half_window(view) + 1
    if mode.returning:
        mode.returning -= 1
        mode.stays += not mode.returning
    return int(absence)


@step
def age_mode(view: View) -> bool:
    """True when that makes the reading's mode normal."""
    mode = view.mixture.modes[view.statuses[0].mode]
    if not mode.unadopted:
        return False
    mode.unadopted = max(mode.unadopted - view.clocks[0].elapsed, 0) * (mode.stays < RETURNS)
    return not mode.unadopted


@step
def time_shift(view: View, is_loud: bool, is_whole: bool) -> None:
    """A shift that comes and goes is learned too, if it takes up more than a quarter of the time."""
    status, elapsed, goes_on = view.statuses[0], view.clocks[0].elapsed, is_shift(view)
    if goes_on or is_loud:
        for j in range(len(view.known)):
            view.refused[status.refused % len(view.refused), j] = view.placed.values[j]
            if status.refused <= 2 * half_window(view):
                view.onset[j] = view.recent.fields[j].median
        status.refused += 1
    if goes_on:
        status.shift_readings += 1
        status.shift_time += elapsed
    else:
        status.shift_readings = max(status.shift_readings - 1, 0) * 7 // 8
        status.shift_time = max(status.shift_time - elapsed // 3, 0)
        # A reading that lacks a field cannot say that its shift is over.
        if is_whole and not (is_loud or status.shift_time):
            status.refused = 0
