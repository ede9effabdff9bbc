"""Run readings through the engine, and build small tanks by hand."""

from dataclasses import replace

import numpy as np
import polars as pl

from monitor.clock import DAY, HOUR
from monitor.config.site import Site
from monitor.engine.fleet import Fleet
from monitor.ingest.readings import Readings

START = 20_000 * DAY


def incidents_of(*outcomes):
    """Each incident as it stood last, oldest first."""
    latest = {}
    for outcome in outcomes:
        latest |= {
            item.id: item for item in (*(change.incident for change in outcome.changes), *outcome.open)
        }
    return sorted(latest.values(), key=lambda item: (item.raised, item.asset, item.kind))


def watch(terminal):
    return incidents_of(Fleet(terminal.site()).process(terminal.readings()))


def with_instruments(terminal, change):
    """`change(columns, rng)` edits each tank's columns in place; the volume then follows the level."""
    rng, tanks = np.random.default_rng(0), []
    for tank in terminal.table.partition_by("tank"):
        columns = {name: tank[name].to_numpy().astype(float) for name in tank.columns[2:]}
        area = np.median(columns["volume_m3"] / columns["level_m"])
        change(columns, rng)
        columns["volume_m3"] = columns["level_m"] * area
        tanks.append(tank.select("time", "tank").with_columns(**columns))
    return replace(terminal, table=pl.concat(tanks).sort("time", "tank"))


def without_roles(terminal, *roles):
    inventory = {role: field for role, field in terminal.config["inventory"].items() if role not in roles}
    return replace(terminal, config=terminal.config | {"inventory": inventory})


def readings_of(site, columns, every=2 * HOUR, asset="A"):
    """Cells may be numbers, None or words."""
    cells = np.array([list(columns[name]) for name in site.field_names], object).T
    is_word = np.vectorize(lambda cell: isinstance(cell, str))(cells)
    numbers = np.ascontiguousarray(np.where(is_word, None, cells).astype(float))
    times = START + every * np.arange(len(cells))
    words = np.where(is_word, cells, None) if is_word.any() else None
    return Readings(times, np.full(len(cells), asset, object), numbers, words)


class IdleTank:
    """200 m² of a product that expands by 0.1% a degree, at rest for 40 days. Edit it, then `run` it."""

    AREA, DENSITY = 200, 0.8

    def __init__(self, count=480, **config):
        rng, hours = np.random.default_rng(1), 2 * np.arange(count)
        self.stock = np.full(count, 2000.0)
        self.temperature = 15 + 2 * np.sin(hours / 90) + 0.2 * np.sin(hours * np.pi / 12)
        self.gauge_error = rng.normal(0, 0.0005, count)
        self.probe_error = rng.normal(0, 0.03, count)
        self.fields = {name: np.zeros(count) for name in ("inlet", "outlet", "received", "shipped")}
        self.fields["density"] = np.full(count, self.DENSITY)
        roles = {name: name for name in ("level", "temperature", *self.fields)}
        self.config = {
            "instances": {
                "valves": {"kind": "state", "fields": ["inlet", "outlet"]},
                "product": {"kind": "setting", "fields": ["density"]},
                "live": {"kind": "measurement", "fields": ["level", "temperature"]},
            },
            "fields": {"level": {"range": [0, 20]}},
            "inventory": roles | {"area": self.AREA, "expansion": 0.001},
        } | config

    def columns(self):
        level = self.stock * (1 + 0.001 * (self.temperature - 20)) / self.AREA + self.gauge_error
        return self.fields | {
            "level": level.round(3),
            "temperature": (self.temperature + self.probe_error).round(2),
        }

    def run(self, columns=None):
        self.site = Site.model_validate(self.config)
        self.fleet = Fleet(self.site)
        self.outcome = self.fleet.process(readings_of(self.site, columns or self.columns()))
        return incidents_of(self.outcome)

    def ledger(self, column):
        return self.outcome.scores.ledger[column]

    def transfer(self, row, steps, metered, arrived=None):
        """Positive amounts are receipts."""
        done = np.clip((np.arange(len(self.stock)) - row + 1) / steps, 0, 1)
        valve, meter = ("inlet", "received") if metered > 0 else ("outlet", "shipped")
        self.stock += done * (metered if arrived is None else arrived)
        self.fields[meter] += done * abs(metered)
        self.fields[valve][row : row + steps - 1] = 1


def at(row):
    return START + row * 2 * HOUR


def kinds(incidents):
    return [incident.kind for incident in incidents]
