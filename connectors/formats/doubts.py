"""What a decoder cannot pass on as a value or a row, and must not pass over either."""

from dataclasses import dataclass

from connectors.formats.unreadable import Unreadable

# Stand in a cell, as a spreadsheet's errors do. Only whoever needs the cell makes a fault of it.
BASE64, UNAVAILABLE, DELETED, TRUNCATED = "#BASE64?", "#UNAVAILABLE?", "#DELETED?", "#TRUNCATED?"
_WHOLE_ROWS = "have Debezium send whole rows (in PostgreSQL, REPLICA IDENTITY FULL)"
DOUBTS = {
    BASE64: "it may be a decimal in base64, whose scale only the schema gives; in Debezium, set"
    " decimal.handling.mode=double or value.converter.schemas.enable=true. If it is a number written as text,"
    " set readings.decimal",
    UNAVAILABLE: "the ticket was changed, but the event leaves out one of its values; correct it in the"
    f" console, and {_WHOLE_ROWS}",
    DELETED: "a ticket was deleted, but the event does not give its number; cancel it in the console, and"
    f" {_WHOLE_ROWS}",
    TRUNCATED: "the table of tickets was truncated, which cancels none; cancel in the console any that no"
    " longer hold",
}


@dataclass(frozen=True)
class Deleted(Unreadable):
    """Rows of one asset that the source has deleted. A purge deletes millions, so they are only counted."""

    asset: str
    rows: int
