"""Parquet files, decoded apart: a few bytes of one may stand for any number of values."""

import io
from collections.abc import Iterator
from typing import BinaryIO

import polars as pl

from connectors.errors import UserError
from connectors.formats.apart import Failed, apart
from connectors.formats.decoded import MAX_COLUMNS, WHERE, Decoded
from connectors.formats.frames import rows_a_part, unnested

# Regular times and constant values pack a few hundred to one.
_MOST_UNPACKED, _MOST_UNPACKED_A_BYTE = 256 * 2**20, 2000
_CELL_BYTES = 8
_REFUSAL = b"!"


def read_parquet(stream: BinaryIO, origin: str) -> Iterator[Decoded]:
    done = 0
    try:
        for piece in apart(_tables, stream):
            if piece.startswith(_REFUSAL):
                raise UserError(f"{origin} {piece.removeprefix(_REFUSAL).decode()}")
            table = pl.read_ipc(piece).with_row_index(WHERE, offset=done + 1)
            done += table.height
            yield Decoded(table, done=done)
    except Failed:
        raise UserError(
            f"{origin} is not a whole Parquet file, or unpacks to far more than its size;"
            " export it again, or set readings.format"
        ) from None


def _tables(stream: BinaryIO) -> Iterator[bytes]:
    room = _MOST_UNPACKED + _MOST_UNPACKED_A_BYTE * stream.seek(0, io.SEEK_END)
    stream.seek(0)
    scan = pl.scan_parquet(stream)
    width, height = len(scan.collect_schema()), scan.select(pl.len()).collect().item()
    if width > MAX_COLUMNS:
        yield _REFUSAL + f"has more than {MAX_COLUMNS:,} columns, which is the limit; export fewer".encode()
        return
    room -= _CELL_BYTES * width * height
    for start in range(0, max(height, 1), step := rows_a_part(width)):
        table = unnested(scan.slice(start, step).collect()).drop(WHERE, strict=False)
        # Rows share a repeated text only until it is worked on.
        texts = (
            column.cast(pl.String) for column in table if column.dtype in (pl.String, pl.Categorical, pl.Enum)
        )
        room -= sum(int(text.str.len_bytes().cast(pl.Int64).sum()) for text in texts)
        if room < 0:
            raise MemoryError
        yield table.write_ipc(None).getvalue()
