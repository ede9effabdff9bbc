"""What truly enters and leaves a simulated tank. Times are in days, volumes in standard m³."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from monitor.arrays import Floats
from monitor.simulator.faults import PlannedFault
from monitor.simulator.traffic import PlannedTransfer, Traffic, plan_transfers, running_total


class Escapes:
    """What a tank loses or gains beside its transfers."""

    def __init__(self, number: int, faults: Sequence[PlannedFault]) -> None:
        """Of the terminal's `faults`, the tank keeps its own and any crossover into it."""
        self._number = number
        self.faults = [f for f in faults if number in (f.tank, f.tank + (f.kind == "crossover"))]

    def lost_by(self, day: float) -> float:
        return float(self.total(day))

    def total(self, days: Floats | float) -> Floats:
        return sum((self.of(fault, days) for fault in self.faults), np.zeros(np.shape(days)))

    def of(self, fault: PlannedFault, days: Floats | float) -> Floats:
        elapsed: Floats = np.asarray(np.clip(days, fault.day, fault.last_day) - fault.day)
        direction = 1 if fault.tank == self._number and fault.kind != "ingress" else -1
        if fault.kind in ("slow_leak", "ingress"):
            return direction * fault.amount * elapsed
        if fault.kind in ("theft", "crossover"):
            return direction * fault.amount * elapsed / (fault.last_day - fault.day)
        return np.zeros_like(elapsed)


class Flows:
    def __init__(
        self, opening: float, days: float, escapes: Escapes, transfers: Sequence[PlannedTransfer]
    ) -> None:
        """The transfers are in order of time, and do not overlap."""
        self.opening, self._days, self._escapes = opening, days, escapes
        self.faults, self.transfers = escapes.faults, transfers
        self.receipts = [transfer for transfer in self.transfers if transfer.volume > 0]
        self.shipments = [transfer for transfer in self.transfers if transfer.volume < 0]
        # Of each receipt.
        self.arrived: Floats = np.array([t.volume * (1 - t.short) for t in self.receipts])

    @classmethod
    def planned(
        cls,
        number: int,
        seed: int,
        capacity: float,
        opening: float,
        days: float,
        faults: Sequence[PlannedFault],
        traffic: Traffic,
    ) -> Self:
        """Of a tank that is filled and drawn without regard to any other."""
        escapes, rng = Escapes(number, faults), np.random.default_rng([seed, number, 2])
        transfers = plan_transfers(rng, traffic, capacity, opening, days, escapes.faults, escapes.lost_by)
        return cls(opening, days, escapes, transfers)

    def received(self, days: Floats) -> Floats:
        return running_total(days, self.receipts, self.arrived)

    def stock(self, days: Floats) -> Floats:
        shipped = running_total(days, self.shipments, np.array([-t.volume for t in self.shipments]))
        return np.maximum(self.opening + self.received(days) - shipped - self._escapes.total(days), 0)

    def lost_to(self, fault: PlannedFault) -> float:
        """What the books lack by the last reading."""
        if fault.kind == "unbooked_truck":
            return fault.amount
        if fault.kind == "phantom_ticket":
            return -fault.amount
        if fault.kind != "short_delivery":
            return float(self._escapes.of(fault, self._days))
        receipt = next(receipt for receipt in self.receipts if receipt.start == fault.day)
        missing = np.array([receipt.volume * receipt.short])
        return float(running_total(np.array([self._days]), [receipt], missing)[0])
