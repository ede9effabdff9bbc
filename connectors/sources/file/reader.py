"""Read what is new in a source's files, oldest first."""

import os
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from connectors.errors import Unavailable, UserError
from connectors.formats.decoded import Decoded
from connectors.formats.doubts import Deleted
from connectors.formats.files import format_of, read_file, read_stream
from connectors.formats.names import Columns
from connectors.formats.spool import Spool
from connectors.formats.text import HEAD_BYTES, is_blank
from connectors.layout import MESSAGE_FORMATS, Format, ReadingsSettings
from connectors.sources.base import Batch, Checked, PolledSource, Position
from connectors.sources.file.marks import (
    Mark,
    age_order,
    checksum,
    covered,
    nothing_at,
    rotated,
    unchanged,
)
from connectors.sources.file.poll import ORDER, Poll, empty_file, overdue_rows
from connectors.sources.file.settings import FileSettings
from connectors.sources.lack import is_overdue, times_of, why_no_reading
from connectors.words import counted


def open_reader(settings: FileSettings, layout: ReadingsSettings) -> PolledSource:
    return FileSource(settings, layout)


class FileSource:
    """The new rows of all files are sorted together, so exports may be by tag, by tank or newest first."""

    def __init__(self, settings: FileSettings, layout: ReadingsSettings) -> None:
        self._settings, self._path, self._layout = settings, settings.path, layout
        self._settle_s = max(2 * layout.every.total_seconds(), 60)

    def check(self) -> Checked:
        try:
            files = covered(self._path, any_suffix=bool(self._layout.format))
            if not files:
                raise Unavailable(nothing_at(self._path))
            newest, columns = self._newest(files)
        except OSError as error:
            raise Unavailable(f"cannot read {error.filename}: {error.strerror}") from None
        summary = f"{counted(len(files), 'file')}; the newest is {newest.name}"
        one_table = len(files) == 1 and format_of(newest, self._layout) not in MESSAGE_FORMATS
        return Checked(
            summary if columns else f"{summary}, which has no rows yet",
            columns,
            complete=one_table and bool(columns),
        )

    def _newest(self, files: list[Path]) -> tuple[Path, list[str]]:
        """With its columns. Messages that give no reading are passed over, unless readings are overdue."""
        failures: list[Unavailable] = []
        for path in sorted(files, key=age_order, reverse=True):
            if failures and is_overdue(path.stat().st_mtime, self._settings, self._layout):
                break
            try:
                return path, self._columns_of(path)
            except Unavailable as error:
                if format_of(path, self._layout) not in MESSAGE_FORMATS:
                    raise
                failures.append(error)
        raise failures[0]

    def _columns_of(self, path: Path) -> list[str]:
        with path.open("rb") as stream:
            if is_blank(stream.read(HEAD_BYTES)):
                raise Unavailable(empty_file(path))
        reason = None
        for part in read_file(path, self._layout):
            lack = self._lack_in(part, times_of(part.table, self._layout), path)
            if part.table.height and not lack:
                return part.table.columns
            reason = reason or lack
        if reason:
            raise Unavailable(f"{path} gives no reading: {reason}")
        if is_overdue(path.stat().st_mtime, self._settings, self._layout):
            raise Unavailable(overdue_rows(path))
        return []

    def close(self) -> None:
        """No file stays open between polls."""

    def read(self, position: Position) -> Iterator[Batch]:
        position = position or {}
        before = {name: Mark(*mark) for name, mark in position.get("files", {}).items()}
        with tempfile.TemporaryFile() as scratch:
            poll = Poll(Spool(scratch, ORDER), before)
            for path, format in sorted(self._files(poll).items(), key=lambda file: age_order(file[0])):
                try:
                    self._read_file(path, format, poll)
                except (OSError, UserError) as error:
                    poll.keep_for_later(path, format, error)
            fed = poll.last_fed(position.get("fed"))
            yield from poll.batches(position, fed)
        waits = fed is not None and not is_overdue(fed, self._settings, self._layout)
        if failure := next(iter(poll.failures), None) or poll.lack(self._path, waits=waits):
            raise Unavailable(failure)

    def _files(self, poll: Poll) -> dict[Path, Format]:
        files: dict[Path, Format] = {}
        try:
            for name, mark in poll.before.items():
                path = Path(name)
                if not unchanged(path, mark):
                    copies = dict.fromkeys(rotated(path, mark), mark.format)
                    files |= copies
                    if copies:
                        poll.rotated.add(name)
                # A writer may still add to a file that was rotated out of the pattern.
                if not mark.settled and path.is_file():
                    files[path] = mark.format
            found = covered(self._path, any_suffix=bool(self._layout.format))
        except Unavailable:
            # Between the renaming of a file and the first write to the next, there is none.
            if not files:
                raise
            found = []
        except OSError as error:
            raise Unavailable(f"cannot read {error.filename}: {error.strerror}") from None
        poll.covered = {str(path.absolute()) for path in found}
        return {path.absolute(): format_of(path, self._layout) for path in found} | files

    def _read_file(self, path: Path, format: Format, poll: Poll) -> None:
        name = str(path)
        if (own := poll.before.get(name)) and own.settled and unchanged(path, own):
            poll.after[name] = own
            return
        with path.open("rb") as stream:
            status = os.fstat(stream.fileno())
            settled = time.time() - status.st_mtime > self._settle_s
            size = status.st_size
            mark = Mark(format, status.st_ino, status.st_mtime_ns, size, checksum(stream, size), 0, settled)
            mark = mark._replace(changed=status.st_ctime_ns, holds="header")
            if not size or is_blank(stream.read(HEAD_BYTES)):
                lost = own and own.holds in ("rows", "emptied") and name not in poll.rotated
                poll.after[name] = mark._replace(holds="emptied" if lost else "nothing")
                return
            if known := poll.known_start(path, mark):
                mark = mark._replace(lines=known.lines, holds=known.holds, reason=known.reason)
            stream.seek(size - 1)
            open_ended = format not in ("xlsx", "parquet") and stream.read(1) != b"\n"
            stream.seek(0)
            if not known or known.size < size or (settled and open_ended and not known.settled):
                layout = self._layout.model_copy(update={"format": format})
                for part in read_stream(stream, name, layout, skip=mark.lines, growing=not settled):
                    mark = self._add(part, path, mark, poll)
                    # A last line with no end is read again if more is ever written to it.
                    mark = mark._replace(lines=max(mark.lines, part.done - (settled and open_ended)))
        poll.after[name] = mark

    def _add(self, part: Decoded, path: Path, mark: Mark, poll: Poll) -> Mark:
        """Gives the mark with what the file is now known to hold."""
        times = times_of(part.table, self._layout)
        reason = self._lack_in(part, times, path)
        poll.add(part, times, path)
        if part.table.height and not reason:
            poll.has_readings = True
            return mark._replace(holds="rows", reason="")
        return mark._replace(holds="junk", reason=reason) if reason and mark.holds == "header" else mark

    def _lack_in(self, part: Decoded, times: pl.Series, path: Path) -> str | None:
        layout = self._layout
        # A table's columns are those of all its rows; a single message without them is only set aside.
        if part.table.height and format_of(path, layout) not in MESSAGE_FORMATS:
            Columns(part.table.columns).require(layout, str(path))
        faults = [row for row in part.unreadable if not isinstance(row, Deleted)]
        return why_no_reading(replace(part, unreadable=faults), layout, times)
