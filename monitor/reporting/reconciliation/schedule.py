"""Write each period's report once, when its readings are in."""

from collections import defaultdict
from collections.abc import Sequence

from connectors.errors import Unavailable
from connectors.sources.base import PolledSettings
from monitor.alerts.timeline import patience
from monitor.clock import DAY, HOUR, span
from monitor.config.notifications import PeriodKind
from monitor.config.site import Site
from monitor.reporting.reconciliation.delivery import queue_points, write_files
from monitor.reporting.reconciliation.periods import Period
from monitor.reporting.reconciliation.reconcile import Report, reconcile
from monitor.store import memos
from monitor.store.store import Store

# A source may hold years at the first start. Older periods can be had on demand.
_FIRST_START: dict[PeriodKind, int] = {"daily": 31 * DAY, "monthly": 366 * DAY}
# One source of several that is down will bring its backlog, often after a weekend.
_WAIT_FOR_SOURCE = 3 * DAY


def write_due_reports(site: Site, store: Store, now: int) -> None:
    """Catches up on every period since the last one written."""
    if (complete := complete_until(store, now)) is None:
        return
    zone = site.zone
    for kind in dict.fromkeys(site.reports.periods):
        with store.reading() as connection:
            done = memos.recall(connection, _memo(kind))
        # The margin keeps a period from being written twice when the site's zone is changed.
        period = Period.at(kind, done + 12 * HOUR if done else complete - _FIRST_START[kind], zone)
        while period.end <= complete:
            _publish(store, reconcile(store, period))
            period = period.next()


def complete_until(store: Store, now: int) -> int | None:
    """The time up to which the readings are in, by their own clock; None without a tank."""
    site, last_times = store.site, defaultdict(list)
    tanks = [asset for asset in store.assets() if site.inventory_of(asset.name)]
    resting = store.out_of_service()
    for tank in [tank for tank in tanks if tank.name not in resting] or tanks:
        last_times[tank.source].append(tank.last_time)
    if not last_times:
        return None
    polls = [span(source.every) for source in site.sources if isinstance(source, PolledSettings)]
    by_source = [
        _waiting_for_the_slowest(times, patience(site.spacing_of(source)) + max(polls, default=0))
        for source, times in last_times.items()
    ]
    return min(now, _waiting_for_the_slowest(by_source, _WAIT_FOR_SOURCE))


def _waiting_for_the_slowest(times: Sequence[int], at_most: int) -> int:
    return max(min(times), max(times) - at_most)


def _memo(kind: PeriodKind) -> str:
    return f"reports:{kind}"


def _publish(store: Store, report: Report) -> None:
    """The files come first: written twice they do no harm, and after a crash they are not missing."""
    period, folder = report.period, store.site.reports.folder
    if report.tanks:
        try:
            write_files(report, folder)
        except OSError as error:
            raise Unavailable(f"cannot write to {folder}: {error.strerror}; check reports.folder") from None
    with store.transaction() as connection:
        if (memos.recall_locked(connection, _memo(period.kind)) or 0) < period.end:
            memos.remember(connection, _memo(period.kind), period.end)
            queue_points(connection, store.site, report)
