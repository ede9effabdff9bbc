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
from monitor.inventory.absences import Absences
from monitor.inventory.ledger import Unjudged, is_booked
from monitor.records import Records
from monitor.reporting.charts.envelope import peaks_of_stays
from monitor.reporting.reconciliation.account import Ledger, narrowed
from monitor.reporting.reconciliation.periods import Period
from monitor.reporting.reconciliation.warmup import warmup_entries, warmup_readings
from monitor.store.assets import AssetRecord
from monitor.store.database import now
from monitor.store.judged import Judged, judged_between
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
    def of(cls, asset: str, judged: Judged) -> Self:
        rows, score = np.flatnonzero(judged.outlier), judged.score
        strangest = tuple(
            OutlyingReading(asset, int(judged.times[row]), float(score[row]), judged.explanations[row])
            for row in peaks_of_stays(rows, score, _STRANGEST)
        )
        highest = None if np.isnan(score).all() else float(np.nanmax(score))
        return cls(len(score), len(rows), highest, strangest)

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
    ledger: Ledger
    domain: Domain
    # The part of the period that was not judged.
    lapse: Lapse | None
    # Retention has removed readings that the period needs.
    is_pruned: bool
    # How many of the entries are of the warm-up.
    warm: int = 0
    # When its warm-up ended, or 0 if that was before the period.
    warmed: int = 0
    # Its very first reading, if that came well after the period's start.
    began: int | None = None


def history_of(
    store: Store, asset: AssetRecord, period: Period, absences: Absences, *, resting: bool, pooled: bool
) -> History | None:
    """None for a tank that was not there yet.

    A `pooled` tank's figures are the settlement's, so its warm-up is not gone through.
    """
    judged = judged_in(store, asset.name, period)
    earlier = _earlier(store, asset.name, period.start, absences)
    is_pruned = asset.kept_since is not None and (asset.kept_since > period.start or not len(earlier))
    if not (is_pruned or len(earlier) or (judged.times < period.end).any()):
        return None
    (earlier_times, earlier_rows), believed = _booked(earlier), np.isfinite(judged.ledger["stock_m3"])
    # Nearly always all are, and a slice copies nothing.
    booked = slice(None) if believed.all() else believed
    times, rows = judged.times[booked], {name: column[booked] for name, column in judged.ledger.items()}
    warmed = 0
    if not len(earlier_times):
        warmup = warmup_readings(store, asset, absences)
        warmed = int(warmup.times.max(initial=0))
        if not pooled:
            earlier_times, earlier_rows = warmup_entries(store, asset.name, warmup, absences, rows)
    kept = _from_opening(earlier_times, period.start, int(times[0]) - 1 if len(times) else period.end)
    began = None if is_pruned or len(earlier) else int(judged.times[0])
    if began and began - period.start <= patience(store.site.spacing_of(asset.source)):
        began = None
    watched = began or period.start, period.end
    return History(
        np.concatenate([earlier_times[kept], times]),
        {name: np.concatenate([earlier_rows[name][kept], column]) for name, column in rows.items()},
        Domain.of(asset.name, judged),
        None if is_pruned else _lapse(store, asset, watched, judged, warmed, absences, resting),
        is_pruned,
        len(earlier_times[kept]) if warmed else 0,
        warmed,
        began,
    )


def judged_in(store: Store, asset: str, period: Period) -> Judged:
    """A reading at midnight closes one day and opens the next."""
    with store.reading() as connection:
        return judged_between(connection, store.shape, asset, period.start + 1, period.end + 1)


def _from_opening(times: Ints, start: int, end: int) -> slice:
    """The last up to `start`, and those after it up to `end`."""
    first, after = np.searchsorted(times, [start, end], "right").tolist()
    return slice(max(first - 1, 0), after)


def stock_at(store: Store, asset: AssetRecord, time: int, absences: Absences) -> float:
    """At the last believed reading up to that time."""
    _, rows = _booked(_earlier(store, asset.name, time, absences))
    if not len(rows):
        warmup = warmup_readings(store, asset, absences)
        times, rows = warmup_entries(store, asset.name, warmup, absences, rows)
        rows = rows[times <= time]
    return float(rows["stock_m3"][-1]) if len(rows) else math.nan


def _lapse(
    store: Store,
    asset: AssetRecord,
    watched: tuple[int, int],
    judged: Judged,
    warmed: int,
    absences: Absences,
    resting: bool,
) -> Lapse | None:
    """`warmed` is the time of the warm-up's last reading, if the period may hold any of it."""
    times, ledger = (
        judged.times[~judged.late],
        narrowed(judged.ledger, "stock_m3", "unjudged").compress(~judged.late),
    )
    warmup_left = int(np.searchsorted(times, warmed, "right"))
    lost = hours_lost(watched[0], times, reasons_of(ledger, warmup_left))
    end = min(watched[1], now())
    unread = end - (int(times[-1]) if len(times) else watched[0])
    if not len(times) or unread > patience(store.site.spacing_of(asset.source)):
        is_away = (resting and asset.last_time <= end) or absences.cover(np.array([end]))[0]
        reason = Unjudged.OUT_OF_SERVICE if is_away else Unjudged.NO_READINGS
        lost.append(HourLost(end // HOUR, reason, max(unread, 0)))
    return lapse_in(lost)


def _earlier(store: Store, asset: str, start: int, absences: Absences) -> Series:
    for count in _LOOK_BACK:
        series = store.before(asset, start + 1, count)
        if len(series) < count or is_booked(series.scores.ledger).any():
            break
        # An absence may hold any number of readings, and none is booked.
        if away := absences.between(*[int(series.readings.times[0])] * 2):
            before = _earlier(store, asset, away[0][0], absences)
            return before if len(before) else series
    return series


def _booked(series: Series) -> tuple[Ints, Records]:
    believed = is_booked(series.scores.ledger)
    return series.readings.times[believed], series.scores.ledger[believed]
