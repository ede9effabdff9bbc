"""From a source's tables to readings."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from connectors.errors import UserError
from connectors.formats.times import NEEDS_ORDER
from connectors.formats.unreadable import Unreadable
from connectors.layout import ReadingsSettings
from monitor.config.site import Site
from monitor.ingest.assembling.latecomers import Latecomers
from monitor.ingest.assembling.slot import Grid
from monitor.ingest.assembling.slots import Assembler
from monitor.ingest.bad_cell_counts import BadCellCounts
from monitor.ingest.bad_cells import BadCells
from monitor.ingest.cleaning import Cleaned, Cleaner
from monitor.ingest.future import FutureGuard
from monitor.ingest.readings import Readings
from monitor.ingest.samples import Derivations, readings_of
from monitor.ingest.stored import NothingStored, Stored

_STATE_VERSION = 1
_NO_COLUMN = "the source has no such column"


@dataclass(frozen=True)
class Taken:
    readings: Readings
    rejected: list[Unreadable]
    bad_cells: BadCellCounts


class Intake:
    """One for each partition of a source. What ends up stored does not depend on how rows are cut."""

    def __init__(
        self, site: Site, layout: ReadingsSettings, state: Any = None, stored: Stored | None = None
    ) -> None:
        stored = stored or NothingStored()
        state = state if state and state.get("version") == _STATE_VERSION else {}
        self._fields, self._tagged = site.field_names, layout.tagged
        # The state knows a field that has been renamed since by its former name.
        before = state["shape"][1:] if state else self._fields
        former = {site.renamed[name]: name for name in before if name in site.renamed}
        saved_as = [name if name in before else former.get(name, name) for name in self._fields]
        self._cleaner = Cleaner(site, layout, state.get("cleaner"), stored)
        self._guard = FutureGuard(layout, stored, state.get("future"))
        self._dropped = self._guard.follow_fields(before, saved_as, tagged=self._tagged)
        self._derivations = Derivations(site)
        self._latecomers = Latecomers(Grid(layout), self._fields, self._derivations.origins, stored)
        self._assembler = Assembler(site, layout, self._latecomers, stored) if layout.tagged else None
        if self._assembler and state.get("slots"):
            self._assembler.restore(state["slots"], saved_as)
        if self._assembler and state.get("latecomers"):
            self._latecomers.restore(state["latecomers"], saved_as)

    def _shape(self) -> list[object]:
        return [self._tagged, *self._fields]

    def take(self, table: pl.DataFrame, now: int | None, *, backlog: bool = False) -> Taken:
        """`now` is the wall clock. In a backlog it says nothing of how long a slot has waited."""
        cleaned = self._cleaner.clean(table)
        unordered = [row for row in cleaned.rejected if row.reason == NEEDS_ORDER]
        if self._guard.clock is None and len(unordered) > cleaned.samples.height:
            # Nothing has been read yet, so the config is at fault. Stopping here loses no row.
            raise UserError(f"{unordered[0].where} ({unordered[0].text[:60]}): {NEEDS_ORDER}")
        if cleaned.samples.height and not self._tagged:
            for name in self._cleaner.absent_fields():
                cleaned.bad_cells.add(BadCells("", name, _NO_COLUMN, cleaned.samples.height))
        samples, refused = self._guard.admit(cleaned.samples, now)
        cleaned.rejected += refused
        return self._finished(cleaned, self._readings(samples, None if backlog else now))

    def flush(self, now: int | None) -> Taken:
        """The readings whose wait is over, given that every row up to `now` has been taken. None: all."""
        cleaned = Cleaned(*self._guard.flush(now))
        readings = self._readings(cleaned.samples, now)
        if self._assembler:
            readings = Readings.join([readings, self._assembler.flush(now)])
        return self._finished(cleaned, readings)

    def state(self) -> Any:
        """Plain JSON, to be stored with the source's position and the readings given so far."""
        if self._assembler:
            self._assembler.evict()
        return {
            "version": _STATE_VERSION,
            "shape": self._shape(),
            "cleaner": self._cleaner.state(),
            "future": self._guard.state(),
            "slots": self._assembler and self._assembler.state(),
            "latecomers": self._assembler and self._latecomers.state(),
        }

    def stored(self) -> None:
        """All that it has given is now in the store."""
        self._latecomers.stored()

    def _readings(self, samples: pl.DataFrame, now: int | None) -> Readings:
        if self._assembler is None:
            return readings_of(samples, len(self._fields))
        return self._assembler.take(samples, now)

    def _finished(self, cleaned: Cleaned, readings: Readings) -> Taken:
        self._derivations.apply(readings, cleaned.bad_cells)
        dropped, self._dropped = self._dropped, []
        return Taken(readings, dropped + cleaned.rejected + self._latecomers.rejected(), cleaned.bad_cells)
