"""Find the times of a table that are to be read: new ones, and those whose rows have changed."""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import groupby

import sqlalchemy as sa

from connectors.layout import ReadingsSettings
from connectors.sources.sql.spans import CountedSpan, Recount
from connectors.sources.sql.table import BROKEN, PlantTable, Stamp

# Unread times that one survey keeps in memory. A longer history takes several surveys.
SURVEY_TIMES = 250_000
MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True)
class Survey:
    # What need not be read again.
    spans: list[CountedSpan]
    # Oldest first.
    unread: list[Stamp]
    complete: bool
    # Times that the spans hold already, and that are among the unread only for the sake of their slot.
    repeated: Collection[int] = ()
    # The slot of each time that must be delivered together with the rest of it.
    slots: Mapping[int, int] = field(default_factory=dict)

    def batches(self, rows: int) -> Iterator[list[Stamp]]:
        """Of about that many rows. Those of one time or slot stay together."""
        batch: list[Stamp] = []
        held, last = 0, None
        for stamp in self.unread:
            unit = self.slots.get(stamp.time, stamp.time)
            if batch and held + stamp.rows > rows and unit != last:
                yield batch
                batch, held = [], 0
            batch.append(stamp)
            held, last = held + stamp.rows, unit
        if batch:
            yield batch


def survey(
    db: sa.Connection,
    table: PlantTable,
    spans: list[CountedSpan],
    horizon: int | None,
    compared: Collection[CountedSpan],
    window_start: int,
) -> Survey:
    """Count the rows from `horizon` on, and compare the cells of some spans too."""
    old = [span for span in spans if horizon is not None and span.last < horizon]
    recent = spans[len(old) :]
    while True:
        recount, unread, complete = Recount(recent), list[Stamp](), True
        stamps: dict[CountedSpan, list[Stamp]] = {span: [] for span in compared}
        for stamp in table.census(db, horizon):
            if (span := recount.add(stamp.time, stamp.rows)) is None:
                unread.append(stamp)
            elif span in stamps:
                stamps[span].append(stamp)
            if len(unread) >= 2 * SURVEY_TIMES:
                unread, complete = sorted(unread)[:SURVEY_TIMES], False
        recent, changed = recount.unchanged()
        # A span that has changed is forgotten, so the next census finds its times unread.
        if not changed:
            unedited = _unedited(db, table, recent, stamps, window_start)
            if len(unedited) == len(recent):
                return Survey(old + unedited, sorted(unread)[: None if complete else SURVEY_TIMES], complete)
            recent, compared = unedited, ()


def _unedited(
    db: sa.Connection,
    table: PlantTable,
    spans: Sequence[CountedSpan],
    stamps: Mapping[CountedSpan, Sequence[Stamp]],
    window_start: int,
) -> list[CountedSpan]:
    """A span without a digest may hide a correction. Where that could still be judged, it is read again."""
    spans = [span for span in spans if span.digest is not None or not window_start <= span.last < BROKEN]
    digests: dict[int, int] = {}
    # One query for each run of neighbours, since without an index each query reads the whole table.
    for wanted, run in groupby(spans, lambda span: span in stamps):
        if wanted:
            digests |= table.digests(db, [stamp for span in run for stamp in stamps[span]])
    kept = []
    for span in spans:
        digest = span.digest
        if span in stamps:
            digest = sum(digests.get(time, 0) for time in {stamp.time for stamp in stamps[span]})
        if span.digest in (None, digest):
            kept.append(span._replace(digest=digest))
    return kept


def with_rest_of_slots(
    db: sa.Connection, table: PlantTable, found: Survey, horizon: int | None, layout: ReadingsSettings
) -> Survey:
    """A tag's newest value in a slot wins, so a late or corrected one comes with all that follow it there."""
    every = layout.every // MICROSECOND
    tolerance = layout.tolerance // MICROSECOND

    def end_of_slot(time: int) -> int:
        return time + (tolerance - time) % every

    firsts = [span.first for span in found.spans]
    starts: dict[int, int] = {}
    for stamp in found.unread:
        end = end_of_slot(stamp.time)
        before = bisect_right(firsts, end)
        if before and stamp.time < found.spans[before - 1].last and stamp.time < BROKEN:
            starts.setdefault(end, stamp.time)
    if not starts:
        return found
    unread, stamps, slots = {stamp.time for stamp in found.unread}, [], {}
    for stamp in table.census(db, horizon):
        end = end_of_slot(stamp.time)
        if stamp.time >= starts.get(end, end + 1):
            slots[stamp.time] = end
        if stamp.time in unread or stamp.time in slots:
            stamps.append(stamp)
    return Survey(found.spans, sorted(stamps), found.complete, slots.keys() - unread, slots)
