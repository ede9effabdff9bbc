"""Lapses: the times in which a tank was not judged, and why."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.clock import DAY, HOUR
from monitor.config.site import Site
from monitor.inventory.ledger import Unjudged, is_booked
from monitor.records import Records

_HOURS_A_DAY = DAY // HOUR
# Two readings in three decide, so that a single odd one neither begins a lapse nor ends it.
_DECIDING = 3


class Lapse(NamedTuple):
    # The commonest.
    reason: Unjudged
    # The time that was not judged, for any reason.
    length: int


class HourLost(NamedTuple):
    """The readings of one clock hour that were not judged for one reason."""

    # Since 1970.
    hour: int
    reason: int
    # Each reading stands for the time since the one before it.
    length: int


def reasons_of(ledger: Records, warmup_left: int) -> Ints:
    """0 or an `Unjudged` for each entry, including those that state neither."""
    blank = np.where(np.arange(len(ledger)) < warmup_left, Unjudged.WARMUP, Unjudged.NO_BALANCE)
    unstated = np.where(is_booked(ledger), 0, blank)
    reasons = np.where(np.isnan(ledger["unjudged"]), unstated, ledger["unjudged"]).astype(np.int64)
    # The settlement judges these.
    return np.where(reasons == Unjudged.AWAITS_TICKET, 0, reasons)


def lacks_inventory(site: Site, asset: str, numbers: Floats) -> bool:
    """It keeps no balance, though the config names its gauge and these readings have it. A pump's do not."""
    roles = {} if site.inventory_of(asset) else site.tank_of(asset).roles()
    gauges = {roles.get(role) for role in ("level", "ullage", "volume", "mass")}
    columns = [column for column, name in enumerate(site.field_names) if name in gauges]
    return bool(np.isfinite(numbers[..., columns]).any())


def hours_lost(since: int, times: Ints, reasons: Ints) -> list[HourLost]:
    """`since` is the time of the reading before these."""
    rows = np.flatnonzero(reasons)
    columns = times // HOUR, reasons, np.diff(times, prepend=since)
    return _added_up(zip(*(column[rows].tolist() for column in columns), strict=True))


def _added_up(parts: Iterable[tuple[int, int, int]]) -> list[HourLost]:
    lengths: Counter[tuple[int, int]] = Counter()
    for hour, reason, length in parts:
        lengths[hour, reason] += length
    return [HourLost(*key, length) for key, length in lengths.items()]


def lapse_in(hours: Iterable[HourLost]) -> Lapse | None:
    lengths: Counter[int] = Counter()
    for lost in hours:
        lengths[lost.reason] += lost.length
    return Lapse(Unjudged(lengths.most_common(1)[0][0]), lengths.total()) if lengths else None


def spoils_a_day(hours: Sequence[HourLost], first: int, last: int) -> bool:
    """Most of some day was lost, counting back from `last`; or most of a history that is shorter."""
    days = groupby(hours, lambda lost: (last // HOUR - lost.hour) // _HOURS_A_DAY)
    worst = max((sum(lost.length for lost in day) for _, day in days), default=0)
    return len(hours) > 1 and 2 * worst > min(last - first, DAY)


@dataclass(frozen=True)
class LastDay:
    """What became of a tank's latest readings. It stays empty while all of them are judged."""

    # The reasons of the last few.
    latest: tuple[int, ...] = (0,) * _DECIDING
    hours: tuple[HourLost, ...] = ()

    def after(self, since: int, times: Ints, reasons: Ints) -> "LastDay":
        latest = (*self.latest, *reasons[-_DECIDING:].tolist())[-_DECIDING:]
        before = int(times[-1]) // HOUR - _HOURS_A_DAY
        # A warm-up is shown while it lasts, and is no fault to be remembered.
        recent = np.where((times // HOUR > before) & (reasons != Unjudged.WARMUP), reasons, 0)
        lost = _added_up([*self.hours, *hours_lost(since, times, recent)]) if recent.any() else self.hours
        hours = (
            HourLost(hour, reason, min(length, (hour - before) * HOUR))
            for hour, reason, length in lost
            if hour > before
        )
        return LastDay(latest, tuple(hours))

    @property
    def ongoing(self) -> Unjudged | None:
        unjudged = [reason for reason in self.latest if reason]
        if 2 * len(unjudged) < _DECIDING or unjudged[-1] == Unjudged.WARMUP != self.latest[-1]:
            return None
        return Unjudged(unjudged[-1])

    @property
    def prevailing(self) -> Unjudged | None:
        """The reason, if most of the day was lost, and by more than one reading."""
        lapse = lapse_in(self.hours)
        return lapse.reason if lapse and len(self.hours) > 1 and 2 * lapse.length > DAY else None
