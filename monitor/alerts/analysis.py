"""What the engine's stages have made of one asset's readings, for its rules to read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from monitor.arrays import Bools, Floats, Ints

# Whoever only lists the kinds of alert should not wait for the compiler to load.
if TYPE_CHECKING:
    from monitor.anomaly.stream import Scored
    from monitor.inventory.balance import Balanced


@dataclass(frozen=True)
class FieldChange:
    """A field fell out of health, or regained it."""

    column: int
    time: int
    to: Literal["healthy", "out_of_range", "missing", "stuck"]
    onset: int
    value: float
    last_good: float


@dataclass(frozen=True)
class Warmup:
    times: Ints
    # NaN where a cell is missing or out of range.
    trusted: Floats
    # None for an asset that is no tank.
    balanced: Balanced | None


@dataclass(frozen=True)
class Analysis:
    """One batch: a row for each reading, and a column for each field."""

    times: Ints
    values: Floats
    # The usual time between readings.
    every: int
    field_changes: Sequence[FieldChange]
    # NaN where a cell is missing or its instrument is at fault.
    trusted: Floats
    balanced: Balanced | None
    scored: Scored
    expected: Floats
    # The cells whose strangeness a fault of an instrument, or the balance, accounts for.
    explained: Bools
