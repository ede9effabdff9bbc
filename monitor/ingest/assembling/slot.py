"""A time slot: where it lies, which of its values count, and the reading that they make."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from connectors.layout import ReadingsSettings
from monitor.arrays import Ints
from monitor.clock import span
from monitor.ingest.readings import Cell

# A tag whose time stands still while its value changes would otherwise fill the state.
_MOST_VERSIONS = 8


@dataclass(slots=True)
class Value:
    """A field's newest value so far."""

    time: int
    # None when it was bad.
    cell: Cell
    # The versions of the same time that it has corrected.
    earlier: Sequence[Cell] = ()
    # The time of the newest value that gave way to it.
    superseded: int | None = None

    def update(self, time: int, cell: Cell) -> bool:
        """Take another value of the field. True if that is a correction."""
        if time > self.time:
            self.time, self.cell, self.earlier, self.superseded = time, cell, (), self.time
        elif time < self.time:
            self.superseded = max(time, self.superseded or time)
        elif cell is not None and cell != self.cell and cell not in self.earlier:
            self.earlier, self.cell = [*self.earlier[: _MOST_VERSIONS - 1], self.cell], cell
            return True
        return False

    def state(self) -> list[Any]:
        more = [self.earlier, self.superseded] if self.earlier or self.superseded else []
        return [self.time, self.cell, *more]


# By the field's number.
Slot = dict[int, Value]
Row = dict[int, Cell]


def named(slot: Slot, fields: Sequence[str]) -> dict[str, list[Any]]:
    return {fields[at]: value.state() for at, value in slot.items()}


def numbered(state: Any, fields: Sequence[str]) -> Slot:
    return {at: Value(*state[name]) for at, name in enumerate(fields) if name in state}


def versions_of(slot: Slot) -> Iterator[Row]:
    """The slot's reading as it first came, and after each correction."""
    for step in range(1 + max((len(value.earlier) for value in slot.values()), default=0)):
        yield {at: v.earlier[step] if step < len(v.earlier) else v.cell for at, v in slot.items()}


class Grid:
    def __init__(self, layout: ReadingsSettings) -> None:
        self.every, self.wait = span(layout.every), span(layout.wait)
        self.tolerance = span(layout.tolerance)
        self.carry = span(layout.carry) if layout.carry else 0

    def slots_of(self, times: Ints) -> Ints:
        return -((self.tolerance - times) // self.every) * self.every

    def time_of(self, slot: int, fresh: Slot) -> int:
        """A collector that is out of step with the slots keeps its own times."""
        newest = slot if self.carry else max(value.time for value in fresh.values())
        return slot if newest >= slot - self.tolerance else newest
