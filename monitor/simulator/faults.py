"""The faults that can be planted in a simulated terminal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from monitor.alerts.incident import Incident, Kind

FaultKind = Literal[
    "slow_leak",
    "ingress",
    "theft",
    "crossover",
    "short_delivery",
    "frozen_gauge",
    "dead_gauge",
    "gauge_error",
    "dead_probe",
    "inlet_meter_error",
    "outlet_meter_error",
    "setting_change",
    "silence",
    "unbooked_truck",
    "phantom_ticket",
]
# A truck that loads without a ticket, and a ticket for a truck that never loaded.
OF_TICKETS = ("unbooked_truck", "phantom_ticket")


@dataclass(frozen=True)
class _Nature:
    size: float
    days: float
    # The alerts that name it rightly.
    alerts: tuple[Kind, ...]


_NATURES: dict[FaultKind, _Nature] = {
    "slow_leak": _Nature(1.5, math.inf, ("slow_loss",)),
    "ingress": _Nature(1.5, math.inf, ("gain",)),
    "theft": _Nature(12, 1 / 48, ("sudden_loss",)),
    "crossover": _Nature(30, 1 / 4, ("sudden_loss", "slow_loss")),
    "short_delivery": _Nature(0.04, 1 / 3, ("transfer_mismatch",)),
    "frozen_gauge": _Nature(0, 3, ("sensor_fault",)),
    "dead_gauge": _Nature(0, 1, ("sensor_fault",)),
    "gauge_error": _Nature(-0.05, 1.5, ("sensor_fault",)),
    "dead_probe": _Nature(0, 2, ("sensor_fault",)),
    "inlet_meter_error": _Nature(-0.03, math.inf, ("transfer_mismatch", "sensor_fault")),
    "outlet_meter_error": _Nature(-0.03, math.inf, ("transfer_mismatch", "sensor_fault")),
    "setting_change": _Nature(0.05, math.inf, ("setting_change",)),
    "silence": _Nature(0, 1, ("silence",)),
    "unbooked_truck": _Nature(32, 1 / 60, ("transfer_mismatch", "sudden_loss")),
    "phantom_ticket": _Nature(32, 1 / 60, ("transfer_mismatch", "gain")),
}


@dataclass(frozen=True)
class PlannedFault:
    """What to plant. A size or a length that is left out is one that a monitor should find."""

    kind: FaultKind
    # Counted from 0. A crossover runs into the next tank.
    tank: int
    # Since the first reading.
    day: float
    # A leak or ingress: m³ a day. A theft, crossover or truck: m³. A gauge's error: m, negative if low.
    # A short delivery, a retyped density or the error of a meter, and so of its tickets: a fraction.
    size: float | None = None
    days: float | None = None

    @property
    def amount(self) -> float:
        return _NATURES[self.kind].size if self.size is None else self.size

    @property
    def last_day(self) -> float:
        return self.day + (_NATURES[self.kind].days if self.days is None else self.days)


def check_within(faults: Sequence[PlannedFault], tanks: int, days: float, *, tickets: bool = False) -> None:
    for fault in faults:
        if fault.kind in OF_TICKETS and not tickets:
            raise ValueError(f"{fault} needs tickets; plant it in a depot")
        if not (0 <= fault.tank < tanks - (fault.kind == "crossover") and 0 <= fault.day < days):
            raise ValueError(f"{fault} lies outside {tanks} tanks and {days} days")


@dataclass(frozen=True)
class Planted:
    """A fault as it came to pass. Each side of a crossover is one."""

    kind: FaultKind
    asset: str
    start: int
    # The last reading's time, for a fault that goes on.
    end: int
    # At the reference temperature; negative for a gain.
    lost_m3: float
    # That the tank balances with.
    group: str | None = None

    def shows_in(self, incident: Incident, grace: int) -> bool:
        """The incident names this fault, and was raised while it lasted or within `grace` of its end."""
        kinds = ("gain",) if self.kind == "crossover" and self.lost_m3 < 0 else _NATURES[self.kind].alerts
        timely = self.start <= incident.raised <= self.end + grace
        return incident.asset in (self.asset, self.group) and incident.kind in kinds and timely
