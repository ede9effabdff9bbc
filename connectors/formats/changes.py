"""Debezium's change events, as the rows that they lead to.

An envelope is known by its shape. A document in which the config finds its columns is a row as it stands.
"""

import json
import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from connectors.formats.connect_types import cell_of, untyped_time, untyped_value
from connectors.formats.decoded import Decoded
from connectors.formats.doubts import DELETED, TRUNCATED, UNAVAILABLE, Deleted
from connectors.formats.names import fold
from connectors.formats.paths import flat
from connectors.formats.tag_patterns import has_values
from connectors.formats.unreadable import EXCERPT
from connectors.layout import ReadingsSettings
from connectors.words import printable

Row = dict[str, Any]
_ROW_DELETED = "deleted at the source, and kept here; strike a reading that was wrong"
_TABLE_TRUNCATED = "the source's table was truncated; its readings are kept here"
# Every event has one of these, which spares a plain row all other tests.
SIGNS = frozenset(("op", "payload", "ts_ms", "event_count", "ddl", "__deleted"))
_INTO_ENVELOPE = ("payload.", "after.", "before.", "source.")
_LONGEST_NAME = 256
_DECIMAL_TEXT = re.compile(r"-?\d+\.\d+")


@dataclass(frozen=True)
class Changes(Decoded):
    """Its rows are in the order of a database's log, so the later of two counts, whatever their times."""


class _Event(NamedTuple):
    # Debezium's letter. Its m, a message, stands for all that changes no row.
    op: str
    before: Row | None = None
    after: Row | None = None
    # By column; None without a schema.
    types: dict[str, Row] | None = None


def takes_events(layout: ReadingsSettings) -> bool:
    """A layout that names paths into the envelope, such as `after.tank`, reads it as any other JSON."""
    tags = [layout.tags] if isinstance(layout.tags, str) else layout.tags or ()
    names = (*layout.key_columns().values(), *layout.value, *layout.field_columns, *tags)
    by_path = any(fold(name).startswith(_INTO_ENVELOPE) for name in names)
    return layout.format in (None, "json") and not layout.records and not by_path


class ChangeReader:
    """For events that follow each other."""

    def __init__(self, layout: ReadingsSettings) -> None:
        self._layout, self._ticket = layout, layout.ticket_columns
        ticket = {key: fold(name) for key, name in self._ticket.items()}
        self._keys = {fold(name) for name in layout.key_columns().values()}
        times = (ticket.get(key) for key in ("start", "end", "posted"))
        self._times = {*times, fold(layout.time or ""), fold(layout.date or "")}
        self._amounts = {ticket.get(key) for key in ("quantity", "density")}
        self._deleted: dict[tuple[str, str], Deleted] = {}
        self._has_values: dict[tuple[str, ...], bool] = {}
        self._has_read = self.has_changes = False

    @property
    def deleted(self) -> list[Deleted]:
        return list(self._deleted.values())

    def rows(self, document: Any, where: str) -> list[Row] | None:
        """None if it is no event. Raises ValueError with the reason for one that cannot be read."""
        if document is None:
            # A tombstone in a file, where it has no key.
            return [] if self._has_read else None
        if not (event := self._event_in(document)):
            return None
        self._has_read = True
        self.has_changes |= event.op != "m"
        before, after = self._cells(event.before, event), self._cells(event.after, event)
        if event.op in ("c", "r", "u"):
            if not after:
                raise ValueError("a change event without its row in `after`")
            return (
                self._ticket_changed(before, after) if self._ticket else self._changed(before, after, where)
            )
        if event.op == "m":
            return []
        if self._ticket:
            return [self._ticket_deleted(before, event.op)]
        self._count(_TABLE_TRUNCATED if event.op == "t" else _ROW_DELETED, before, where)
        return []

    def is_delete(self, message: bytes) -> bool:
        try:
            event = self._event_in(json.loads(message))
        except (ValueError, RecursionError):
            return False
        return event is not None and event.op == "d"

    def _event_in(self, document: Any) -> _Event | None:
        if not isinstance(document, dict) or SIGNS.isdisjoint(document):
            return None
        if "__deleted" in document:
            # Flattened, and without a schema. Only a ticket has anything to cancel.
            return _Event("d", document) if self._ticket and _is_deleted(document) else None
        tops = set(map(fold, document))
        if all(key in tops or key.partition(".")[0] in tops for key in self._keys):
            names = tuple(flat(document))
            if names not in self._has_values:
                self._has_values[names] = has_values(names, self._layout)
            if self._has_values[names] or (self._keys and tops.isdisjoint(("op", "payload"))):
                return None
        return _event(document)

    def _cells(self, row: Row | None, event: _Event) -> Row:
        cells = {}
        for name, value in (row or {}).items():
            try:
                cells[name] = cell_of(value, (event.types or {}).get(name, {}))
            except ValueError as error:
                raise ValueError(f"the column {name[:60]} {error}") from None
        return self._guessed(cells) if event.types is None else cells

    def _guessed(self, cells: Row) -> Row:
        """Without a schema, only the layout says what a column holds."""
        texts = (cell for cell in cells.values() if isinstance(cell, str))
        as_text = bool(self._layout.decimal) or any(map(_DECIMAL_TEXT.fullmatch, texts))
        for name, cell in cells.items():
            if (key := fold(name)) in self._times:
                cells[name] = cell if self._layout.time_format else untyped_time(cell)
            elif key in self._amounts if self._ticket else key not in self._keys:
                cells[name] = untyped_value(cell, numbers_are_text=as_text, must_be_number=bool(self._ticket))
        return cells

    def _changed(self, before: Row, after: Row, where: str) -> list[Row]:
        """An empty cell leaves the stored value as it is, which is what the placeholder means."""
        row = {
            name: None if cell == UNAVAILABLE else cell for name, cell in _completed(before, after).items()
        }
        keys = filter(None, (self._layout.time, self._layout.date, self._layout.asset, self._layout.tag))
        if any((old := _cell(before, name)) and old != _cell(row, name) for name in keys):
            self._count(_ROW_DELETED, before, where)
        return [row]

    def _count(self, reason: str, row: Row, where: str) -> None:
        asset = printable(str(_cell(row, self._layout.asset or "") or "")[:_LONGEST_NAME]).strip()
        text = json.dumps(row, ensure_ascii=False)[:EXCERPT] if row else ""
        latest, earlier = Deleted(where, reason, text, asset, 1), self._deleted.get((asset, reason))
        self._deleted[asset, reason] = replace(latest, rows=earlier.rows + 1) if earlier else latest

    def _number(self, row: Row) -> Any:
        """In `before`, PostgreSQL's connector fills a column that it was not told with nought or no text."""
        number = _cell(row, self._ticket["id"]) if self._ticket else None
        return number if number not in (0, "", UNAVAILABLE) else None

    def _ticket_changed(self, before: Row, after: Row) -> list[Row]:
        row = _completed(before, after)
        if any(_cell(row, name) == UNAVAILABLE for name in self._ticket.values()):
            row[_spelled(row, self._ticket["quantity"])] = UNAVAILABLE
        renumbered = self._number(before) not in (None, self._number(row)) and self._number(row)
        return [self._ticket_deleted(before, "d"), row] if renumbered else [row]

    def _ticket_deleted(self, before: Row, op: str) -> Row:
        """With no time of posting, so that it follows the version before, and any later one follows it."""
        number, quantity = (_spelled(before, self._ticket[key]) for key in ("id", "quantity"))
        if self._number(before):
            return {number: before[number], quantity: 0}
        known = {name: cell for name, cell in before.items() if cell}
        return known | {number: None, quantity: TRUNCATED if op == "t" else DELETED}


