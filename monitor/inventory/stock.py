"""From what a tank's gauges read to the stock that it holds."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from connectors.errors import UserError
from connectors.words import printable
from monitor.arrays import Bools, Floats
from monitor.config.detection import InventorySettings
from monitor.config.inventory_rules import GAUGES, METERS
from monitor.config.site import Site
from monitor.config.units import GRAVITIES, to_metric
from monitor.gauging import CapacityTable, VolumeCorrection, ctsh, shell_temperature

RoleValues = Mapping[str, Floats]

_SIXTY_FAHRENHEIT = to_metric(60.0, "degF")
# In m. With only water left, its gauge and the level's disagree by about an inch at most.
_WATER_ABOVE_LEVEL = 0.025
# The keys that have no bearing on a volume. Of a table it is the content that counts.
_NOT_IN_FINGERPRINT = {*METERS, "inlet", "outlet", "static", "product", "table", "tickets"}


@dataclass(frozen=True)
class Stock:
    """One value for each reading. Unknown is NaN."""

    # Innage in m.
    level: Floats
    # Gross observed volume in m³.
    observed: Floats
    # In m³ at the reference; the observed volume while the temperature or the coefficient is unknown.
    standard: Floats
    # The fraction per °C that was applied; 0 if none was.
    expansion: Floats
    # In t/m³ at the reference.
    density: Floats
    # The roof is in its critical zone.
    critical: Bools


class Gauging:
    """How one tank's readings become volumes. It keeps no state, and treats each row by itself."""

    def __init__(self, tank: InventorySettings, table: CapacityTable | None, *, by_gravity: bool) -> None:
        """`by_gravity`: densities come as API gravity or relative density, and so are at 60 °F."""
        self.tank, self.table, self.by_gravity = tank, table, by_gravity
        self.static = tank.static
        self.capacity = table.capacity if table else math.nan
        self.roof = tank.roof.roof() if tank.roof else None
        self._base = tank.base_temperature
        self.calibrated_at = self._base if tank.calibrated_at is None else tank.calibrated_at
        self._correction = (
            VolumeCorrection(tank.liquid, tank.reference, strict=False) if tank.liquid else None
        )

    @cached_property
    def fingerprint(self) -> str:
        tank, table = self.tank, self.table
        keys = tank.model_dump(exclude=_NOT_IN_FINGERPRINT, exclude_defaults=True)
        rows = [table.levels.tolist(), table.volumes.tolist()] if table and tank.table else None
        return hashlib.sha256(json.dumps([keys, rows, self.by_gravity], sort_keys=True).encode()).hexdigest()

    @classmethod
    def of(cls, site: Site, asset: str | None) -> Self:
        """Reads the capacity table. A UserError gives the reason why this tank cannot be gauged."""
        if not site.inventory_of(asset):
            raise UserError(
                f"{printable(asset or 'the site')} has no complete inventory in the config; give it one"
                + (", or name an asset that has" if site.assets else "")
            )
        tank = site.tank_of(asset)
        table = tank.shape.table() if tank.shape else None
        if tank.table:
            # Only now, as the readers of files are slow to import.
            from monitor.ingest.capacity_tables import read_capacity_table

            table = read_capacity_table(tank.table, asset, tank.gauge_height)
        return cls(tank, table, by_gravity=site.field(tank.density or "", asset).unit in GRAVITIES)

    @np.errstate(all="ignore")
    def measure(self, roles: RoleValues) -> Stock:
        """`roles` has an array for each of the asset's inventory roles, in m, °C, m³, t and t/m³."""
        unknown = np.full(next(len(roles[role]) for role in GAUGES if role in roles), np.nan)
        level = self.level(roles, unknown)
        density = self._base_density(roles, roles.get("density", unknown))
        ctl, expansion = self.liquid_correction(roles, density, roles.get("temperature", unknown))
        if "volume" in roles:
            observed = roles["volume"]
        elif self._is_by_level(roles):
            observed = (self.held_at(roles, level) - self.free_water(roles, level)) * self.ctsh(roles)
            if self.roof:
                observed = observed + self.roof.correction(level, 1000 * density, ctl)
            if "mass" in roles and "area" in roles:
                observed = np.where(np.isnan(roles["area"]), _weighed(roles, density, ctl), observed)
        else:
            observed = _weighed(roles, density, ctl)
        critical = self.roof.is_critical(level) if self.roof else np.zeros(len(level), bool)
        return Stock(level, finite(observed), finite(observed * ctl), expansion, density, critical)

    @np.errstate(all="ignore")
    def gauges_without(self, roles: RoleValues, lost: Floats) -> dict[str, Floats]:
        """What the tank's gauges would have read with that many standard m³ gone, down to empty.

        A row whose stock is unknown stays as it is.
        """
        stock = self.measure(roles)
        share = np.minimum(lost / stock.standard, 1)
        changed = (stock.standard > 0) & (lost != 0)
        # Without a known cross-section, a gauge is taken to be proportional to the stock.
        gauges = {role: roles[role] * (1 - share) for role in ("volume", "mass") if role in roles}
        level = stock.level * (1 - share)
        if self._is_by_level(roles):
            lowered = self._level_without(roles, stock, share * stock.observed)
            level = np.where(np.isnan(lowered), level, lowered)
        if "level" in roles:
            gauges["level"] = level
        if "ullage" in roles:
            gauges["ullage"] = roles["ullage"] + (stock.level - level)
        return {role: np.where(changed, values, roles[role]) for role, values in gauges.items()}

    # The steps of `measure`, which `tankwatch gauge` shows one by one.

    def level(self, roles: RoleValues, unknown: Floats) -> Floats:
        if "ullage" in roles:
            # To a nanometre, as the table is, so that a full tank is not beyond it by a rounding error.
            return ((self.tank.gauge_height or math.nan) - roles["ullage"]).round(9)
        return roles.get("level", unknown)

    def held_at(self, roles: RoleValues, level: Floats) -> Floats:
        return np.asarray(self.table.volume(level)) if self.table else level * roles["area"]

    def free_water(self, roles: RoleValues, level: Floats) -> Floats | float:
        if "water" not in roles:
            return 0.0
        water = roles["water"]
        depth = np.minimum(np.maximum(water, self.table.levels[0] if self.table else 0), level)
        volume = np.where(np.isnan(water), 0, self.held_at(roles, depth))
        return np.where(water > level + _WATER_ABOVE_LEVEL, np.nan, volume)

    def shell_temperature(self, roles: RoleValues) -> Floats:
        liquid = roles["temperature"]
        if self.tank.insulated or "ambient" not in roles:
            return liquid
        return np.where(np.isnan(roles["ambient"]), liquid, shell_temperature(liquid, roles["ambient"]))

    def ctsh(self, roles: RoleValues) -> Floats | float:
        if not self.tank.shell or "temperature" not in roles:
            return 1.0
        factor = ctsh(self.shell_temperature(roles), self.calibrated_at, self.tank.shell)
        return replaced(factor, np.isnan(factor), 1.0)

    def _base_density(self, roles: RoleValues, stated: Floats) -> Floats:
        if not self.by_gravity or self._base == _SIXTY_FAHRENHEIT:
            return stated
        if self.tank.liquid:
            from_sixty = VolumeCorrection(self.tank.liquid, "60 degF", strict=False)
            return np.asarray(stated * from_sixty.ctl(1000 * stated, np.full(len(stated), self._base)))
        return stated / self.liquid_correction(roles, stated, np.full(len(stated), _SIXTY_FAHRENHEIT))[0]

    def liquid_correction(
        self, roles: RoleValues, density: Floats, temperature: Floats
    ) -> tuple[Floats, Floats]:
        """The CTL, which is 1 while nothing is known to apply, and the expansion per °C."""
        if self._correction:
            ctl, expansion = self._correction.ctl_and_expansion(1000 * density, temperature)
            # Only the density as it was read tells one that is unknown from one beyond the standard.
            unknown = np.isnan(roles.get("density", density) + temperature)
            return replaced(ctl, unknown, 1.0), replaced(expansion, np.isnan(ctl), 0.0)
        if is_slope := "density_slope" in roles:
            coefficient = roles["density_slope"] / density
        elif "expansion" in roles:
            coefficient = roles["expansion"]
        else:
            return np.ones(len(temperature)), np.zeros(len(temperature))
        growth = coefficient * (temperature - self._base)
        unknown = ~np.isfinite(growth)
        ctl = 1.0 - growth if is_slope else 1.0 / (1.0 + growth)
        return replaced(ctl, unknown, 1.0), replaced(coefficient, unknown, 0.0)

    def _is_by_level(self, roles: RoleValues) -> bool:
        return ("level" in roles or "ullage" in roles) and (self.table is not None or "area" in roles)

    def _level_without(self, roles: RoleValues, stock: Stock, gone: Floats) -> Floats:
        """`gone` is an observed volume."""
        shell = self.ctsh(roles)
        held = self.held_at(roles, stock.level) - gone / shell
        level = self._level_holding(roles, held)
        if self.roof is None:
            return level
        # Below the level at which the roof floats, its correction is no longer made.
        correction = self.roof.correction(stock.level, 1000 * stock.density, stock.standard / stock.observed)
        landed = np.minimum(self._level_holding(roles, held + correction / shell), self.roof.floats)
        return np.where(level < self.roof.floats, landed, level)

    def _level_holding(self, roles: RoleValues, volume: Floats) -> Floats:
        if self.table:
            return np.asarray(self.table.level(np.clip(volume, self.table.volumes[0], self.capacity)))
        return np.maximum(volume / roles["area"], 0)


def _weighed(roles: RoleValues, density: Floats, ctl: Floats) -> Floats:
    """The observed volume of a mass, which the site may state in air."""
    buoyancy = np.where(np.isnan(roles["buoyancy"]), 0, roles["buoyancy"]) if "buoyancy" in roles else 0
    return roles["mass"] / (density * ctl - buoyancy)


def finite(values: Floats) -> Floats:
    return replaced(values, np.isinf(values), np.nan)


def replaced(values: Floats, where: Bools, by: Floats | float) -> Floats:
    """Mostly there is nothing to replace, and to see that is cheaper. The `values` may be given back."""
    return np.where(where, by, values) if np.count_nonzero(where) else values
