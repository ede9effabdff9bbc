"""Write each period's report once, when its readings are in and settled."""

import logging
from collections.abc import Iterator

from connectors.words import some_of
from monitor.clock import DAY, HOUR
from monitor.config.notifications import PeriodKind
from monitor.config.site import Site
from monitor.reporting.reconciliation.completeness import complete_until, overdue_until, settled_until
from monitor.reporting.reconciliation.delivery import file_away, filed_in, queue_points
from monitor.reporting.reconciliation.periods import Period
from monitor.reporting.reconciliation.reconcile import reconcile
from monitor.reporting.reconciliation.revising import deliver_revisions, revise_closed_months
from monitor.reporting.reconciliation.statement import Statement
from monitor.store import memos
from monitor.store.store import Store

log = logging.getLogger(__name__)

# A source may hold years at the first start. Older periods can be had on demand.
_FIRST_START: dict[PeriodKind, int] = {"daily": 31 * DAY, "monthly": 366 * DAY}


def write_due_reports(site: Site, store: Store, now: int) -> None:
    """Catches up on every period since the last one written, and on the revisions of closed months."""
    revise_closed_months(store, now)
    deliver_revisions(store)
    if (complete := complete_until(store, now)) is None:
        return
    settled, overdue = settled_until(store, complete), overdue_until(store, complete)
    for kind in dict.fromkeys(site.reports.periods):
        final, provisional, first = (
            f"reports:{kind}",
            f"reports:{kind}:pending",
            complete - _FIRST_START[kind],
        )
        for period in _due(store, kind, [final], first, settled):
            _publish(store, period, final)
        # What stays unsettled is reported as pending, and once more when it is settled.
        for period in _due(store, kind, [final, provisional], first, overdue):
            _publish(store, period, provisional)


def _due(store: Store, kind: PeriodKind, done_by: list[str], first: int, until: int) -> Iterator[Period]:
    with store.reading() as connection:
        done = max(memos.recall(connection, memo) or 0 for memo in done_by)
    # The margin keeps a period from being written twice when the site's zone is changed.
    period = Period.at(kind, done + 12 * HOUR if done else first, store.site.zone)
    while period.end <= until:
        yield period
        period = period.next()


def _publish(store: Store, period: Period, memo: str) -> None:
    """The files come first: written twice they do no harm, and after a crash they are not missing."""
    site = store.site
    statement = Statement.of(reconcile(store, period), site)
    is_wanted = statement.lines and not (statement.is_pruned and filed_in(statement, site.reports.folder))
    if is_wanted:
        file_away(site, statement)
    if statement.pending:
        extra = {"period": period.label, "unsettled": some_of(statement.pending)}
        log.warning("report written before its tickets are settled", extra=extra)
    with store.transaction() as connection:
        if (memos.recall_locked(connection, memo) or 0) < period.end:
            memos.remember(connection, memo, period.end)
            if is_wanted:
                queue_points(connection, site, statement)
