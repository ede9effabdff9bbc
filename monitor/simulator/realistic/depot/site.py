"""The depot: its readings, its tickets, its config and the truth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Self

import polars as pl

from monitor.alerts.incident import Incident
from monitor.ingest.tickets.ticket import Ticket
from monitor.simulator.faults import PlannedFault, check_within
from monitor.simulator.flows import Escapes, Flows
from monitor.simulator.realistic.calibration import issued_table
from monitor.simulator.realistic.chance import Chance, ticks_until
from monitor.simulator.realistic.depot.layout import LAYOUT, Mode, Service
from monitor.simulator.realistic.depot.paperwork import DUE_HOURS, Office, Paperwork, Slip
from monitor.simulator.realistic.depot.schedule import Movement, Schedule, Scheduled
from monitor.simulator.realistic.imperfections import Imperfections
from monitor.simulator.realistic.tank import RealisticTank, opening_stock
from monitor.simulator.realistic.terminal import ORDINARY, RealisticTerminal, config_of
from monitor.simulator.realistic.weather import Weather
from monitor.simulator.recording import METERS, START, Columns, Recording
from monitor.simulator.terminal import TIME_FORMAT
from monitor.simulator.traffic import PlannedTransfer, valve_open

TICKETS = "tickets.csv"
# The tanks are named from T201 on, so that the depot may stand beside a terminal.
_FIRST_TANK = 100
# In days. At a shared rack, the outlet of the tank on duty stays open between trucks this close together.
_HELD_OPEN = 4 / 24
_ORDINARY_PAPER = Paperwork()
_OF_STOCK = ("transfer_mismatch", "sudden_loss", "slow_loss", "gain")


@dataclass(frozen=True)
class Depot(RealisticTerminal):
    # Every version that was posted by the last reading, in that order.
    tickets: tuple[Ticket, ...]
    # What is so.
    movements: tuple[Movement, ...]
    slips: tuple[Slip, ...]
    biases: Mapping[Mode, float]

    def ticket_table(self) -> pl.DataFrame:
        """With the columns that the config's `movements` names."""
        time, text = pl.Datetime("us", "UTC"), pl.String()
        columns = {"ticket": text, "start": time, "end": time, "from": text, "to": text}
        rows = [(t.id, t.start, t.end, t.origin, t.destination, t.volume_m3, t.posted) for t in self.tickets]
        return pl.DataFrame(rows, {**columns, "quantity_m3": pl.Float64(), "posted": time}, orient="row")

    def pool_of(self, asset: str) -> str:
        return next((str(group) for group, tanks in self.config["groups"].items() if asset in tanks), asset)

    def came_of_a_slip(self, incident: Incident) -> bool:
        """It was raised while a ticket of its pool was wrong, and withdrawn if that has been put right."""
        withdrawn = incident.cleared is not None and incident.lost_m3 is None
        return incident.kind in _OF_STOCK and any(
            slip.ticket.start <= incident.raised <= slip.mended
            and self.pool_of(incident.asset) in map(self.pool_of, slip.tanks)
            and (withdrawn or slip.mended > (self.tickets[-1].posted or 0))
            for slip in self.slips
        )

    def beside(self, terminal: RealisticTerminal) -> Self:
        """One site of both, on which the terminal's tanks keep their meters and get no tickets."""
        metered = _each_with(terminal.config["assets"], {"tickets": False})
        assets = metered | _each_with(self.config["assets"], dict.fromkeys(METERS))
        return replace(
            self,
            table=pl.concat([terminal.table, self.table], how="diagonal").sort("time", maintain_order=True),
            config=self.config | terminal.config | {"assets": assets},
            planted=(*terminal.planted, *self.planted),
            issued={**terminal.issued, **self.issued},
            truth={**terminal.truth, **self.truth},
        )

    def write(self, folder: Path, **sections: Any) -> tuple[Path, Path]:
        self.ticket_table().write_csv(folder / TICKETS, datetime_format=TIME_FORMAT)
        return super().write(folder, **sections)


def simulate_depot(
    layout: Sequence[Service] = LAYOUT,
    days: float = 45,
    every: timedelta = timedelta(hours=2),
    *,
    faults: Sequence[PlannedFault] = (),
    seed: int = 0,
    start: datetime = START,
    imperfections: Imperfections = ORDINARY,
    paperwork: Paperwork = _ORDINARY_PAPER,
) -> Depot:
    """What moves depends neither on `start`, nor on `every`, nor on `days`."""
    check_within(faults, len(layout), days, tickets=True)
    recording = Recording(start, days, every, _FIRST_TANK)
    weather = Weather.over(ticks_until(days), Chance((seed,)))
    chances = [Chance((seed, _FIRST_TANK + number)) for number in range(len(layout))]
    capacities = [issued_table(service.design).capacity for service in layout]
    openings = list(map(opening_stock, capacities, chances))
    scheduled = [Scheduled(s, capacities[n], openings[n], Escapes(n, faults)) for n, s in enumerate(layout)]
    movements = Schedule(scheduled, Chance((seed,))).until(days, faults)
    built = {}
    for n, service in enumerate(layout):
        transfers = [m.seen_from(n) for m in movements if n in (m.origin, m.destination)]
        own = Flows(openings[n], recording.days[-1], scheduled[n].escapes, transfers)
        built[recording.name(n)] = RealisticTank(
            service.design, own, chances[n], recording.days, weather, imperfections
        )
    office = Office(scheduled, recording, faults, Chance((seed,)), paperwork)
    last = recording.time(recording.days[-1])
    tickets = tuple(ticket for ticket in office.tickets(movements) if (ticket.posted or 0) <= last)
    racks = {recording.name(n): service.rack for n, service in enumerate(layout) if service.rack}
    flows = [tank.flows for tank in built.values()]
    columns = [_columns(tank, recording, asset in racks) for asset, tank in built.items()]
    return Depot(
        recording.table(columns, flows).drop(METERS.values()),
        config_of(recording, [service.design for service in layout], meters=False) | _ticket_sections(racks),
        tuple(replace(fault, group=racks.get(fault.asset)) for fault in recording.planted(flows)),
        {asset: tank.issued for asset, tank in built.items()},
        {asset: tank.truth for asset, tank in built.items()},
        tickets,
        tuple(movements),
        tuple(office.slips),
        office.biases,
    )


def _columns(tank: RealisticTank, recording: Recording, shares_rack: bool) -> Columns:
    if not shares_rack:
        return tank.columns()
    spells: list[PlannedTransfer] = []
    for transfer in tank.flows.transfers:
        if (
            spells
            and max(transfer.volume, spells[-1].volume) < 0
            and transfer.start < spells[-1].end + _HELD_OPEN
        ):
            spells[-1] = replace(spells[-1], end=transfer.end)
        else:
            spells.append(transfer)
    return {**tank.columns(), "outlet_open": valve_open(recording.days, [s for s in spells if s.volume < 0])}


def _each_with(assets: Mapping[str, Any], keys: Mapping[str, Any]) -> dict[str, Any]:
    return {asset: {"inventory": own["inventory"] | keys} for asset, own in assets.items()}


def _ticket_sections(racks: Mapping[str, str]) -> dict[str, Any]:
    return {
        "movements": {"id": "ticket", "quantity": "quantity_m3", "posted": "posted", "due": f"{DUE_HOURS}h"},
        "groups": {rack: [tank for tank in racks if racks[tank] == rack] for rack in racks.values()},
    }
