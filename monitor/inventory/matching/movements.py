"""A pool's movements: the gauge's figure, the tickets', and whether they agree."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

import numpy as np

from monitor.clock import NEVER, span
from monitor.config.site import Site
from monitor.ingest.tickets.ticket import Ticket
from monitor.inventory.matching.gauged import Gauged
from monitor.inventory.matching.scatter import noise_of
from monitor.inventory.matching.stretches import LONGEST_CHAIN, Leg, Placed, Stretch, chains, joined
from monitor.inventory.matching.unticketed import flows_of, rests_by, runs
from monitor.inventory.noise import GATE

MovementState = Literal["matched", "pending", "undocumented", "out_of_tolerance", "unknown"]
Direction = Literal["in", "out", "both"]
# Of the quantity: what a measuring system for ships, rail cars and trucks may be off (class 0.5 of
# Directive 2014/32/EU, MI-005). It is also the customary allowance on a cargo.
TOLERANCE = 0.005
_EVER = 2**62
# No neighbour changes these.
_CLOSED = ("matched", "unknown")


class Movement(NamedTuple):
    """Volumes are positive inwards, so a negative difference is a loss. NaN is unknown."""

    pool: str
    # The tank, or the group where the tickets name that.
    asset: str
    tanks: Sequence[str]
    # The readings before and after it, or its tickets' times where those go further.
    start: int
    end: int
    tickets: list[str]
    parties: list[str]
    # Of its tickets: which way they go, all that they move, and what that comes to.
    direction: Direction
    quantity_m3: float
    ticket_m3: float
    # Its difference is no one party's.
    is_shared: bool
    gauge_m3: float
    tolerance_m3: float
    # When its tickets must be in.
    due: int
    state: MovementState
    # Why it is in that state, where the figures do not say.
    reason: str

    @property
    def difference_m3(self) -> float:
        return self.gauge_m3 - self.ticket_m3


@dataclass(frozen=True)
class Matched:
    # Oldest first.
    movements: list[Movement]
    # No later reading, and no ticket that starts later, bears on them.
    reach: int
    # With the same readings and tickets, they are the same at any time from the one to the other.
    holds_from: int = NEVER
    holds_until: int = _EVER

    def changing_after(self, times: Sequence[int], now: int) -> "Matched":
        first = max([self.holds_from, *(time + 1 for time in times if time < now)])
        last = min([self.holds_until, *(time for time in times if time >= now)])
        return replace(self, holds_from=first, holds_until=last)


def joint_direction(directions: Iterable[Direction]) -> Direction:
    ways = set(directions)
    return "both" if len(ways) > 1 else next(iter(ways), "out")


def count_states(movements: Iterable[Movement]) -> dict[str, int]:
    counts = Counter[str](movement.state for movement in movements)
    return {state: counts[state] for state in get_args(MovementState)}


def _net(legs: Iterable[Leg]) -> float:
    return sum(leg.volume_m3 if leg.is_receipt else -leg.volume_m3 for leg in legs)


def movements_of(
    site: Site, pool: str, gauges: Mapping[str, Gauged], tickets: Iterable[Ticket], now: int
) -> list[Movement]:
    """Oldest first. `gauges` has each of the pool's tanks, and `tickets` are those in force."""
    return match(site, pool, gauges, tickets, now, -_EVER, _EVER).movements


def match(
    site: Site,
    pool: str,
    gauges: Mapping[str, Gauged],
    tickets: Iterable[Ticket],
    now: int,
    start: int,
    end: int,
) -> Matched:
    """Those that touch the time from `start` to `end`."""
    return _Matching(site, pool, gauges, tickets, now).between(start, end)


