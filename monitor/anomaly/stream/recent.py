"""Is this new? A Hampel identifier for each field: its distance from the median of its latest values.

The distance is measured in the field's own usual ones, so a field that often jumps may go on doing so.
"""

import math
from typing import Annotated

import numpy as np

from monitor.anomaly.stream.tree import Matrix, Tree
from monitor.arrays import Floats
from monitor.clock import DAY
from monitor.compiled import compiled, step
from monitor.records import Record, Records, new_records

SHORTEST, LONGEST = 32, 128  # values. Between these, the recent past is a day.
# The quantile of the distances that is a field's scale, and what that comes to for Gaussian noise.
USUAL, IN_DEVIATIONS = 0.985, 2.43
LIMIT = 2.3  # scales
SCALE_STEP = 15.0  # over one memory: about the inverse of the density at that quantile
LEAST_SAY = 0.1  # of a loud reading in the scale: enough to raise one that is far too small
WELCOME_BACK = 8  # windows for which a return to the level before a step is no event


class Field(Record):
    count: int
    median: float
    scale: float
    quiet: int  # values since the last that was further out than that
    former: float  # the median before its last excursion
    former_until: int  # by the count


class Recent(Tree):
    fields: Annotated[Records, Field]
    ring: Matrix  # each field's latest values as they came
    ordered: Matrix  # and by size


def new_recent(values: Floats, resolution: Floats, every: int) -> Recent:
    d, window = values.shape[1], min(max(DAY // every, SHORTEST), LONGEST)
    recent = Recent(new_records(Field, d), np.zeros((d, window)), np.zeros((d, window)))
    recent.fields["quiet"], distances = window, np.zeros(values.shape)
    _remember_all(recent, np.ascontiguousarray(values), distances)
    counts = np.maximum(recent.fields["count"] - 1, 0)
    ranks = len(values) - 1 - ((1 - USUAL) * counts).astype(np.int64)
    recent.fields["scale"] = np.maximum(np.sort(distances, axis=0)[ranks, np.arange(d)], resolution)
    return recent


@compiled
def _remember_all(recent: Recent, values: Floats, distances: Floats) -> None:
    for i in range(len(values)):
        for j in range(len(recent.fields)):
            if not math.isnan(values[i, j]):
                distances[i, j] = abs(values[i, j] - recent.fields[j].median) * (recent.fields[j].count > 0)
                remember(recent, j, values[i, j])


def latest(recent: Recent, j: int) -> Floats:
    return recent.ordered[j, : recent.fields[j].count]


def accept(recent: Recent) -> None:
    """Take each field's last value for its level."""
    fields, window = recent.fields, recent.ring.shape[1]
    fields["former"], fields["former_until"] = fields["median"], fields["count"] + WELCOME_BACK * window
    fields["median"] = recent.ring[np.arange(len(fields)), (fields["count"] - 1) % window]
    recent.ring[:] = recent.ordered[:] = fields["median"][:, None]


@step
def remember(recent: Recent, j: int, value: float) -> None:
    """The value takes the place of the oldest, and the median is read off."""
    field, ordered, window = recent.fields[j], recent.ordered[j], recent.ring.shape[1]
    size, slot = min(field.count + 1, window), field.count % window
    # Counting needs no branch, and is faster than a search.
    oldest, place, below, up_to = recent.ring[j, slot], -1, 0, 0
    for k in range(min(field.count, window)):
        place += ordered[k] <= oldest
        below += ordered[k] < value
        up_to += ordered[k] <= value
    place = field.count if field.count < window else max(place, 0)
    # The values between that place and the new one's move over by one, up or down.
    first, last = min(place, up_to), max(place, below - 1)
    # With an index that cannot be negative, these loops become one move of memory.
    for k in range(place, first, -1):
        ordered[np.uint64(k)] = ordered[np.uint64(k - 1)]
    for k in range(place, last):
        ordered[np.uint64(k)] = ordered[np.uint64(k + 1)]
    ordered[first + last - place] = recent.ring[j, slot] = value
    field.count += 1
    field.median = (ordered[(size - 1) // 2] + ordered[size // 2]) / 2


@step
def excess(field: Field, value: float, home: float) -> float:
    """How far the value lies from the median, in scales. The way back to `home`, or NaN, does not count."""
    low = high = field.median
    for level in (home, field.former if field.count < field.former_until else math.nan):
        if not math.isnan(level):
            low, high = min(low, level), max(high, level)
    return (value - min(max(value, low), high)) / field.scale


@step
def learn_departure(field: Field, value: float, resolution: float, rate: float, window: int) -> None:
    distance = abs(value - field.median) / field.scale
    # The louder an event, the less it counts, or one large step would deafen the field for weeks.
    beyond = min(max(LIMIT / distance, LEAST_SAY), 1.0) if distance > 1 else 0.0
    field.scale = max(field.scale * (1 + SCALE_STEP * rate * (beyond - (1 - USUAL))), resolution)
    is_away = field.count < field.former_until and abs(field.median - field.former) > field.scale
    if distance > 1 and field.quiet >= window // 4 and not is_away:
        field.former, field.former_until = field.median, field.count + WELCOME_BACK * window
    field.quiet = 0 if distance > 1 else field.quiet + 1
