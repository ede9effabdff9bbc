"""Differences added up by counterparty: one that is always a little short passes every single check.

A difference also holds the errors of the capacity table, of the meter and of the time of day. The parties
that move the same way at the same tank share those, so each is measured against the others.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from monitor.inventory.matching.movements import TOLERANCE, Direction, Movement, joint_direction
from monitor.inventory.noise import FEW, SMALL

# Two-sided. Of 100 honest parties, one stands out by chance at the most.
_CONFIDENCE = 0.99
# Of the quantity: the least that stands out. Without others to compare with, it is what a sound meter or
# table may be off however many movements show it.
_LEAST_COMPARED, _LEAST_ALONE = 0.001, TOLERANCE / 2
# A ship that delivers short may load fairly, so each direction has its own total.
_Account = tuple[str, Direction]
# A tank or group, and the direction.
_Route = tuple[str, Direction]


@dataclass(frozen=True)
class PartyTotal:
    # None for the movements that several parties share, which are no one party's.
    party: str | None
    direction: Direction
    movements: int
    tickets: int
    out_of_tolerance: int
    quantity_m3: float
    difference_m3: float
    # The difference, less what the other parties' would be on that quantity. NaN for shared movements.
    excess_m3: float
    # Of the excess. NaN for a single movement.
    standard_error_m3: float
    stands_out: bool

    @property
    def percent(self) -> float:
        return 100 * self.difference_m3 / self.quantity_m3

    @property
    def excess_percent(self) -> float:
        return 100 * self.excess_m3 / self.quantity_m3

    @property
    def standard_error_percent(self) -> float:
        return 100 * self.standard_error_m3 / self.quantity_m3


@dataclass(frozen=True)
class _Sums:
    """From which a ratio estimator and its variance follow. One party's can be taken out of everyone's."""

    count: int = 0
    quantity: float = 0
    difference: float = 0
    quantity_squared: float = 0
    product: float = 0
    difference_squared: float = 0

    def plus(self, movements: Iterable[Movement], sign: int = 1) -> "_Sums":
        count, quantity, difference, quantity_squared, product, difference_squared = vars(self).values()
        for movement in movements:
            q, d = movement.quantity_m3, movement.difference_m3
            count += sign
            quantity += sign * q
            difference += sign * d
            quantity_squared += sign * q * q
            product += sign * q * d
            difference_squared += sign * d * d
        return _Sums(count, quantity, difference, quantity_squared, product, difference_squared)

    @property
    def ratio(self) -> float:
        return self.difference / self.quantity

    @property
    def variance_of_ratio(self) -> float:
        residual = self.difference_squared - 2 * self.ratio * self.product
        residual += self.ratio**2 * self.quantity_squared
        return max(residual, 0) * self.count / (self.count - 1) / self.quantity**2


def totals_by_party(movements: Iterable[Movement]) -> list[PartyTotal]:
    """Of the movements with both figures. Those that stand out come first, then the largest loss."""
    own: dict[_Account, list[Movement]] = defaultdict(list)
    shared: list[Movement] = []
    for movement in movements:
        if movement.state in ("matched", "out_of_tolerance"):
            (shared if movement.is_shared else own[movement.parties[0], movement.direction]).append(movement)
    standing_out, rest = [], _compared(own)
    # One that stands out is no yardstick: it would make the honest ones look the opposite.
    while worst := max((total for total in rest if total.stands_out), key=_strangeness, default=None):
        standing_out.append(worst)
        own = {key: found for key, found in own.items() if key != (worst.party, worst.direction)}
        rest = _compared(own)
    totals = sorted(standing_out + rest, key=lambda total: (not total.stands_out, total.difference_m3))
    return [*totals, _added_up(None, shared)] if shared else totals


def _strangeness(total: PartyTotal) -> float:
    """Of two that differ only from each other, the stranger is the one further from its tickets."""
    return abs(total.excess_percent) + SMALL * abs(total.percent)


def _by_route(movements: Iterable[Movement]) -> dict[_Route, list[Movement]]:
    routes = defaultdict(list)
    for movement in movements:
        routes[movement.asset, movement.direction].append(movement)
    return routes


def _matched(movements: Iterable[Movement]) -> list[Movement]:
    return [movement for movement in movements if movement.state == "matched"]


def _compared(own: Mapping[_Account, Sequence[Movement]]) -> list[PartyTotal]:
    routes = _by_route(movement for found in own.values() for movement in found)
    everyone = {route: _Sums().plus(_matched(found)) for route, found in routes.items()}
    return [_against_others(party, found, everyone) for (party, _), found in own.items()]


def _against_others(party: str, found: Sequence[Movement], everyone: Mapping[_Route, _Sums]) -> PartyTotal:
    # Imported here, as it is slow to load and a replay without tickets never comes this way.
    from scipy.special import stdtrit

    total, count = _added_up(party, found), len(found)
    excesses: list[tuple[float, float]] = []
    variance = least = 0.0
    for route, own in _by_route(found).items():
        others, quantity = everyone[route].plus(_matched(own), -1), sum(m.quantity_m3 for m in own)
        usual = 0.0
        if others.count >= FEW:
            usual = others.ratio
            variance += quantity**2 * others.variance_of_ratio
        least += quantity * (_LEAST_COMPARED if others.count >= FEW else _LEAST_ALONE)
        excesses += [(m.quantity_m3, m.difference_m3 - usual * m.quantity_m3) for m in own]
    excess = sum(amount for _, amount in excesses)
    if count == 1:
        return replace(total, excess_m3=excess)
    scatter = math.hypot(*(amount - excess / total.quantity_m3 * quantity for quantity, amount in excesses))
    error = math.sqrt(variance + scatter**2 * count / (count - 1))
    stands_out = bool(abs(excess) > max(stdtrit(count - 1, (1 + _CONFIDENCE) / 2) * error, least))
    return replace(total, excess_m3=excess, standard_error_m3=error, stands_out=stands_out)


def _added_up(party: str | None, found: Sequence[Movement]) -> PartyTotal:
    tickets, beyond = sum(len(m.tickets) for m in found), sum(m.state == "out_of_tolerance" for m in found)
    quantity, difference = sum(m.quantity_m3 for m in found), sum(m.difference_m3 for m in found)
    sums = len(found), tickets, beyond, quantity, difference
    return PartyTotal(party, joint_direction(m.direction for m in found), *sums, math.nan, math.nan, False)