class _Matching:
    def __init__(
        self, site: Site, pool: str, gauges: Mapping[str, Gauged], tickets: Iterable[Ticket], now: int
    ) -> None:
        assert site.movements
        self._pool, self._gauges, self._now = pool, gauges, now
        # Of the stretches that did not match. One that matches does so at any time.
        self._dues: list[int] = []
        self._due, self._slack = span(site.movements.due), span(site.movements.slack)
        self._places = {pool: list(gauges)} | {tank: [tank] for tank in gauges}
        self._placed = Placed(list(self._legs(tickets)), gauges, self._slack)
        since = site.tickets_since or NEVER
        self._noise, self._unticketed, self._runs = {}, {}, []
        for tank, gauged in gauges.items():
            covered = self._placed.covered[tank]
            noise = self._noise[tank] = noise_of(gauged, covered)
            flows = self._unticketed[tank] = flows_of(gauged, noise, covered)
            found = runs(tank, gauged, flows, noise, covered)
            self._runs += [Stretch([run]) for run in found if run.start >= since]

    def _legs(self, tickets: Iterable[Ticket]) -> Iterator[Leg]:
        for ticket in tickets:
            for place, is_receipt in ((ticket.origin, False), (ticket.destination, True)):
                if tanks := self._places.get(place):
                    volume = ticket.volume_m3 or (ticket.mass_t or 0) / self._density(tanks, ticket.end)
                    yield Leg(ticket, place, tanks, is_receipt, volume)

    def _density(self, tanks: Sequence[str], time: int) -> float:
        read = (gauged for tank in tanks if len((gauged := self._gauges[tank]).times))
        known = [density for gauged in read if (density := float(gauged.density[gauged.nearest(time)])) > 0]
        return sum(known) / len(known) if known else math.nan

    def between(self, start: int, end: int) -> Matched:
        # Those further off could only be joined with these in a chain that is too long.
        around = start - LONGEST_CHAIN - 1, end + LONGEST_CHAIN + 1
        near = [one for one in (*self._placed.stretches(*around), *self._runs) if one.touches(*around)]
        judged = {id(one): self._judge(one) for one in near if one.touches(start, end)}
        if any(movement.state not in _CLOSED for movement in judged.values()):
            judged = {id(one): judged.get(id(one)) or self._judge(one) for one in near}
            self._join_neighbours([one for one in near if judged[id(one)].state not in _CLOSED], judged)
        found = [one for one in judged.values() if one.end >= start and one.start <= end]
        found.sort(key=lambda one: (one.start, one.end, one.asset))
        utmost = max([end, *(one.end for one in found)]) + LONGEST_CHAIN
        return Matched(found, min(self._rests_by(near, end), utmost)).changing_after(self._dues, self._now)

    def _join_neighbours(self, disagreeing: Sequence[Stretch], judged: dict[int, Movement]) -> None:
        """Neighbours that both disagree are one movement: a ticket has the wrong times, or is missing."""
        for chain in chains(disagreeing, touching=True):
            whole = joined(chain)
            if len(chain) > 1 and whole.legs and whole.end - whole.start <= LONGEST_CHAIN:
                for part in chain[1:]:
                    del judged[id(part)]
                judged[id(chain[0])] = self._judge(whole)

    def _rests_by(self, stretches: Sequence[Stretch], time: int) -> int:
        """When what was under way at that time, and all that follows without a pause, is known to be over."""
        for stretch in sorted(stretches, key=lambda one: one.start):
            time = max(time, stretch.end) if stretch.start <= time else time
        rests = (rests_by(self._gauges[tank], flows, time) for tank, flows in self._unticketed.items())
        return max(rest or _EVER for rest in rests) + self._slack

    def _judge(self, stretch: Stretch) -> Movement:
        legs = stretch.legs
        tanks = sorted({own.tank for own in stretch.spans}.union(*(leg.tanks for leg in legs)))
        ends = (self._noise[own.tank][row] for own in stretch.spans for row in (own.first, own.last))
        noise, due = math.hypot(*ends), stretch.end + self._due
        tolerance = GATE * noise + TOLERANCE * sum(leg.volume_m3 for leg in legs) + stretch.doubt
        if verdict := self._unmeasured(stretch, due):
            gauge = tolerance = math.nan
        else:
            gauge, rises, falls = self._flows(stretch)
            verdict = _compare(legs, gauge, (rises, falls), tolerance, is_due=self._now > due)
        # Figures do not agree by chance. Where they differ, it may be the gauge.
        faulty = [own.tank for own in stretch.spans if self._gauges[own.tank].has_fault(own.first, own.last)]
        if faulty and verdict[0] != "matched":
            verdict = "unknown", f"the gauge of {faulty[0]} was stuck or implausible"
        away = [
            own.tank for own in stretch.spans if self._gauges[own.tank].reopened[own.first : own.last].any()
        ]
        if away and verdict[0] != "matched":
            verdict = "unknown", f"{away[0]} was out of service"
        asset = tanks[0] if len(tanks) == 1 else self._pool
        self._dues += [] if verdict[0] == "matched" else [due]
        return Movement(
            self._pool,
            asset,
            tanks,
            stretch.start,
            stretch.end,
            list(dict.fromkeys(leg.ticket.id for leg in legs)),
            sorted({leg.party for leg in legs}),
            joint_direction("in" if leg.is_receipt else "out" for leg in legs),
            sum(leg.volume_m3 for leg in legs),
            _net(legs) if legs else math.nan,
            stretch.is_shared,
            gauge,
            tolerance,
            due,
            *verdict,
        )

    def _unmeasured(self, stretch: Stretch, due: int) -> tuple[MovementState, str] | None:
        for ticket, tank in ((leg.ticket, tank) for leg in stretch.legs for tank in leg.tanks):
            gauged = self._gauges[tank]
            first, last = gauged.around(ticket.start - self._slack, ticket.end + self._slack)
            if first < 0:
                return "unknown", f"{tank} was in its warm-up, or has no reading before it"
            if last == len(gauged.times):
                if len(gauged.faults) and gauged.faults[-1] > gauged.times[-1]:
                    return "unknown", f"the gauge of {tank} was stuck or implausible"
                if self._now > due:
                    return "unknown", f"{tank} has no judged reading after it"
                return "pending", "waits for the next reading"
        return None

    def _flows(self, stretch: Stretch) -> tuple[float, float, float]:
        """The change of stock, and its plain rises and falls. A line with no ticket goes by its meter."""
        net = rises = falls = 0.0
        receives, ships = (any(leg.is_receipt == way for leg in stretch.legs) for way in (True, False))
        for own in stretch.spans:
            gauged, steps = self._gauges[own.tank], slice(own.first, own.last)
            change = gauged.change[steps] - (not receives) * gauged.metered_in[steps]
            change += (not ships) * gauged.metered_out[steps]
            plain = change[np.abs(change) > GATE * math.sqrt(2) * self._noise[own.tank][steps]]
            net += float(change.sum())
            rises, falls = rises + float(plain[plain > 0].sum()), falls - float(plain[plain < 0].sum())
        return net, max(rises, net), max(falls, -net)


def _compare(
    legs: Sequence[Leg], gauge: float, flows: tuple[float, float], tolerance: float, *, is_due: bool
) -> tuple[MovementState, str]:
    if not legs:
        return ("undocumented", "") if is_due else ("pending", "waits for its ticket")
    if math.isnan(difference := gauge - _net(legs)):
        return "unknown", "the ticket gives a mass, and the tank has no density"
    if abs(difference) <= tolerance:
        return "matched", ""
    # Could another ticket make up the difference? Only if more went that way than the tickets say.
    inwards = difference > 0
    documented = sum(leg.volume_m3 for leg in legs if leg.is_receipt == inwards)
    if flows[0 if inwards else 1] - documented > tolerance:
        if not is_due:
            return "pending", "more moved than the tickets so far say"
        if not documented:
            return "undocumented", f"no ticket covers the {'receipt' if inwards else 'shipment'} in it"
    return "out_of_tolerance", "the gauge shows no movement" if max(flows) <= tolerance else ""
