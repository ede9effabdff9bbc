"""A report that someone asks for."""

from datetime import date
from pathlib import Path

from connectors.errors import UserError
from monitor.config.notifications import PeriodKind
from monitor.reporting.reconciliation.delivery import file_stem, queue_points, write_files
from monitor.reporting.reconciliation.periods import Period
from monitor.reporting.reconciliation.reconcile import Report, reconcile
from monitor.reporting.reconciliation.schedule import complete_until
from monitor.store.database import now
from monitor.store.store import Store


def report_on(store: Store, kind: PeriodKind, day: date | None = None) -> Report:
    """For the period that holds `day`; by default the latest whose readings are all in."""
    if not store.site.inventory_fields:
        raise UserError("there is no stock to reconcile; add an `inventory` section to the config")
    if (complete := complete_until(store, now())) is None:
        raise UserError("the store has no readings of a tank yet; `tankwatch run` brings them in")
    zone = store.site.zone
    latest = Period.at(kind, max(asset.last_time for asset in store.assets()), zone)
    if day and not date(1900, 1, 1) < day < latest.next().first_day:
        raise UserError(f"there are no readings for {day}; the latest are from {latest.label}")
    period = Period.holding(kind, day, zone) if day else Period.at(kind, complete, zone).previous()
    report = reconcile(store, period)
    if not report.tanks:
        raise UserError(f"the store has no readings from {period.label} or before; try a later date")
    return report


def hand_over(store: Store, report: Report, folder: Path) -> list[Path]:
    """As files, and to InfluxDB unless readings of the period are gone or still to come."""
    if report.is_pruned and (earlier := next(folder.glob(f"{file_stem(report)}.*"), None)):
        raise UserError(
            f"readings of {report.period.label} have been removed, so {earlier} may know more than a new "
            "report would; keep it, and choose another folder with --out"
        )
    files = write_files(report, folder)
    if not report.is_pruned and report.period.end <= (complete_until(store, now()) or 0):
        with store.transaction() as connection:
            queue_points(connection, store.site, report)
    return files
