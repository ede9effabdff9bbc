"""Days and months by the site's calendar. A day is 23 or 25 hours long when the clocks change."""

import re
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from typing import Self
from zoneinfo import ZoneInfo

from connectors.errors import UserError
from monitor.clock import from_datetime, to_datetime
from monitor.config.notifications import PeriodKind


@dataclass(frozen=True)
class Period:
    kind: PeriodKind
    first_day: date
    zone: ZoneInfo

    @classmethod
    def holding(cls, kind: PeriodKind, day: date, zone: ZoneInfo) -> Self:
        return cls(kind, day if kind == "daily" else day.replace(day=1), zone)

    @classmethod
    def at(cls, kind: PeriodKind, moment: int, zone: ZoneInfo) -> Self:
        return cls.holding(kind, to_datetime(moment).astimezone(zone).date(), zone)

    @property
    def start(self) -> int:
        return from_datetime(datetime.combine(self.first_day, time(), self.zone))

    @property
    def end(self) -> int:
        return self.next().start

    @property
    def label(self) -> str:
        return self.first_day.isoformat()[: 10 if self.kind == "daily" else 7]

    def next(self) -> Self:
        if self.kind == "daily":
            return replace(self, first_day=self.first_day + timedelta(days=1))
        return self.holding(self.kind, self.first_day + timedelta(days=31), self.zone)

    def previous(self) -> Self:
        return self.holding(self.kind, self.first_day - timedelta(days=1), self.zone)


def month_named(label: str) -> date:
    """Its first day."""
    if not re.fullmatch(r"(19|2[0-9])[0-9]{2}-(0[1-9]|1[0-2])", label):
        raise UserError(f"{label!r:.60} is not a month; write it like 2025-03")
    return date.fromisoformat(f"{label}-01")
