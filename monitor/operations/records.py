"""The audit trail, the verdicts given so far, and what has been learned from them."""

from monitor.operations.spans import Entered, entered_span
from monitor.operations.views.audit import AuditView
from monitor.operations.views.incidents import VerdictView
from monitor.store.database import storable
from monitor.store.feedback import assessments
from monitor.store.operators import audit, verdicts
from monitor.store.store import Store


def audit_trail(
    store: Store,
    *,
    asset: str | None = None,
    incident: str | None = None,
    search: str = "",
    who: str = "",
    action: audit.Action | None = None,
    start: Entered = None,
    end: Entered = None,
    limit: int = 100,
    offset: int = 0,
) -> list[AuditView]:
    """Newest first. `asset` is a whole name, and `search` a part of one. What is empty is no filter."""
    span = entered_span(start, end, store.site)
    chosen = audit.Filter(asset or None, (incident or "").strip() or None, search, who, action, *span)
    with store.reading() as connection:
        entries = audit.trail(connection, chosen, limit, offset)
    return [AuditView.model_validate(entry) for entry in entries]


def people_in_trail(store: Store) -> list[str]:
    with store.reading() as connection:
        return audit.people(connection)


def list_verdicts(store: Store, asset: str | None = None) -> list[VerdictView]:
    """Newest first."""
    with store.reading() as connection:
        given = verdicts.in_force(connection, None if asset is None else [storable(asset)])
    return [VerdictView.model_validate(verdict) for verdict in reversed(given)]


def learning(store: Store) -> list[str]:
    with store.reading() as connection:
        return assessments.learner_status(connection)
