"""A report that someone asks for."""

from datetime import date
from zoneinfo import ZoneInfo

from connectors.errors import UserError
from monitor.config.notifications import PeriodKind
from monitor.reports.delivery import queue_points
from monitor.reports.periods import Period
from monitor.reports.reconcile import Report, reconcile
from monitor.reports.schedule import complete_until
from monitor.store.database import now
from monitor.store.store import Store


def report_on(store: Store, kind: PeriodKind, day: date | None = None) -> Report:
    """For the period that holds `day`; by default the latest whose readings are all in."""
    if not store.site.inventory_fields:
        raise UserError("there is no stock to reconcile; add an `inventory` section to the config")
    if (complete := complete_until(store, now())) is None:
        raise UserError("the store has no readings of a tank yet; `tankwatch run` brings them in")
    zone = ZoneInfo(store.site.readings.timezone)
    latest = Period.at(kind, max(asset.last_time for asset in store.assets()), zone)
    if day and not date(1900, 1, 1) < day < latest.next().first_day:
        raise UserError(f"there are no readings for {day}; the latest are from {latest.label}")
    period = Period.holding(kind, day, zone) if day else Period.at(kind, complete, zone).previous()
    report = reconcile(store, period)
    if not report.tanks:
        raise UserError(f"the store has no readings from {period.label} or before; try a later date")
    return report


def pass_on(store: Store, report: Report) -> None:
    """To InfluxDB, unless readings of the period are still to come."""
    if report.period.end <= (complete_until(store, now()) or 0):
        with store.transaction() as connection:
            queue_points(connection, store.site, report)
