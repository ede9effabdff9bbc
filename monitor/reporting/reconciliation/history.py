"""What a tank's stored readings say of a period: its prompt ledger, its outliers and its lapses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from monitor.alerts.timeline import patience
from monitor.arrays import Ints
from monitor.clock import HOUR
from monitor.engine.lapses import HourLost, Lapse, hours_lost, lapse_in, reasons_of
from monitor.inventory.ledger import Unjudged, is_booked
from monitor.records import Records
from monitor.reporting.charts.envelope import peaks_of_stays
from monitor.reporting.reconciliation.periods import Period
from monitor.store import readings
from monitor.store.assets import AssetRecord
from monitor.store.database import now
from monitor.store.readings import Series
from monitor.store.store import Store

_STRANGEST = 3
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
    """The period's outlier domain on one tank or group."""

    readings: int
    outliers: int
    highest_score: float | None
    strangest: tuple[OutlyingReading, ...]

    @classmethod
    def of(cls, asset: str, series: Series) -> Self:
        scores, times = series.scores, series.readings.times
        rows = np.flatnonzero(scores.outlier)
        strangest = tuple(
            OutlyingReading(asset, int(times[row]), float(scores.score[row]), scores.explanations[row])
            for row in peaks_of_stays(rows, scores.score, _STRANGEST)
        )
        highest = None if np.isnan(scores.score).all() else float(np.nanmax(scores.score))
        return cls(len(series), len(rows), highest, strangest)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            sum(part.readings for part in parts),
            sum(part.outliers for part in parts),
            max((part.highest_score for part in parts if part.highest_score is not None), default=None),
            tuple(outlier for part in parts for outlier in part.strangest),
        )


@dataclass(frozen=True)
class History:
    # Of the readings that the balance believed: the last up to the period's start, and those in it.
    times: Ints
    ledger: Records
    domain: Domain
    # The part of the period that was not judged.
    lapse: Lapse | None
    # Retention has removed readings that the period needs.
    is_pruned: bool


def history_of(store: Store, asset: AssetRecord, period: Period, resting: bool) -> History | None:
    """None for a tank that was not there yet. A reading at midnight closes one day and opens the next."""
    series = store.series(asset.name, period.start + 1, period.end + 1)
    earlier = _earlier(store, asset.name, period.start)
    is_pruned = asset.kept_since is not None and (asset.kept_since > period.start or not len(earlier))
    if not (is_pruned or len(earlier) or (series.readings.times < period.end).any()):
        return None
    (earlier_times, earlier_rows), (times, rows) = _booked(earlier), _booked(series)
    return History(
        np.concatenate([earlier_times[-1:], times]),
        np.concatenate([earlier_rows[-1:], rows]),
        Domain.of(asset.name, series),
        None if is_pruned else _lapse(store, asset, period, series, resting),
        is_pruned,
    )


def stock_at(store: Store, asset: str, time: int) -> float:
    """At the last believed reading up to that time."""
    _, rows = _booked(_earlier(store, asset, time))
    return float(rows["stock_m3"][-1]) if len(rows) else math.nan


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
    believed = is_booked(series.scores.ledger)
    return series.readings.times[believed], series.scores.ledger[believed]
