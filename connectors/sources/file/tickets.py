"""Tickets from files. People edit these in place, so a file that has changed is read whole."""

from collections.abc import Generator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import polars as pl

from connectors.errors import Unavailable, UserError
from connectors.formats.decoded import WHERE, Decoded
from connectors.formats.files import format_of
from connectors.formats.listing import listing_in
from connectors.formats.text import HEAD_BYTES, is_blank
from connectors.layout import MESSAGE_FORMATS, ReadingsSettings
from connectors.sources.base import Position, TicketRows
from connectors.sources.file.marks import covered, nothing_at
from connectors.sources.file.settings import FileSettings


class Tickets:
    def __init__(self, settings: FileSettings, layout: ReadingsSettings, columns: Mapping[str, str]) -> None:
        self._path, self._layout, self._columns = settings.path, layout, columns

    def read(self, position: Position) -> Generator[TicketRows, None, None]:
        """The oldest file first, so that the newest has the last word. One that fails holds up no other."""
        stamps, failures = self._stamps(), []
        # A folder may be waiting for its first file, and a pattern's may have been cleared away once read.
        if not stamps and not position and not self._path.is_dir():
            raise Unavailable(
                f"{nothing_at(self._path)}. Until there are tickets, put a file with the header there"
            )
        # A stamp outlasts a renaming.
        done = set(stamps.values()).intersection((position or {}).get("stamps", ()))
        for path, stamp in stamps.items():
            if stamp in done:
                continue
            try:
                rows = self._listing(path, is_newest=path == next(reversed(stamps)))
            except UserError as error:
                failures.append(str(error))
                continue
            done.add(stamp)
            yield TicketRows(_placed_in(path.name, rows), {"stamps": sorted(done)}, str(path.absolute()))
        if failures:
            raise Unavailable(failures[0])

    def _listing(self, path: Path, *, is_newest: bool) -> Decoded:
        """To take a failed export for an empty list would leave every movement undocumented."""
        rows = listing_in(path, self._layout, self._columns)
        if is_newest and rows.table.is_empty():
            if rows.unreadable and format_of(path, self._layout) in MESSAGE_FORMATS:
                raise UserError(f"{path} gives no ticket: {rows.unreadable[0].reason}; check what writes it")
            with suppress(OSError), path.open("rb") as stream:
                if is_blank(stream.read(HEAD_BYTES)):
                    raise UserError(f"{path} is empty; check what writes it, or give it the header")
        return rows

    def _stamps(self) -> dict[Path, str]:
        """Taken before a file is read, so that one which was still being written is read again."""
        found = []
        try:
            for path in covered(self._path, any_suffix=bool(self._layout.format)):
                with suppress(FileNotFoundError):
                    status = path.stat()
                    # Files that were copied here together go by their names.
                    second = int(status.st_mtime)
                    found.append((second, path, f"{status.st_ino} {status.st_mtime_ns} {status.st_size}"))
        except OSError as error:
            raise Unavailable(f"cannot read {error.filename}: {error.strerror}") from None
        return {path: stamp for _, path, stamp in sorted(found)}


def _placed_in(name: str, rows: Decoded) -> Decoded:
    table = rows.table
    if table.height:
        table = table.with_columns((f"{name}, line " + table[WHERE].cast(pl.String)).alias(WHERE))
    unreadable = [replace(row, where=f"{name}, {row.where}") for row in rows.unreadable]
    return replace(rows, table=table, unreadable=unreadable)
