"""What each tank holds, and the totals by product."""

from typing import Literal

from monitor.alerts.incident import Priority
from monitor.alerts.registry import KindName
from monitor.config.limits import LimitName
from monitor.operations.views.base import Number, Time, View

RoomTo = Literal["high_limit", "table_top", "range_top"]
Motion = Literal["filling", "emptying", "at_rest"]
Doubt = Literal[
    "no_readings", "out_of_service", "stale", "gauge_fault", "sensor_fault", "incomplete", "not_judged"
]


class DoubtView(View):
    code: Doubt
    """There may be more in later releases."""
    reason: str


class ApproachView(View):
    """The next limit that a movement will reach, if it goes on at its rate."""

    field: str
    limit: LimitName
    time: Time


class OpenIncidentView(View):
    id: str
    kind: KindName
    limit: str | None
    priority: Priority


class HoldingView(View):
    """What one tank holds. Null is unknown."""

    name: str
    product: str | None
    reference: str
    """The temperature that its standard volume is at, such as `15 degC`."""
    last_time: Time | None = None
    level_m: Number = None
    temperature_c: Number = None
    standard_m3: Number = None
    mass_t: Number = None
    room_m3: Number = None
    """At the product's own temperature; 0 once the tank is that full, and null while out of service."""
    room_to: RoomTo | None = None
    movement: Motion | None = None
    """By its gauge. Null unless its readings are fresh and believed."""
    rate_m3_per_hour: Number = None
    """Negative while it is emptying."""
    reaches: ApproachView | None = None
    doubts: list[DoubtView]
    incident: OpenIncidentView | None = None
    """The worst that is open on it or its group, even if it is shelved or suppressed."""


class TotalView(View):
    """A sum over the tanks for which the figure is known."""

    value: Number
    missing: list[str]
    """The tanks that it leaves out."""


class ProductView(View):
    """The tanks of one product and one reference temperature."""

    product: str | None
    reference: str
    tanks: int
    standard_m3: TotalView
    mass_t: TotalView
    room_m3: TotalView
    doubtful: list[str]
    """The tanks that count in these totals although their figures are in doubt."""


class InventoryView(View):
    tanks: list[HoldingView]
    """By product and name, without the retired."""
    products: list[ProductView]
