"""One simulated tank: what is truly in it, and what its instruments say. Times are in days."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats
from monitor.simulator.climate import daily_swing, lagged, wander
from monitor.simulator.faults import PlannedFault
from monitor.simulator.traffic import PlannedTransfer, plan_transfers, running_total, valve_open

# A 16-bit register of millimetres at full scale.
_DEAD_GAUGE_M = 32.767
# The shell's cross-section grows with temperature too, so the stated coefficient is never quite right.
_STEEL_PER_C = 2.4e-5


@dataclass(frozen=True)
class _Product:
    density: float
    expansion: float
    heated: bool = False


_PRODUCTS = (
    _Product(0.7918, 0.00119),  # methanol
    _Product(0.8669, 0.00108),  # toluene
    _Product(1.1132, 0.00062),  # ethylene glycol
    _Product(0.9060, 0.00097),  # styrene
    _Product(1.0492, 0.00107, heated=True),  # acetic acid, which freezes at 17 °C
    _Product(0.7900, 0.00143),  # acetone
)
# Diameter and height, in m.
_SHELLS = ((12, 12), (15, 14), (18, 16), (10, 10), (21, 18))


class SimulatedTank:
    def __init__(
        self, number: int, seed: int, days: Floats, step: float, faults: Sequence[PlannedFault]
    ) -> None:
        """`faults` holds the tank's own, and any crossover into it."""
        self._rng = rng = np.random.default_rng([seed, number, 1])
        self._number, self._days, self._step, self._faults = number, days, step, faults
        self._product = _PRODUCTS[number % len(_PRODUCTS)]
        diameter, height = _SHELLS[number % len(_SHELLS)]
        self._area = np.pi * diameter**2 / 4
        self._capacity = self._area * height
        self._opening = self._capacity * rng.uniform(0.4, 0.7)
        plan = np.random.default_rng([seed, number, 2])
        transfers = plan_transfers(
            plan, self._capacity, self._opening, days[-1], faults, lambda day: float(self._escaped(day))
        )
        self._receipts = [transfer for transfer in transfers if transfer.volume > 0]
        self._shipments = [transfer for transfer in transfers if transfer.volume < 0]

    def lost_to(self, fault: PlannedFault) -> float:
        """By the last reading."""
        if fault.kind != "short_delivery":
            return float(self._escaped_by(fault, self._days[-1]))
        receipt = next(receipt for receipt in self._receipts if receipt.start == fault.day)
        return float(running_total(self._days, [receipt], np.array([receipt.volume * receipt.short]))[-1])

    def _escaped(self, days: Floats | float) -> Floats:
        return sum((self._escaped_by(fault, days) for fault in self._faults), np.zeros(np.shape(days)))

    def _escaped_by(self, fault: PlannedFault, days: Floats | float) -> Floats:
        elapsed: Floats = np.asarray(np.clip(days, fault.day, fault.last_day) - fault.day)
        if fault.kind == "slow_leak":
            return elapsed * fault.amount
        if fault.kind in ("theft", "crossover"):
            direction = 1 if fault.tank == self._number else -1
            return direction * fault.amount * elapsed / (fault.last_day - fault.day)
        return np.zeros_like(elapsed)

    def columns(self, air: Floats) -> dict[str, Floats]:
        """Each field, as the collector would record it."""
        days, rng, product, count = self._days, self._rng, self._product, len(self._days)
        received = running_total(
            days, self._receipts, np.array([t.volume * (1 - t.short) for t in self._receipts])
        )
        shipped = running_total(days, self._shipments, np.array([-t.volume for t in self._shipments]))
        stock = np.maximum(self._opening + received - shipped - self._escaped(days), 0)
        heating = product.heated & ((days + rng.random()) % 1 < 0.4)
        temperature = self._temperature(air, heating.astype(float), received)
        inlet, outlet = valve_open(days, self._receipts), valve_open(days, self._shipments)

        warmth = temperature - 20
        level = stock * (1 + product.expansion * warmth) / (self._area * (1 + _STEEL_PER_C * warmth))
        level += rng.uniform(3e-4, 8e-4) * rng.standard_normal(count) * np.where(inlet | outlet, 4, 1)
        level = self._gauge_faults(np.round(level, 3))
        # The probe sits near the shell, where it feels the day more than the bulk does.
        probe = temperature + 0.03 * daily_swing(days) + 0.04 * wander(rng, count, self._step, 0.5)
        return {
            "inlet_open": inlet.astype(float),
            "outlet_open": outlet.astype(float),
            "heater_on": heating.astype(float),
            "density": self._density_setting(),
            "expansion": np.full(count, product.expansion),
            "level_m": level,
            "temperature_c": np.round(probe + 0.02 * rng.standard_normal(count), 2),
            "volume_m3": np.round(level * self._area, 3),
            "received_m3": self._meter(self._receipts),
            "shipped_m3": self._meter(self._shipments),
        }

    def with_poor_instruments(self, columns: dict[str, Floats]) -> dict[str, Floats]:
        """A probe that strays by 0.25 °C and reads in tenths, meters 0.5% out, and a coefficient 8% out."""
        rng = self._rng
        probe = columns["temperature_c"] + 0.25 * wander(rng, len(self._days), self._step, 1.5)
        doubts = {"received_m3": 0.005, "shipped_m3": 0.005, "expansion": 0.08}
        biased = {name: np.round(columns[name] * rng.normal(1, doubt), 6) for name, doubt in doubts.items()}
        return columns | biased | {"temperature_c": np.round(probe, 1)}

    def _temperature(self, air: Floats, heating: Floats, received: Floats) -> Floats:
        """The bulk follows the air over days, and each receipt brings its own temperature."""
        lag = self._rng.uniform(4, 8)
        surroundings = 0.3 * air + 17 + 12 * heating if self._product.heated else air.copy()
        surroundings[0] = surroundings[: round(1 / self._step) + 1].mean()
        inflow = np.diff(received, prepend=received[0]) / self._capacity
        brought = inflow * 4 * wander(self._rng, len(air), self._step, 5)
        return lagged(surroundings + brought * lag / self._step, self._step, lag)

    def _meter(self, transfers: Sequence[PlannedTransfer]) -> Floats:
        factor = 1 + self._rng.normal(0, 1e-3) + self._rng.normal(0, 3e-4, len(transfers))
        counted = running_total(self._days, transfers, np.abs([t.volume for t in transfers]) * factor)
        return np.round(self._rng.uniform(1e4, 9e4) + counted, 2)

    def _gauge_faults(self, level: Floats) -> Floats:
        for fault in self._faults:
            first, last = np.searchsorted(self._days, [fault.day, fault.last_day])
            if fault.kind in ("frozen_gauge", "dead_gauge"):
                level[first:last] = _DEAD_GAUGE_M if fault.kind == "dead_gauge" else level[max(first - 1, 0)]
        return level

    def _density_setting(self) -> Floats:
        density = np.full(len(self._days), self._product.density)
        for fault in self._faults:
            if fault.kind == "setting_change":
                density[(self._days >= fault.day) & (self._days < fault.last_day)] *= 1 + fault.amount
        return np.round(density, 4)
