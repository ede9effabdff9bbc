"""Propose the columns that hold the time, with their zone and order of dates."""

from pathlib import Path

import polars as pl

from connectors.errors import UserError
from connectors.formats.names import listed
from connectors.formats.times import TimeKind, read_times
from monitor.clock import DAY
from monitor.ingest.cells import Cells
from monitor.ingest.cleaning import time_cells
from monitor.ingest.proposal.clock import order_without_gaps, propose_zone, zone_of_abbreviations
from monitor.ingest.proposal.cues import mentions, says_only
from monitor.ingest.proposal.excerpt import Excerpt, free_columns, is_text
from monitor.ingest.survey import proven_date_order

_ROWS_TRIED = 500
TIME_WORDS = "*time* date* *stamp* *zeit* datum* fecha* hora heure ts t epoch unnamed *时间* *日期*"


def choose_time(excerpt: Excerpt) -> None:
    layout, merits = excerpt.layout, {}
    head = excerpt.table.gather_every(1 + excerpt.table.height // _ROWS_TRIED)
    clock = None
    for name in free_columns(excerpt):
        column = head[name].drop_nulls()
        if column.is_empty():
            continue
        if (
            column.cast(pl.String).str.contains(r"^(1899-12-3\d)?\D{0,4}\d\d?:\d\d(:\d\d\S*)?\D{0,9}$").sum()
        ) > 0.8 * len(column):
            clock = clock or (name if len(column) > 0.1 * head.height else None)
        # Any count or volume could pass for a time, so a number needs a name that says so.
        elif mentions(name, TIME_WORDS) or is_text(column):
            zone = zone_of_abbreviations(column)
            trial = layout.model_copy(update={"timezone": zone[0]}) if zone else layout
            share = (read_times(column, trial).kinds != TimeKind.BROKEN).mean()
            if share > (0.4 if is_text(column) and mentions(name, TIME_WORDS) else 0.8):
                merits[name] = (
                    len(column) > 0.4 * head.height,
                    is_text(column),
                    column.n_unique(),
                    mentions(name, TIME_WORDS),
                )
    # A column that is mostly empty holds the time of some event, unless it is the date above a day's times.
    if not any(clock or filled for filled, *_ in merits.values()):
        return
    best = max(merits, key=merits.__getitem__)
    others = [name for name in merits if name != best]
    if clock and not (read_times(head[best], layout).values % DAY).any():
        excerpt.readings.keys |= {"date": best, "time": clock}
    else:
        excerpt.readings.put(
            "time", best, f"Unsure: {listed(others)} could be the time too." if others else ""
        )


def settle_times(path: Path, excerpt: Excerpt) -> None:
    if read_times(pl.Series([excerpt.layout.time]), excerpt.layout).kinds[0] != TimeKind.BROKEN:
        raise UserError(f"{path} has no header; add a first row that names the columns")
    cells = Cells(excerpt.table)
    times = time_cells(cells, excerpt.layout)
    if "timezone" not in excerpt.readings.keys:
        names = [
            name
            for key in (excerpt.layout.date, excerpt.layout.time)
            for name in cells.columns.called(key or "")
        ]
        columns = [
            name for name in cells.columns.names if says_only(name, "tz timezone time zone cd zeitzone")
        ]
        headings = [*names, *(unit for name, unit, _ in excerpt.units if name in names)]
        headings += [str(excerpt.table[name][0]) for name in columns if name not in names]
        # A title may also give the zone of the office in which the report was made.
        headings += sorted(excerpt.titles, key=lambda title: not mentions(title, "*zone"))
        if zone := propose_zone(times, excerpt.layout, headings):
            excerpt.readings.put("timezone", *zone)
    kinds = read_times(times, excerpt.layout).kinds
    if (kinds == TimeKind.NEEDS_ORDER).mean() > 0.5:
        try:
            order, reason = proven_date_order(path, excerpt.layout), "No other order makes dates of them all."
        except UserError:
            if not (likely := order_without_gaps(times)):
                raise
            order, reason = likely, "Unsure: only in this order do the days follow one another."
        excerpt.readings.put("date_order", order, reason)
    # A footer would count against the columns that are chosen next.
    timed = read_times(times, excerpt.layout).kinds < TimeKind.BROKEN
    if timed.any():
        excerpt.table = excerpt.table.filter(timed)
