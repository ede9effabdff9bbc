"""What makes a row a past event. The file, its cells and its times are read as a ticket's are."""

import io
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

import polars as pl

from connectors.errors import UserError
from connectors.formats.decoded import WHERE, Decoded, joined
from connectors.formats.files import format_of, read_stream
from connectors.formats.names import fold
from connectors.formats.text import saved_encoding
from connectors.formats.times import TimeKind, read_times
from connectors.layout import DateOrder, ReadingsSettings
from monitor.config.site import Site
from monitor.ingest.cells import Cells
from monitor.ingest.tickets.cells import Moment, Refusal, moments_of, texts_of
from monitor.ingest.values import TRUTH_WORDS
from monitor.operations.operator import LONGEST_NOTE, ReportedEvent, check_event, checked_text
from monitor.store.store import Store

MOST_EVENTS, LARGEST_FILE = 5000, 4 * 2**20
# Excel's words in further languages. Among readings they could be a category, as the Danish "sand" could.
_TRUE = ("sand", "sann", "sant", "tosi", "prawda", "pravda", "igaz", "doğru")
_FALSE = ("falsk", "usann", "falskt", "epätosi", "fałsz", "nepravda", "hamis", "yanliş")
_VERDICTS = TRUTH_WORDS | dict.fromkeys(("real", "yes", "1", *_TRUE), 1.0)
_VERDICTS |= dict.fromkeys(("no", "0", *_FALSE), 0.0)
_ORDERS: dict[DateOrder, str] = {"dmy": "day first", "mdy": "month first"}
# The reader's remedies that name a key of the config are of no use for this file.
_CONFIG_REMEDY = re.compile(r"(, or set|; set|; check) readings\..*")
_SHOWN_FAULTS = 10


def read_events(
    store: Store, file: BinaryIO, name: str, date_order: DateOrder | None = None
) -> tuple[dict[int, ReportedEvent], list[str]]:
    """Each event by its row, and what was assumed; or an error that names the wrong rows."""
    site, assumed = store.site, []
    if len(data := file.read(LARGEST_FILE + 1)) > LARGEST_FILE:
        raise UserError(f"{name} is larger than {LARGEST_FILE >> 20} MB; import it in parts")
    layout = _layout(site, data, name)
    if layout.format == "csv" and not layout.encoding.startswith("utf"):
        assumed.append(f"The file is not UTF-8, and was read as {layout.encoding}.")
    decoded = _decoded(data, name, layout)
    faults = [f"{row.where}: {row.reason}" for row in decoded.unreadable]
    events: dict[int, ReportedEvent] = {}
    if decoded.table.height:
        columns = _columns(Cells(decoded.table), name, site)
        if date_order is None:
            date_order, doubtful = _date_order(columns, layout, site)
            if doubtful and date_order:
                assumed.append(f"Dates were read {_ORDERS[date_order]}, as readings.date_order says.")
            elif doubtful:
                raise UserError(
                    f"nothing was imported from {name}: the date {doubtful} is ambiguous, and no other shows "
                    "whether the day or the month is first; give the date order, dmy or mdy"
                )
        for row, found in _events(store, columns, layout.model_copy(update={"date_order": date_order})):
            if isinstance(found, ReportedEvent):
                events[row] = found
            else:
                faults.append(f"row {row}: {found}")
            if len(faults) > _SHOWN_FAULTS:
                faults[_SHOWN_FAULTS:] = ["and more"]
                break
    if faults:
        raise UserError("\n  ".join([f"nothing was imported from {name}", *faults]))
    if not events:
        raise UserError(f"{name} holds no events; give each a row, below the header asset,start,end,verdict")
    return events, assumed


def _layout(site: Site, data: bytes, name: str) -> ReadingsSettings:
    """The columns stand in for a reading's, by which a header is found. As the tag, a note stays text."""
    layout = ReadingsSettings(
        time="start",
        asset="asset",
        tag="note",
        value=["end", "verdict"],
        timezone=site.readings.timezone,
        decimal=site.readings.decimal or "point",
        encoding=saved_encoding(data, site.readings.encoding),
    )
    return layout.model_copy(update={"format": format_of(Path(name), layout)})


