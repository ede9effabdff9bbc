"""A simulated depot whose readings and tickets fill two SQL tables, and what `replay` makes of it."""

import sqlite3
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import yaml

from monitor.clock import DAY, HOUR, from_datetime
from monitor.config.loader import load_site
from monitor.daemon.metrics import Metrics
from monitor.daemon.service.worker import Worker
from monitor.engine.replay import Replay
from monitor.ingest.tickets.ticket import Ticket
from monitor.simulator.faults import PlannedFault
from monitor.simulator.realistic.depot.layout import LAYOUT
from monitor.simulator.realistic.depot.paperwork import Paperwork
from monitor.simulator.realistic.depot.site import simulate_depot
from monitor.simulator.recording import START
from monitor.store.store import open_store
from tests.daemon.bench import run_once
from tests.daemon.plant import QUICK_START

DAYS, WARM = 40, 15
FAULTS = (
    PlannedFault("short_delivery", tank=0, day=20, size=0.04),
    PlannedFault("theft", tank=3, day=22.3, size=25),
    PlannedFault("theft", tank=1, day=24, size=20),
    PlannedFault("unbooked_truck", tank=2, day=28, size=30),
    PlannedFault("slow_leak", tank=3, day=32, size=4),
    PlannedFault("unbooked_truck", tank=2, day=37, size=30),
)


def at(day):
    return from_datetime(START) + round(day * DAY)


@cache
def story(seed=0):
    """Much of its paper is late or mistyped. A seeming theft from T204 at rest gets a ticket in the end."""
    depot = simulate_depot(
        LAYOUT[:4], DAYS, faults=FAULTS, seed=seed, paperwork=Paperwork(late=4, mistyped=4)
    )
    drawn = Ticket("DRAWN", at(22.3), at(22.3) + HOUR // 2, "T204", "Airfield", 25.0, posted=at(26))
    tickets = sorted([*depot.tickets, drawn], key=lambda ticket: ticket.posted)
    return replace(depot, tickets=tuple(replace(one, serial=n) for n, one in enumerate(tickets)))


@cache
def replayed(seed=0):
    with TemporaryDirectory() as folder:
        replay = Replay(story(seed).site_in(Path(folder)), "depot", story(seed).tickets)
        for _ in replay.run([story(seed).readings()]):
            pass
        return replay.incidents()


def is_withdrawn(incident):
    return incident.message.startswith("Explained by")


class Plant:
    def __init__(self, folder, seed=0, **sections):
        self.folder, self.config, self._depot = folder, folder / "site.yaml", story(seed)
        database = {"type": "sql", "url": "sqlite:///plant.db", "every": "200ms"}
        sources = [
            database | {"name": "gauges", "table": "readings"},
            database | {"name": "tickets", "table": "tickets", "carries": "movements"},
        ]
        self.settings = self._depot.config | {"sources": sources} | QUICK_START
        self.configure(**sections)
        self._depot.write_tables(folder)
        self._unsent = {"readings": self._depot.table, "tickets": self._depot.ticket_table()}
        for name, rows in self._unsent.items():
            self.execute(f"CREATE TABLE {name} ({', '.join(map(repr, rows.columns))})")

    def configure(self, **sections):
        """None removes a section."""
        self.settings = {name: keys for name, keys in (self.settings | sections).items() if keys is not None}
        self.config.write_text(yaml.safe_dump(self.settings, sort_keys=False))

    def execute(self, statement, rows=((),)):
        with closing(sqlite3.connect(self.folder / "plant.db", timeout=60)) as plant, plant:
            plant.executemany(statement, rows)

    def post_until(self, day, table="tickets"):
        self._send("tickets", table, pl.col("posted").dt.epoch("us") <= at(day))

    def gauge_until(self, day):
        self._send("readings", "readings", pl.col("time").dt.epoch("us") <= at(day))

    def go_on_until(self, day):
        self.post_until(day)
        self.gauge_until(day)

    def _send(self, name, table, is_due):
        due, self._unsent[name] = self._unsent[name].filter(is_due), self._unsent[name].filter(~is_due)
        rows = due.with_columns(pl.col(pl.Datetime).dt.strftime("%Y-%m-%dT%H:%M:%SZ")).rows()
        self.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * due.width)})", rows)

    def run_until(self, *days):
        """At each, a new daemon takes what the tables then hold."""
        for day in days:
            self.go_on_until(day)
            assert run_once(self.config) == {}

    def store(self):
        return open_store(load_site(self.config))

    @contextmanager
    def worker(self):
        """Its models are not saved at the end, as after a crash."""
        with self.store() as store:
            worker = Worker(store, Metrics())
            with closing(worker.feeds[0]):
                yield worker

    def incidents(self):
        """The daemon's clock is the present, so it also finds that the gauges have fallen silent."""
        with self.store() as store:
            return [incident for incident in store.incidents() if incident.kind != "silence"]
