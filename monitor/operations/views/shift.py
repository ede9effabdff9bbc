"""The summary of a shift."""

from monitor.alerts.incident import Priority
from monitor.alerts.registry import KindName
from monitor.operations.views.assets import UnjudgedView
from monitor.operations.views.audit import AuditView
from monitor.operations.views.base import Number, Time, View
from monitor.operations.views.movements import MatchView
from monitor.operations.views.register import RegisterView
from monitor.operations.views.system import ChannelView, SourceView


class ShiftIncidentView(View):
    """Its handling is as at the span's end. Its priority, amount and message are the latest."""

    id: str
    asset: str
    kind: KindName
    limit: str | None
    """The field and the limit, for that kind, as in `level_m, high limit`."""
    priority: Priority
    onset: Time
    raised: Time
    raise_recorded: Time
    """When it came to light, which a settlement or late readings may do long after `raised`."""
    cleared: Time | None
    """Null if it was open at the span's end."""
    withdrawn: bool
    unresolved: bool
    """It was closed because it is no longer followed. Nothing says that it has ended."""
    under_maintenance: bool
    """It was raised in a maintenance window."""
    suppressed: bool
    """That window still held it back at the span's end."""
    lost_m3: Number
    lost_t: Number
    message: str
    acknowledged: Time | None
    acknowledged_by: str | None
    shelved_until: Time | None


class ShiftWindowView(View):
    asset: str
    start: Time
    end: Time | None
    """Null for an accepted silence, which lasts until the next reading."""
    out_of_service: bool
    reason: str
    who: str


class UnjudgedTankView(View):
    asset: str
    why: UnjudgedView


class HeldUpView(View):
    """Tickets that are due at a tank or group, and are not judged until its readings come again."""

    asset: str
    tickets: list[str]


class WatchView(View):
    unjudged: list[UnjudgedTankView]
    failing_sources: list[SourceView]
    stuck_channels: list[ChannelView]
    names: RegisterView
    """Those that are not watched, as `/register` gives them."""
    pending_movements: list[MatchView]
    held_up: list[HeldUpView]


class LeftView(View):
    running_losses: list[ShiftIncidentView]
    """Every open loss, even if it is acknowledged or shelved. It is in none of the other lists."""
    unacknowledged: list[ShiftIncidentView]
    """With the cleared losses that nobody had acknowledged."""
    acknowledged: list[ShiftIncidentView]
    shelved: list[ShiftIncidentView]
    suppressed: list[ShiftIncidentView]
    maintenance: list[ShiftWindowView]
    """Those in force; for the present shift, also those that begin within a day."""
    watch: WatchView | None
    """Null for a span that is over: only the present state is kept."""


class ShiftView(View):
    start: Time
    end: Time
    is_over: bool
    raised: list[ShiftIncidentView]
    """Those raised in the span, and those that came to light in it. Worst first, up to `limit`."""
    raised_count: int
    cleared: list[ShiftIncidentView]
    """Likewise."""
    cleared_count: int
    done: list[AuditView]
    """Newest first, up to `limit`."""
    done_count: int
    left: LeftView
    """As things stood at the span's end, or stand now."""
