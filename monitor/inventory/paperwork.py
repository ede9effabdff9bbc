"""What the tickets say has moved into and out of some tanks, and how well they say when."""

from collections.abc import Collection, Iterable

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.ingest.tickets.ticket import Ticket

# Half way through a ticket, what has moved is known to half of this part of it: pumps start, stop and vary.
UNEVEN = 0.3


class Paperwork:
    """`places` are the names that tickets give those tanks. Results have a column for each line.

    A step runs from one of the `edges` to the next. Each ticket is spread evenly over its time.
    """

    def __init__(self, tickets: Iterable[Ticket], places: Collection[str], slack: int) -> None:
        self.tickets = [one for one in tickets if one.origin in places or one.destination in places]
        self._slack = slack
        rows = [(t.start, t.end, t.destination in places, t.origin in places) for t in self.tickets]
        table = np.array(rows, np.int64).reshape(-1, 4)
        self._start, self._end, self._uses = table[:, 0], table[:, 1], table[:, 2:].astype(bool)
        # A transfer within a group leaves its stock as it is.
        self._counts = self._uses & ~self._uses[:, ::-1]
        self._length = np.maximum(self._end - self._start, 1)
        self._volume = np.array([one.volume_m3 for one in self.tickets], float)
        self._mass = np.array([one.mass_t for one in self.tickets], float)

    def flows(self, edges: Ints, density: Floats) -> Floats:
        """In m³. `density` is that of each step."""
        ticket, step = self._steps(edges, 0)
        share = self._share(ticket, edges[step + 1]) - self._share(ticket, edges[step])
        moved = share * self._quantity(ticket, density[step])
        return _by_line(step, moved[:, None] * self._counts[ticket], len(edges) - 1)

    def covers(self, edges: Ints, reach: int) -> Bools:
        """Whether a ticket may have been under way in the step, or within `reach` of it."""
        ticket, step = self._steps(edges, self._slack + reach)
        return _by_line(step, self._uses[ticket] * 1.0, len(edges) - 1) > 0

    def ends_in(self, edges: Ints) -> Bools:
        return np.asarray(np.diff(np.searchsorted(np.sort(self._end), edges, "right")) > 0)

    def doubt(self, times: Ints, spread: Ints, density: Floats) -> Floats:
        """The standard deviation of the tickets' total at each time; 0 while none is under way.

        `spread` is how far from that time the gauges of a group were read.
        """
        margin = self._slack + int(spread.max(initial=0))
        ticket, row = _pairs(
            np.searchsorted(times, self._start - margin), np.searchsorted(times, self._end + margin)
        )
        off = self._slack + spread[row]
        under_way = (times[row] > self._start[ticket] - off) & (times[row] < self._end[ticket] + off)
        share, mistimed = self._share(ticket, times[row]), np.minimum(off / self._length[ticket], 1) / 2
        variance = self._quantity(ticket, density[row]) ** 2 * (mistimed**2 + UNEVEN**2 * share * (1 - share))
        return np.sqrt(np.bincount(row, variance * under_way, len(times)))

    def during(self, line: int, start: int, end: int) -> list[Ticket]:
        """Those that may have been under way through the line between the times."""
        near = self._counts[:, line] & (self._end + self._slack > start) & (self._start - self._slack < end)
        return [self.tickets[index] for index in np.flatnonzero(near)]

    def _steps(self, edges: Ints, margin: int) -> tuple[Ints, Ints]:
        first = np.maximum(np.searchsorted(edges, self._start - margin, "right") - 1, 0)
        after = np.searchsorted(edges, self._start + self._length + margin)
        return _pairs(first, np.minimum(after, len(edges) - 1))

    def _share(self, ticket: Ints, times: Ints) -> Floats:
        return np.asarray(np.clip((times - self._start[ticket]) / self._length[ticket], 0, 1))

    def _quantity(self, ticket: Ints, density: Floats) -> Floats:
        """A mass of unknown density counts as water, so that no oil matches it, and neither does nothing."""
        volume = self._volume[ticket]
        return np.where(np.isnan(volume), self._mass[ticket] / np.where(density > 0, density, 1), volume)


def _pairs(first: Ints, after: Ints) -> tuple[Ints, Ints]:
    """Each ticket's index, once with each row from its `first` up to its `after`."""
    counts = np.maximum(after - first, 0)
    ticket = np.repeat(np.arange(len(first)), counts)
    return ticket, np.arange(len(ticket)) + (first + counts - np.cumsum(counts))[ticket]


def _by_line(step: Ints, amounts: Floats, steps: int) -> Floats:
    return np.column_stack([np.bincount(step, line, steps) for line in amounts.T]).astype(float)
