"""Put readings together from single values, by time slot.

Slots lie on multiples of `every`. A slot takes the values stamped since the slot before, up to a tolerance
past its own time, and the newest value of each field wins. It closes `wait` after that: by the times of the
asset's later values, or by the wall clock. Values are taken one by one, so batches make no difference.

Carried values would end a junk name's probation. So an unlisted name's readings after its first are deferred
until it has given values in three slots, and are then made as if they had never waited.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from connectors.formats.decoded import WHERE
from connectors.layout import ReadingsSettings
from monitor.clock import span
from monitor.config.site import Site
from monitor.ingest.assembling.latecomers import Latecomers
from monitor.ingest.assembling.slot import Grid, Row, Slot, Value, named, numbered, versions_of
from monitor.ingest.probation import PROBATION, listed_assets
from monitor.ingest.readings import Cell, Readings
from monitor.ingest.stored import NothingStored, Stored

# Names seen in one slot only, which are stored with every batch. With `carry`, evicting one loses the values
# that it holds, so there must be room for all the assets of a large site's first scan.
_MOST_SEEN_ONCE = 1000
_MOST_SEEN_ONCE_WITH_CARRY = 10_000


@dataclass
class _AssetSlots:
    closed: int = -1
    open: dict[int, Slot] = field(default_factory=dict)
    carried: Slot = field(default_factory=dict)
    # The wall clock when its last value came.
    heard: int = 0
    # In how many slots it has given values. `PROBATION` stands for any more.
    reported: int = 0
    # Slots after `closed` are due, and wait for its probation to end.
    deferred: bool = False


class Assembler:
    def __init__(
        self,
        site: Site,
        layout: ReadingsSettings,
        latecomers: Latecomers | None = None,
        stored: Stored | None = None,
    ) -> None:
        """Without `latecomers`, values must come in time order, and a reading has only its last version."""
        self._fields, self._grid, self._latecomers = site.field_names, Grid(layout), latecomers
        self._listed, self._window, self._stored = (
            listed_assets(site),
            span(layout.window),
            stored or NothingStored(),
        )
        self._carry, self._delay = self._grid.carry, self._grid.tolerance + self._grid.wait
        self._assets: dict[str, _AssetSlots] = {}
        self._ready: list[tuple[int, str, Row]] = []
        # Values stored on change: the slots in which any asset reported, which shows the source was alive.
        self._alive: set[int] = set()
        # Those of them that have closed, and that some name has deferred.
        self._deferred: set[int] = set()
        # The last closed slot of any name that was evicted.
        self._evicted = -1
        self.repeats = self.corrected = self.replaced = 0

    def state(self) -> Any:
        assets = {
            name: [
                asset.closed,
                asset.heard,
                named(asset.carried, self._fields),
                [[t, named(s, self._fields)] for t, s in asset.open.items()],
                asset.reported,
                asset.deferred,
            ]
            for name, asset in self._assets.items()
        }
        return {
            "alive": sorted(self._alive),
            "deferred": sorted(self._deferred),
            "evicted": self._evicted,
            "assets": assets,
        }

    def restore(self, state: Any, saved_as: Sequence[str]) -> None:
        """`saved_as` has each field's name in the state."""
        self._alive, self._deferred = set(state["alive"]), set(state.get("deferred", ()))
        self._evicted = state.get("evicted", -1)
        for name, (closed, heard, carried, slots, *probation) in state["assets"].items():
            reported, deferred = probation or (PROBATION, False)
            self._assets[name] = _AssetSlots(
                closed,
                {t: values for t, s in slots if (values := numbered(s, saved_as))},
                numbered(carried, saved_as) if self._carry else {},
                heard,
                reported,
                deferred and bool(self._carry),
            )

    def evict(self) -> None:
        """Forget names that have gone quiet. Their readings must be stored before more values come."""
        assert self._latecomers
        assets = self._assets
        edge = max((asset.closed for asset in assets.values()), default=0) - self._window
        idle = [
            name for name, one in assets.items() if not one.open and not self._latecomers.is_waiting(name)
        ]
        old = {name for name in idle if assets[name].closed < edge and not assets[name].deferred}
        once = [name for name in idle if assets[name].reported <= 1 and name not in self._listed]
        once.sort(key=lambda name: assets[name].closed)
        for name in old.union(once[: -(_MOST_SEEN_ONCE_WITH_CARRY if self._carry else _MOST_SEEN_ONCE)]):
            self._evicted = max(self._evicted, assets.pop(name).closed)
            self._latecomers.forget(name)
        since = min((asset.closed for asset in assets.values() if asset.deferred), default=math.inf)
        self._deferred = {slot for slot in self._deferred if slot > since}

    def _recall(self, names: pl.Series) -> None:
        """A name that is new here may have been evicted, or have come on another partition."""
        new = [name for name in names.unique(maintain_order=True) if name not in self._assets]
        latest = self._stored.latest(new) if new else {}
        for name in new:
            asset = self._assets[name] = _AssetSlots()
            if (time := latest.get(name)) is not None:
                asset.closed = min(int(self._grid.slots_of(np.array([time]))[0]), self._evicted)
                asset.reported = self._stored_readings(name, time) if self._carry else 1

    def _stored_readings(self, name: str, latest: int) -> int:
        """Up to `PROBATION`. The last few slots nearly always settle it."""
        for start in (latest - PROBATION * self._grid.every, 0):
            if (count := len(self._stored.versions(name, start, latest + 1))) >= PROBATION:
                return PROBATION
        return count

    def take(self, samples: pl.DataFrame, now: int | None) -> Readings:
        if samples.height:
            self._recall(samples["asset"])
            slots = self._grid.slots_of(samples["time"].to_numpy())
            columns = (samples[name].to_list() for name in ("time", "asset", "field", "n0", "w0"))
            places = samples[WHERE]
            for row, (slot, time, name, at, number, word) in enumerate(
                zip(slots.tolist(), *columns, strict=True)
            ):
                asset = self._assets[name]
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
                asset.carried.setdefault(at, Value(time, cell)).update(time, cell)
            return False
        values = asset.open.get(slot)
        if values is None:
            in_order = not asset.open or next(reversed(asset.open)) < slot
            values = asset.open[slot] = {}
            asset.reported = min(asset.reported + 1, PROBATION)
            if not in_order:
                asset.open = dict(sorted(asset.open.items()))
            if self._carry:
                self._alive.add(slot)
        if (kept := values.get(at)) is None:
            values[at] = Value(time, cell)
        elif time != kept.time:
            kept.update(time, cell)
            self.replaced += 1
        elif kept.update(time, cell):
            self.corrected += 1
        else:
            self.repeats += 1
        return True

    def _close_all(self, before: int) -> None:
        while self._alive and (slot := min(self._alive)) < before:
            self._alive.remove(slot)
            for name, asset in self._assets.items():
                if slot <= asset.closed:
                    continue
                if asset.carried and asset.reported < PROBATION and name not in self._listed:
                    self._defer(name, asset, slot)
                elif asset.deferred:
                    self._emit_deferred(name, asset, slot)
                else:
                    self._emit(name, asset, slot)

    def _defer(self, name: str, asset: _AssetSlots, slot: int) -> None:
        asset.deferred = slot - max([asset.closed, *asset.open]) <= max(self._window, self._carry)
        if asset.deferred:
            self._deferred.add(slot)
        else:
            # It has stayed away, so only its own values count.
            self._close(name, asset, slot)
            asset.carried = {}

    def _emit_deferred(self, name: str, asset: _AssetSlots, slot: int) -> None:
        asset.deferred, due = False, self._deferred | {slot}
        last = max(due)
        for one in sorted(due.union(asset.open)):
            if asset.closed < one <= last:
                self._emit(name, asset, one)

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
            if now is None or not asset.deferred:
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
