"""A group, or a single tank, as its settlement sees it."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np

from monitor.alerts.subject import Subject
from monitor.anomaly.bags.encoding import Encoding
from monitor.anomaly.bags.layout import Layout
from monitor.arrays import Ints
from monitor.clock import DAY, MINUTE, span
from monitor.config.site import Site
from monitor.inventory.absences import Absences
from monitor.inventory.equipment import Equipment
from monitor.inventory.samples import Roles

# A settlement takes a tank's last reading in each slot. Tickets are not timed well enough for more.
SLOT = 30 * MINUTE
# The state is kept at each multiple of this.
CHECKPOINT_EVERY = 4 * DAY
_SHORTEST_WARMUP = 3 * DAY
# How long a group waits for a tank whose readings lag. Then it goes on, and reports that it cannot judge.
_LONGEST_WAIT = 3 * DAY

Time = TypeVar("Time", int, Ints)


def slot_end(time: Time) -> Time:
    return -(-time // SLOT) * SLOT


class Pool:
    def __init__(self, site: Site, name: str) -> None:
        assert site.movements
        self.site, self.name, self.tanks = site, name, site.tanks_in(name)
        # What its tickets may name.
        self.places = frozenset([name, *self.tanks])
        self.layouts = [Layout.of(site, tank) for tank in self.tanks]
        self.roles = [Roles.of(site, *tank) for tank in zip(self.tanks, self.layouts, strict=True)]
        self.model, self.is_group = self.layouts[0].model, len(self.tanks) > 1

        settings, every = site.movements, span(site.readings.every)
        self.due, self.slack, self.window = span(settings.due), span(settings.slack), span(settings.window)
        self.since = site.tickets_since
        self.every, self.warmup = every, max(slot_end(self.model.warmup_at(every)), _SHORTEST_WARMUP)
        # A reading is judged `due` late, so what follows it is known. Of that time, a group needs
        # `reach` to find each tank's nearest reading, and `foresight` is the rest.
        known = max(self.due - SLOT, 0)
        self.reach = min(max(every // 2, SLOT), known // 2) if self.is_group else 0
        self.foresight = known - self.reach

    def due_at(self, time: int) -> int:
        """When a reading of that time is judged."""
        return slot_end(time) + self.due

    def horizon_at(self, clock: int) -> int:
        """The end of the last slot that is due by then."""
        return (clock - self.due) // SLOT * SLOT

    def clock_of(self, last_times: Sequence[int], more_to_come: bool) -> int | None:
        """How far it can be settled, given the latest reading of each tank that has any."""
        candidates = [min(last_times)] if len(last_times) == len(self.tanks) else []
        if last_times and not more_to_come:
            candidates.append(max(last_times) - _LONGEST_WAIT)
        return max(candidates, default=None)

    def awaited(self, last_times: Mapping[str, int], absences: Mapping[str, Absences]) -> list[int]:
        """The times for `clock_of`. No reading is waited for of a tank that is out of service."""
        newest = max(last_times.values(), default=0)
        times = dict(last_times)
        for tank, own in absences.items():
            for start, end in own.spans if tank in self.tanks else ():
                if start <= max(times.get(tank, 0) + self.every, newest - _LONGEST_WAIT):
                    times[tank] = max(times.get(tank, 0), min(end, newest))
        return list(times.values())

    def roles_of(self, tank: str) -> Roles:
        return self.roles[self.tanks.index(tank)]

    def subject(self, tank: str) -> Subject:
        layout = self.layouts[self.tanks.index(tank) if tank in self.tanks else 0]
        return Subject(tank, layout, Encoding(np.zeros(len(layout.fields), bool)), self.site)

    @cached_property
    def equipment(self) -> Equipment:
        each = [roles.equipment for roles in self.roles]
        return Equipment(
            sum(one.capacity for one in each),
            static=all(one.static for one in each),
            has_probe=all(one.has_probe for one in each),
            swells=any(one.swells for one in each),
            metered=(True, True),
            valved=tuple(map(all, zip(*(one.valved for one in each), strict=True))),
            gauges=len(each),
            settles=True,
        )

    @cached_property
    def fingerprint(self) -> str:
        """Differs when the same readings and tickets would give other books."""
        tanks = [
            [
                tank,
                {role: layout.fields[column] for role, column in roles.columns.items()},
                roles.gauging.fingerprint,
                roles.problem,
            ]
            for tank, layout, roles in zip(self.tanks, self.layouts, self.roles, strict=True)
        ]
        described = [tanks, self.due, self.slack, self.since, self.warmup, self.reach]
        described += [pair for pair in self.layouts[0].renamed if pair[1] in self.site.inventory_fields]
        return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()
