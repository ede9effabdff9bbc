"""Three tanks with no meter, from March to May 2025, in two SQL tables that the real daemon polls.

Nothing here comes from tankwatch: the gauges follow the tickets by this file's own arithmetic.
"""

import copy
import csv
import math
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import yaml
from typer.testing import CliRunner

from monitor.cli.app import app
from monitor.config.loader import load_site
from monitor.store.store import open_store
from tests.daemon.bench import run_once

FIRST, EVERY = datetime.fromisoformat("2025-03-01"), timedelta(hours=2)
# m³ by level in mm.
TABLES = {
    "A": {0: 4.2, 2000: 404.9, 4000: 806.1, 6000: 1207.7, 8000: 1609.6, 10000: 2011.9},
    "B": {0: 2.5, 2000: 309.8, 4000: 617.4, 6000: 925.3, 8000: 1233.6, 10000: 1542.1},
    "C": {0: 1.9, 2000: 228.0, 4000: 454.3, 6000: 680.9, 8000: 907.7, 10000: 1134.8},
}
_WATER_MM = {"A": 40, "B": 25, "C": 0}
_INVENTORY = {
    "A": {"product": "diesel", "expansion": 0.00085, "density": 0.84},
    "B": {"product": "diesel", "expansion": 0.00085, "density": 0.84},
    "C": {"product": "petrol", "expansion": 0.0012, "density": 0.75},
}
# In standard m³: the first stock, and what goes in a day with no ticket.
_OPENING, _VANISHES = {"A": 1100, "B": 800, "C": 500}, {"A": 0.01, "B": 0, "C": 0.04}


class Paper(NamedTuple):
    ticket: str
    start: datetime
    end: datetime
    origin: str
    destination: str
    quantity: float
    posted: datetime


def at(day):
    """Such as `04-28 09:00`."""
    return datetime.fromisoformat(f"2025-{day}")


def _paper(ticket, start, hours, origin, destination, quantity):
    end = at(start) + timedelta(hours=hours)
    return Paper(ticket, at(start), end, origin, destination, quantity, end + timedelta(hours=5))


TICKETS = {
    line[0]: _paper(*line)
    for line in (
        ("M1", "03-04 08:30", 5, "A", "Pipeline", 210.400),
        ("M2", "03-06 09:10", 3, "C", "Barge", 95.250),
        ("M3", "03-08 07:20", 4, "B", "Barge", 150.125),
        ("M4", "03-11 10:40", 6, "MT Tern", "A", 480.000),
        ("M5", "03-18 06:30", 4, "MT Tern", "C", 260.300),
        ("M6", "03-21 12:30", 3, "A", "B", 175.050),
        ("M7", "03-26 08:50", 3, "C", "Barge", 120.900),
        ("A1", "04-03 08:30", 5, "A", "Pipeline", 305.118),
        ("A2", "04-07 11:10", 4, "B", "Barge", 222.407),
        ("A3", "04-10 07:20", 3, "C", "Barge", 140.036),
        ("A4", "04-14 09:30", 4, "A", "B", 250.775),
        ("A5", "04-17 06:40", 5, "MT Tern", "C", 333.509),
        ("A6", "04-22 12:30", 3, "B", "Barge", 98.642),
        ("A7", "04-24 08:20", 3, "C", "Barge", 187.251),
        ("A8", "04-28 06:30", 9, "MT Tern", "A", 812.340),
        ("Y1", "05-06 08:30", 5, "A", "Pipeline", 280.000),
        ("Y2", "05-08 09:10", 3, "C", "Barge", 110.500),
    )
}


def _reading(tank, time):
    days, stock, valves = (time - FIRST) / timedelta(days=1), _OPENING[tank], [0, 0]
    for paper in TICKETS.values():
        done = min(max((time - paper.start) / (paper.end - paper.start), 0), 1)
        stock += done * paper.quantity * ((paper.destination == tank) - (paper.origin == tank))
        if 0 < done < 1 and tank in (paper.origin, paper.destination):
            valves[paper.origin == tank] = 1
    temperature = round(8 + days / 7 + 1.5 * math.sin(2 * math.pi * days) + "ABC".index(tank), 1)
    observed = (stock - _VANISHES[tank] * days) * (1 + _INVENTORY[tank]["expansion"] * (temperature - 15))
    levels, volumes = zip(*TABLES[tank].items(), strict=True)
    level = np.interp(observed + np.interp(_WATER_MM[tank], levels, volumes), volumes, levels)
    return str(time), tank, round(level), _WATER_MM[tank], temperature, *valves


