"""Values that come after their slot has closed: repeats, corrections, and parts of late readings.

They go on under the time of their slot's stored reading, or under the time that it would have had.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from connectors.formats.unreadable import Unreadable
from monitor.clock import iso
from monitor.ingest.assembling.slot import Grid, Row, Slot, Value, named, numbered, versions_of
from monitor.ingest.assembling.tag_timing import TagTiming
from monitor.ingest.cells import place_name
from monitor.ingest.readings import Cell
from monitor.ingest.stored import Stored

_UNPLACED = (
    "it came after its time slot had closed, and there is no telling whether the value stored there is "
    "newer; if this one is right, correct that reading"
)
_NOT_CARRIED = (
    "it came after its time slot had closed, and counts there; there is no telling how long it held, so "
    "correct the readings after it"
)
# Late slots that are further apart than this many are looked up separately.
_SLOTS_APART = 100


@dataclass
class _Late:
    """Of one asset."""

    slots: dict[int, Slot] = field(default_factory=dict)
    # The slot of the last late value, which more may follow, and the wall clock when it came.
    filling: int | None = None
    heard: int = 0


@dataclass
class _Reading:
    time: int
    # The one in force is last.
    versions: list[Row]


class Latecomers:
    def __init__(self, grid: Grid, fields: Sequence[str], origins: Collection[int], stored: Stored) -> None:
        """`origins` are the fields from which others are derived."""
        self._grid, self._fields, self._origins, self._stored = grid, fields, origins, stored
        self._late: dict[str, _Late] = {}
        self._timings: dict[str, dict[int, TagTiming]] = defaultdict(dict)
        self._changed: dict[str, None] = {}
        self._places: dict[tuple[str, int, int], int | str | None] = {}
        # Readings that are on their way to the store.
        self._given: dict[str, list[tuple[int, Row]]] = defaultdict(list)
        self._rejected: list[Unreadable] = []

    def state(self) -> Any:
        return {
            "late": {
                name: [late.filling, late.heard, [[t, named(s, self._fields)] for t, s in late.slots.items()]]
                for name, late in self._late.items()
            },
            "timings": {
                name: {self._fields[at]: timing.runs[:] for at, timing in timings.items()}
                for name, timings in self._timings.items()
            },
        }

    def restore(self, state: Any, saved_as: Sequence[str]) -> None:
        """`saved_as` has each field's name in the state."""
        for name, (filling, heard, slots) in state["late"].items():
            self._late[name] = _Late({t: numbered(s, saved_as) for t, s in slots}, filling, heard)
        for name, runs in state.get("timings", {}).items():
            self._timings[name] = {
                at: TagTiming(self._grid, runs[key]) for at, key in enumerate(saved_as) if key in runs
            }

    def closed(self, name: str, slot: int, time: int, fresh: Slot, rows: Sequence[Row]) -> None:
        """A slot has closed in the ordinary way, with these versions of its reading."""
        self._given[name] += [(time, row) for row in rows]
        for at in self._timings[name].keys() | fresh.keys():
            self._timing(name, at).note(slot, time, fresh.get(at), slot)
        if late := self._late.get(name):
            late.filling, self._changed[name] = None, None

    def stored(self) -> None:
        self._given.clear()

    def is_waiting(self, name: str) -> bool:
        return name in self._late

    def forget(self, name: str) -> None:
        self._timings.pop(name, None)

    def add(self, name: str, slot: int, at: int, value: Value, place: int | str | None, heard: int) -> None:
        late = self._late.setdefault(name, _Late())
        late.filling, late.heard, self._changed[name] = slot, heard, None
        late.slots.setdefault(slot, {}).setdefault(at, value).update(value.time, value.cell)
        self._places[name, at, value.time] = place

    def end_wait(self, now: int | None) -> None:
        for name, late in self._late.items():
            whole = all(slot.keys() >= self._timings[name].keys() for slot in late.slots.values())
            if now is None or whole or now - late.heard >= self._grid.wait:
                late.filling, self._changed[name] = None, None

    def due(self) -> list[str]:
        """The assets to be placed."""
        names, self._changed = list(self._changed), {}
        return names

    def rejected(self) -> list[Unreadable]:
        rejected, self._rejected, self._places = self._rejected, [], {}
        return rejected

    def place(self, name: str, closed: int, carried: Slot) -> list[tuple[int, Row]]:
        """The times and cells to pass on. A slot without a reading waits while its values keep coming."""
        late, placed = self._late.pop(name), list[tuple[int, Row]]()
        readings = self._readings(name, sorted(late.slots))
        holding: Slot = {}
        for slot in sorted(late.slots.keys() | readings.keys()):
            fresh, reading = late.slots.get(slot, {}), readings.get(slot)
            if not reading and late.filling is not None and abs(slot - late.filling) <= self._grid.every:
                self._late.setdefault(name, replace(late, slots={})).slots[slot] = fresh
                continue
            time = reading.time if reading else self._grid.time_of(slot, fresh)
            changes = dict(self._changes(name, slot, fresh, readings)) if reading else fresh
            for at, value in changes.items():
                self._timing(name, at).note(slot, time, value, closed)
            if self._grid.carry:
                holding = {
                    at: value
                    for at, value in holding.items()
                    if at not in fresh and self._holds(name, slot, at, value, readings, carried)
                } | changes
            # What is in force makes a repeat a duplicate, and keeps a derived value from being blanked.
            known = reading.versions[-1] if reading else {}
            repeated = {at: known.get(at) for at in (*fresh, *self._origins)}
            held = {at: value.cell for at, value in holding.items()}
            if fresh or held:
                for row in versions_of(changes):
                    placed.append((time, repeated | held | row))
        self._given[name] += placed
        return placed

    def _timing(self, name: str, at: int) -> TagTiming:
        timings = self._timings[name]
        return timings.get(at) or timings.setdefault(at, TagTiming(self._grid))

    def _readings(self, name: str, slots: list[int]) -> dict[int, _Reading]:
        """By slot: those that have been given out around these slots, and as far as a value is carried."""
        grid, found = self._grid, dict[int, list[Row]]()
        apart = np.flatnonzero(np.diff(slots) > _SLOTS_APART * grid.every + grid.carry) + 1
        for near in np.split(np.array(slots), apart):
            start = int(near[0]) - grid.every * (2 if grid.carry else 1) + grid.tolerance + 1
            end = int(near[-1]) + grid.carry + grid.tolerance + 1
            for time, versions in self._stored.versions(name, start, end).items():
                found[time] = [dict(enumerate(cells)) for cells in versions]
        for time, row in self._given[name]:
            rows = found.setdefault(time, [])
            rows.append((rows[-1] if rows else {}) | {at: c for at, c in row.items() if c is not None})
        times = sorted(found)
        own = grid.slots_of(np.array(times, np.int64)).tolist()
        return {slot: _Reading(time, found[time]) for slot, time in zip(own, times, strict=True)}

    def _changes(
        self, name: str, slot: int, fresh: Slot, readings: dict[int, _Reading]
    ) -> Iterator[tuple[int, Value]]:
        """The values that no version of the reading has had, unless they are older than the one it has."""
        reading = readings[slot]
        for at, value in fresh.items():
            seen: list[Cell] = [None, *(version.get(at) for version in reading.versions)]
            if unseen := [cell for cell in (*value.earlier, value.cell) if cell not in seen]:
                filled = seen[-1] is not None and not self._looks_carried(slot, at, readings)
                counts = self._timing(name, at).counts(slot, value.time - reading.time, filled)
                if counts:
                    yield at, replace(value, cell=unseen[-1], earlier=unseen[:-1])
                elif counts is None:
                    self._set_aside(name, at, value, _UNPLACED)

    def _holds(
        self, name: str, slot: int, at: int, value: Value, readings: dict[int, _Reading], carried: Slot
    ) -> bool:
        """Whether a late value is carried into this later slot, which it is until the tag's next value."""
        if slot - value.time > self._grid.carry:
            return False
        run = self._timing(name, at).run_of(slot)
        if slot not in readings or run.oldest is None or (at in carried and carried[at].time == value.time):
            return True
        if run.gaps and self._looks_carried(slot, at, readings):
            self._set_aside(name, at, value, _NOT_CARRIED)
        return False

    def _looks_carried(self, slot: int, at: int, readings: dict[int, _Reading]) -> bool:
        if not self._grid.carry:
            return False
        before = readings.get(slot - self._grid.every)
        return not before or before.versions[-1].get(at) == readings[slot].versions[-1].get(at)

    def _set_aside(self, name: str, at: int, value: Value, reason: str) -> None:
        place = place_name(self._places.get((name, at, value.time)))
        text = f"{iso(value.time)}, {name}, {self._fields[at]}, {value.cell}"
        self._rejected.append(Unreadable(place, reason, text))
