"""Incidents, with their verdicts and maintenance windows."""

from typing import Literal

from monitor.alerts.incident import Priority
from monitor.alerts.registry import KindName
from monitor.operations.views.base import Number, Time, Value, View

State = Literal["raised", "acknowledged", "shelved", "cleared"]


class EvidenceView(View):
    instance: str
    field: str
    observed: Value
    expected: Value


class VerdictView(View):
    id: int
    asset: str
    incident: str | None
    """Null for a window that someone chose, such as a missed event."""
    start: Time
    end: Time
    real: bool
    note: str
    who: str
    time: Time


class SimilarView(View):
    incident: str
    asset: str
    start: Time
    end: Time
    real: bool


class AssessmentView(View):
    """What has been learned from verdicts about an incident."""

    likelihood: Number
    """That it is real, from 0 to 1. Null while the verdicts are too few to say."""
    key_readings: list[Time]
    """The times of the readings that tell most."""
    similar: list[SimilarView]
    """Past incidents with their verdicts, the most similar first."""
    lowered_from: Priority | None
    """Its own priority, while it is lowered as a likely nuisance."""
    learned: bool
    """It was raised for being like a missed event."""
    note: str


class MaintenanceView(View):
    id: int
    asset: str
    """An asset or a group."""
    state: Literal["planned", "active", "ended", "cancelled"]
    start: Time
    end: Time | None
    """Null for an accepted silence, which lasts until the next reading."""
    out_of_service: bool
    """Its stock is not judged meanwhile, and its books start anew afterwards."""
    reason: str
    who: str
    ended_by: str | None
    """Who ended it early, or cancelled it."""


class IncidentView(View):
    id: str
    asset: str
    kind: KindName
    priority: Priority
    state: State
    on_show: bool
    """It is open, or a cleared loss that nobody has acknowledged."""
    onset: Time
    """Estimated start."""
    raised: Time
    cleared: Time | None
    lost_m3: Number
    """At the tank's reference temperature, over the whole incident; negative for a gain."""
    lost_t: Number
    message: str
    evidence: list[EvidenceView]
    acknowledged: Time | None
    acknowledged_by: str | None
    shelved_until: Time | None
    accepted: bool
    """Someone has accepted it, as the new normal or as out of service. The daemon then clears it."""
    verdict: VerdictView | None
    assessment: AssessmentView | None
    unresolved: bool
    """It was closed because it is no longer followed. Nothing says that it has ended."""
    suppressed: bool
    """Its maintenance window is not over, so it pages nobody and needs no attention yet."""
    maintenance: MaintenanceView | None
    """The window that it was raised in."""

    @property
    def limit(self) -> str | None:
        """The field and the limit, for that kind, as in `level_m, high limit`."""
        return next((f"{one.field}, {one.instance}" for one in self.evidence if self.kind == "limit"), None)

    @property
    def needs_attention(self) -> bool:
        return self.on_show and self.state != "shelved" and not self.suppressed
