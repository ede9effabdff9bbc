"""Cut a pool's history into stretches, each of which holds its tickets whole."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from monitor.arrays import Bools
from monitor.clock import DAY, NEVER
from monitor.ingest.tickets.ticket import Ticket
from monitor.inventory.matching.gauged import Gauged

# A rack that never rests chains its tickets without end. A chain is cut day by day once it is longer
# than this, and than so many steps: between daily dips, a cut would cost more doubt than it is worth.
LONGEST_CHAIN, _MOST_STEPS = 2 * DAY, 12
# A cut is made only where no more than this part of the day's quantity could lie on its wrong side.
_MOST_DOUBT = 0.1


class Leg(NamedTuple):
    """One end of a ticket. A transfer has two."""

    ticket: Ticket
    # The tank or group that it names, and the tanks that this may mean.
    place: str
    tanks: Sequence[str]
    is_receipt: bool
    # NaN for a mass whose density is not known.
    volume_m3: float

    @property
    def party(self) -> str:
        return self.ticket.party or (self.ticket.origin if self.is_receipt else self.ticket.destination)

    @property
    def middle(self) -> int:
        return (self.ticket.start + self.ticket.end) // 2


class Span(NamedTuple):
    """From one of a tank's believed readings to a later one."""

    tank: str
    first: int
    last: int
    start: int
    end: int


def span_of(tank: str, gauged: Gauged, first: int, last: int) -> Span:
    return Span(tank, first, last, int(gauged.times[first]), int(gauged.times[last]))


@dataclass(frozen=True)
class Stretch:
    spans: Sequence[Span]
    legs: Sequence[Leg] = ()
    # How much of a ticket may lie on the other side of a cut, in m³.
    doubt: float = 0.0
    # Its tickets, or those of the chain that it was cut from, are of several parties.
    is_shared: bool = False

    @cached_property
    def start(self) -> int:
        return min([span.start for span in self.spans] + [leg.ticket.start for leg in self.legs])

    @cached_property
    def end(self) -> int:
        return max([span.end for span in self.spans] + [leg.ticket.end for leg in self.legs])

    def touches(self, start: int, end: int) -> bool:
        return self.end >= start and self.start <= end


def joined(stretches: Sequence[Stretch]) -> Stretch:
    """Spans that touch become one, so that the reading between them adds no noise."""
    spans: list[Span] = []
    for span in sorted(span for stretch in stretches for span in stretch.spans):
        if spans and spans[-1].tank == span.tank and span.first <= spans[-1].last:
            spans[-1] = spans[-1]._replace(
                last=max(spans[-1].last, span.last), end=max(spans[-1].end, span.end)
            )
        else:
            spans.append(span)
    legs = sorted((leg for stretch in stretches for leg in stretch.legs), key=lambda leg: leg.ticket.start)
    is_shared = any(stretch.is_shared for stretch in stretches) or len({leg.party for leg in legs}) > 1
    return Stretch(spans, legs, sum(stretch.doubt for stretch in stretches), is_shared)


def chains(stretches: Sequence[Stretch], *, touching: bool) -> list[list[Stretch]]:
    """Those that share a step of some tank, or with `touching` a reading, however indirectly."""
    heads = list(range(len(stretches)))

    def head_of(number: int) -> int:
        while heads[number] != number:
            heads[number] = heads[heads[number]]
            number = heads[number]
        return number

    tank, reach, previous = None, 0, 0
    for span, number in sorted((span, n) for n, stretch in enumerate(stretches) for span in stretch.spans):
        if span.tank == tank and span.first < reach + touching:
            heads[head_of(number)], reach = head_of(previous), max(reach, span.last)
        else:
            tank, reach = span.tank, span.last
        previous = number
    found = defaultdict(list)
    for number, stretch in enumerate(stretches):
        found[head_of(number)].append(stretch)
    return list(found.values())


