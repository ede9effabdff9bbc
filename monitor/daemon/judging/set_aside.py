"""An asset whose model fails is set aside: its readings are kept and held to its limits."""

import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from connectors.errors import UserError
from monitor.alerts.conditions import SET_ASIDE
from monitor.alerts.incident import Change
from monitor.alerts.rules.limit import LimitWatch
from monitor.anomaly.bags.layout import Layout
from monitor.arrays import Ints
from monitor.config.site import Site
from monitor.daemon import conditions
from monitor.ingest.readings import Readings
from monitor.store.assets import AssetRecord
from monitor.store.feedback import origins
from monitor.store.readings import between, times_before
from monitor.store.store import Store
from monitor.store.updates import IncidentUpdates

log = logging.getLogger(__name__)


def unjudged_record(site: Site, record: AssetRecord, times: Ints) -> AssetRecord:
    """Its next revision, with these readings stored."""
    every, judged = site.spacing_of(record.source), np.zeros(len(times), bool)
    return replace(
        record,
        revision=record.revision + 1,
        readings=record.readings + len(times),
        last_time=int(times[-1]),
        set_aside=True,
        coverage=record.coverage.after(
            record.last_time if record.revision else None, times, judged, every, record.coverage.spacing
        ),
    )


def crossings(store: Store, record: AssetRecord, readings: Readings, rows: Ints) -> list[Change]:
    """Fixed limits need no model. Judging anew later finds the same incidents."""
    site, asset = store.site, record.name
    if not (limits := site.limits_of(asset)):
        return []
    since = record.last_time - max(limit.delay for limit in limits) if record.revision else 0
    with store.reading() as connection:
        still_open = origins.open_detected(connection, asset)
        since = min([since, *times_before(connection, asset, since, 1)])
        latest = between(connection, store.shape, asset, since, None, with_late=False).readings
    watch = LimitWatch(asset, Layout.of(site, asset), site)
    watch.resume(still_open, latest.times, latest.numbers)
    return watch.check(readings.times, readings.numbers, rows)


def raised(store: Store, faults: Mapping[str, Exception]) -> IncidentUpdates:
    for asset, error in faults.items():
        trace = None if isinstance(error, UserError) else error
        log.error(f"asset set aside: {error}", extra={"asset": asset}, exc_info=trace)
    holding = {asset: _message(error) for asset, error in faults.items()}
    return conditions.updates_for(store, SET_ASIDE, holding, among=()) if faults else IncidentUpdates()


def cleared(store: Store, asset: str) -> IncidentUpdates:
    return conditions.updates_for(store, SET_ASIDE, {}, among=[asset])


def _message(error: Exception) -> str:
    cause = (
        f"{error}."
        if isinstance(error, UserError)
        else f"tankwatch failed on it ({type(error).__name__}). Report the traceback in the log. "
        "If one reading is the cause, strike it."
    )
    return f"It is not being judged: {cause} Its readings are kept, and are judged once that is put right."
