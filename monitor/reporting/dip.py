"""One dip, worked through to net standard volume and mass as a gauger's ticket is."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from connectors.errors import UserError
from monitor.arrays import Floats
from monitor.config.display import DisplayUnit, UnitSettings
from monitor.config.units import GRAVITIES, from_metric, to_metric
from monitor.gauging import VolumeCorrection, ctsh, mass_in_air
from monitor.inventory.stock import Gauging

# What a line is, its value with the unit, and how it came about.
Line = tuple[str, str, str]

# The places that API MPMS 11.1 and 12.1.1 round to.
_FACTOR_DECIMALS = 5
_DECIMALS = {"m3": 3, "L": 0, "bbl": 2, "US_gal": 0, "t": 3, "kg": 0, "lb": 0, "API": 1, "RD": 4}
_SIXTY_FAHRENHEIT = to_metric(60.0, "degF")


@dataclass(frozen=True)
class Dip:
    # The inventory's roles, in m, °C, m³, t and t/m³.
    roles: Mapping[str, float]
    # The unit in which the density was written.
    density_unit: str = "kg/m3"
    # Set where the density was observed at this temperature, and so is not yet a base density.
    density_temperature: float | None = None
    # In percent.
    sediment_and_water: float = 0


class Worksheet:
    """Each line is rounded as it is shown, and the next goes on from that, so a calculator agrees."""

    def __init__(self, gauging: Gauging, units: UnitSettings, dip: Dip) -> None:
        self._gauging, self._tank, self._units, self._dip = gauging, gauging.tank, units, dip
        self._roles = {role: np.array([value]) for role, value in dip.roles.items()}
        self._reference = self._tank.reference.replace("deg", "°")
        # Refuses, with the reason, what the daemon's correction answers with NaN.
        self._strict = (
            VolumeCorrection(self._tank.liquid, self._tank.reference) if self._tank.liquid else None
        )

    def lines(self) -> list[Line]:
        try:
            density = self._base_density()
            ctl = self._ctl(density)
        except ValueError as error:
            raise UserError(str(error)) from None
        lines = [*self._temperatures(), *self._densities(density)]
        if "volume" in self._roles:
            observed = self._rounded(self._dip.roles["volume"])
            lines.append(("Gross observed volume (GOV)", self._amount(observed), ""))
        else:
            observed = self._from_level(lines, density, ctl)
        standard = self._rounded(observed * ctl)
        clean = round(1 - self._dip.sediment_and_water / 100, _FACTOR_DECIMALS)
        net = self._rounded(standard * clean)
        return [
            *lines,
            ("Liquid correction (CTL)", f"{ctl:.5f}", self._method()),
            ("Gross standard volume (GSV)", self._amount(standard), f"GOV × CTL, at {self._reference}"),
            ("Sediment and water (CSW)", f"{clean:.5f}", f"{self._dip.sediment_and_water:g}%"),
            ("Net standard volume (NSV)", self._amount(net), "GSV × CSW"),
            *self._masses(net, density),
        ]

    def _base_density(self) -> float:
        """In t/m³, unrounded; NaN if none is given."""
        stated, temperature = self._roles.get("density", np.array([math.nan])), self._dip.density_temperature
        if temperature is None and self._dip.density_unit in GRAVITIES:
            temperature = _SIXTY_FAHRENHEIT
        if temperature is None:
            return float(stated[0])
        if self._strict:
            return float(self._strict.base_density(1000 * stated[0], temperature)) / 1000
        if "density_slope" in self._roles:
            rise = temperature - self._tank.base_temperature
            return float(stated[0] + self._dip.roles["density_slope"] * rise)
        if self._dip.density_temperature is not None and "expansion" not in self._roles:
            raise UserError("--density-temperature needs liquid, expansion or density_slope in the config")
        return float(
            stated[0] / self._gauging.liquid_correction(self._roles, stated, np.array([temperature]))[0][0]
        )

    def _ctl(self, density: float) -> float:
        temperature = self._dip.roles.get("temperature", math.nan)
        if self._strict:
            self._strict.ctl(1000 * density, temperature)
        factors, _ = self._gauging.liquid_correction(
            self._roles, np.array([density]), np.array([temperature])
        )
        return round(float(factors[0]), _FACTOR_DECIMALS)

    def _method(self) -> str:
        if self._tank.liquid:
            return f"API MPMS 11.1, {self._tank.liquid}"
        if "density_slope" in self._roles:
            return f"density falls by {self._dip.roles['density_slope']:g} t/m³ per °C"
        if "expansion" in self._roles:
            return f"expansion of {self._dip.roles['expansion']:g} per °C"
        return "none: the config has no liquid, expansion or density_slope"

    def _temperatures(self) -> Iterator[Line]:
        for role, label in (("temperature", "Liquid temperature"), ("ambient", "Air temperature")):
            if role in self._roles:
                decimals = 2 if self._units.temperature_unit == "degC" else 1
                yield label, self._units.temperature(self._dip.roles[role], decimals), ""

    def _densities(self, density: float) -> Iterator[Line]:
        if math.isnan(density):
            return
        unit, temperature = self._dip.density_unit, self._dip.density_temperature
        unit = unit if unit in GRAVITIES else "kg/m3"
        stated = DisplayUnit(unit)(self._dip.roles["density"], _DECIMALS.get(unit, 1))
        if temperature is not None:
            yield "Observed density", stated, f"at {self._units.temperature(temperature)}"
        if unit in GRAVITIES and temperature is None:
            yield "Gravity at 60 °F", stated, ""
        elif unit in GRAVITIES:
            at_sixty = np.array([_SIXTY_FAHRENHEIT])
            factor = self._gauging.liquid_correction(self._roles, np.array([density]), at_sixty)[0][0]
            yield "Gravity at 60 °F", DisplayUnit(unit)(density * factor, _DECIMALS[unit]), ""
        yield f"Density at {self._reference}", DisplayUnit("kg/m3")(density, 1), "in vacuum"

    def _from_level(self, lines: list[Line], density: float, ctl: float) -> float:
        """Add the lines down to the gross observed volume, and give that."""
        gauging, tank, length = self._gauging, self._tank, self._units.level
        level, how = gauging.level(self._roles, np.array([math.nan])), ""
        if "ullage" in self._roles:
            height, ullage = tank.gauge_height or math.nan, self._dip.roles["ullage"]
            how = f"{length(height)} less an ullage of {length(ullage)}"
        total = self._total(level)
        source = "capacity table" if tank.table else "shape" if tank.shape else "level × area"
        lines += [
            ("Level (innage)", length(level[0]), how),
            ("Total observed volume (TOV)", self._amount(total), source),
        ]
        water, formula = 0.0, "TOV"
        if "water" in self._roles:
            if self._dip.roles["water"] > level[0]:
                raise UserError(
                    f"the water, at {length(self._dip.roles['water'])}, is above the level; check both"
                )
            water, formula = self._rounded(np.sum(gauging.free_water(self._roles, level))), "(TOV − FW)"
            lines.append(
                ("Free water (FW)", self._amount(water), f"up to {length(self._dip.roles['water'])}")
            )
        elif tank.water:
            lines.append(("Free water (FW)", "none", "no --water given"))
        shell, roof = 1.0, 0.0
        if tank.shell:
            shell, how = self._shell(tank.shell)
            lines.append(("Shell correction (CTSh)", f"{shell:.5f}", how))
            formula += " × CTSh"
        if gauging.roof:
            roof = self._rounded(gauging.roof.correction(level[0], 1000 * density, ctl, rounded=True))
            how = "afloat" if level[0] >= gauging.roof.floats else "on its legs"
            if gauging.roof.is_critical(level[0]):
                how = "IN THE CRITICAL ZONE: the volume is unreliable"
            lines.append(("Floating roof (FRA)", self._amount(roof), how))
            formula += " + FRA"
        observed = self._rounded((total - water) * shell + roof)
        lines.append(("Gross observed volume (GOV)", self._amount(observed), formula))
        return observed

    def _total(self, level: Floats) -> float:
        table, length = self._gauging.table, self._units.level
        total = float(self._gauging.held_at(self._roles, level)[0])
        if not total >= 0:
            span = (
                f"which runs from {length(table.levels[0])} to {length(table.levels[-1])}"
                if table
                else "below 0"
            )
            raise UserError(f"a level of {length(level[0])} is outside the tank, {span}; check its unit")
        return self._rounded(total)

    def _shell(self, steel: str) -> tuple[float, str]:
        """A ticket takes the shell's temperature to a whole degree."""
        shown = self._units.temperature
        degrees = round(shown.convert(float(self._gauging.shell_temperature(self._roles)[0])))
        temperature, calibrated_at = to_metric(float(degrees), shown.unit), self._gauging.calibrated_at
        how = f"{steel} at {shown(temperature, 0)}, table at {shown(calibrated_at, 0)}"
        if "ambient" not in self._roles and not self._tank.insulated:
            how += "; no --ambient given"
        return round(ctsh(temperature, calibrated_at, steel), _FACTOR_DECIMALS), how

    def _masses(self, net: float, density: float) -> Iterator[Line]:
        if math.isnan(density):
            yield "Mass", "unknown", "give --density"
            return
        base = round(1000 * density, 1)
        in_air = (
            base - 1000 * self._dip.roles["buoyancy"] if "buoyancy" in self._roles else mass_in_air(1, base)
        )
        for label, kg_m3 in (("Mass in vacuum", base), ("Mass in air", in_air)):
            mass = self._units.mass(net * kg_m3 / 1000, _DECIMALS[self._units.mass_unit])
            yield label, mass, f"NSV × {kg_m3:.1f} kg/m³"

    def _rounded(self, volume: float) -> float:
        unit = self._units.volume_unit
        return to_metric(round(from_metric(float(volume), unit), _DECIMALS[unit]), unit)

    def _amount(self, volume: float) -> str:
        return self._units.volume(volume, _DECIMALS[self._units.volume_unit])
