"""JSON and line protocol, as flat rows. Both raise ValueError with the reason for text they cannot read."""

from collections.abc import Iterable, Sequence
from typing import Any

from line_protocol_parser import LineFormatError, parse_line  # type: ignore[import-untyped]
from pydantic_core import from_json

from connectors.formats.changes import SIGNS, ChangeReader, Changes, takes_events
from connectors.formats.decoded import MAX_COLUMNS, MAX_EMPTY_CELLS, WHERE, Decoded
from connectors.formats.paths import TOO_WIDE, flat, is_flat
from connectors.formats.rows import table_of
from connectors.formats.unreadable import EXCERPT, Unreadable
from connectors.layout import ReadingsSettings

FlatRow = dict[str, Any]
# Of the values around a list, in its rows. So many take 250 MB.
_MOST_COPIES = 10_000_000
_TOO_MANY_KEYS = (
    "the rows have too many keys between them; give each row the same keys, or check readings.records"
)


def _listed(document: FlatRow, path: str, room: int) -> list[FlatRow]:
    """The rows at `path`, each with the values that stand around their list, up to `room` of those."""
    inner: Any = document
    for key in path.split("."):
        outer, inner = inner, inner.get(key) if isinstance(inner, dict) else None
    if not isinstance(inner, list) or not all(isinstance(item, dict) for item in inner):
        raise ValueError(f"there is no list of objects at {path}, which readings.records names")
    del outer[key]
    around = flat(document)
    if len(around) * len(inner) > room:
        raise ValueError(_TOO_MANY_KEYS)
    return [around | flat(item) for item in inner]


def json_rows(
    text: str | bytes, records: str | None, changes: ChangeReader | None = None, where: str = ""
) -> list[FlatRow]:
    try:
        document = from_json(text)
    except ValueError:
        raise ValueError("not valid JSON") from None
    rows: list[FlatRow] = []
    room = len(text) + _MOST_COPIES
    for item in document if isinstance(document, list) else (document,):
        if changes and (changed := changes.rows(item, where)) is not None:
            rows += map(flat, changed)
        elif not isinstance(item, dict):
            raise ValueError("not a JSON object or a list of objects")
        elif records:
            rows += (listed := _listed(item, records, room))
            room -= sum(map(len, listed))
        else:
            rows.append(flat(item))
    if rows and max(map(len, rows)) > MAX_COLUMNS:
        raise ValueError(TOO_WIDE)
    return rows


def point_rows(text: str) -> list[FlatRow]:
    """A point's tags and fields are columns, beside `measurement` and `time`."""
    line = text.strip()
    if not line or line.startswith("#"):
        return []
    try:
        point = parse_line(line)
    except (LineFormatError, ValueError, TypeError):
        raise ValueError("not valid line protocol") from None
    return [{"measurement": point["measurement"], **point["tags"], **point["fields"], "time": point["time"]}]


def _plain_rows(texts: Sequence[tuple[str | int, str]]) -> list[FlatRow] | None:
    """None unless each text is one flat object and no change event, as is usual, and no limit is near."""
    rows: list[FlatRow] = []
    keys: set[str] = set()
    try:
        for where, text in texts:
            row = from_json(text)
            if type(row) is not dict or not is_flat(row):
                return None
            keys.update(row)
            if len(keys) > MAX_COLUMNS:
                return None
            row[WHERE] = where
            rows.append(row)
    except ValueError:
        return None
    return rows if keys.isdisjoint(SIGNS) and len(rows) * len(keys) <= MAX_EMPTY_CELLS else None


def decode_texts(texts: Iterable[tuple[str | int, str]], layout: ReadingsSettings) -> Decoded:
    """JSON documents or lines of line protocol, each with its name or line number."""
    texts, points, records = list(texts), layout.format == "line_protocol", layout.records
    if not (points or records) and (plain := _plain_rows(texts)):
        return Decoded(table_of(plain))
    rows: list[FlatRow] = []
    unreadable: list[Unreadable] = []
    keys: set[str] = set()
    room = MAX_EMPTY_CELLS
    changes = ChangeReader(layout) if takes_events(layout) else None
    for where, text in texts:
        place = f"line {where}" if isinstance(where, int) else where
        try:
            found = point_rows(text) if points else json_rows(text, records, changes, place)
            new = set().union(*found) - keys
            if (len(rows) + len(found)) * (len(keys) + len(new)) > room + len(text):
                raise ValueError(_TOO_MANY_KEYS)
        except ValueError as error:
            unreadable.append(Unreadable(place, str(error), text[:EXCERPT]))
            continue
        for row in found:
            row[WHERE] = where
        rows += found
        keys |= new
        room += len(text)
    if changes and changes.has_changes:
        return Changes(table_of(rows), [*unreadable, *changes.deleted])
    return Decoded(table_of(rows), unreadable)
