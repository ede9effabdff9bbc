"""Close a month's books, and find their revisions."""

from monitor.operations.errors import NotApplicable, NotFound
from monitor.operations.operator import Operator
from monitor.operations.views.base import Time, View
from monitor.store.books import revisions
from monitor.store.books.revisions import Draft, Revision
from monitor.store.operators.audit import record
from monitor.store.store import Store


class RevisionView(View):
    month: str
    """Such as 2025-03."""
    number: int
    """The one that closed the month is 1."""
    issued: Time
    who: str
    """Who closed the month. Empty in a later revision, which the daemon issues."""
    note: str


def close_month(operator: Operator, draft: Draft, note: str = "") -> Revision:
    """Stores revision 1 with its entry in the audit trail."""
    month = draft.closed.month
    entry = operator.entry("close_month", "", "", note, start=draft.start, end=draft.end)
    revision = Revision(month, 1, entry.time, entry.who, entry.note)
    with operator.store.transaction() as connection:
        if not revisions.close(connection, draft.closed):
            first, *_ = revisions.listed(connection, month)
            raise NotApplicable(
                f"{month} was closed by {first.who}; a later change issues a revision by itself"
            )
        if draft.obstacle:
            raise NotApplicable(f"{month} cannot be closed: {draft.obstacle}")
        revisions.add(connection, revision, draft.statement)
        record(connection, entry)
    return revision


def list_revisions(store: Store, month: str | None = None) -> list[Revision]:
    """Oldest first."""
    with store.reading() as connection:
        return revisions.listed(connection, month)


def one_revision(store: Store, month: str, number: int | None = None) -> Revision:
    """By default the latest."""
    if not (issued := list_revisions(store, month)):
        raise NotFound(f"{month} has not been closed, so it has no revision")
    if number is not None and not 1 <= number <= len(issued):
        raise NotFound(f"{month} has no revision {number}; its latest is {len(issued)}")
    return issued[(number or len(issued)) - 1]
