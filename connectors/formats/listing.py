"""A list of tickets. Any row may have changed since it was last seen, so it is read whole."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from connectors.errors import UserError
from connectors.formats.decoded import WHERE, Decoded, joined
from connectors.formats.files import Origin, encoding_of, format_of, read_file
from connectors.formats.names import Columns
from connectors.layout import MESSAGE_FORMATS, Format, ReadingsSettings

# A listing is held in memory.
MAX_ROWS = 1_000_000


def listing_of(
    parts: Iterable[Decoded], columns: Mapping[str, str], origin: str, format: Format | None
) -> Decoded:
    """Only the `columns`, which are by the keys of `movements`."""
    has_header = format not in MESSAGE_FORMATS
    kept, rows = [], 0
    present: dict[str, None] = {}
    for part in parts:
        found = Columns(part.table.columns)
        present |= dict.fromkeys(found.names)
        if has_header and found.names:
            found.require_each(columns, "movements", origin)
        wanted = {WHERE, *(name for column in columns.values() for name in found.called(column))}
        kept.append(replace(part, table=part.table[[name for name in part.table.columns if name in wanted]]))
        if (rows := rows + part.table.height + len(part.unreadable)) > MAX_ROWS:
            raise UserError(f"{origin} has more than {MAX_ROWS:,} tickets, which is the limit; give fewer")
    if present:
        # A document may leave out the keys that are empty, and a cancellation needs only these.
        Columns(list(present)).require_each(
            {key: columns[key] for key in ("id", "quantity")}, "movements", origin
        )
    return replace(joined(kept), units={name: unit for part in kept for name, unit in part.units.items()})


def listing_in(path: Origin, layout: ReadingsSettings, columns: Mapping[str, str]) -> Decoded:
    layout = layout.model_copy(update={"encoding": encoding_of(path, layout)})
    return listing_of(read_file(path, layout), columns, str(path), format_of(path, layout))
