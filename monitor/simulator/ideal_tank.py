"""One tank of the ideal terminal: a true cylinder of one well-mixed chemical. Times are in days."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bools, Floats
from monitor.simulator.climate import daily_swing, lagged, wander
from monitor.simulator.faults import FaultKind, PlannedFault
from monitor.simulator.flows import Flows
from monitor.simulator.misreadings import faulty_count, faulty_density, faulty_level, faulty_temperature
from monitor.simulator.traffic import PlannedTransfer, Traffic, running_total, valve_open

# The shell's cross-section grows with temperature too, so the stated coefficient is never quite right.
_AREA_PER_C = 2.4e-5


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


class IdealTank:
    def __init__(
        self, number: int, seed: int, days: Floats, step: float, faults: Sequence[PlannedFault]
    ) -> None:
        self._rng = rng = np.random.default_rng([seed, number, 1])
        self._days, self._step = days, step
        self._product = _PRODUCTS[number % len(_PRODUCTS)]
        diameter, height = _SHELLS[number % len(_SHELLS)]
        self._area = np.pi * diameter**2 / 4
        self._capacity = self._area * height
        opening = self._capacity * rng.uniform(0.4, 0.7)
        self.flows = Flows.planned(number, seed, self._capacity, opening, days[-1], faults, Traffic())

    def columns(self, air: Floats) -> dict[str, Floats | Bools]:
        """Each field, as the collector would record it."""
        days, rng, product, count = self._days, self._rng, self._product, len(self._days)
        flows, faults = self.flows, self.flows.faults
        heating = product.heated & ((days + rng.random()) % 1 < 0.4)
        temperature = self._temperature(air, heating.astype(float), flows.received(days))
        inlet, outlet = valve_open(days, flows.receipts), valve_open(days, flows.shipments)

        warmth = temperature - 20
        level = (
            flows.stock(days) * (1 + product.expansion * warmth) / (self._area * (1 + _AREA_PER_C * warmth))
        )
        level += rng.uniform(3e-4, 8e-4) * rng.standard_normal(count) * np.where(inlet | outlet, 4, 1)
        level = faulty_level(np.round(level, 3), days, faults)
        # The probe sits near the shell, where it feels the day more than the bulk does.
        probe = temperature + 0.03 * daily_swing(days) + 0.04 * wander(rng, count, self._step, 0.5)
        probe = faulty_temperature(probe, days, faults)
        return {
            "inlet_open": inlet,
            "outlet_open": outlet,
            "heater_on": heating,
            "density": np.round(faulty_density(np.full(count, product.density), days, faults), 4),
            "expansion": np.full(count, product.expansion),
            "level_m": level,
            "temperature_c": np.round(probe + 0.02 * rng.standard_normal(count), 2),
            "volume_m3": np.round(level * self._area, 3),
            "received_m3": self._meter(flows.receipts, "inlet_meter_error"),
            "shipped_m3": self._meter(flows.shipments, "outlet_meter_error"),
        }

    def with_poor_instruments(self, columns: dict[str, Floats | Bools]) -> dict[str, Floats | Bools]:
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

    def _meter(self, transfers: Sequence[PlannedTransfer], error: FaultKind) -> Floats:
        factor = 1 + self._rng.normal(0, 1e-3) + self._rng.normal(0, 3e-4, len(transfers))
        counted = running_total(self._days, transfers, np.abs([t.volume for t in transfers]) * factor)
        counted = faulty_count(counted, self._days, self.flows.faults, error)
        return np.round(self._rng.uniform(1e4, 9e4) + counted, 2)
