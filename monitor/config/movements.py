"""The `movements` section: the columns of a ticket, and how long one may take to come."""

import re
from datetime import datetime, timedelta
from typing import Literal

from pydantic import Field, field_validator

from connectors.layout import ReadingsSettings
from connectors.settings import Duration, Name, Settings
from monitor.config.units import QUANTITY_OF, unit_named

# The keys of `readings` that hold for all of a site's data, and those that a table of tickets may add.
LOCAL_CUSTOM = {"timezone", "date_order", "encoding", "decimal"}
TICKET_LAYOUT = LOCAL_CUSTOM | {"time_format", "format", "separator", "header_row", "sheet", "records"}
# Judging anew starts at a checkpoint up to four days before the window, or with a warm-up of three.
_RUN_UP = timedelta(days=7)


def layout_problem(layout: ReadingsSettings | None) -> str | None:
    if layout and (keys := layout.model_fields_set - TICKET_LAYOUT):
        key = "preset" if "preset" in keys else min(keys)
        return f"{key} does not apply to tickets, whose columns `movements` names; remove it"
    return None


class MovementSettings(Settings):
    """Tickets: bills of lading, pipeline tickets and ship figures. Each key up to `party` names a column."""

    id: Name = "id"
    """The ticket's number. The same one again is a correction."""
    start: Name = "start"
    """When the product began to move."""
    end: Name = "end"
    """When it stopped."""
    origin: Name = Field("from", alias="from")
    """Where it came from. A name that is no tank or group is the outside world."""
    destination: Name = Field("to", alias="to")
    """Where it went."""
    quantity: Name = "quantity"
    """How much, as a volume at the tank's `reference` or as a mass. Zero cancels the ticket."""
    posted: Name | None = None
    """When the ticket was booked. Left out, a ticket counts from its arrival."""
    unit: Name | None = None
    """The quantity's unit, where it differs from ticket to ticket."""
    density: Name | None = None
    """The density at the tank's `reference`, which makes a volume of a mass. Left out, the tank's own."""
    party: Name | None = None
    """The carrier, customer or meter, by which differences are added up."""
    quantity_unit: Literal["m3", "L", "bbl", "US_gal", "t", "kg", "lb"] | None = None
    """Left out, the unit that ends the column's name, as in `net_bbl`, or else `units.volume`."""
    density_unit: Literal["kg/m3", "t/m3", "API", "RD"] = "kg/m3"
    """Of a density that is written without one."""
    readings: ReadingsSettings | None = None
    """The keys of `readings` on times and formats, where they differ for tickets."""
    due: Duration = timedelta(hours=36)
    """How long after its end a movement may wait for its ticket."""
    slack: Duration = timedelta(minutes=15)
    """How far a ticket's times may be off."""
    window: Duration = timedelta(days=45)
    """How far back a late ticket or a correction is judged anew."""
    since: datetime | None = None
    """When the tickets begin, if the readings go back further. Earlier periods are reconciled without
    tickets."""

    @field_validator("quantity_unit", "density_unit", mode="before")
    @classmethod
    def _however_spelled(cls, unit: object) -> object:
        return unit_named(str(unit)) or unit

    @field_validator("readings")
    @classmethod
    def _only_times_and_formats(cls, layout: ReadingsSettings | None) -> ReadingsSettings | None:
        if problem := layout_problem(layout):
            raise ValueError(problem)
        return layout

    @property
    def readings_needed(self) -> timedelta:
        """How far before a tank's latest reading a correction may need its readings."""
        return self.due + self.window + _RUN_UP

    def columns(self) -> dict[str, str]:
        """By the key that names them."""
        ends = {"from": self.origin, "to": self.destination}
        needed = {"id": self.id, "start": self.start, "end": self.end, **ends, "quantity": self.quantity}
        further = ("posted", "unit", "density", "party")
        return needed | {key: name for key in further if (name := getattr(self, key))}

    def stated_unit(self) -> str | None:
        """Of a quantity that comes without one."""
        words = re.findall(r"[^\W_]+", self.quantity)
        endings = (unit_named("".join(words[-count:])) for count in (2, 1))
        named = (unit for unit in endings if unit and QUANTITY_OF[unit] in ("volume", "mass"))
        return self.quantity_unit or next(named, None)