def _decoded(data: bytes, name: str, layout: ReadingsSettings) -> Decoded:
    parts, rows = [], 0
    for part in read_stream(io.BytesIO(data), name, layout):
        parts.append(part)
        if (rows := rows + part.table.height) > MOST_EVENTS:
            raise UserError(f"{name} has more than {MOST_EVENTS:,} events; import it in parts")
    return joined(parts)


def _columns(cells: Cells, name: str, site: Site) -> dict[str, pl.Series]:
    columns = {WHERE: cells.places()}
    for key in ("asset", "start", "end", "verdict", "note"):
        called = (site.readings.asset or key) if key == "asset" and not cells.columns.called(key) else key
        if cells.clashing(called):
            raise UserError(f"{name} has several columns {called}; keep one")
        if key != "note" and not cells.columns.called(called):
            raise UserError(f"{name} has no column {key}; {cells.columns.hint(key)}")
        columns[key] = cells.or_empty(called)
    return columns


def _date_order(
    columns: Mapping[str, pl.Series], layout: ReadingsSettings, site: Site
) -> tuple[DateOrder | None, str | None]:
    """The order that makes more of the dates. If neither does: the site's, and a date that depends on it."""
    texts = pl.Series(texts_of(columns["start"]) + texts_of(columns["end"]))
    dmy, mdy = (read_times(texts, layout.model_copy(update={"date_order": order})) for order in _ORDERS)
    as_dmy, as_mdy = dmy.kinds < TimeKind.BROKEN, mdy.kinds < TimeKind.BROKEN
    doubtful = texts.filter(as_dmy & as_mdy & (dmy.values != mdy.values))
    if as_dmy.sum() != as_mdy.sum() or doubtful.is_empty():
        return "mdy" if as_mdy.sum() > as_dmy.sum() else "dmy", None
    return site.readings.date_order if site.readings.date_order in _ORDERS else None, doubtful[0]


def _events(
    store: Store, columns: Mapping[str, pl.Series], layout: ReadingsSettings
) -> Iterator[tuple[int, ReportedEvent | UserError]]:
    """A row that only repeats another is passed over."""
    texts = {key: texts_of(column) for key, column in columns.items()}
    moments = {key: moments_of(columns[key], layout) for key in ("start", "end")}
    seen: dict[tuple[str, int, int], tuple[ReportedEvent, int]] = {}
    for at, row in enumerate(columns[WHERE]):
        try:
            start, end = (_moment(key, texts[key][at], moments[key][at], layout) for key in moments)
            event = _event(texts["asset"][at], start, end, texts["verdict"][at], texts["note"][at])
            first, place = seen.setdefault((event.asset, event.start, event.end), (event, row))
            if first != event:
                raise UserError(f"row {place} says something else about the same window; keep one of the two")
            if place == row:
                yield row, check_event(store, event)
        except UserError as error:
            yield row, error


def _moment(key: str, text: str, read: Moment | Refusal | None, layout: ReadingsSettings) -> Moment:
    if read is None:
        raise UserError(f"it has no {key}")
    if isinstance(read, Refusal):
        why = _CONFIG_REMEDY.sub("", str(read)).replace(
            "readings.date_order", f"the order {layout.date_order}"
        )
        raise UserError(f"the {key} is {text[:40]!r}: {why}")
    return read


def _event(asset: str, start: Moment, end: Moment, verdict: str, note: str) -> ReportedEvent:
    if (real := _VERDICTS.get(fold(verdict))) is None:
        raise UserError(f"the verdict is {verdict[:40]!r}; write real or false")
    # A date alone takes in its whole day, and an hour that the clock repeats both of its passes.
    last = end.end_of_day - 1 if end.is_date and end.end_of_day else end.second_pass
    return ReportedEvent(asset, start.time, last, bool(real), checked_text(note, "note", LONGEST_NOTE))