def _config():
    plant = {"type": "sql", "url": "sqlite:///plant.db", "every": "10min"}
    return {
        "readings": {"time": "time", "asset": "tank", "every": "2h"},
        "instances": {
            "valves": {"kind": "state", "fields": ["inlet", "outlet"]},
            "live": {"kind": "measurement", "fields": ["level_mm", "temperature_c"]},
        },
        "fields": {"level_mm": {"unit": "mm"}, "water_mm": {"unit": "mm"}},
        "inventory": {
            "level": "level_mm",
            "table": {"path": "{asset}.csv", "level_unit": "mm", "volume_unit": "m3"},
            "water": "water_mm",
            "temperature": "temperature_c",
            "reference": "15 degC",
            "inlet": "inlet",
            "outlet": "outlet",
        },
        "assets": {tank: {"inventory": keys} for tank, keys in _INVENTORY.items()},
        "movements": {"id": "ticket", "from": "origin", "to": "destination", "posted": "posted"},
        "sources": [
            plant | {"name": "gauges", "table": "readings"},
            plant | {"name": "tickets", "table": "tickets", "carries": "movements"},
        ],
        "reports": {"periods": ["monthly"], "currency": "EUR", "prices": {"diesel": 700, "petrol": 800}},
    }


class Yard:
    def __init__(self, folder, tickets=None, **sections):
        self.folder, self._next = folder, FIRST
        self.unposted = list(TICKETS.values() if tickets is None else tickets)
        self.configure(**sections)
        for tank, table in TABLES.items():
            rows = "".join(f"{level},{volume}\n" for level, volume in table.items())
            (folder / f"{tank}.csv").write_text(f"level_mm,volume_m3\n{rows}")
        self.ask("CREATE TABLE readings (time, tank, level_mm, water_mm, temperature_c, inlet, outlet)")
        self.ask('CREATE TABLE tickets (ticket, start, "end", origin, destination, quantity, posted)')

    @property
    def config(self):
        return self.folder / "site.yaml"

    def copied_to(self, folder):
        twin = copy.deepcopy(self)
        twin.folder = shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        return twin

    def configure(self, **changes):
        """Each is merged into its section."""
        config = _config()
        for name, keys in changes.items():
            config[name] = config[name] | keys if isinstance(config.get(name), dict) else keys
        self.config.write_text(yaml.safe_dump(config))

    def ask(self, query, *arguments):
        with closing(sqlite3.connect(self.folder / "plant.db")) as plant, plant:
            return plant.execute(query, arguments).fetchall()

    def run_until(self, day):
        """The plant goes on to that time, and a new daemon takes what its tables then hold."""
        self.feed_until(day)
        assert run_once(self.config) == {}

    def feed_until(self, day):
        until, readings = at(day), []
        while self._next <= until:
            readings += [_reading(tank, self._next) for tank in TABLES]
            self._next += EVERY
        posted = [paper for paper in self.unposted if paper.posted <= until]
        self.unposted = [paper for paper in self.unposted if paper.posted > until]
        papers = [[str(cell) for cell in paper] for paper in posted]
        with closing(sqlite3.connect(self.folder / "plant.db")) as plant, plant:
            plant.executemany("INSERT INTO readings VALUES (?, ?, ?, ?, ?, ?, ?)", readings)
            plant.executemany("INSERT INTO tickets VALUES (?, ?, ?, ?, ?, ?, ?)", papers)

    def store(self):
        return open_store(load_site(self.config))

    def incidents(self):
        """The daemon's clock is the present, so it also finds that the source has fallen silent."""
        with self.store() as store:
            return [incident for incident in store.incidents() if incident.kind != "silence"]

    def tankwatch(self, *arguments):
        result = CliRunner().invoke(
            app, [*map(str, arguments), "-c", str(self.config)], catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result.output

    def filed(self, name):
        """A CSV file of the reports' folder, by tank."""
        with (self.folder / "reports" / f"{name}.csv").open(encoding="utf-8") as file:
            return {row["asset"]: row for row in csv.DictReader(file)}
