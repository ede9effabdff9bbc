"""What a tank's balance has learned, and the falls that someone should confirm."""

from monitor.operations.views.base import Number, Time, View


class EstimateView(View):
    value: Number
    error: Number
    """The standard error."""
    bound: Number
    """The largest size that the books put down to this cause."""


class TableBandView(View):
    low_m3: Number
    high_m3: Number
    low_m: Number
    high_m: Number
    estimate: EstimateView
    """The fraction by which the tank holds more than its table says in this band."""


class LearnedView(View):
    table: list[TableBandView]
    meters: dict[str, EstimateView]
    """By role, `received` or `shipped`: the fraction by which the meter reads high."""
    evaporation: EstimateView
    """In m³ a day."""
    usual_draw: EstimateView | None
    """In m³ a day, of a tank with only a gauge."""


class MovementView(View):
    start: Time
    end: Time
    volume_m3: float


class TankView(View):
    name: str
    reference: str
    """The temperature that its volumes are at, such as `15 degC`."""
    learned: LearnedView | None
    """Null in the warm-up."""
    learned_at: Time | None
    unconfirmed: list[MovementView]
    """Falls booked as shipped without evidence since `unconfirmed_since`, newest first."""
    unconfirmed_since: Time
