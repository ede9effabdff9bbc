"""A whole file or frame of readings, for `replay`, `scan` and `preview`."""

import tempfile
from collections.abc import Callable, Iterator, Mapping

import numpy as np
import polars as pl

from connectors.errors import UserError
from connectors.formats.ahead import read_ahead
from connectors.formats.decoded import WHERE
from connectors.formats.files import Origin, format_of, read_file, size_of
from connectors.formats.frames import ROW, Frame
from connectors.formats.names import Columns, listed
from connectors.formats.spool import Spool
from connectors.formats.times import NEEDS_ORDER, OTHER_ORDER
from connectors.layout import MESSAGE_FORMATS, ReadingsSettings
from connectors.words import counted
from monitor.arrays import Ints
from monitor.clock import DAY
from monitor.config.site import Site
from monitor.ingest.assembling.slots import Assembler
from monitor.ingest.cells import Cells
from monitor.ingest.cleaning import Cleaner
from monitor.ingest.readings import Readings
from monitor.ingest.repeats import distinct
from monitor.ingest.samples import Derivations, readings_of, set_aside
from monitor.ingest.survey import Calendar, Census, Order, proven_date_order
from monitor.ingest.tally import ProblemTally

_STRAY = "the time is far from all the others"
# Of the progress that is shown, the share of the first pass over the file.
_FIRST_PASS = 0.25
# Of the cleaned rows, a fraction of what the libraries take. Most files then never touch the disk again.
_BYTES_HELD = 64 * 2**20


class _DateOrderNeeded(Exception):
    pass


