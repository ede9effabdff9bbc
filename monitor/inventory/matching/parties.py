"""Differences added up by counterparty: one that is always a little short passes every single check."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from scipy.special import stdtrit

from monitor.inventory.matching.movements import Movement

# Two-sided. Of 100 honest parties, one stands out by chance at the most.
_CONFIDENCE = 0.99
# Of the quantity. A capacity table may be off by as much, however many movements show it.
_LEAST = 0.002


@dataclass(frozen=True)
class PartyTotal:
    # None for the movements that several parties share, which are no one party's.
    party: str | None
    movements: int
    tickets: int
    out_of_tolerance: int
    quantity_m3: float
    difference_m3: float
    # NaN for a single movement.
    standard_error_m3: float
    stands_out: bool

    @property
    def percent(self) -> float:
        return 100 * self.difference_m3 / self.quantity_m3

    @property
    def standard_error_percent(self) -> float:
        return 100 * self.standard_error_m3 / self.quantity_m3


def totals_by_party(movements: Iterable[Movement]) -> list[PartyTotal]:
    """Of the movements with both figures. Those that stand out come first, then the largest loss."""
    own: dict[str | None, list[Movement]] = defaultdict(list)
    for movement in movements:
        if movement.state in ("matched", "out_of_tolerance"):
            own[None if movement.is_shared else movement.parties[0]].append(movement)
    totals = (_total(party, found) for party, found in own.items())
    return sorted(totals, key=lambda total: (total.party is None, not total.stands_out, total.difference_m3))


def _total(party: str | None, found: Sequence[Movement]) -> PartyTotal:
    count, error, stands_out = len(found), math.nan, False
    quantity, difference = sum(m.quantity_m3 for m in found), sum(m.difference_m3 for m in found)
    if count > 1:
        # That of a ratio estimator, from the scatter about the party's own percentage.
        scatter = math.hypot(*(m.difference_m3 - difference / quantity * m.quantity_m3 for m in found))
        error = scatter * math.sqrt(count / (count - 1))
        least = max(stdtrit(count - 1, (1 + _CONFIDENCE) / 2) * error, _LEAST * quantity)
        stands_out = party is not None and bool(abs(difference) > least)
    tickets, beyond = sum(len(m.tickets) for m in found), sum(m.state == "out_of_tolerance" for m in found)
    return PartyTotal(party, count, tickets, beyond, quantity, difference, error, stands_out)
