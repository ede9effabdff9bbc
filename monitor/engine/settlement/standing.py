"""A gauge that stands while its tickets say that product moves. In a group, the sum would not show which."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from monitor.arrays import Bools, Ints
from monitor.clock import DAY
from monitor.engine.settlement.pool import Pool
from monitor.engine.settlement.rows import Rows
from monitor.inventory.causes import MOST_TABLE_ERROR
from monitor.inventory.instruments import LINING_UP
from monitor.inventory.noise import SMALL
from monitor.inventory.paperwork import Paperwork
from monitor.inventory.state import INLET, OUTLET

# How far back tickets are held against a standing gauge.
LOOKBACK = 3 * DAY
# As a part of the stock, a centimetre in ten metres: more than a deadband and the weather account for.
_LEAST = 1e-3


@dataclass(frozen=True)
class Stuck:
    tank: int
    gauge: float
    since: int
    found: int
    # What the tickets have moved, and the gauge has not shown.
    missed: float
    # The reading at which it moved again.
    freed: int | None = None


@dataclass
class Standing:
    # For each tank: its gauge's value, since when, and the other arguments of its `Stuck` if it is that.
    gauges: list[float | None]
    since: list[int]
    stuck: list[tuple[int, float] | None]
    # And since when the valve of each line has been open, or 0.
    opened: list[list[int]]
    # At the last reading with no ticket under way: its time, the book error, the flow so far, and the stock.
    rested: list[float]

    @classmethod
    def new(cls, pool: Pool) -> Self:
        count = len(pool.tanks)
        return cls([None] * count, [0] * count, [None] * count, [[0, 0] for _ in pool.tanks], [])

    def check(self, pool: Pool, paperwork: Paperwork, rows: Rows) -> tuple[Bools, list[Stuck]]:
        """Which rows a stuck gauge spoils, and each such gauge that is stuck now or was in these rows."""
        spoiled, found = np.zeros(rows.due, bool), []
        differences = list(self._differences(rows))
        for tank in range(len(pool.tanks)):
            gauge, times = rows.each["gauge"][tank], rows.times
            moved = gauge != np.append(np.array(self.gauges[tank], float), gauge[:-1])
            since = np.maximum.accumulate(np.where(moved, times, self.since[tank]))
            onsets, end = [], 0
            if before := self.stuck[tank]:
                onsets.append((0, Stuck(tank, self.gauges[tank] or 0.0, self.since[tank], *before)))
            for row, rested, error in differences:
                if not moved[row] and _explains(pool, paperwork, rows, tank, row, since, rested, error):
                    onsets.append(
                        (row, Stuck(tank, float(gauge[row]), int(since[row]), int(times[row]), error))
                    )
            for row, missed in self._lined_up(pool, paperwork, rows, tank, since):
                onsets.append((row, Stuck(tank, float(gauge[row]), int(since[row]), int(times[row]), missed)))
            self.stuck[tank] = None
            for row, stuck in sorted(onsets, key=lambda onset: onset[0]):
                if row >= end:
                    end = row + int(np.argmax(np.append(moved[row : rows.due], True)))
                    spoiled[row:end] = True
                    freed = int(times[end]) if end < rows.due else None
                    found.append(replace(stuck, freed=freed))
                    self.stuck[tank] = None if freed else (stuck.found, stuck.missed)
            if rows.due:
                self.gauges[tank], self.since[tank] = float(gauge[rows.due - 1]), int(since[rows.due - 1])
        return spoiled, found

    def _lined_up(
        self, pool: Pool, paperwork: Paperwork, rows: Rows, tank: int, since: Ints
    ) -> Iterator[tuple[int, float]]:
        """The rows at which it stands behind an open valve in mid-ticket, and the flow that it missed."""
        own, times = rows.each[tank][: rows.due], rows.times[: rows.due]
        tickets = Paperwork(paperwork.tickets, [pool.tanks[tank]], pool.slack)
        for line in (INLET, OUTLET):
            is_open = abs(own["valves"][:, line]) > 0
            opens = is_open & ~np.append(self.opened[tank][line] > 0, is_open)[:-1]
            opened = np.maximum.accumulate(np.where(opens, times, self.opened[tank][line]))
            start = np.maximum(np.maximum(opened, since[: rows.due]), times - LOOKBACK)
            stands = np.flatnonzero(is_open & (times - start >= LINING_UP)).tolist()
            # A rack's outlet stands open all day, and its tickets name no tank.
            is_ticketed = stands and tickets.during(line, start[stands[0]], times[stands[-1]])
            for row in stands if is_ticketed else ():
                edges = np.maximum.accumulate([start[row] + pool.slack, times[row] - pool.slack])
                missed = float(tickets.flows(edges, own["density"][row : row + 1])[0, line])
                if missed > _LEAST * own["standard"][row] and own["observed"][row] > 0:
                    yield row, missed if line == OUTLET else -missed
            if rows.due:
                self.opened[tank][line] = int(opened[-1] * is_open[-1])

    def _differences(self, rows: Rows) -> Iterator[tuple[int, int, float]]:
        """The rows at rest whose book error has plainly changed: since when, and by how much."""
        at_rest = np.flatnonzero(rows.samples["doubt"] == 0)
        if not len(at_rest):
            return
        samples, (received, shipped) = rows.samples[at_rest], rows.samples["totals"][at_rest].T
        stock = samples["standard"]
        net = stock - rows.restated[at_rest]
        books = np.column_stack([rows.times[at_rest], net - received + shipped, received + shipped, net])
        books = np.vstack([self.rested or books[0], books])
        self.rested = books[-1].tolist()
        _, errors, flows, changes = np.diff(books, axis=0).T
        least = _LEAST * stock + MOST_TABLE_ERROR * flows
        # What goes on is a movement whose ticket is still to come.
        goes_on = (np.sign(errors) * changes > least) & (np.sign(errors) * samples["ahead"] > least)
        same_books = rows.away_until[at_rest] < books[:-1, 0]
        for index in np.flatnonzero((abs(errors) > least) & ~goes_on & same_books):
            yield int(at_rest[index]), int(books[index, 0]), float(errors[index])


def _explains(
    pool: Pool, paperwork: Paperwork, rows: Rows, tank: int, row: int, since: Ints, rested: int, error: float
) -> bool:
    """Tickets that may be this tank's ran while its gauge stood, and could make up the error."""
    own, time = rows.each[tank], int(rows.times[row])
    tickets = Paperwork(paperwork.tickets, {pool.name, pool.tanks[tank]}, pool.slack)
    start = max(rested, time - LOOKBACK)
    stood = min(max(int(since[row]) + pool.slack + pool.reach, start), time)
    flows = tickets.flows(np.array([start, stood, time]), np.full(2, own["density"][row]))
    before, meanwhile = flows[:, OUTLET if error > 0 else INLET]
    if meanwhile < _LEAST * own["standard"][row] or abs(error) > (1 + SMALL) * (before + meanwhile):
        return False
    # A gauge that goes on from here by a small step is alive, and it is the ticket that is wrong.
    foreseen = own[row : np.searchsorted(rows.times, time + pool.foresight, "right")]
    woken = foreseen["observed"][foreseen["gauge"] != own["gauge"][row]]
    return not len(woken) or bool(abs(woken[0] - own["observed"][row]) > SMALL * abs(error))
