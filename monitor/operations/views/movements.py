"""Movements beside their tickets, and the tickets that people enter."""

from monitor.inventory.matching.movements import Direction, MovementState
from monitor.operations.views.base import Number, Time, View


class MatchView(View):
    """A movement. Volumes are positive into the tank, so a negative difference is a loss."""

    asset: str
    """The tank, or the group where a ticket names that."""
    start: Time
    end: Time
    """The readings before and after it, or its tickets' times where those go further."""
    state: MovementState
    reason: str
    gauge_m3: Number
    ticket_m3: Number
    difference_m3: Number
    tolerance_m3: Number
    due: Time
    """When its tickets must be in."""
    tickets: list[str]
    parties: list[str]


class CounterpartyView(View):
    party: str | None
    """Null for the movements that several parties share."""
    direction: Direction
    """Into the tanks, or out of them."""
    movements: int
    tickets: int
    out_of_tolerance: int
    quantity_m3: Number
    difference_m3: Number
    percent: Number
    excess_percent: Number
    """Beyond the other parties' that move the same way at the same tanks."""
    standard_error_percent: Number
    """Of the excess. Null for a single movement."""
    stands_out: bool
    """The excess is beyond chance, and more than 0.1%; or 0.25% where there are no others."""


class TicketVersionView(View):
    id: str
    version: int
    in_force: bool
    cancelled: bool
    start: Time
    end: Time
    origin: str
    destination: str
    volume_m3: Number
    """Null for a mass without a density."""
    mass_t: Number
    party: str
    posted: Time | None
    entered: Time
    source: str | None
    who: str | None
    """The person who entered it. Null if it came from a source."""


class RejectedRowView(View):
    where: str
    reason: str
    text: str


class EnteredView(View):
    entered: int
    corrected: int
    """New versions of known tickets, with cancellations."""
    unchanged: int
    rejected: list[RejectedRowView]
