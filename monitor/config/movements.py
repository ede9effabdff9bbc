"""The `movements` section: the columns of a ticket, and how long one may take to come."""

from datetime import datetime, timedelta

from pydantic import Field

from connectors.settings import Duration, Name, Settings


class MovementSettings(Settings):
    """Tickets: bills of lading, pipeline tickets and ship figures. Each key up to `posted` names a column."""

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
    due: Duration = timedelta(hours=36)
    """How long after its end a movement may wait for its ticket."""
    slack: Duration = timedelta(minutes=15)
    """How far a ticket's times may be off."""
    window: Duration = timedelta(days=45)
    """How far back a late ticket or a correction is judged anew."""
    since: datetime | None = None
    """When the tickets begin, if the readings go back further."""
