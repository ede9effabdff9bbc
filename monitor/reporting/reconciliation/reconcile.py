"""Reconcile every tank over one period, from what the store holds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from monitor.alerts.incident import Incident
from monitor.arrays import Ints
from monitor.inventory.ledger import is_booked
from monitor.records import Records
from monitor.reporting.charts.envelope import peaks_of_stays
from monitor.reporting.reconciliation.account import Account
from monitor.reporting.reconciliation.conclusion import Conclusion, conclude
from monitor.reporting.reconciliation.periods import Period
from monitor.store import incidents
from monitor.store.assets import AssetRecord
from monitor.store.database import now
from monitor.store.operators import verdicts
from monitor.store.readings import Series
from monitor.store.store import Store

_STRANGEST = 3
_PRUNED = "Readings of this period have been removed, as daemon.keep_readings asks."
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


@dataclass(frozen=True)
class Report:
    period: Period
    # Worst first.
    tanks: Sequence[TankReport]

    @property
    def is_pruned(self) -> bool:
        """Then it knows less than one that was made in time, and must not replace it."""
        return any(tank.is_pruned for tank in self.tanks)


def reconcile(store: Store, period: Period) -> Report:
    under_way = _incidents_by_asset(store, period)
    tanks = [
        tank
        for asset in store.assets()
        if store.site.inventory_of(asset.name)
        and (tank := _tank(store, asset, period, under_way[asset.name]))
    ]
    return Report(period, sorted(tanks, key=_rank))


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


def _tank(store: Store, asset: AssetRecord, period: Period, under_way: list[Incident]) -> TankReport | None:
    """None for a tank that was not there yet. A reading at midnight closes one day and opens the next."""
    series = store.series(asset.name, period.start + 1, period.end + 1)
    earlier = _earlier(store, asset.name, period.start)
    is_pruned = asset.kept_since is not None and (asset.kept_since > period.start or not len(earlier))
    if not (is_pruned or len(earlier) or (series.readings.times < period.end).any()):
        return None
    domain = _domain(asset.name, series)
    (earlier_times, earlier_rows), (times, rows) = _booked(earlier), _booked(series)
    times, rows = np.concatenate([earlier_times[-1:], times]), np.concatenate([earlier_rows[-1:], rows])
    if len(times) < 2:
        reason = _PRUNED if is_pruned else _why_unbooked(series)
        return TankReport(asset.name, "inconclusive", reason, None, domain, is_pruned)
    account, site = Account.of(times, rows, period.start), store.site
    every = site.spacing_of(asset.source)
    conclusion, reason = conclude(account, under_way, period, every, site.reports.must_detect)
    if conclusion != "fail" and (is_pruned or period.end > now()):
        conclusion, reason = "inconclusive", _PRUNED if is_pruned else "The period has not ended."
    return TankReport(asset.name, conclusion, reason, account, domain, is_pruned)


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


def _why_unbooked(series: Series) -> str:
    if not len(series):
        return "No readings in this period."
    if np.isnan(series.scores.score).all():
        return "No reading could be judged: the tank was in its warm-up, or its values were missing."
    return "Too few usable readings of the stock. Check the gauge and the probe."


def _domain(asset: str, series: Series) -> Domain:
    scores, times = series.scores, series.readings.times
    rows = np.flatnonzero(scores.outlier)
    strangest = tuple(
        OutlyingReading(asset, int(times[row]), float(scores.score[row]), scores.explanations[row])
        for row in peaks_of_stays(rows, scores.score, _STRANGEST)
    )
    highest = None if np.isnan(scores.score).all() else float(np.nanmax(scores.score))
    return Domain(len(series), len(rows), highest, strangest)
