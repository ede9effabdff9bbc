"""The realistic terminal: its readings, its capacity tables, its config and the truth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from monitor.config.site import Site
from monitor.gauging import CapacityTable
from monitor.simulator.faults import PlannedFault, check_within
from monitor.simulator.flows import Flows
from monitor.simulator.realistic.calibration import issued_table
from monitor.simulator.realistic.chance import Chance, ticks_until
from monitor.simulator.realistic.design import DESIGNS, REFERENCE, TankDesign
from monitor.simulator.realistic.imperfections import Imperfections
from monitor.simulator.realistic.steelwork import roof_of
from monitor.simulator.realistic.tank import RealisticTank, Truth, opening_stock
from monitor.simulator.realistic.weather import Weather
from monitor.simulator.recording import METERS, START, Recording
from monitor.simulator.terminal import Terminal

TABLES = "tables"
ORDINARY = Imperfections()


@dataclass(frozen=True)
class RealisticTerminal(Terminal):
    # By asset: the capacity table as it was issued, and what is so.
    issued: Mapping[str, CapacityTable]
    truth: Mapping[str, Truth]

    def site_in(self, folder: Path, **sections: Any) -> Site:
        """Writes the capacity tables, where the site that is returned finds them."""
        self.write_tables(folder)
        return Site.model_validate(self.config | sections, context={"folder": folder.absolute()})

    def write(self, folder: Path, **sections: Any) -> tuple[Path, Path]:
        self.write_tables(folder)
        return super().write(folder, **sections)

    def write_tables(self, folder: Path) -> None:
        (folder / TABLES).mkdir(exist_ok=True)
        for asset, table in self.issued.items():
            rows = zip(1000 * table.levels, table.volumes, strict=True)
            text = "level_mm,volume_m3\n" + "".join(f"{level:.0f},{volume:.3f}\n" for level, volume in rows)
            (folder / TABLES / f"{asset}.csv").write_text(text, encoding="utf-8")


def simulate_realistic(
    tanks: int | Sequence[TankDesign] = len(DESIGNS),
    days: float = 45,
    every: timedelta = timedelta(hours=2),
    *,
    faults: Sequence[PlannedFault] = (),
    seed: int = 0,
    start: datetime = START,
    meters: bool = True,
    imperfections: Imperfections = ORDINARY,
) -> RealisticTerminal:
    """A number of `tanks` takes the `DESIGNS` in turn.

    What happens in a tank depends neither on `start`, nor on `every`, nor on the other tanks.
    """
    designs = [DESIGNS[number % len(DESIGNS)] for number in range(tanks)] if isinstance(tanks, int) else tanks
    check_within(faults, len(designs), days)
    recording = Recording(start, days, every)
    weather = Weather.over(ticks_until(days), Chance((seed,)))
    built = {}
    for number, design in enumerate(designs):
        chance, capacity = Chance((seed, number)), issued_table(design).capacity
        opening = opening_stock(capacity, chance)
        own = Flows.planned(number, seed, capacity, opening, recording.days[-1], faults, design.traffic)
        built[recording.name(number)] = RealisticTank(
            design, own, chance, recording.days, weather, imperfections
        )
    flows = [tank.flows for tank in built.values()]
    table = recording.table([tank.columns() for tank in built.values()], flows)
    return RealisticTerminal(
        table.drop(() if meters else METERS.values()),
        config_of(recording, designs, meters),
        recording.planted(flows),
        {asset: tank.issued for asset, tank in built.items()},
        {asset: tank.truth for asset, tank in built.items()},
    )


def config_of(recording: Recording, designs: Sequence[TankDesign], meters: bool) -> dict[str, Any]:
    inventory = {
        "level": "level_mm",
        "table": {"path": f"{TABLES}/{{asset}}.csv", "level_unit": "mm", "volume_unit": "m3"},
        "water": "water_mm",
        "temperature": "temperature_c",
        "ambient": "ambient_c",
        "shell": "steel",
        "reference": REFERENCE,
        "liquid": "refined",
        "density": "density_kg_m3",
        "inlet": "inlet_open",
        "outlet": "outlet_open",
    }
    return {
        "readings": recording.settings(),
        # The density is no setting, since it changes with each cargo.
        "instances": {
            "switches": {"kind": "state", "fields": ["inlet_open", "outlet_open"]},
            "live": {"kind": "measurement", "fields": ["level_mm", "temperature_c"]},
        },
        "fields": {
            "level_mm": {"unit": "mm", "range": [0, 25]},
            "water_mm": {"unit": "mm"},
            "density_kg_m3": {"unit": "kg/m3"},
        },
        "inventory": inventory | (METERS if meters else {}),
        "assets": {recording.name(n): {"inventory": _own_keys(design)} for n, design in enumerate(designs)},
    }


def _own_keys(design: TankDesign) -> dict[str, Any]:
    keys: dict[str, Any] = {"product": design.grade.name}
    if design.grade.liquid != "refined":
        keys["liquid"] = design.grade.liquid
    if design.grade.heated_to is not None:
        keys["insulated"] = True
    if design.horizontal:
        keys["shell"] = None
    if roof := roof_of(design):
        keys["roof"] = {"rests": roof.rests, "floats": roof.floats, "weight": f"{roof.weight:.0f} kg"}
    return keys
