"""From a tank's readings to the samples that the balance follows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from connectors.errors import UserError
from monitor.anomaly.bags.layout import Layout
from monitor.arrays import Floats
from monitor.clock import DAY, HOUR
from monitor.config.inventory_rules import GAUGES, LINES, RATES
from monitor.config.site import Site
from monitor.config.units import QUANTITY_OF
from monitor.inventory.equipment import Equipment
from monitor.inventory.state import Sample
from monitor.inventory.stock import Gauging, finite, replaced
from monitor.records import Records, new_records

# Each of these holds until it is sent anew. A new value of one of the first revalues the stock.
_SETTINGS = ("area", "density", "expansion", "density_slope", "buoyancy")
_CARRIED = (*_SETTINGS, "water", "ambient")


@dataclass(frozen=True)
class Roles:
    """Where each role of a tank comes from: a column of its readings, or a constant."""

    fields: int
    columns: Mapping[str, int]
    constants: Mapping[str, float]
    gauging: Gauging
    # Why the tank cannot be gauged. Its stock is then unknown at every reading.
    problem: str = ""
    takes_tickets: bool = False
    # The rates that are in t/h.
    by_mass: tuple[str, ...] = ()

    @classmethod
    def of(cls, site: Site, asset: str | None, layout: Layout) -> Self:
        takes_tickets = bool(asset and site.pool_of(asset))
        units = {
            role: site.field(name, asset).unit
            for role, name in site.inventory_of(asset).items()
            if role in RATES
        }
        by_mass = tuple(role for role, unit in units.items() if QUANTITY_OF.get(unit or "") == "mass flow")
        count, columns = len(layout.fields), layout.role_columns
        try:
            gauging = Gauging.of(site, asset)
            return cls(count, columns, layout.role_constants, gauging, "", takes_tickets, by_mass)
        except UserError as error:
            ungauged = Gauging(site.tank_of(asset), None, by_gravity=False)
            constants = layout.role_constants | {"area": np.nan}
            return cls(count, columns, constants, ungauged, str(error), takes_tickets)

    @cached_property
    def equipment(self) -> Equipment:
        return Equipment(
            self.gauging.capacity,
            static=self.gauging.static,
            has_probe="temperature" in self.columns,
            swells=self.gauge != "mass",
            metered=tuple(total in self.columns or rate in self.columns for total, rate, _ in LINES),
            valved=tuple(valve in self.columns for _, _, valve in LINES),
            defers=self.takes_tickets,
            rated=tuple(rate in self.columns for rate in RATES),
            mean_rates=self.gauging.tank.rates == "mean",
        )

    @cached_property
    def carried(self) -> list[str]:
        return [role for role in _CARRIED if role in self.columns]

    @cached_property
    def gauge(self) -> str:
        """The role nearest to the instrument: a volume is worked out from a level."""
        return next(role for role in GAUGES if role in self.columns)

    def carry(self, values: Floats, latest: Floats) -> tuple[dict[str, Floats], dict[str, Floats]]:
        """Bring `latest` up to date. Gives the roles that it fills in, and what new settings replace."""
        now, before = {}, {}
        for index, role in enumerate(self.carried):
            own = values[:, self.columns[role]]
            if np.count_nonzero(own != latest[index]):
                filled = _filled(np.concatenate([latest[index : index + 1], own]))
                old, now[role], latest[index] = filled[:-1], filled[1:], filled[-1]
                if role not in _SETTINGS:
                    old = np.where(np.isnan(old), np.nan, now[role])
                if np.count_nonzero((old != now[role]) & ~np.isnan(now[role])):
                    before[role] = old
        return now, before

    @np.errstate(all="ignore")
    def samples(self, values: Floats, latest: Floats) -> Records:
        """`latest` has each `carried` role's value before these readings, and is brought up to date."""
        now, before = self.carry(values, latest)
        roles = {role: np.full(len(values), value) for role, value in self.constants.items()}
        for role, column in self.columns.items():
            roles[role] = now[role] if role in now else values[:, column]
        stock, samples = self.gauging.measure(roles), new_records(Sample, len(values))
        if before:
            revalued = stock.standard - self.gauging.measure(roles | before).standard
            samples["revalued"] = replaced(revalued, np.isnan(revalued), 0.0)
        samples["standard"], samples["expansion"] = stock.standard, stock.expansion
        # A mass does not change with the temperature, so a faulty probe does it no harm.
        samples["observed"] = stock.standard if self.gauge == "mass" else stock.observed
        samples["gauge"] = gauge = replaced(roles[self.gauge], np.isnan(roles[self.gauge]), stock.observed)
        depth = -stock.level if self.gauge == "ullage" else gauge
        samples["per_m3"] = replaced(depth / stock.standard, stock.standard <= 0.0, np.nan)
        samples["density"], samples["critical"] = stock.density, stock.critical
        samples["temperature"] = roles["temperature"] if "temperature" in self.columns else np.nan
        samples["ambient"] = roles.get("ambient", np.nan)
        totals, rates, valves = samples["totals"], samples["rates"], samples["valves"]
        for line, (meter, rate, valve) in enumerate(LINES):
            totals[:, line] = finite(roles[meter]) if meter in roles else np.nan
            rates[:, line] = self._daily(rate, roles[rate], stock.density) if rate in roles else np.nan
            valves[:, line] = roles.get(valve, np.nan)
        return samples

    def _daily(self, rate: str, hourly: Floats, density: Floats) -> Floats:
        return finite((hourly / density if rate in self.by_mass else hourly) * (DAY / HOUR))


def _filled(values: Floats) -> Floats:
    """Each NaN takes the value before it."""
    missing = np.isnan(values)
    if not np.count_nonzero(missing):
        return values
    return values[np.maximum.accumulate(np.where(missing, 0, np.arange(len(values))))]