class Placed:
    """A pool's legs, each between the readings of its tanks that lie around it."""

    def __init__(self, legs: Sequence[Leg], gauges: Mapping[str, Gauged], slack: int) -> None:
        self._legs, self._gauges, self._slack = legs, gauges, slack
        starts = np.array([leg.ticket.start for leg in legs], np.int64)
        ends = np.array([leg.ticket.end for leg in legs], np.int64)
        self._starts, self._ends = starts.copy(), ends.copy()
        # By tank: each leg's first and last reading, and whether a leg lies in each step.
        self._rows: dict[str, list[tuple[int, int]]] = {}
        self.covered: dict[str, Bools] = {}
        for tank, gauged in gauges.items():
            times = gauged.times
            firsts, lasts = times.searchsorted(starts - slack, "right") - 1, times.searchsorted(ends + slack)
            # With no slack, a ticket of no length may lie on a reading.
            firsts, lasts = np.maximum(np.minimum(firsts, lasts - 1), 0), np.minimum(lasts, len(times) - 1)
            self._rows[tank] = list(zip(firsts.tolist(), lasts.tolist(), strict=True))
            own = np.array([tank in leg.tanks for leg in legs], bool) & (firsts < lasts)
            begun, ended = (np.bincount(rows[own], minlength=len(times)) for rows in (firsts, lasts))
            self.covered[tank] = np.cumsum(begun - ended)[:-1] > 0
            self._starts[own] = np.minimum(self._starts[own], times[firsts[own]])
            self._ends[own] = np.maximum(self._ends[own], times[lasts[own]])

    def stretches(self, start: int, end: int) -> list[Stretch]:
        """At least those that touch that time. Tickets in one step cannot be told apart, so share one."""
        alone = [Stretch(self._spans(number), [self._legs[number]]) for number in self._linked_to(start, end)]
        wholes = map(joined, chains(alone, touching=False))
        return [part for whole in wholes for part in _by_day(whole, self._gauges, self._slack)]

    def _linked_to(self, start: int, end: int) -> list[int]:
        """The legs that touch that time, or each other, however indirectly."""
        order = np.argsort(self._starts)
        starts, ends = self._starts[order], self._ends[order]
        series = np.cumsum(starts > np.append(NEVER, np.maximum.accumulate(ends))[:-1])
        touching = series[(ends >= start) & (starts <= end)]
        return sorted(order[np.isin(series, touching)].tolist())

    def _spans(self, number: int) -> list[Span]:
        rows = ((tank, *self._rows[tank][number]) for tank in self._legs[number].tanks)
        return [span_of(tank, self._gauges[tank], first, last) for tank, first, last in rows if first < last]


def _by_day(whole: Stretch, gauges: Mapping[str, Gauged], slack: int) -> Iterator[Stretch]:
    steps = max((span.last - span.first for span in whole.spans), default=0)
    if whole.end - whole.start <= LONGEST_CHAIN or steps <= _MOST_STEPS:
        yield whole
        return
    legs = sorted(whole.legs, key=lambda leg: leg.middle)
    cuts = [(whole.start, 0, 0.0), *_cuts(whole, legs, gauges, slack), (whole.end, len(legs), 0.0)]
    for (start, first_leg, doubt_before), (end, last_leg, doubt_after) in pairwise(cuts):
        spans = []
        for span in whole.spans:
            gauged = gauges[span.tank]
            first = max(span.first, gauged.nearest(start)) if first_leg else span.first
            last = min(span.last, gauged.nearest(end)) if last_leg < len(legs) else span.last
            spans += [span_of(span.tank, gauged, first, last)] if first < last else []
        yield joined([Stretch(spans, legs[first_leg:last_leg], doubt_before + doubt_after, whole.is_shared)])


def _cuts(
    whole: Stretch, legs: Sequence[Leg], gauges: Mapping[str, Gauged], slack: int
) -> Iterator[tuple[int, int, float]]:
    """Each day's best reading to cut at: its time, the number of legs before it, and the doubt."""
    tanks = [gauges[tank] for tank in sorted({span.tank for span in whole.spans})]
    middles, taken = [leg.middle for leg in legs], 0
    starts, ends = np.array([(leg.ticket.start, leg.ticket.end) for leg in legs]).T
    volumes, lengths = np.nan_to_num([leg.volume_m3 for leg in legs]), np.maximum(ends - starts, 1)
    for day in range(-(-whole.start // DAY) * DAY, whole.end - DAY + 1, DAY):
        near = np.flatnonzero((starts < day + 2 * DAY) & (ends > day - DAY))
        shares = (
            np.clip(np.minimum(ends[near], day + DAY) - np.maximum(starts[near], day), 0, None)
            / lengths[near]
        )
        choices = []
        for time in tanks[0].times[slice(*tanks[0].times.searchsorted([day, day + DAY]))].tolist():
            if taken < (before := bisect_left(middles, time)) < len(legs):
                read = [int(gauged.times[gauged.nearest(time)]) for gauged in tanks]
                astray = np.where(near < before, ends[near] - min(read), max(read) - starts[near]) + slack
                choices.append((float(volumes[near] @ np.clip(astray / lengths[near], 0, 1)), time, before))
        if choices and min(choices)[0] <= _MOST_DOUBT * (volumes[near] @ shares):
            doubt, time, taken = min(choices)
            yield time, taken, doubt
