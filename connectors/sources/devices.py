"""What sources of present values share: devices are asked at once, and a dead one costs only its assets."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypeVar

import numpy as np
import polars as pl

from connectors.errors import Unavailable, UserError
from connectors.formats.names import Columns, fold
from connectors.formats.rows import table_of
from connectors.formats.unreadable import Unreadable
from connectors.layout import ReadingsSettings
from connectors.sources.base import Batch, Checked, Position
from connectors.words import counted

T = TypeVar("T")
R = TypeVar("R")
_MOST_THREADS = 128
_SHOWN_PROBLEMS = 5


@dataclass(frozen=True)
class Answer:
    """What one asset gave at one poll. Without rows and with problems, it is down."""

    asset: str | None
    rows: Sequence[dict[str, Any]] = ()
    problems: Sequence[Unreadable] = ()

    @staticmethod
    def failed(asset: str | None, where: str, reason: str) -> "Answer":
        return Answer(asset, problems=[Unreadable(f"{asset} at {where}" if asset else where, reason, "")])

    @property
    def down(self) -> bool:
        return bool(self.problems) and not self.rows


def single_precision(value: float) -> float:
    """12.345, not 12.345000267: the false digits of a 32-bit float would hide the gauge's resolution."""
    return float(str(np.float32(value)))


def require_plain_rows(name: str, layout: ReadingsSettings) -> None:
    """For a source that names its own fields, and so has no use for the layout of an export."""
    if keys := [key for key in ("date", "tag", "tags", "quality") if getattr(layout, key)]:
        cleared = ", ".join(f"{key}: null" for key in keys)
        raise UserError(
            f"the source {name} gives one plain row for each asset; add to it readings: {{{cleared}}}"
        )


def at_once(ask: Callable[[T], Sequence[R]], devices: Sequence[T]) -> list[R]:
    with ThreadPoolExecutor(min(len(devices), _MOST_THREADS), "device") as pool:
        return [answer for answers in pool.map(ask, devices) for answer in answers]


class DeviceSource(ABC):
    def __init__(self, name: str, layout: ReadingsSettings, assets: Sequence[str]) -> None:
        if layout.time is None:
            raise UserError(f"the source {name} needs a name for the time of its readings; set readings.time")
        if len(assets) > 1 and layout.asset is None:
            raise UserError(f"the source {name} has several assets; set readings.asset, for example to tank")
        self._name, self._layout = name, layout
        self._told: set[Unreadable] = set()

    @abstractmethod
    def _ask(self) -> list[Answer]: ...

    def check(self) -> Checked:
        answers = self._ask()
        if any(answer.problems for answer in answers):
            raise Unavailable(_summary(answers))
        table = self._table(answers, datetime.now(UTC))
        if table.height:
            Columns(table.columns).require(self._layout, f"the source {self._name}")
        summary = f"{counted(table.height, 'row')} read"
        return Checked(summary, table.columns, complete=table.height > 0)

    def read(self, position: Position) -> Iterator[Batch]:
        now = datetime.now(UTC)
        answers = self._ask()
        if all(answer.down for answer in answers):
            raise Unavailable(_summary(answers))
        problems = [problem for answer in answers for problem in answer.problems]
        # A fault that lasts is listed when it begins, not at every poll.
        begun = [problem for problem in problems if problem not in self._told]
        outage = _summary([answer for answer in answers if answer.down])
        yield Batch(self._table(answers, now), {"polled": now.isoformat()}, begun, outage=outage or None)
        self._told = set(problems)

    def close(self) -> None:  # noqa: B027
        """Each poll connects anew, so a device that has restarted needs nothing special."""

    def _table(self, answers: Sequence[Answer], now: datetime) -> pl.DataFrame:
        """The rows, with the asset's name and the poll's time where the device gave none of its own."""
        asset, time = self._layout.asset, str(self._layout.time)
        rows = [
            {asset: answer.asset} | row if asset and answer.asset and not _has(row, asset) else row
            for answer in answers
            for row in answer.rows
        ]
        table = table_of(rows)
        return table if not rows or _has(table.columns, time) else table.with_columns(pl.lit(now).alias(time))


def _has(columns: Iterable[str], name: str) -> bool:
    return fold(name) in map(fold, columns)


def _summary(answers: Sequence[Answer]) -> str:
    """Each reason once, so that seventy tanks behind one dead device make one line."""
    places: dict[str, list[str]] = {}
    for answer in answers:
        for problem in answer.problems:
            places.setdefault(problem.reason, []).append(problem.where)
    parts = [
        f"{first}{f' and {len(others)} more' if others else ''}: {reason}"
        for reason, (first, *others) in places.items()
    ]
    return ". ".join(parts[:_SHOWN_PROBLEMS])
