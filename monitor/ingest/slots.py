"""Put readings together from single values, by time slot.

Slots lie on multiples of `every`. A slot takes the values stamped since the slot before, up to a tolerance
past its own time, and the newest value of each field wins. It closes `wait` after that: by the times of the
asset's later values, or by the wall clock. Values are taken one by one, so batches make no difference.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from connectors.formats.decoded import WHERE
from connectors.layout import ReadingsSettings
from monitor.ingest.latecomers import Latecomers
from monitor.ingest.readings import Cell, Readings
from monitor.ingest.slot import Grid, Row, Slot, Value, named, numbered, versions_of


@dataclass
class _AssetSlots:
    closed: int = -1
    open: dict[int, Slot] = field(default_factory=dict)
    carried: Slot = field(default_factory=dict)
    # The wall clock when its last value came.
    heard: int = 0


class Assembler:
    def __init__(
        self,
        layout: ReadingsSettings,
        fields: tuple[str, ...],
        state: Any = None,
        latecomers: Latecomers | None = None,
    ) -> None:
        """Without `latecomers`, values must come in time order, and a reading has only its last version."""
        self._fields, self._grid, self._latecomers = fields, Grid(layout), latecomers
        self._carry, self._delay = self._grid.carry, self._grid.tolerance + self._grid.wait
        self._assets: dict[str, _AssetSlots] = {}
        self._ready: list[tuple[int, str, Row]] = []
        # Values stored on change: the slots in which any asset spoke, which shows the source was alive.
        self._alive: set[int] = set()
        self.repeats = self.corrected = self.replaced = 0
        if state:
            self._restore(state)

    def state(self) -> Any:
        assets = {
            name: [
                asset.closed,
                asset.heard,
                named(asset.carried, self._fields),
                [[t, named(s, self._fields)] for t, s in asset.open.items()],
            ]
            for name, asset in self._assets.items()
        }
        return {"alive": sorted(self._alive), "assets": assets}

    def _restore(self, state: Any) -> None:
        self._alive = set(state["alive"])
        for name, (closed, heard, carried, slots) in state["assets"].items():
            self._assets[name] = _AssetSlots(
                closed,
                {t: values for t, s in slots if (values := numbered(s, self._fields))},
                numbered(carried, self._fields) if self._carry else {},
                heard,
            )

    def take(self, samples: pl.DataFrame, now: int | None) -> Readings:
        if samples.height:
            slots = self._grid.slots_of(samples["time"].to_numpy())
            columns = (samples[name].to_list() for name in ("time", "asset", "field", "n0", "w0"))
            places = samples[WHERE]
            for row, (slot, time, name, at, number, word) in enumerate(
                zip(slots.tolist(), *columns, strict=True)
            ):
                asset = self._assets.get(name) or self._assets.setdefault(name, _AssetSlots())
                asset.heard, cell = now or 0, word or (None if math.isnan(number) else number)
                if not self._add(name, asset, slot, at, time, cell) and self._latecomers:
                    self._latecomers.add(name, slot, at, Value(time, cell), places[row], asset.heard)
        return self._readings()

    def _add(self, name: str, asset: _AssetSlots, slot: int, at: int, time: int, cell: Cell) -> bool:
        """False if the slot has closed."""
        due = time - self._delay
        if self._carry:
            self._close_all(due)
        elif asset.open and next(iter(asset.open)) < due:
            self._close(name, asset, due)
        if slot <= asset.closed:
            if self._carry:
                # It may hold for the slots to come.
                asset.carried.setdefault(at, Value(time, cell)).meet(time, cell)
            return False
        values = asset.open.get(slot)
        if values is None:
            in_order = not asset.open or next(reversed(asset.open)) < slot
            values = asset.open[slot] = {}
            if not in_order:
                asset.open = dict(sorted(asset.open.items()))
            if self._carry:
                self._alive.add(slot)
        if (kept := values.get(at)) is None:
            values[at] = Value(time, cell)
        elif time != kept.time:
            kept.meet(time, cell)
            self.replaced += 1
        elif kept.meet(time, cell):
            self.corrected += 1
        else:
            self.repeats += 1
        return True

    def _close_all(self, before: int) -> None:
        while self._alive and (slot := min(self._alive)) < before:
            self._alive.remove(slot)
            for name, asset in self._assets.items():
                if slot > asset.closed:
                    self._emit(name, asset, slot)

    def _close(self, name: str, asset: _AssetSlots, before: float) -> None:
        while asset.open and (slot := next(iter(asset.open))) < before:
            self._emit(name, asset, slot)

    def _emit(self, name: str, asset: _AssetSlots, slot: int) -> None:
        values = fresh = asset.open.pop(slot, {})
        if self._carry:
            held = {at: value for at, value in asset.carried.items() if slot - value.time <= self._carry}
            values = asset.carried = held | fresh
        if not values:
            return
        asset.closed, time = slot, self._grid.time_of(slot, fresh)
        last = {at: value.cell for at, value in values.items()}
        if self._latecomers is None:
            self._ready.append((time, name, last))
            return
        # The store must have every version, to know a repeat of an earlier one.
        corrected = any(value.earlier for value in fresh.values())
        rows = [last | version for version in versions_of(fresh)] if corrected else [last]
        self._latecomers.closed(name, slot, time, fresh, rows)
        self._ready += [(time, name, row) for row in rows]

    def flush(self, now: int | None) -> Readings:
        due = 2**62 if now is None else now - self._delay
        self._close_all(due)
        for name, asset in self._assets.items():
            self._close(name, asset, self._due_for(asset, due, now))
        if self._latecomers:
            self._latecomers.end_wait(now)
        return self._readings()

    def _due_for(self, asset: _AssetSlots, due: int, now: int | None) -> int:
        """Values that are all delayed on their way still get their wait, counted from when they came."""
        if now is None or not asset.open or now - asset.heard >= self._grid.wait:
            return due
        return min([due, *(slot for slot, values in asset.open.items() if len(values) < len(self._fields))])

    def _readings(self) -> Readings:
        ready, self._ready = self._ready, []
        if self._latecomers:
            for name in self._latecomers.due():
                placed = self._latecomers.place(name, self._assets[name].closed, self._assets[name].carried)
                ready += [(time, name, row) for time, row in placed]
        numbers, words = np.full((len(ready), len(self._fields)), np.nan), None
        for row, (_, _, cells) in enumerate(ready):
            for at, cell in cells.items():
                if isinstance(cell, str):
                    words = np.full(numbers.shape, None) if words is None else words
                    words[row, at] = cell
                elif cell is not None:
                    numbers[row, at] = cell
        times = np.array([time for time, _, _ in ready], np.int64)
        return Readings(times, np.array([name for _, name, _ in ready], object), numbers, words)
