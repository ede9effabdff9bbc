"""Tickets from files. People edit these in place, so a file that has changed is read whole."""

from collections.abc import Generator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import polars as pl

from connectors.errors import Unavailable, UserError
from connectors.formats.decoded import WHERE, Decoded
from connectors.formats.listing import listing_in
from connectors.layout import ReadingsSettings
from connectors.sources.base import Position, TicketRows
from connectors.sources.file.marks import covered
from connectors.sources.file.settings import FileSettings


class Tickets:
    def __init__(self, settings: FileSettings, layout: ReadingsSettings, columns: Mapping[str, str]) -> None:
        self._path, self._layout, self._columns = settings.path, layout, columns

    def read(self, position: Position) -> Generator[TicketRows, None, None]:
        """The oldest file first, so that the newest has the last word. One that fails holds up no other."""
        stamps, failures = self._stamps(), []
        # A stamp outlasts a renaming.
        done = set(stamps.values()).intersection((position or {}).get("stamps", ()))
        for path, stamp in stamps.items():
            if stamp in done:
                continue
            try:
                rows = listing_in(path, self._layout, self._columns)
            except UserError as error:
                failures.append(str(error))
                continue
            done.add(stamp)
            yield TicketRows(_placed_in(path.name, rows), {"stamps": sorted(done)}, str(path.absolute()))
        if failures:
            raise Unavailable(failures[0])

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
