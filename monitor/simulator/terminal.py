"""A simulated terminal: its readings, its config and the faults planted in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import yaml

from monitor.clock import DAY, from_datetime, span
from monitor.config.site import Site
from monitor.ingest.readings import Readings
from monitor.simulator.climate import air_temperature
from monitor.simulator.faults import PlannedFault, Planted
from monitor.simulator.tank import SimulatedTank

__all__ = ["READINGS", "SITE", "PlannedFault", "Planted", "Terminal", "simulate", "tank_name"]

READINGS, SITE = "readings.csv", "site.yaml"
_SWITCHES = ["inlet_open", "outlet_open", "heater_on"]
_METERS = {"received": "received_m3", "shipped": "shipped_m3"}
_START = datetime(2025, 4, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Terminal:
    # In time order: `time`, `tank`, then the fields.
    table: pl.DataFrame
    # What site.yaml holds.
    config: dict[str, Any]
    planted: tuple[Planted, ...]

    def site(self, **sections: Any) -> Site:
        return Site.model_validate(self.config | sections)

    def readings(self) -> Readings:
        numbers = self.table.select(pl.col(self.site().field_names).cast(pl.Float64)).to_numpy(order="c")
        return Readings(self.table["time"].dt.epoch("us").to_numpy(), self.table["tank"].to_numpy(), numbers)

    def write(self, folder: Path, **sections: Any) -> tuple[Path, Path]:
        """Returns the paths of the readings and of the config."""
        readings, site = folder / READINGS, folder / SITE
        self.table.write_csv(readings, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ")
        config = yaml.safe_dump(self.config | sections, sort_keys=False, default_flow_style=None, width=110)
        site.write_text(f"# A simulated terminal.\n{config}", encoding="utf-8")
        return readings, site


def tank_name(number: int) -> str:
    return f"T{101 + number}"


def simulate(
    tanks: int = 6,
    days: float = 45,
    every: timedelta = timedelta(hours=2),
    *,
    faults: Sequence[PlannedFault] = (),
    seed: int = 0,
    start: datetime = _START,
    meters: bool = True,
    poor_instruments: bool = False,
) -> Terminal:
    """The values depend neither on `start` nor, for any one tank, on the others."""
    for fault in faults:
        if not (0 <= fault.tank < tanks - (fault.kind == "crossover") and 0 <= fault.day < days):
            raise ValueError(f"{fault} lies outside {tanks} tanks and {days} days")
    first, step = from_datetime(start), span(every)
    elapsed = np.arange(0, round(days * DAY), step)
    clock = elapsed / DAY
    air = air_temperature(np.random.default_rng(seed), clock, step / DAY)
    reporting = np.ones((len(clock), tanks), bool)
    columns, planted = [], []
    for number in range(tanks):
        own = [f for f in faults if f.tank == number or (f.kind == "crossover" and f.tank + 1 == number)]
        tank = SimulatedTank(number, seed, clock, step / DAY, own)
        recorded = tank.columns(air)
        columns.append(tank.with_poor_instruments(recorded) if poor_instruments else recorded)
        for fault in own:
            began, ended = (first + round(min(day, clock[-1]) * DAY) for day in (fault.day, fault.last_day))
            planted.append(Planted(fault.kind, tank_name(number), began, ended, tank.lost_to(fault)))
            if fault.kind == "silence":
                reporting[(clock >= fault.day) & (clock < fault.last_day), number] = False

    names = pl.Series([tank_name(number) for number in range(tanks)])
    table = pl.DataFrame(
        {
            "time": pl.Series(np.repeat(first + elapsed, tanks)).cast(pl.Datetime("us", "UTC")),
            "tank": names.gather(np.tile(np.arange(tanks), len(clock))),
            **{field: np.column_stack([own[field] for own in columns]).ravel() for field in columns[0]},
        }
    )
    table = table.cast(dict.fromkeys(_SWITCHES, pl.Int8)).drop(() if meters else _METERS.values())
    in_order = tuple(sorted(planted, key=lambda fault: fault.start))
    return Terminal(table.filter(reporting.ravel()), _config(every, meters), in_order)


def _config(every: timedelta, meters: bool) -> dict[str, Any]:
    hours, rest = divmod(every, timedelta(hours=1))
    inventory = {
        "level": "level_m",
        "volume": "volume_m3",
        "temperature": "temperature_c",
        "density": "density",
        "expansion": "expansion",
        "inlet": "inlet_open",
        "outlet": "outlet_open",
    }
    return {
        "readings": {
            "time": "time",
            "asset": "tank",
            "every": f"{every.total_seconds():g}s" if rest else f"{hours}h",
        },
        "instances": {
            "switches": {"kind": "state", "fields": list(_SWITCHES)},
            "settings": {"kind": "setting", "fields": ["density", "expansion"]},
            "live": {"kind": "measurement", "fields": ["level_m", "temperature_c", "volume_m3"]},
        },
        "fields": {"level_m": {"range": [0, 25]}},
        "inventory": inventory | (_METERS if meters else {}),
    }
