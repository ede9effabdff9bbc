"""Read a table of past events, such as a shift log that someone kept in a spreadsheet."""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from connectors.errors import UserError
from connectors.formats.decoded import WHERE, Decoded, joined
from connectors.formats.files import format_of, read_stream
from connectors.formats.names import Columns
from connectors.formats.text import wrong_encoding
from connectors.formats.times import TimeKind, read_times
from connectors.layout import DateOrder, ReadingsSettings
from monitor.clock import DAY, to_datetime
from monitor.config.site import Site
from monitor.operations.operator import ReportedEvent, check_event
from monitor.operations.times import entered
from monitor.store.store import Store

MOST_EVENTS, LARGEST_FILE = 5000, 4 * 2**20
_VERDICTS = {"real": True, "true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_SHOWN_FAULTS = 10
EventRow = Mapping[str, Any]


def read_events(
    store: Store, file: BinaryIO, name: str, date_order: DateOrder | None = None
) -> list[ReportedEvent]:
    """Every row, or an error that names the wrong ones."""
    layout = ReadingsSettings(time="start", asset="asset", date_order=date_order)
    layout = layout.model_copy(update={"format": format_of(Path(name), layout)})
    decoded = _decode(file, name, layout)
    faults = [f"{row.where}: {row.reason}" for row in decoded.unreadable]
    events: dict[tuple[str, int, int], tuple[ReportedEvent, int]] = {}
    for row in _rows(decoded.table, name, store.site):
        try:
            event = check_event(store, _event(row, store.site, layout))
            first, place = events.setdefault((event.asset, event.start, event.end), (event, row[WHERE]))
            if first != event:
                raise UserError(f"row {place} says something else about the same window; keep one of the two")
        except UserError as error:
            faults.append(f"row {row[WHERE]}: {error}")
        if len(faults) > _SHOWN_FAULTS:
            faults[_SHOWN_FAULTS:] = ["and more"]
            break
    if faults:
        raise UserError("\n  ".join([f"nothing was imported from {name}", *faults]))
    if not events:
        raise UserError(f"{name} holds no events; give each a row, below the header asset,start,end,verdict")
    return [event for event, _ in events.values()]


def _decode(file: BinaryIO, name: str, layout: ReadingsSettings) -> Decoded:
    data = file.read(LARGEST_FILE + 1)
    if len(data) > LARGEST_FILE:
        raise UserError(f"{name} is larger than {LARGEST_FILE >> 20} MB; import it in parts")
    parts, rows = [], 0
    try:
        for part in read_stream(io.BytesIO(data), name, layout):
            parts.append(part)
            if (rows := rows + part.table.height) > MOST_EVENTS:
                raise UserError(f"{name} has more than {MOST_EVENTS:,} events; import it in parts")
    except UserError as error:
        if error.args == wrong_encoding(name, layout.encoding).args:
            raise UserError(f"{name} is not UTF-8 text; save it as CSV UTF-8, or as xlsx") from None
        raise
    return joined(parts)


def _rows(table: pl.DataFrame, name: str, site: Site) -> Iterator[EventRow]:
    if table.is_empty():
        return
    columns, cells = Columns(table.columns), {}
    for key in ("asset", "start", "end", "verdict", "note"):
        found = columns.called(key) or (columns.called(site.readings.asset or key) if key == "asset" else [])
        if len(found) > 1:
            raise UserError(f"{name} has several columns {key}; keep one")
        if found:
            cells[key] = pl.col(found[0]).cast(pl.String).fill_null("").str.strip_chars()
        elif key != "note":
            raise UserError(f"{name} has no column {key}; {columns.hint(key)}")
    yield from table.select(WHERE, **cells).iter_rows(named=True)


def _event(row: EventRow, site: Site, layout: ReadingsSettings) -> ReportedEvent:
    if (real := _VERDICTS.get(row["verdict"].casefold())) is None:
        raise UserError(f"the verdict is {row['verdict'][:40]!r}; write real or false")
    start, end = (_time(row, key, site, layout) for key in ("start", "end"))
    return ReportedEvent(row["asset"], start, end, real, row.get("note", ""))


def _time(row: EventRow, key: str, site: Site, layout: ReadingsSettings) -> int:
    text = row[key]
    times = read_times(pl.Series([text]), layout)
    kind, time = times.kinds[0], int(times.values[0])
    if kind == TimeKind.NEEDS_ORDER:
        raise UserError(f"is the day or the month first in {text!r}? Give the date order, dmy or mdy")
    if kind >= TimeKind.BROKEN:
        raise UserError(f"the {key} {text[:40]!r} is not a time; write it like 2025-03-31 14:00")
    if kind == TimeKind.ABSOLUTE:
        return time
    # An end without a time of day takes in that whole day. A workbook gives such a date as its midnight.
    is_whole_day = key == "end" and time % DAY == 0 and (":" not in text or layout.format == "xlsx")
    return entered(to_datetime(time + is_whole_day * (DAY - 1)).replace(tzinfo=None), site)
