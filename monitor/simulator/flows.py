"""What truly enters and leaves a simulated tank. Times are in days, volumes in standard m³."""

from collections.abc import Sequence

import numpy as np

from monitor.arrays import Floats
from monitor.simulator.faults import PlannedFault
from monitor.simulator.traffic import Traffic, plan_transfers, running_total


class Flows:
    def __init__(
        self,
        number: int,
        seed: int,
        capacity: float,
        opening: float,
        days: float,
        faults: Sequence[PlannedFault],
        traffic: Traffic,
    ) -> None:
        """Of the terminal's `faults`, the tank keeps its own and any crossover into it."""
        self._number, self._days, self.opening = number, days, opening
        self.faults = [f for f in faults if number in (f.tank, f.tank + (f.kind == "crossover"))]
        rng = np.random.default_rng([seed, number, 2])
        self.transfers = plan_transfers(
            rng, traffic, capacity, opening, days, self.faults, lambda day: float(self._escaped(day))
        )
        self.receipts = [transfer for transfer in self.transfers if transfer.volume > 0]
        self.shipments = [transfer for transfer in self.transfers if transfer.volume < 0]
        # Of each receipt.
        self.arrived: Floats = np.array([t.volume * (1 - t.short) for t in self.receipts])

    def received(self, days: Floats) -> Floats:
        return running_total(days, self.receipts, self.arrived)

    def stock(self, days: Floats) -> Floats:
        shipped = running_total(days, self.shipments, np.array([-t.volume for t in self.shipments]))
        return np.maximum(self.opening + self.received(days) - shipped - self._escaped(days), 0)

    def lost_to(self, fault: PlannedFault) -> float:
        """By the last reading."""
        if fault.kind != "short_delivery":
            return float(self._escaped_by(fault, self._days))
        receipt = next(receipt for receipt in self.receipts if receipt.start == fault.day)
        missing = np.array([receipt.volume * receipt.short])
        return float(running_total(np.array([self._days]), [receipt], missing)[0])

    def _escaped(self, days: Floats | float) -> Floats:
        return sum((self._escaped_by(fault, days) for fault in self.faults), np.zeros(np.shape(days)))

    def _escaped_by(self, fault: PlannedFault, days: Floats | float) -> Floats:
        elapsed: Floats = np.asarray(np.clip(days, fault.day, fault.last_day) - fault.day)
        direction = 1 if fault.tank == self._number and fault.kind != "ingress" else -1
        if fault.kind in ("slow_leak", "ingress"):
            return direction * fault.amount * elapsed
        if fault.kind in ("theft", "crossover"):
            return direction * fault.amount * elapsed / (fault.last_day - fault.day)
        return np.zeros_like(elapsed)
