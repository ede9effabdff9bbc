"""What the scorer is told about an asset, and what it answers."""

from dataclasses import dataclass
from typing import Literal

from monitor.arrays import Bools, Floats

Cause = Literal["drift", "adopted", "new field"]


@dataclass(frozen=True)
class Tuning:
    """The settings a user may change. Times are in microseconds."""

    sensitivity: float
    """1 by default. It scales the score, so that 2 lets about twice as many readings into the domain."""
    adopt_after: int
    every: int


@dataclass(frozen=True)
class Scored:
    """The scores of a run of readings, one row each."""

    score: Floats
    """The composite factor: 1 is the edge of the outlier domain. NaN when nothing could be scored."""
    outlier: Bools
    factors: Floats
    """By instance: 1 is the edge of its healthy 99%. NaN when all its fields are missing."""
    shares: Floats
    """By instance, its part in the composite. They sum to 1."""
    expected: Floats
    """By column; for a category, its usual code."""
    deviations: Floats
    """By column, signed, in healthy standard deviations."""
    refits: list[tuple[int, int, Cause]]
    """The row, the instance and the cause of each refit."""
