"""What the planted faults of instruments do to a simulated tank's readings. Times are in days."""

from collections.abc import Iterator, Sequence

import numpy as np

from monitor.arrays import Floats
from monitor.simulator.faults import FaultKind, PlannedFault

# A 16-bit register of millimetres at full scale.
_DEAD_GAUGE_M = 32.767


def during(
    kind: FaultKind, days: Floats, faults: Sequence[PlannedFault]
) -> Iterator[tuple[PlannedFault, slice]]:
    """Each fault of this kind, with the readings that it covers."""
    for fault in faults:
        if fault.kind == kind:
            yield fault, slice(*np.searchsorted(days, [fault.day, fault.last_day]))


def faulty_level(level: Floats, days: Floats, faults: Sequence[PlannedFault]) -> Floats:
    """In m."""
    level = level.copy()
    for fault, rows in during("gauge_error", days, faults):
        level[rows] = np.round(level[rows] + fault.amount, 3)
    for _, rows in during("frozen_gauge", days, faults):
        level[rows] = level[max(rows.start - 1, 0)]
    for _, rows in during("dead_gauge", days, faults):
        level[rows] = _DEAD_GAUGE_M
    return level


def faulty_temperature(probe: Floats, days: Floats, faults: Sequence[PlannedFault]) -> Floats:
    probe = probe.copy()
    for _, rows in during("dead_probe", days, faults):
        probe[rows] = np.nan
    return probe


def faulty_density(density: Floats, days: Floats, faults: Sequence[PlannedFault]) -> Floats:
    density = density.copy()
    for fault, rows in during("setting_change", days, faults):
        density[rows] *= 1 + fault.amount
    return density


def faulty_count(total: Floats, days: Floats, faults: Sequence[PlannedFault], kind: FaultKind) -> Floats:
    """A meter's total keeps what it miscounted, also once the meter is mended."""
    for fault, _ in during(kind, days, faults):
        first, last = np.interp([fault.day, fault.last_day], days, total)
        total = total + fault.amount * (np.clip(total, first, last) - first)
    return total