class History:
    """Iterating gives the readings in bounded chunks, without duplicates, each asset's in time order.

    The file is cleaned onto a spool first: only then is it known whether it needs sorting.
    """

    def __init__(
        self,
        path: Origin,
        site: Site,
        *,
        need_time: bool = True,
        advance: Callable[[int], None] | None = None,
    ) -> None:
        self._path, self._site, self._advance = path, site, advance
        self.timed = site.readings.time is not None
        if not self.timed and (need_time or site.readings.tagged):
            raise UserError("the config names no time column; set readings.time")
        self._progress = 0
        self._start(site.readings)

    def _start(self, layout: ReadingsSettings) -> None:
        self._layout, self._cleaner = layout.of_fields(self._site.field_columns), Cleaner(self._site, layout)
        self._tally, self._order, self._calendar = ProblemTally(), Order(), Calendar(layout)
        self._columns: dict[str, None] = {}
        self._replaced = 0
        # For a frame with a row for each reading: the position of each reading that has been given.
        self.positions: list[Ints] = []
        self._census = Census(len(self._site.field_names))

    def __iter__(self) -> Iterator[Readings]:
        with tempfile.TemporaryFile() as file:
            self._start(self._site.readings)
            try:
                self._clean(spool := Spool(file, "time", _BYTES_HELD))
            except _DateOrderNeeded:
                order = proven_date_order(self._path, self._layout)
                self._start(self._layout.model_copy(update={"date_order": order}))
                self._clean(spool := Spool(file, "time", _BYTES_HELD))
            self._refuse_if_useless(spool.height)
            derivations = Derivations(self._site)
            frames = self._without_strays(spool)
            for readings in self._assembled(frames) if self._layout.tagged else self._distinct(frames):
                derivations.apply(readings, self._tally.bad_cells)
                if len(readings):
                    yield readings

    def _reach(self, progress: float) -> None:
        """Progress runs up to the file's size, and waits while the first pass is repeated."""
        if self._advance and (step := round(progress) - self._progress) > 0:
            self._progress += step
            self._advance(step)

    def _clean(self, spool: Spool) -> None:
        parts = read_file(self._path, self._layout, lambda done: self._reach(_FIRST_PASS * done))
        for part in read_ahead(parts):
            if part.table.height:
                self._check_columns(Cells(part.table))
            cleaned = self._cleaner.clean(part.table)
            unordered = sum(row.reason == NEEDS_ORDER for row in cleaned.rejected)
            # A date or two in another spelling are set aside; more are the file's way of writing them.
            if unordered > min(2, cleaned.samples.height):
                raise _DateOrderNeeded
            self._tally.set_aside([*part.unreadable, *cleaned.rejected])
            self._tally.bad_cells.update(cleaned.bad_cells)
            if cleaned.samples.height:
                spool.add(cleaned.samples)
                self._order.repeats(cleaned.samples)
                self._calendar.add(cleaned.samples)
                self._census.add(cleaned.samples)

    def _check_columns(self, cells: Cells) -> None:
        # In JSON and line protocol, a column may first appear anywhere in the file.
        if not self._columns and format_of(self._path, self._layout) not in MESSAGE_FORMATS:
            cells.columns.require(self._layout, str(self._path))
        self._columns |= dict.fromkeys(cells.columns.names)
        for name in () if self._layout.tagged else self._site.field_names:
            column = self._site.field(name).column or name
            if (found := cells.clashing(column)) and column not in found:
                cure = f"set fields.{name}.column to one of: {listed(found)}"
                raise UserError(f"{self._path} has several columns {column}; {cure}")

    def _refuse_if_useless(self, accepted: int) -> None:
        path, tally, columns = self._path, self._tally, Columns(list(self._columns))
        if columns.names:
            columns.require(self._layout, str(path))
        elif not tally.reasons:
            raise UserError(f"{path} holds no readings: it is empty, or has only a header; export it again")
        if tally.reasons.total() > 10 * accepted:
            raise UserError(
                f"{'most of' if accepted else 'all of'} {path} is unusable. {tally.rows_set_aside()[0]}"
            )
        if tally.reasons[OTHER_ORDER] > max(accepted / 20, 1):
            # The rows that did fit have had their day and month swapped.
            example = tally.examples[OTHER_ORDER]
            raise UserError(f"{path}, {example.where} ({example.text[:60]}): {OTHER_ORDER}; correct that key")
        present = sorted(set(self._site.field_names) - set(self._cleaner.absent_fields()))
        if not present and self._layout.tagged:
            tags = listed(self._cleaner.unused_tags)
            raise UserError(f"no tag in {path} leads to a field; check readings.tags. The tags are: {tags}")
        if not present:
            raise UserError(f"{path} has none of the config's fields. Its columns: {listed(columns.names)}")
        for name in present:
            if (quality := self._site.field(name).quality) and not columns.called(quality):
                raise UserError(
                    f"{path} has no column {quality} (fields.{name}.quality); {columns.hint(quality)}"
                )

    def _without_strays(self, spool: Spool) -> Iterator[pl.DataFrame]:
        strays, size = self._calendar.stray_days(), size_of(self._path)
        # Sorting also brings the versions of a reading into one table.
        in_order = self._order.ascending and not self._order.straddled and not self._layout.tagged
        done = 0
        for samples in spool.as_added() if in_order else spool.in_order():
            stray = (samples["time"] // DAY).is_in(strays)
            self._tally.set_aside(set_aside(samples.filter(stray), _STRAY))
            if not stray.all():
                yield samples.filter(~stray)
            done += samples.height
            self._reach(size * (_FIRST_PASS + (1 - _FIRST_PASS) * done / spool.height))

    def _distinct(self, frames: Iterator[pl.DataFrame]) -> Iterator[Readings]:
        order, fields = Order(), len(self._site.field_names)
        may_repeat = self._order.repeated or not self._order.ascending
        for samples in frames:
            places = samples[WHERE]
            if may_repeat and order.repeats(samples).any():
                found = distinct(samples, fields)
                self._tally.count_repeats(samples.height - len(found.readings), found.corrections)
                readings, places = found.readings, places[found.rows]
            else:
                readings = readings_of(samples, fields)
            if isinstance(self._path, Frame):
                self.positions.append(places.str.strip_prefix(ROW).cast(pl.Int64).to_numpy())
            yield readings

    def _assembled(self, frames: Iterator[pl.DataFrame]) -> Iterator[Readings]:
        assembler = Assembler(self._site, self._layout)
        for samples in frames:
            # Sorted values are never late, and the slots that the data has passed can close for every asset.
            parts = [assembler.take(samples, None), assembler.flush(samples["time"][-1])]
            readings = Readings.join(parts)
            yield readings[np.argsort(readings.times, kind="stable")]
        readings = assembler.flush(None)
        yield readings[np.argsort(readings.times, kind="stable")]
        self._tally.count_repeats(assembler.repeats + assembler.corrected, assembler.corrected)
        self._replaced = assembler.replaced

    def words_among_numbers(self) -> dict[int, int]:
        """By column, the words in fields of no stated type that hold mostly numbers."""
        words, numbers = self._census.words, self._census.numbers
        untyped = (at for at, name in enumerate(self._site.field_names) if not self._site.field(name).type)
        return {at: words[at] for at in untyped if 0 < words[at] <= numbers[at]}

    def notes(self, texts: Mapping[str, int] | None = None) -> list[str]:
        """What the user should know about the file, once it has been read.

        `texts` is a detector's own count of words among numbers, which goes by each asset's warm-up.
        """
        names, columns = self._site.field_names, Columns(list(self._columns))
        notes, absent = [], self._cleaner.absent_fields()
        live = {name for i in self._site.instances.values() if i.kind == "measurement" for name in i.fields}
        for at, name in enumerate(names):
            if name in absent:
                hint = "check readings.tags" if self._layout.tagged else columns.hint(name)
                notes.append(f"{name} is not in the file, so it is missing from every reading; {hint}")
            elif not self._census.numbers[at] + self._census.words[at]:
                notes.append(f"{name} has no usable value in the whole file")
            elif name in live and self._census.mostly_words(at) and not self._site.field(name).type:
                notes.append(
                    f"{name} holds mostly text, which can make it a category. If that is meant, set"
                    f" fields.{name}.type; if its cells end in a unit, set fields.{name}.unit or remove it"
                )
            elif assets := self._census.assets_without_tag(at):
                notes.append(f"no tag gives {name} for {listed(assets)}")
        notes += self._tally.lines()
        texts = {
            self._site.field_names[at]: count for at, count in self.words_among_numbers().items()
        } | dict(texts or {})
        notes += [
            f"{counted(count, 'cell')} of {name} taken as missing: text among numbers"
            for name, count in texts.items()
        ]
        if self._replaced:
            notes.append(
                f"{counted(self._replaced, 'value')} gave way to a newer one in the same time slot;"
                " to keep them all, shorten readings.every"
            )
        if self._cleaner.unused_tags:
            notes.append(f"tags that lead to no field were left out: {listed(self._cleaner.unused_tags)}")
        if not self._order.ascending and not self._layout.tagged:
            notes.append("the rows were not in time order, and have been sorted")
        return notes
