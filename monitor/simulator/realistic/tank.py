"""One tank of the realistic terminal, from its stock to its readings. Times are in days."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor import gauging
from monitor.arrays import Floats
from monitor.simulator.flows import Flows
from monitor.simulator.misreadings import faulty_count, faulty_density, faulty_level, faulty_temperature
from monitor.simulator.realistic import steelwork
from monitor.simulator.realistic.calibration import issued_table, true_table
from monitor.simulator.realistic.chance import Chance
from monitor.simulator.realistic.contents import Contents
from monitor.simulator.realistic.design import BASE_TEMPERATURE, REFERENCE, TankDesign
from monitor.simulator.realistic.imperfections import Imperfections
from monitor.simulator.realistic.instruments import Meter, gauged
from monitor.simulator.realistic.weather import Weather
from monitor.simulator.recording import Columns
from monitor.simulator.traffic import PlannedTransfer, valve_open

# In m: the water that the drain leaves, and how far its gauge strays. In °C: how far the probe does.
_WATER_BOTTOM, _WATER_STRAYS, _PROBE_STRAYS = 0.03, 0.001, 0.1


@dataclass(frozen=True)
class Truth:
    """What a monitor may learn about a tank, and is not told."""

    table: gauging.CapacityTable
    # Fractions; positive for a meter that reads high.
    inlet_bias: float
    outlet_bias: float
    transfers: Sequence[PlannedTransfer]
    # In standard m³, at each time of reading, also while the tank is silent.
    stock: Floats
    evaporated: Floats


def opening_stock(capacity: float, chance: Chance) -> float:
    return capacity * chance.of("opening").uniform(0.4, 0.7)


class RealisticTank:
    def __init__(
        self,
        design: TankDesign,
        flows: Flows,
        chance: Chance,
        days: Floats,
        weather: Weather,
        strengths: Imperfections,
    ) -> None:
        self._design, self._days, self._weather, self._strengths = design, days, weather, strengths
        self.flows, self._chance = flows, chance
        self.issued = issued_table(design)
        capacity = self.issued.capacity
        self._contents = Contents(design, self.flows, weather, chance, strengths)
        self._bulk, self._at_probe = self._contents.temperatures()
        self._inlet, self._outlet = (Meter(name, capacity, chance, strengths) for name in ("inlet", "outlet"))
        evaporated = self._when_read(self._contents.evaporated(capacity, self._bulk))
        self.truth = Truth(
            true_table(design, self.issued, chance, strengths.table),
            self._inlet.bias,
            self._outlet.bias,
            self.flows.transfers,
            np.maximum(self.flows.stock(days) - evaporated, 0),
            evaporated,
        )

    def columns(self) -> Columns:
        """Each field, as the collector would record it."""
        days, flows, faults, strengths = self._days, self.flows, self.flows.faults, self._strengths
        inlet, outlet = valve_open(days, flows.receipts), valve_open(days, flows.shipments)
        density, entered = self._contents.densities(days)
        level, water = self._levels(density)
        level = faulty_level(gauged(level, inlet | outlet, self._chance, strengths), days, faults)
        water = np.maximum(water + strengths.water * _WATER_STRAYS * self._straying("water gauge"), 0)
        probe = self._when_read(self._at_probe) + strengths.probe * _PROBE_STRAYS * self._straying("probe")
        received = faulty_count(self._inlet.counted(days, flows.receipts), days, faults, "inlet_meter_error")
        shipped = faulty_count(
            self._outlet.counted(days, flows.shipments), days, faults, "outlet_meter_error"
        )
        return {
            "inlet_open": inlet,
            "outlet_open": outlet,
            "level_mm": np.round(1000 * level),
            "water_mm": np.round(1000 * water),
            "temperature_c": np.round(faulty_temperature(probe, days, faults), 2),
            "ambient_c": np.round(self._when_read(self._weather.air), 1),
            "density_kg_m3": np.round(faulty_density(entered, days, faults), 1),
            "received_m3": np.round(self._inlet.opening + received, 2),
            "shipped_m3": np.round(self._outlet.opening + shipped, 2),
        }

    def _levels(self, density: Floats) -> tuple[Floats, Floats]:
        """Of the liquid as a flawless gauge on this shell would see it, and of the free water."""
        design, weather, strengths, table = self._design, self._weather, self._strengths, self.truth.table
        ctl = gauging.ctl(density, self._when_read(self._bulk), design.grade.liquid, REFERENCE)
        suspended, free = map(self._when_read, self._contents.water(self.issued.volume(_WATER_BOTTOM)))
        wetted = steelwork.wetted_shell(design, self._bulk, weather, strengths.sun)
        ctsh = 1 if design.horizontal else gauging.ctsh(self._when_read(wetted), BASE_TEMPERATURE)
        volume = (self.truth.stock / ctl + suspended) / ctsh + free
        if (roof := steelwork.roof_of(design)) and roof.weight:
            load = strengths.rain * steelwork.rain_on_roof(design, weather)
            load += strengths.drag * steelwork.seal_drag(design, self.flows, weather.ticks)
            displaced = (roof.weight + self._when_read(load)) / gauging.mass_in_air(ctl, density)
            level = steelwork.level_under(roof, table, volume, displaced / ctsh)
        else:
            level = steelwork.level_of(table, volume)
        lift = steelwork.gauge_lift(
            design, steelwork.level_of(table, self.flows.stock(weather.ticks)), wetted, weather
        )
        return level - strengths.sun * self._when_read(lift), steelwork.level_of(table, free)

    def _straying(self, instrument: str) -> Floats:
        return self._when_read(self._chance.wander(instrument, self._weather.ticks, 0.5))

    def _when_read(self, at_ticks: Floats) -> Floats:
        return np.interp(self._days, self._weather.ticks, at_ticks)
