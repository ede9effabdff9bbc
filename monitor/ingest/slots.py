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

from connectors.formats.decoded import Unreadable
from connectors.layout import ReadingsSettings
from monitor.clock import span
from monitor.ingest.readings import Readings
from monitor.ingest.samples import set_aside

TOO_LATE = "it came after its time slot had closed; if it is not a repeat, raise readings.wait"
# A field's time and value. The value is None when it was bad.
TimedValue = tuple[int, float | str | None]
Slot = dict[int, TimedValue]


@dataclass
class _AssetSlots:
    closed: int = -1
    open: dict[int, Slot] = field(default_factory=dict)
    carried: Slot = field(default_factory=dict)
    # The wall clock when its last value came.
    heard: int = 0


class Assembler:
    def __init__(self, layout: ReadingsSettings, fields: tuple[str, ...], state: Any = None) -> None:
        self._fields, self._every, self._wait = fields, span(layout.every), span(layout.wait)
        self._tolerance = min(self._wait, self._every // 2)
        self._carry = span(layout.carry) if layout.carry else 0
        self._assets: dict[str, _AssetSlots] = {}
        self._ready: list[tuple[int, str, Slot]] = []
        # Values stored on change: the slots in which any asset spoke, which shows the source was alive.
        self._alive: set[int] = set()
        self.repeats = self.replaced = 0
        if state:
            self._restore(state)

    def state(self) -> Any:
        def named(slot: Slot) -> dict[str, list[Any]]:
            return {self._fields[at]: list(sample) for at, sample in slot.items()}

        assets = {
            name: [
                asset.closed,
                asset.heard,
                named(asset.carried),
                [[t, named(s)] for t, s in asset.open.items()],
            ]
            for name, asset in self._assets.items()
        }
        return {"alive": sorted(self._alive), "assets": assets}

    def _restore(self, state: Any) -> None:
        def numbered(slot: Any) -> Slot:
            return {at: tuple(slot[name]) for at, name in enumerate(self._fields) if name in slot}

        self._alive = set(state["alive"])
        for name, (closed, heard, carried, slots) in state["assets"].items():
            self._assets[name] = _AssetSlots(
                closed, {t: numbered(s) for t, s in slots}, numbered(carried), heard
            )

    def take(self, samples: pl.DataFrame, now: int | None) -> tuple[Readings, list[Unreadable]]:
        late: list[int] = []
        if samples.height:
            times = samples["time"].to_numpy()
            slots = -((self._tolerance - times) // self._every) * self._every
            columns = (samples[name].to_list() for name in ("time", "asset", "field", "n0", "w0"))
            for row, (slot, time, name, at, number, word) in enumerate(
                zip(slots.tolist(), *columns, strict=True)
            ):
                asset = self._assets.get(name) or self._assets.setdefault(name, _AssetSlots())
                asset.heard = now or 0
                if not self._add(
                    name, asset, slot, at, (time, word or (None if math.isnan(number) else number))
                ):
                    late.append(row)
        return self._readings(), set_aside(samples[late], TOO_LATE) if late else []

    def _add(self, name: str, asset: _AssetSlots, slot: int, at: int, sample: TimedValue) -> bool:
        time = sample[0]
        due = time - self._tolerance - self._wait
        if self._carry:
            self._close_all(due)
        elif asset.open and next(iter(asset.open)) < due:
            self._close(name, asset, due)
        if slot <= asset.closed:
            if self._carry and time > asset.carried.get(at, (-1, None))[0]:
                # Too late for its own slot, but the value holds for the next ones.
                asset.carried[at] = sample
            return asset.carried.get(at) == sample
        values = asset.open.get(slot)
        if values is None:
            in_order = not asset.open or next(reversed(asset.open)) < slot
            values = asset.open[slot] = {}
            if not in_order:
                asset.open = dict(sorted(asset.open.items()))
            if self._carry:
                self._alive.add(slot)
        kept = values.setdefault(at, sample)
        if kept is not sample:
            self.repeats += time == kept[0]
            self.replaced += time != kept[0]
            values[at] = sample if time > kept[0] else kept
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
        fresh, time = asset.open.pop(slot, {}), slot
        if self._carry:
            held = {at: sample for at, sample in asset.carried.items() if slot - sample[0] <= self._carry}
            asset.carried = held | fresh
            values = dict(asset.carried)
        else:
            values = asset.carried = fresh
            # A collector that keeps another beat than the slots keeps its own times.
            newest = max((sample[0] for sample in fresh.values()), default=slot)
            time = slot if newest >= slot - self._tolerance else newest
        if values:
            asset.closed = slot
            self._ready.append((time, name, values))

    def flush(self, now: int | None) -> Readings:
        due = 2**62 if now is None else now - self._tolerance - self._wait
        self._close_all(due)
        for name, asset in self._assets.items():
            self._close(name, asset, self._due_for(asset, due, now))
        return self._readings()

    def _due_for(self, asset: _AssetSlots, due: int, now: int | None) -> int:
        """Values that are all delayed on their way still get their wait, counted from when they came."""
        if now is None or not asset.open or now - asset.heard >= self._wait:
            return due
        return min([due, *(slot for slot, values in asset.open.items() if len(values) < len(self._fields))])

    def _readings(self) -> Readings:
        ready, self._ready = self._ready, []
        numbers, words = np.full((len(ready), len(self._fields)), np.nan), None
        for row, (_, _, values) in enumerate(ready):
            for at, (_, value) in values.items():
                if isinstance(value, str):
                    words = np.full(numbers.shape, None) if words is None else words
                    words[row, at] = value
                elif value is not None:
                    numbers[row, at] = value
        times = np.array([time for time, _, _ in ready], np.int64)
        return Readings(times, np.array([name for _, name, _ in ready], object), numbers, words)
