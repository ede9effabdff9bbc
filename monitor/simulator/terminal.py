"""A simulated terminal with its config and its planted faults, and `simulate` for an ideal one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import yaml

from monitor.config.site import Site
from monitor.config.units import to_metric
from monitor.ingest.readings import Readings
from monitor.simulator.climate import air_temperature
from monitor.simulator.faults import PlannedFault, Planted, check_within
from monitor.simulator.ideal_tank import IdealTank
from monitor.simulator.recording import METERS, START, Recording, tank_name

__all__ = ["READINGS", "SITE", "PlannedFault", "Planted", "Terminal", "simulate", "tank_name"]

READINGS, SITE = "readings.csv", "site.yaml"
TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.fZ"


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
        site = self.site()
        numbers = self.table.select(pl.col(site.field_names).cast(pl.Float64)).to_numpy(
            order="c", writable=True
        )
        for column, name in enumerate(site.field_names):
            if unit := site.field(name).unit:
                numbers[:, column] = to_metric(numbers[:, column], unit)
        return Readings(self.table["time"].dt.epoch("us").to_numpy(), self.table["tank"].to_numpy(), numbers)

    def write(self, folder: Path, **sections: Any) -> tuple[Path, Path]:
        """Returns the paths of the readings and of the config."""
        readings, site = folder / READINGS, folder / SITE
        self.table.write_csv(readings, datetime_format=TIME_FORMAT)
        config = yaml.safe_dump(self.config | sections, sort_keys=False, default_flow_style=None, width=110)
        site.write_text(f"# A simulated terminal.\n{config}", encoding="utf-8")
        return readings, site


def simulate(
    tanks: int = 6,
    days: float = 45,
    every: timedelta = timedelta(hours=2),
    *,
    faults: Sequence[PlannedFault] = (),
    seed: int = 0,
    start: datetime = START,
    meters: bool = True,
    poor_instruments: bool = False,
) -> Terminal:
    """The values depend neither on `start` nor, for any one tank, on the others."""
    check_within(faults, tanks, days)
    recording = Recording(start, days, every)
    air = air_temperature(np.random.default_rng(seed), recording.days, recording.step)
    columns, flows = [], []
    for number in range(tanks):
        tank = IdealTank(number, seed, recording.days, recording.step, faults)
        recorded = tank.columns(air)
        columns.append(tank.with_poor_instruments(recorded) if poor_instruments else recorded)
        flows.append(tank.flows)
    table = recording.table(columns, flows).drop(() if meters else METERS.values())
    return Terminal(table, _config(recording, meters), recording.planted(flows))


def _config(recording: Recording, meters: bool) -> dict[str, Any]:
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
        "readings": recording.settings(),
        "instances": {
            "switches": {"kind": "state", "fields": ["inlet_open", "outlet_open", "heater_on"]},
            "settings": {"kind": "setting", "fields": ["density", "expansion"]},
            "live": {"kind": "measurement", "fields": ["level_m", "temperature_c", "volume_m3"]},
        },
        "fields": {"level_m": {"range": [0, 25]}},
        "inventory": inventory | (METERS if meters else {}),
    }
