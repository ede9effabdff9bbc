"""When a simulated tank is filled and drawn. Times are days since the first reading, volumes standard m³."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bools, Floats
from monitor.simulator.faults import PlannedFault

# Ordinary receipts end below this part of the capacity, which leaves room for a planted one.
HIGH = 0.75
_PLANTED_PARCEL = 0.15
# Valves are lined up before the pump starts, and closed after it stops.
LINE_UP = 10 / 1440
# The tank rests this long on either side of a fault that needs it at rest.
_REST = 0.5


@dataclass(frozen=True)
class Traffic:
    # The part of the capacity that ordinary shipments leave in the tank.
    heel: float = 0.25
    # Multiplies the pauses between transfers, which are of 2 to 5 days. Infinite for a tank that stands.
    pauses: float = 1


@dataclass(frozen=True)
class PlannedTransfer:
    start: float
    end: float
    # Positive into the tank.
    volume: float
    # The part of a receipt that passes the meter and never arrives.
    short: float = 0.0


def plan_transfers(
    rng: np.random.Generator,
    traffic: Traffic,
    capacity: float,
    stock: float,
    days: float,
    faults: Sequence[PlannedFault],
    lost_by: Callable[[float], float],
) -> list[PlannedTransfer]:
    """Few large receipts and many small shipments, around the times that the faults reserve."""
    planted = [transfer for fault in faults if (transfer := needed_by(fault, capacity))]
    reserved = [(t.start, t.end) for t in planted]
    reserved += [(f.day, f.last_day) for f in faults if f.kind in ("theft", "crossover")]
    pause, pump = traffic.pauses * rng.uniform(2, 5), capacity * rng.uniform(0.6, 1.0)
    transfers, day = list(planted), rng.exponential(pause / 2)
    while day < days:
        level = (stock + sum(t.volume for t in planted if t.start < day) - lost_by(day)) / capacity
        share = -rng.uniform(0.03, 0.12)
        if level + share < traffic.heel or (level < 0.5 and rng.random() < 0.3):
            share = (HIGH - level) * rng.uniform(0.6, 1.0)
        end = day + abs(share) * capacity / pump
        if not any(day < last + _REST and first - _REST < end for first, last in reserved):
            transfers.append(PlannedTransfer(day, end, share * capacity))
            stock += share * capacity
        day = end + 0.1 + rng.exponential(pause)
    return sorted(transfers, key=lambda transfer: transfer.start)


def needed_by(fault: PlannedFault, capacity: float) -> PlannedTransfer | None:
    parcel = _PLANTED_PARCEL * capacity
    if fault.kind == "short_delivery":
        return PlannedTransfer(fault.day, fault.last_day, parcel, fault.amount)
    if fault.kind == "frozen_gauge":
        # A stuck gauge shows only when the level should move.
        wait = min(fault.last_day - fault.day, 1) / 4
        return PlannedTransfer(fault.day + wait, fault.day + 2 * wait, -parcel / 2)
    if fault.kind == "unbooked_truck":
        return PlannedTransfer(fault.day, fault.last_day, -fault.amount)
    return None


def running_total(days: Floats, transfers: Sequence[PlannedTransfer], volumes: Floats) -> Floats:
    """The sum of `volumes`, each flowing evenly during its transfer."""
    if not transfers:
        return np.zeros(len(days))
    totals = np.concatenate([[0], np.cumsum(volumes)])
    edges = np.ravel([(t.start, t.end) for t in transfers])
    return np.asarray(np.interp(days, edges, np.repeat(totals, 2)[1:-1]))


def valve_open(days: Floats, transfers: Sequence[PlannedTransfer]) -> Bools:
    """As sampled: a short transfer may fall between two readings."""
    edges = np.ravel([(t.start - LINE_UP, t.end + LINE_UP) for t in transfers])
    return np.asarray(np.searchsorted(edges, days) % 2 == 1)
