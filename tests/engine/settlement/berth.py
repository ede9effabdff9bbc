"""Two upright tanks with no meter, for 50 days. What moved and what the papers say are told apart."""

from dataclasses import replace

import numpy as np

from monitor.clock import DAY, HOUR
from monitor.config.site import Site
from monitor.engine.replay import Replay
from monitor.ingest.readings import Readings
from monitor.ingest.tickets.ticket import Ticket
from tests.engine.running import START

AREA, DENSITY = 200, 0.8
TIMES = START + 2 * HOUR * np.arange(600)


def day(number):
    return START + round(number * DAY)


class Berth:
    """Each tank takes a cargo or ships one every three days. Add to that, then `replay`."""

    def __init__(self, **config):
        self.stock = {tank: np.full(len(TIMES), 2000.0) for tank in "AB"}
        self.valves = {tank: np.zeros((len(TIMES), 2)) for tank in "AB"}
        self.rates = {tank: np.zeros((len(TIMES), 2)) for tank in "AB"}
        self.papers, self.unread, self.stuck = [], {}, {}
        roles = {name: name for name in ("level", "inlet", "outlet")}
        self.config = {
            "instances": {
                "valves": {"kind": "state", "fields": ["inlet", "outlet"]},
                "live": {"kind": "measurement", "fields": ["level"]},
            },
            "inventory": roles | {"area": AREA, "density": DENSITY},
            "movements": {"posted": "posted"},
        } | config
        for turn in range(16):
            for tank, start in (("A", 3 * turn + 1.02), ("B", 3 * turn + 1.52)):
                ends = (tank, "Barge") if turn % 2 else ("Ship", tank)
                self.papers.append(self.move(f"{tank}{turn}", start, *ends, 300 + 10 * (turn % 5)))

    def move(self, name, start, origin, destination, volume, *, arrives=None, hours=5):
        """Gives the true ticket, which nobody has posted yet."""
        end = day(start) + round(hours * HOUR)
        done = np.clip((TIMES - day(start)) / (end - day(start)), 0, 1)
        for tank, line, change in ((destination, 0, arrives or volume), (origin, 1, -volume)):
            if tank in self.stock:
                self.stock[tank] += done * change
                self.valves[tank][(done > 0) & (done < 1), line] = 1
                self.rates[tank][(done > 0) & (done < 1), line] += abs(change) / hours
        return Ticket(name, day(start), end, origin, destination, volume, posted=end + 4 * HOUR)

    def lose(self, tank, start, volume, days=0.01):
        self.stock[tank] -= volume * np.clip((TIMES - day(start)) / (days * DAY), 0, 1)

    def post(self, ticket, on=None, **changes):
        self.papers.append(replace(ticket, posted=day(on) if on else ticket.posted, **changes))

    def readings(self, until=50):
        rng, parts = np.random.default_rng(3), []
        for tank, stock in self.stock.items():
            level = (stock / AREA + rng.normal(0, 0.0007, len(TIMES))).round(3)
            if tank in self.stuck:
                first, last = np.searchsorted(TIMES, [day(one) for one in self.stuck[tank]])
                level[first:last] = level[first]
            first, last = self.unread.get(tank, (0, 0))
            read = (day(until) >= TIMES) & ~((day(first) < TIMES) & (day(last) > TIMES))
            columns = {"level": level, "inlet": self.valves[tank][:, 0], "outlet": self.valves[tank][:, 1]}
            columns |= dict(zip(("received_rate", "shipped_rate"), self.rates[tank].T, strict=True))
            numbers = np.column_stack([columns[name] for name in Site(**self.config).field_names])
            parts.append(Readings(TIMES[read], np.full(read.sum(), tank, object), numbers[read], None))
        readings = Readings.join(parts)
        return readings[np.argsort(readings.times, kind="stable")]

    def replay(self, until=50):
        versions = [replace(one, serial=serial) for serial, one in enumerate(self.papers, 1)]
        self.replayed = Replay(Site(**self.config), "berth", versions)
        list(self.replayed.run([self.readings(until)]))
        return self.replayed.incidents()
