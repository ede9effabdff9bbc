"""A working tank of any size and reading rate. Times are days since the first reading, and volumes m³."""

from dataclasses import dataclass, replace

import numpy as np

from monitor.clock import DAY
from monitor.config.site import Site
from monitor.engine.fleet import Fleet
from monitor.ingest.readings import Readings
from tests.engine.running import START, incidents_of

LOSSES = ("sudden_loss", "slow_loss", "transfer_mismatch")
HEIGHT, EXPANSION, MINUTE = 12, 0.0009, 1 / 1440


@dataclass(frozen=True)
class Design:
    area: float = 150
    minutes: int = 120
    days: float = 60
    warmup: float = 14
    # Two shipments of about `parcel` m and then a receipt of both, one every `pause` days.
    parcel: float = 0.9
    pause: float = 3
    pumping_hours: float = 7
    noise_mm: float = 0.6
    tick_mm: float = 1
    # Of: meters, valves, probe.
    lacks: str = ""
    seed: int = 0

    def __str__(self):
        return f"{self.area:g}m2-{self.minutes}min"

    def but(self, **changes):
        return replace(self, **changes)


SMALL = Design(area=28, minutes=60, parcel=1.4, pause=2.5, pumping_hours=4, seed=1)
MEDIUM = Design(seed=2)
LARGE = Design(area=900, minutes=240, parcel=0.7, pause=4, pumping_hours=13, noise_mm=0.9, seed=3)
BRISK = Design(area=320, minutes=15, parcel=1.1, pause=3.5, pumping_hours=5, noise_mm=0.8, seed=4)
DESIGNS = (SMALL, MEDIUM, LARGE, BRISK)


@dataclass(frozen=True)
class Transfer:
    meter: str
    start: float
    end: float
    volume: float

    @property
    def middle(self):
        return (self.start + self.end) / 2


