"""Reconcile every tank over one period, from what the store holds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from monitor.alerts.incident import Incident
from monitor.alerts.timeline import patience
from monitor.arrays import Ints
from monitor.clock import HOUR
from monitor.config.site import Site
from monitor.engine.lapses import HourLost, Lapse, hours_lost, lacks_inventory, lapse_in, reasons_of
from monitor.inventory.ledger import Unjudged, is_booked
from monitor.records import Records
from monitor.reporting.charts.envelope import peaks_of_stays
from monitor.reporting.reconciliation.account import Account
from monitor.reporting.reconciliation.conclusion import Conclusion, conclude, qualified, why_unjudged
from monitor.reporting.reconciliation.periods import Period
from monitor.store import incidents, readings
from monitor.store.assets import AssetRecord
from monitor.store.database import now
from monitor.store.operators import verdicts
from monitor.store.readings import Series
from monitor.store.store import Store

_STRANGEST = 3
_PRUNED = "Readings of this period have been removed, as daemon.keep_readings asks."
_TOO_FEW = "The period has too few readings for an opening and a closing stock."
# How many readings to look back for an opening stock: nearly always one, but a gauge may have been dead.
_LOOK_BACK = (1, 100, 10_000)


@dataclass(frozen=True)
class OutlyingReading:
    asset: str
    time: int
    score: float
    explanation: str | None


@dataclass(frozen=True)
class Domain:
    """The period's outlier domain on one tank."""

    readings: int
    outliers: int
    highest_score: float | None
    strangest: tuple[OutlyingReading, ...]


@dataclass(frozen=True)
class TankReport:
    asset: str
    conclusion: Conclusion
    reason: str
    # None without two usable readings.
    account: Account | None
    domain: Domain
    # Retention has removed readings that the period needs.
    is_pruned: bool = False
    # The part of the period that was not judged.
    lapse: Lapse | None = None


@dataclass(frozen=True)
class Report:
    period: Period
    # Worst first.
    tanks: Sequence[TankReport]
    site: Site

    @property
    def is_pruned(self) -> bool:
        """Then it knows less than one that was made in time, and must not replace it."""
        return any(tank.is_pruned for tank in self.tanks)


def reconcile(store: Store, period: Period) -> Report:
    under_way, resting = _incidents_by_asset(store, period), store.out_of_service()
    tanks = [
        tank
        for asset in store.assets()
        if (tank := _tank(store, asset, period, under_way[asset.name], asset.name in resting))
    ]
    return Report(period, sorted(tanks, key=_rank), store.site)


def _rank(tank: TankReport) -> tuple[int, float]:
    """Failures by how much is missing. The others keep the order of their names."""
    unexplained = tank.account.unexplained if tank.account and tank.conclusion == "fail" else 0
    return get_args(Conclusion).index(tank.conclusion), unexplained


def _incidents_by_asset(store: Store, period: Period) -> dict[str, list[Incident]]:
    """Without those that an operator has found to be false."""
    by_asset = defaultdict(list)
    with store.reading() as connection:
        found = incidents.under_way(connection, period.start, period.end)
        given = verdicts.about(connection, [incident.id for incident in found])
    for incident in found:
        if incident.id not in given or given[incident.id].real:
            by_asset[incident.asset].append(incident)
    return by_asset


def _tank(
    store: Store, asset: AssetRecord, period: Period, under_way: list[Incident], resting: bool
) -> TankReport | None:
    """None for no tank, or one not there yet. A reading at midnight closes one day and opens the next."""
    site = store.site
    if not site.inventory_of(asset.name):
        return _without_inventory(store, asset, period)
    series = store.series(asset.name, period.start + 1, period.end + 1)
    earlier = _earlier(store, asset.name, period.start)
    is_pruned = asset.kept_since is not None and (asset.kept_since > period.start or not len(earlier))
    if not (is_pruned or len(earlier) or (series.readings.times < period.end).any()):
        return None
    domain = _domain(asset.name, series)
    lapse = None if is_pruned else _lapse(store, asset, period, series, resting)
    (earlier_times, earlier_rows), (times, rows) = _booked(earlier), _booked(series)
    times, rows = np.concatenate([earlier_times[-1:], times]), np.concatenate([earlier_rows[-1:], rows])
    if len(times) < 2:
        reason = _PRUNED if is_pruned else why_unjudged(lapse) if lapse else _TOO_FEW
        return TankReport(asset.name, "inconclusive", reason, None, domain, is_pruned, lapse)
    account, every = Account.of(times, rows, period.start), site.spacing_of(asset.source)
    conclusion, reason = conclude(account, under_way, period, every, site)
    if conclusion != "fail" and (is_pruned or period.end > now()):
        conclusion, reason = "inconclusive", _PRUNED if is_pruned else "The period has not ended."
    conclusion, reason = qualified(conclusion, reason, account, lapse, period, site.units)
    return TankReport(asset.name, conclusion, reason, account, domain, is_pruned, lapse)


def _without_inventory(store: Store, asset: AssetRecord, period: Period) -> TankReport | None:
    sample = store.series(asset.name, period.start + 1, period.end + 1, limit=_LOOK_BACK[1])
    if not lacks_inventory(store.site, asset.name, sample.readings.numbers):
        return None
    domain = _domain(asset.name, store.series(asset.name, period.start + 1, period.end + 1))
    lapse = Lapse(Unjudged.NO_INVENTORY, period.end - period.start)
    return TankReport(asset.name, "inconclusive", why_unjudged(lapse), None, domain, lapse=lapse)


def _lapse(store: Store, asset: AssetRecord, period: Period, series: Series, resting: bool) -> Lapse | None:
    times, ledger = series.readings.times[~series.late], series.scores.ledger[~series.late]
    warmup_left = 0
    if len(times) and np.isnan(ledger["unjudged"][0]):
        with store.reading() as connection:
            before = readings.times_before(connection, asset.name, period.start + 1, asset.warmup)
        warmup_left = asset.warmup - len(before) if asset.kept_since is None else 0
    lost = hours_lost(period.start, times, reasons_of(ledger, warmup_left))
    end = min(period.end, now())
    unread = end - (int(times[-1]) if len(times) else period.start)
    if not len(times) or unread > patience(store.site.spacing_of(asset.source)):
        reason = Unjudged.OUT_OF_SERVICE if resting and asset.last_time <= end else Unjudged.NO_READINGS
        lost.append(HourLost(end // HOUR, reason, max(unread, 0)))
    return lapse_in(lost)


def _earlier(store: Store, asset: str, start: int) -> Series:
    for count in _LOOK_BACK:
        series = store.before(asset, start + 1, count)
        if len(series) < count or is_booked(series.scores.ledger).any():
            break
    return series


def _booked(series: Series) -> tuple[Ints, Records]:
    """The readings that the balance believed."""
    believed = is_booked(series.scores.ledger)
    return series.readings.times[believed], series.scores.ledger[believed]


def _domain(asset: str, series: Series) -> Domain:
    scores, times = series.scores, series.readings.times
    rows = np.flatnonzero(scores.outlier)
    strangest = tuple(
        OutlyingReading(asset, int(times[row]), float(scores.score[row]), scores.explanations[row])
        for row in peaks_of_stays(rows, scores.score, _STRANGEST)
    )
    highest = None if np.isnan(scores.score).all() else float(np.nanmax(scores.score))
    return Domain(len(series), len(rows), highest, strangest)
