"""An entry of the audit trail."""

from monitor.alerts.registry import KindName
from monitor.operations.views.base import Time, View
from monitor.store.operators.audit import Action, Via


class AuditView(View):
    time: Time
    who: str
    via: Via
    action: Action
    asset: str
    incident: str | None
    incident_kind: KindName | None
    incident_raised: Time | None
    """With the kind, it tells an asset's incidents apart. Both are null once the asset is deleted."""
    start: Time | None
    """Start of a verdict's window, of the tickets, or of the month."""
    end: Time | None
    """End of the same, or of shelving."""
    note: str
