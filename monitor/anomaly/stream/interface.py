"""What the scorer and its judges are told about an asset, and what they answer."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from monitor.arrays import Bools, Floats, Ints
from monitor.compiled import step

Cause = Literal["drift", "shift", "adopted", "new field"]
FACTOR, NOVELTY = range(2)  # the rows of an instance's statistics
DOUBLING = 1.25  # what twice the distance adds beyond the limit: about what it adds to a calibrated LOF
FARTHEST = 1e12  # standard deviations; keeps squared distances within single precision


@step
def in_limits(distance: float) -> float:
    """A distance as a factor. Like the logarithm of LOF, it grows slowly beyond the limit."""
    return 1 + DOUBLING * math.log2(min(distance, FARTHEST)) if distance > 1 else distance


@step
def report(statistics: Floats, i: int, factor: float) -> None:
    """A factor that is all novelty. Another judge of the instance may have given a larger one."""
    for row in (FACTOR, NOVELTY):
        if not statistics[row, i] >= factor:
            statistics[row, i] = factor


@dataclass(frozen=True)
class Tuning:
    """What may differ from asset to asset. Times are in microseconds."""

    sensitivity: float
    """1 by default. It scales the score, so that 2 lets about twice as many readings into the domain."""
    adopt_after: int
    every: int
    resolutions: Mapping[int, float] = field(default_factory=dict)
    """By column, where it is known: the least difference that matters."""


class Batch(NamedTuple):
    times: Ints
    values: Floats
    hold: Bools


class Findings(NamedTuple):
    """By reading and column, as in `Scored`."""

    expected: Floats
    deviations: Floats
    standing: Bools
    changed: Bools
    blame: Floats  # the size of the deviation in the joint view


class Scored(NamedTuple):
    """The scores of a run of readings, one row each."""

    score: Floats
    """The composite factor: 1 is the edge of the outlier domain. NaN when nothing could be scored."""
    outlier: Bools
    novelty: Floats
    """The score, leaving out a shift that is merely still there."""
    factors: Floats
    """By instance: 1 is its limit. NaN when all its fields are missing."""
    shares: Floats
    """By instance, its part in the composite. They sum to 1."""
    expected: Floats
    """By column; for a category, its usual code."""
    deviations: Floats
    """By column, signed, in healthy standard deviations."""
    standing: Bools
    """By column: it is part of a shift, a state or a setting that has not been adopted, loud or not."""
    changed: Bools
    """By column: such a state or setting begins at this reading."""
    refits: list[tuple[int, int, Cause]]
    """The row, the instance and the cause of each refit."""
