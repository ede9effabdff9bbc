"""When a simulated terminal is read, and the table and the planted faults that come of it."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from monitor.arrays import Bools, Floats
from monitor.clock import DAY, from_datetime, span
from monitor.simulator.faults import Planted
from monitor.simulator.flows import Flows
from monitor.simulator.misreadings import during

START = datetime(2025, 4, 1, tzinfo=UTC)
METERS = {"received": "received_m3", "shipped": "shipped_m3"}
Columns = Mapping[str, Floats | Bools]


def tank_name(number: int) -> str:
    return f"T{101 + number}"


class Recording:
    def __init__(self, start: datetime, days: float, every: timedelta, first_tank: int = 0) -> None:
        self._first, self._every, self._first_tank = from_datetime(start), every, first_tank
        self._elapsed = np.arange(0, round(days * DAY), span(every))
        # Of each reading, since the first.
        self.days: Floats = self._elapsed / DAY
        self.step = span(every) / DAY

    def name(self, number: int) -> str:
        return tank_name(self._first_tank + number)

    def settings(self) -> dict[str, str]:
        """The config's `readings`."""
        hours, rest = divmod(self._every, timedelta(hours=1))
        every = f"{self._every.total_seconds():g}s" if rest else f"{hours}h"
        return {"time": "time", "asset": "tank", "every": every}

    def table(self, columns: Sequence[Columns], flows: Sequence[Flows]) -> pl.DataFrame:
        """In time order, without the readings of a tank that is silent."""
        tanks, count = len(columns), len(self.days)
        reporting = np.ones((count, tanks), bool)
        for number, own in enumerate(flows):
            for _, rows in during("silence", self.days, own.faults):
                reporting[rows, number] = False
        names = pl.Series([self.name(number) for number in range(tanks)])
        table = pl.DataFrame(
            {
                "time": pl.Series(np.repeat(self._first + self._elapsed, tanks)).cast(
                    pl.Datetime("us", "UTC")
                ),
                "tank": names.gather(np.tile(np.arange(tanks), count)),
                **{field: np.column_stack([own[field] for own in columns]).ravel() for field in columns[0]},
            },
            nan_to_null=True,
        )
        return table.cast({pl.Boolean: pl.Int8}).filter(reporting.ravel())

    def planted(self, flows: Sequence[Flows]) -> tuple[Planted, ...]:
        planted = [
            Planted(f.kind, self.name(number), self._time(f.day), self._time(f.last_day), own.lost_to(f))
            for number, own in enumerate(flows)
            for f in own.faults
        ]
        return tuple(sorted(planted, key=lambda fault: fault.start))

    def time(self, day: float) -> int:
        return self._first + round(day * DAY)

    def _time(self, day: float) -> int:
        return self.time(min(day, float(self.days[-1])))
