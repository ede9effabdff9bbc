"""What a tank's balance has learned of its instruments, for people to read."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    value: float
    # The standard error.
    error: float
    # The largest size that the books put down to this cause. Beyond it, it is a finding.
    bound: float


@dataclass(frozen=True)
class TableBand:
    """A band of the capacity table. Its levels are None for a tank that reports no level."""

    low_m3: float
    high_m3: float
    low_m: float | None
    high_m: float | None
    # The fraction by which the tank truly holds more than its table says in this band.
    estimate: Estimate


@dataclass(frozen=True)
class Learned:
    table: tuple[TableBand, ...]
    # By role, "received" or "shipped": the fraction by which the meter reads high.
    meters: Mapping[str, Estimate]
    # In m³ a day.
    evaporation: Estimate
    # In m³ a day, of a tank with only a gauge.
    usual_draw: Estimate | None
