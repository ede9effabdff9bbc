"""Write each period's report when its readings are in and settled, and again if what it lacks changes."""

import logging
from collections.abc import Iterator

from connectors.words import some_of
from monitor.clock import DAY, HOUR
from monitor.config.notifications import PeriodKind
from monitor.config.site import Site
from monitor.reporting.reconciliation.amended import judged_until
from monitor.reporting.reconciliation.completeness import complete_until, overdue_until, settled_until
from monitor.reporting.reconciliation.delivery import file_away, filed_in, queue_points
from monitor.reporting.reconciliation.periods import Period
from monitor.reporting.reconciliation.reconcile import reconcile
from monitor.reporting.reconciliation.reissuing import Shortfalls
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
    judged = judged_until(store, now)
    settled, overdue = (min(until(store, complete), judged) for until in (settled_until, overdue_until))
    for kind in dict.fromkeys(site.reports.periods):
        final, provisional = f"reports:{kind}", f"reports:{kind}:pending"
        first, shortfalls = complete - _FIRST_START[kind], Shortfalls(store, kind, now, complete)
        _reissue(store, shortfalls, first, min(_done(store, [final, provisional]), judged))
        for period in _due(store, kind, [final], first, settled):
            if not _publish(store, period, shortfalls, final):
                return
        # What stays unsettled is reported as pending, and once more when it is settled.
        for period in _due(store, kind, [final, provisional], first, overdue):
            if not _publish(store, period, shortfalls, provisional):
                return


def _done(store: Store, done_by: list[str]) -> int:
    with store.reading() as connection:
        return max(memos.recall(connection, memo) or 0 for memo in done_by)


def _due(store: Store, kind: PeriodKind, done_by: list[str], first: int, until: int) -> Iterator[Period]:
    done = _done(store, done_by)
    # The margin keeps a period from being written twice when the site's zone is changed.
    period = Period.at(kind, done + 12 * HOUR if done else first, store.site.zone)
    while period.end <= until:
        yield period
        period = period.next()


def _reissue(store: Store, shortfalls: Shortfalls, first: int, until: int) -> None:
    """A backlog of years brings no reports for periods that never had one."""
    for period in shortfalls.changed():
        if period.end <= until and (period.end > first or filed_in(period, store.site.reports.folder)):
            _publish(store, period, shortfalls, None)


def _publish(store: Store, period: Period, shortfalls: Shortfalls, memo: str | None) -> bool:
    """The files come first: written twice they do no harm, and after a crash they are not missing.

    False if an amendment has come meanwhile, which is waited for.
    """
    site = store.site
    report = reconcile(store, period, despite_damage=True)
    statement = Statement.of(report, site)
    waiting = (line["tanks"][0] for line in statement.lines if line["readings_waiting"])
    if any(map(site.inventory_of, waiting)) and not shortfalls.has(period):
        return False
    is_wanted = statement.lines and not (statement.is_pruned and filed_in(period, site.reports.folder))
    if is_wanted:
        file_away(site, statement, keeping_earlier=bool(report.damaged))
    if statement.pending:
        extra = {"period": period.label, "unsettled": some_of(statement.pending)}
        log.warning("report written before its tickets are settled", extra=extra)
    if statement.is_pruned and not memo:
        log.warning(
            "report is out of date, but its readings have been removed",
            extra={"period": period.label},
        )
    with store.transaction() as connection:
        is_news = shortfalls.remember(connection, period)
        if memo and (memos.recall_locked(connection, memo) or 0) < period.end:
            memos.remember(connection, memo, period.end)
            is_news = True
        if is_news and is_wanted:
            queue_points(connection, site, statement)
    return True
