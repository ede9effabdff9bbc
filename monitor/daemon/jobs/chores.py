"""Every job of the daemon with its interval, and those too small for a file of their own."""

import logging
import socket
from collections.abc import Callable
from dataclasses import dataclass

from connectors.sinks.influxdb.points import line
from monitor.daemon.commit import queue_points
from monitor.daemon.jobs.ahead import holdings_ahead, is_catching_up, movements_ahead, reports_ahead
from monitor.daemon.jobs.disk import watch_disk
from monitor.daemon.jobs.learning import learn, release_held_alerts
from monitor.daemon.jobs.maintenance import tend_windows
from monitor.daemon.jobs.name_upkeep import tend_names
from monitor.daemon.jobs.packing import pack_readings
from monitor.daemon.jobs.pruning import prune
from monitor.daemon.jobs.settling import settle
from monitor.daemon.jobs.shelving import bring_back
from monitor.daemon.judging.pipeline import Pipeline
from monitor.daemon.notifications.follow_up import follow_up
from monitor.daemon.reconfiguring import watch_removed_sources
from monitor.operations.coverage import coverage_by_asset
from monitor.reporting.reconciliation.schedule import write_due_reports
from monitor.store import leases, outbox
from monitor.store.database import now

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    name: str
    seconds: float
    run: Callable[[Pipeline], None]
    # One worker does it for all.
    shared: bool = True


def heartbeat(pipeline: Pipeline) -> None:
    store = pipeline.store
    if store.site.outputs.influxdb:
        pipeline.metrics.refresh(store)
        tags = {"worker": store.site.daemon.worker or socket.gethostname()}
        with store.transaction() as connection:
            outbox.put(
                connection, outbox.INFLUXDB, line("tankwatch_health", tags, pipeline.metrics.totals(), now())
            )


def record_coverage(pipeline: Pipeline) -> None:
    store, time = pipeline.store, now()
    if store.site.outputs.influxdb:
        shares = coverage_by_asset(store).items()
        lines = [
            line("tankwatch_coverage", {"asset": asset}, {"share": share}, time) for asset, share in shares
        ]
        with store.transaction() as connection:
            queue_points(connection, lines)


def reports(pipeline: Pipeline) -> None:
    store = pipeline.store
    if not is_catching_up(store):
        write_due_reports(store.site, store, now())


def end_stalled_transactions(pipeline: Pipeline) -> None:
    for worker in leases.end_stalled_transactions(pipeline.store.database):
        log.warning("rolled back the transaction of a stalled worker", extra={"worker": worker})


# In the order in which `--once` does them. It tells people after these, and before the slow ones.
URGENT = (
    Job("amendments", 2, Pipeline.take_amendments),
    Job("acceptances", 1, Pipeline.take_acceptances),
    Job("lessons", 1, Pipeline.save_lessons, shared=False),
    Job("settlement", 2, settle),
    Job("learning", 1, learn),
    Job("held alerts", 5, release_held_alerts),
    Job("maintenance", 2, lambda pipeline: tend_windows(pipeline.store, now())),
    Job("shelves", 10, lambda pipeline: bring_back(pipeline.store, now())),
    Job("follow-up", 5, lambda pipeline: follow_up(pipeline.store, now())),
    Job("names", 10, lambda pipeline: tend_names(pipeline.store)),
    Job("removed sources", 10, watch_removed_sources),
    Job("disk", 10, watch_disk, shared=False),
)
UPKEEP = (
    Job("reports", 30, reports),
    Job("retention", 3600, prune),
    Job("packing", 60, pack_readings),
    Job("coverage", 600, record_coverage),
    Job("heartbeat", 60, heartbeat, shared=False),
)
CHORES = (*URGENT, *UPKEEP)
# For the console, and so not during `--once`.
AHEAD = (
    Job("holdings ahead", 2, holdings_ahead),
    Job("movements ahead", 2, movements_ahead),
    Job("reports ahead", 10, reports_ahead),
)
# Only on PostgreSQL, and there even during `--once`.
TEAMWORK = (
    Job("leases", 5, lambda pipeline: leases.renew(pipeline.store.database), shared=False),
    Job("stalled workers", 2, end_stalled_transactions, shared=False),
)
