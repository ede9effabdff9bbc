"""What a settlement looks back on. A replay keeps it in memory, and the daemon in the store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from monitor.alerts.incident import Incident
from monitor.arrays import Floats, Ints
from monitor.engine.settlement.pool import slot_end
from monitor.ingest.tickets.ticket import Ticket
from monitor.inventory.absences import Absences
from monitor.inventory.ledger import blank_ledger, is_booked
from monitor.inventory.samples import Roles
from monitor.records import Records


@dataclass(frozen=True)
class Track:
    """One tank's readings in order of time, with the entries of its prompt balance."""

    times: Ints
    numbers: Floats
    ledger: Records

    def __getitem__(self, rows: Ints | slice) -> "Track":
        # Indexing would copy the entries field by field.
        ledger = self.ledger[rows] if isinstance(rows, slice) else self.ledger.take(rows)
        return Track(self.times[rows], self.numbers[rows], ledger)

    def __add__(self, later: "Track") -> "Track":
        return Track(*map(np.concatenate, zip(vars(self).values(), vars(later).values(), strict=True)))

    def between(self, after: int, until: int) -> "Track":
        return self[slice(*self.times.searchsorted([after, until], "right"))]

    def nearest(self, times: Ints) -> "Track":
        """A reading for each of the times. With none to choose from, they are blank and long past."""
        if not len(self.times):
            numbers = np.full((len(times), self.numbers.shape[1]), np.nan)
            return Track(np.zeros_like(times), numbers, blank_ledger(len(times)))
        later = np.minimum(np.searchsorted(self.times, times), len(self.times) - 1)
        earlier = np.maximum(later - 1, 0)
        is_earlier = abs(self.times[earlier] - times) <= abs(self.times[later] - times)
        return self[np.where(is_earlier, earlier, later)]

    def booked(self) -> "Track":
        return self[np.flatnonzero(is_booked(self.ledger))]

    def thinned(self, roles: Roles) -> "Track":
        """The last reading in each slot. It takes over a value that is sent seldom, such as a density."""
        slots, rows = slot_end(self.times), np.arange(len(self.times))
        last = rows[np.diff(slots, append=np.iinfo(np.int64).max // 2) > 0]
        if len(last) == len(rows):
            return self
        thinned = self[last]
        for column in (roles.columns[role] for role in roles.carried):
            sent = np.maximum.accumulate(np.where(np.isnan(self.numbers[:, column]), 0, rows))[last]
            thinned.numbers[:, column] = np.where(
                slots[sent] == slots[last], self.numbers[sent, column], np.nan
            )
        return thinned


class Past(Protocol):
    """Of one pool. A range leaves out `after`, and includes `until`."""

    # Of the last version of a ticket that it knows.
    serial: int

    def first_times(self) -> Mapping[str, int]:
        """Of the readings of each tank that has any."""

    def track(self, tank: str, after: int, until: int) -> Track:
        """Thinned."""

    def absences(self, tank: str) -> Absences: ...

    def retired_after(self, tank: str) -> int | None:
        """The time of its last reading, if it is retired."""

    def tickets(self, start: int, end: int) -> Sequence[Ticket]:
        """Every version of the tickets that were, in some version, under way between those times."""

    def news(self, serial: int, after: int, until: int) -> Sequence[Ticket]:
        """Every version of the tickets with one that came after `serial`, or was posted in the range."""

    def incidents(self, since: int) -> Sequence[Incident]:
        """Those of its tanks' prompt judgement that had not cleared by then."""

    def checkpoint(self, time: int) -> dict[str, Any] | None: ...
