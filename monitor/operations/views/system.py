"""The health of the sources, the store and the outputs."""

from monitor.operations.views.base import Time, View
from monitor.store.amending.amendments import Cause, Stage


class SourceView(View):
    name: str
    last_poll: Time | None
    """When it last answered."""
    failing_since: Time | None
    error: str | None
    warning: str | None


class ChannelView(View):
    channel: str
    waiting: int
    """Messages that have not gone out yet."""
    oldest: Time


class RejectedView(View):
    time: Time
    source: str
    place: str
    reason: str
    text: str


class BadCellsView(View):
    source: str
    asset: str
    """Empty for those of several assets."""
    field: str
    reason: str
    cells: int
    last_seen: Time
    place: str
    """Where the latest was."""
    text: str


class CoverageView(View):
    asset: str
    coverage: float


class AmendmentTallyView(View):
    """An asset's readings that came late or changed, and what has become of them."""

    asset: str
    cause: Cause
    stage: Stage
    """`judged` still waits for the settlement. `left_out` was too old to be judged, or met damage."""
    readings: int
    first: Time
    last: Time


class RoomView(View):
    size: int
    """In bytes."""
    free: int | None
    """Null for PostgreSQL, whose disk cannot be seen."""
    problem: str | None


class SystemView(View):
    version: str
    store: RoomView
    coverage: list[CoverageView]
    """The share of the last day in which each asset was really judged, least first."""
    amended: list[AmendmentTallyView]
    """Those that are not done come first."""
    learning: list[str]
    """Whether what is learned from verdicts is being used, and why."""
    sources: list[SourceView]
    outbox: list[ChannelView]
    rejected: list[RejectedView]
    """The latest rows that were set aside, and messages that an output refused."""
    bad_cells: list[BadCellsView]
    """Cells that became missing values."""
