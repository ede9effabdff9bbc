"""Where an asset stands, and its readings."""

from monitor.operations.views.base import Number, Time, Value, View
from monitor.operations.views.incidents import IncidentView, MaintenanceView


class ReadingView(View):
    time: Time
    values: dict[str, Value]
    score: Number
    """The composite factor; the outlier domain begins at 1. Null in warm-up, or if not judged."""
    outlier: bool
    shares: dict[str, float]
    """Each instance's share of the score."""
    book_error_m3: Number
    """Running total; it falls when product goes missing."""
    detectable_m3_per_day: Number
    """The smallest steady leak that would be found within a week."""
    explanation: str | None


class UnjudgedView(View):
    code: str
    """Names the reason for programs, such as `no_gauge`. There may be more in later releases."""
    reason: str
    remedy: str
    ongoing: bool
    """False when the tank is judged again, but was not for most of the last day."""
    hours: Number
    """For how much of the last day its readings could not be judged, apart from the warm-up."""


class AssetView(View):
    name: str
    readings: int
    warmup: int
    """Scoring starts when `readings` passes it. An estimate while a warm-up given as a duration runs."""
    last_time: Time
    overdue: bool
    """Several readings in a row have not come."""
    out_of_service: bool
    """It is retired, or someone has taken it out of service. So it is not overdue."""
    retired: Time | None
    """When someone retired it. It is then not watched, and its new readings are set aside."""
    on_probation: bool
    """It is a new name with too few readings to be watched. Only an asset asked for by name can be."""
    unjudged: UnjudgedView | None
    """Why a loss from this tank would go unseen. Null while it is judged, and for other assets."""
    coverage: float
    """The share of the last day in which it was really judged, from 0 to 1."""
    settled_until: Time | None
    """Its readings up to this time have been judged with their tickets. Null if it takes none."""
    latest: ReadingView | None
    incidents: list[IncidentView]
    """Those on show, worst first, with those of its group."""
    maintenance: list[MaintenanceView]
    """Its active and planned windows, by their start."""