def _spelled(row: Row, column: str) -> str:
    """As the row has it, or else as the config does."""
    key = fold(column)
    return next((name for name in row if fold(name) == key), column)


def _cell(row: Row, column: str) -> Any:
    return row.get(_spelled(row, column))


def _completed(before: Row, after: Row) -> Row:
    return {name: before.get(name) or cell if cell == UNAVAILABLE else cell for name, cell in after.items()}


def _event(document: Row) -> _Event | None:
    body, schema = _unwrapped(document)
    if body is None:
        # A tombstone without its key, which says nothing.
        return _Event("m")
    op, rows = body.get("op"), (body.get("before"), body.get("after"))
    has_source = isinstance(body.get("source"), dict)
    has_row = any(isinstance(row, dict) for row in rows) or (has_source and "after" in body)
    if (op in ("c", "r", "u", "d") and has_row) or (op in ("t", "m") and has_source):
        if not all(isinstance(row, dict | None) for row in rows):
            raise ValueError("not a change event of a table, as Debezium writes them")
        parts = _types(schema)
        return _Event(op, *rows, None if parts is None else _types(parts.get("after") or parts.get("before")))
    # A heartbeat, the edge of a transaction, or a change of the schema.
    is_edge = body.get("status") in ("BEGIN", "END") and "event_count" in body
    if body.keys() == {"ts_ms"} or is_edge or (has_source and "ddl" in body):
        return _Event("m")
    # Debezium's ExtractNewRecordState leaves the row alone, and may mark a deleted one.
    if _is_deleted(body):
        return _Event("d", body, None, _types(schema))
    return _Event("u", None, body, _types(schema)) if schema or "__deleted" in body else None


def _is_deleted(row: Row) -> bool:
    return row.get("__deleted") in ("true", True)


def _unwrapped(document: Row) -> tuple[Row | None, Any]:
    if document.keys() == {"schema", "payload"} and all(
        isinstance(v, dict | None) for v in document.values()
    ):
        return document["payload"], document["schema"]
    return document, None


def _types(schema: Any) -> dict[str, Row] | None:
    fields = schema.get("fields") if isinstance(schema, dict) else None
    if not isinstance(fields, list):
        return None
    return {str(field.get("field")): field for field in fields if isinstance(field, dict)}