class Tank:
    """Edit the truth, or what `columns` gives, and then `run` it."""

    def __init__(self, design, **inventory):
        self.design, self.inventory = design, inventory
        # What happens in the tank does not depend on how often it is read.
        plant, instruments = np.random.default_rng(design.seed).spawn(2)
        self.day = day = np.arange(round(design.days / (design.minutes * MINUTE))) * design.minutes * MINUTE
        self.stock = np.full(len(day), 0.7 * HEIGHT * design.area)
        self.temperature = 13 + 2.5 * np.sin(day / 11 + plant.uniform(0, 7)) + 0.25 * np.sin(2 * np.pi * day)
        if "probe" in design.lacks:
            self.temperature[:] = 20
        self.gauge_error = instruments.normal(0, design.noise_mm / 1000, len(day))
        self.probe_error = instruments.normal(0, 0.04, len(day))
        self.totals = {"received": np.full(len(day), 71_300.0), "shipped": np.full(len(day), 68_450.0)}
        self.valves = {meter: np.zeros(len(day)) for meter in self.totals}
        self.transfers = []
        for turn in range(int(design.days / design.pause) if design.parcel else 0):
            start, parcel = (turn + plant.uniform(0.1, 0.3)) * design.pause, design.parcel * design.area
            if turn % 3 < 2:
                self.transfer("shipped", start, parcel * plant.uniform(0.7, 1.3))
            else:
                self.transfer("received", start, sum(earlier.volume for earlier in self.transfers[-2:]))

    def transfer(self, meter, start, volume):
        transfer = Transfer(meter, start, start + self.design.pumping_hours / 24, volume)
        self.transfers.append(transfer)
        self.totals[meter] += volume * self.progress(start, transfer.end)
        self.stock += (volume if meter == "received" else -volume) * self.progress(start, transfer.end)
        self.valves[meter][self.during(start, transfer.end)] = 1

    def progress(self, start, end):
        return np.clip((self.day - start) / (end - start), 0, 1)

    def during(self, start, end=np.inf):
        return (start <= self.day) & (self.day < end)

    def row(self, day):
        """Of the first reading from that day on."""
        return int(np.searchsorted(self.day, day))

    def transfers_after(self, day, meter=None):
        return [item for item in self.transfers if item.start > day and meter in (None, item.meter)]

    def rest_after(self, day):
        """Midway between the next two transfers."""
        first, second, *_ = self.transfers_after(day)
        return (first.end + second.start) / 2

    def mm(self, millimetres):
        return millimetres / 1000 * self.design.area

    def steal(self, day, volume, minutes=1):
        self.stock -= volume * self.progress(day, day + minutes * MINUTE)

    def leak(self, day, daily, until=None):
        """Returns all that it loses."""
        lost = daily * (np.clip(self.day, day, until) - day)
        self.stock -= lost
        return lost[-1]

    def miscount(self, meter, error, since=0, until=np.inf):
        """A positive error reads high."""
        counted = np.diff(self.totals[meter], prepend=self.totals[meter][0])
        self.totals[meter] += error * np.cumsum(counted * self.during(since, until))

    def columns(self):
        design, tick = self.design, self.design.tick_mm / 1000
        level = self.stock * (1 + EXPANSION * (self.temperature - 20)) / design.area + self.gauge_error
        columns = {"level": (level / tick).round() * tick, "density": np.full(len(level), 0.83)}
        if "probe" not in design.lacks:
            columns["temperature"] = (self.temperature + self.probe_error).round(2)
        if "meters" not in design.lacks:
            columns |= {meter: total.round(3) for meter, total in self.totals.items()}
        if "valves" not in design.lacks:
            columns |= {"inlet": self.valves["received"].copy(), "outlet": self.valves["shipped"].copy()}
        return columns

    def site(self, columns):
        """Each column is named for its role."""
        groups = {
            "measurement": ("level", "ullage", "volume", "temperature"),
            "setting": ("density", "expansion"),
            "state": ("inlet", "outlet"),
        }
        present = {kind: [name for name in names if name in columns] for kind, names in groups.items()}
        constants = {"expansion": EXPANSION} if "temperature" in columns else {}
        constants |= {} if "volume" in columns else {"area": self.design.area}
        config = {
            "readings": {"every": f"{self.design.minutes}min"},
            "instances": {kind: {"kind": kind, "fields": names} for kind, names in present.items() if names},
            "fields": {name: {"range": [0, HEIGHT + 2]} for name in ("level", "ullage") if name in columns},
            "inventory": constants | {name: name for name in columns} | self.inventory,
            "model": {"warmup": self.row(self.design.warmup)},
        }
        return Site.model_validate(config)

    def run(self, columns=None, silent=None):
        """No reading arrives in the rows that are `silent`."""
        columns = columns or self.columns()
        site, times = self.site(columns), START + np.rint(self.day * 1440).astype(np.int64) * (DAY // 1440)
        numbers = np.column_stack([columns[name] for name in site.field_names])
        readings = Readings(times, np.full(len(times), "A", object), numbers)
        return Watched(site, readings if silent is None else readings[~silent])


class Watched:
    """What the engine made of some readings."""

    def __init__(self, site, readings):
        self.fleet = Fleet(site)
        outcome = self.fleet.process(readings)
        self.incidents, self.ledger = incidents_of(outcome), outcome.scores.ledger
        self.as_raised = [change.incident for change in outcome.changes if change.state == "raised"]
        self.losses, self.faults = self.of(*LOSSES), self.of("sensor_fault")
        # All that speak of product, and those of them that were not withdrawn.
        self.claims = self.of(*LOSSES, "gain")
        self.standing = [item for item in self.claims if item.lost_m3]

    def of(self, *kinds):
        return [item for item in self.incidents if item.kind in kinds]

    def learned(self, asset="A"):
        return self.fleet.learned(asset)


def day_of(time):
    return (time - START) / DAY


def told(incidents):
    """Short enough for the message of a failed test."""
    return [(item.kind, round(day_of(item.raised), 2), item.lost_m3) for item in incidents]


def raised_within(incidents, start, days):
    return [item for item in incidents if start <= day_of(item.raised) <= start + days]


def assert_one_loss(incidents, start, volume, within=0.5, rel=0.15, kinds=LOSSES):
    """These incidents are that loss, raised in time and at about its size, and nothing else."""
    wanted = f"{volume:.3f} m³ from day {start:.2f} gave {told(incidents)}"
    assert len(incidents) == 1, wanted
    (loss,) = incidents
    assert loss.kind in kinds and raised_within(incidents, start, within), wanted
    assert abs(loss.lost_m3 / volume - 1) <= rel, wanted
    return loss
