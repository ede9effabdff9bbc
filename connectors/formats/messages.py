"""Messages from a broker or a web server, as one table."""

import io
from collections.abc import Sequence

import polars as pl

from connectors.errors import UserError
from connectors.formats.decoded import WHERE, Decoded, joined
from connectors.formats.files import read_stream
from connectors.formats.header import names_found
from connectors.formats.records import decode_texts
from connectors.formats.text import WEB_PAGE, is_web_page
from connectors.formats.unreadable import EXCERPT, Unreadable
from connectors.layout import ReadingsSettings

MAX_MESSAGE_BYTES = 16 * 2**20


def _as_file(where: str, value: bytes, layout: ReadingsSettings) -> Decoded:
    try:
        parts = list(read_stream(io.BytesIO(value), "the message", layout))
        whole = joined(parts)
        if whole.table.is_empty() and parts and not names_found(parts[-1].table.columns, layout):
            raise UserError("it has neither rows nor the header of a table; check what sends it")
    except UserError as error:
        return Decoded(pl.DataFrame(), [Unreadable(where, str(error), _excerpt(value))])
    unreadable = [Unreadable(f"{where}, {row.where}", row.reason, row.text) for row in whole.unreadable]
    table = whole.table.with_columns(pl.lit(where).alias(WHERE)) if whole.table.height else whole.table
    return Decoded(table, unreadable)


def _json_documents(text: str) -> list[str]:
    """A message may hold several objects, one on each line."""
    lines = [line.rstrip() for line in text.split("\n") if line.strip()]
    return lines if all(line[0] + line[-1] == "{}" for line in lines) else [text]


def _excerpt(value: bytes) -> str:
    return value[:EXCERPT].decode(errors="replace")


def decode_messages(messages: Sequence[tuple[str, bytes | None]], layout: ReadingsSettings) -> Decoded:
    """Each message is (where it is from, its bytes). An empty one, such as a tombstone, has no rows."""
    texts: list[tuple[str, str]] = []
    files: list[Decoded] = []
    refused: list[Unreadable] = []
    for where, value in messages:
        if not value:
            continue
        if len(value) > MAX_MESSAGE_BYTES:
            reason = f"the message is over the limit of {MAX_MESSAGE_BYTES // 2**20} MB"
            refused.append(Unreadable(where, reason, _excerpt(value)))
        elif is_web_page(value):
            refused.append(Unreadable(where, WEB_PAGE, _excerpt(value)))
        elif layout.format in ("csv", "xlsx", "parquet"):
            files.append(_as_file(where, value, layout))
        else:
            try:
                texts.append((where, value.decode(layout.encoding).removeprefix("\ufeff")))
            except UnicodeError:
                reason = f"not {layout.encoding} text; check readings.encoding"
                refused.append(Unreadable(where, reason, _excerpt(value)))
    if layout.format == "line_protocol":
        texts = [(where, line) for where, text in texts for line in text.split("\n")]
    elif any("\n{" in text for _, text in texts):
        texts = [(where, line) for where, text in texts for line in _json_documents(text)]
    whole = joined(files) if files else decode_texts(texts, layout)
    return Decoded(whole.table, [*refused, *whole.unreadable])
