"""A reading's versions, and what has become of a correction."""

from typing import Literal

from monitor.operations.views.base import Time, Value, View
from monitor.store.amending.amendments import Cause


class ReadingVersionView(View):
    time: Time
    """The reading's own."""
    version: int
    """The first is 1, and the last is in force."""
    values: dict[str, Value]
    changed: dict[str, Value]
    """The fields in which it differs from the version before, with the values that they had there."""
    entered: Time | None
    """Null for the first version."""
    source: str | None
    who: str | None
    note: str


class UnjudgedReadingsView(View):
    """Late or corrected readings that the scores, incidents and books do not yet count."""

    stage: Literal["waiting", "judged", "left_out"]
    """`waiting` for the daemon; `judged`, but not yet against the tickets; or `left_out` of both."""
    cause: Cause
    readings: int
    first: Time
    last: Time


class CorrectionsView(View):
    asset: str
    corrected: list[ReadingVersionView]
    """The version in force of each corrected reading, the one corrected last first."""
    unjudged: list[UnjudgedReadingsView]


class AmendedView(View):
    asset: str
    versions: list[ReadingVersionView]
    """The new version of each reading that changed."""
    left_out: int
    """How many of them are older than `readings.window`, and so are recorded but not judged."""
    message: str
    """What happens next."""
