"""The alarm figures of ISA-18.2."""

from monitor.alerts.incident import Priority
from monitor.alerts.registry import KindName
from monitor.operations.views.base import Time, View


class AlarmCountView(View):
    asset: str
    kind: KindName
    limit: str | None
    count: int
    share: float
    """Of all the span's alarms, from 0 to 1."""


class StaleView(View):
    id: str
    asset: str
    kind: KindName
    limit: str | None
    priority: Priority
    raised: Time


class PriorityView(View):
    priority: Priority
    count: int
    share: float | None
    acknowledged: int
    """How many of them have been, by now."""
    median_seconds_to_acknowledge: float | None
    longest_seconds_to_acknowledge: float | None


class AlarmFiguresView(View):
    start: Time
    end: Time
    """The span is cut to the time from the first reading until now."""
    alarms: int
    """The incidents raised in the span that people were told of."""
    withdrawn: int
    """How many of the alarms were later withdrawn."""
    suppressed: int
    """Raised under maintenance. They are not among the alarms."""
    untold: int
    """Others that nobody was told of, such as those found in history. They are not among the alarms."""
    per_day: float
    per_hour: float
    peak: int
    """The most in one ten-minute period of the clock."""
    peak_start: Time | None
    crowded_share: float
    """Of the ten-minute periods, those with more than ten."""
    flood_share: float
    """Of the time: from a period with more than ten, until one with fewer than five."""
    standing: int
    """Open at the span's end."""
    stale: list[StaleView]
    """Those of them that had been open for over 24 hours, oldest first."""
    most_stale: int
    """The most that were stale at one time."""
    chattering: list[AlarmCountView]
    fleeting: list[AlarmCountView]
    worst: list[AlarmCountView]
    """The ten most frequent."""
    priorities: list[PriorityView]
