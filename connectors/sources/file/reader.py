"""Read what is new in a source's files, oldest first."""

import os
import tempfile
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from connectors.errors import Unavailable, UserError
from connectors.formats.decoded import WHERE, Decoded, Unreadable
from connectors.formats.files import format_of, read_file, read_stream
from connectors.formats.names import Columns
from connectors.formats.spool import Spool
from connectors.formats.times import moments, with_date
from connectors.layout import Format, ReadingsSettings
from connectors.sources.base import Batch, Checked, PolledSource, Position
from connectors.sources.file.marks import Mark, checksum, covered, rotated, starts_as
from connectors.sources.file.settings import FileSettings
from connectors.words import counted

_ORDER = "#order"
_MESSAGES = ("json", "line_protocol")
_ROWS_A_BATCH = 10_000
_UNREADABLE_KEPT = 10_000
# A workbook or document that is younger than this and cannot be read is taken to be half written.
_BEING_WRITTEN_S = 30


@dataclass
class _Poll:
    spool: Spool
    before: dict[str, Mark]
    after: dict[str, Mark] = field(default_factory=dict)
    unreadable: list[Unreadable] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def open_reader(settings: FileSettings, layout: ReadingsSettings) -> PolledSource:
    return FileSource(settings.path, layout)


class FileSource:
    """The new rows of all files are sorted together, so exports may be by tag, by tank or newest first."""

    def __init__(self, path: Path, layout: ReadingsSettings) -> None:
        self._path, self._layout = path, layout
        self._settle_s = max(2 * layout.every.total_seconds(), 60)

    def check(self) -> Checked:
        columns: list[str] = []
        try:
            files = covered(self._path, any_suffix=bool(self._layout.format))
            if not files:
                return Checked(f"no files at {self._path} yet")
            newest = max(files, key=lambda file: file.stat().st_mtime)
            for part in read_file(newest, self._layout):
                if part.table.height:
                    self._ordered(part, newest)
                    columns = part.table.columns
                    break
        except OSError as error:
            raise Unavailable(f"cannot read {error.filename}: {error.strerror}") from None
        summary = f"{counted(len(files), 'file')}; the newest is {newest.name}"
        one_table = len(files) == 1 and format_of(newest, self._layout) not in _MESSAGES
        return Checked(summary, columns, complete=one_table and bool(columns))

    def close(self) -> None:
        """No file stays open between polls."""

    def read(self, position: Position) -> Iterator[Batch]:
        before = {name: Mark(*mark) for name, mark in (position or {}).get("files", {}).items()}
        with tempfile.TemporaryFile() as scratch:
            poll = _Poll(Spool(scratch, _ORDER), before)
            for path, format in self._files(poll).items():
                try:
                    self._read_file(path, format, poll)
                except (OSError, UserError) as error:
                    self._keep_for_later(path, format, error, poll)
            yield from self._batches(poll, position or {})
        if poll.failures:
            raise Unavailable(poll.failures[0])

    def _files(self, poll: _Poll) -> dict[Path, Format]:
        files: dict[Path, Format] = {}
        try:
            for name, mark in poll.before.items():
                path = Path(name)
                if not _unchanged(path, mark):
                    files |= dict.fromkeys(rotated(path, mark), mark.format)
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
        return {path.absolute(): format_of(path, self._layout) for path in found} | files

    def _read_file(self, path: Path, format: Format, poll: _Poll) -> None:
        name = str(path)
        if (own := poll.before.get(name)) and own.settled and _unchanged(path, own):
            poll.after[name] = own
            return
        with path.open("rb") as stream:
            status = os.fstat(stream.fileno())
            settled = time.time() - status.st_mtime > self._settle_s
            size = status.st_size
            mark = Mark(format, status.st_ino, status.st_mtime_ns, size, checksum(stream, size), 0, settled)
            known = self._known_start(path, mark, poll)
            lines = known.lines if known else 0
            stream.seek(max(size - 1, 0))
            open_ended = format not in ("xlsx", "parquet") and stream.read(1) != b"\n"
            stream.seek(0)
            if not known or known.size < size or (settled and open_ended and not known.settled):
                layout = self._layout.model_copy(update={"format": format})
                for part in read_stream(stream, name, layout, skip=lines, growing=not settled):
                    self._add(part, path, poll)
                    # A last line with no end is read again if more is ever written to it.
                    lines = max(lines, part.done - (settled and open_ended))
        poll.after[name] = mark._replace(lines=lines)

    @staticmethod
    def _known_start(path: Path, now: Mark, poll: _Poll) -> Mark | None:
        """The mark, under this name or an earlier one, of what this file starts with."""
        related = (
            mark
            for name, mark in poll.before.items()
            if mark.inode == now.inode or str(path).startswith(name)
        )
        for mark in sorted(related, key=lambda mark: -mark.size):
            if mark.checksum == now.checksum if mark.size == now.size else starts_as(path, mark):
                return mark
        return None

    def _add(self, part: Decoded, path: Path, poll: _Poll) -> None:
        if part.table.height:
            poll.spool.add(self._ordered(part, path))
        kept = part.unreadable[: _UNREADABLE_KEPT - len(poll.unreadable)]
        poll.unreadable += [replace(row, where=f"{path.name}, {row.where}") for row in kept]

    def _ordered(self, part: Decoded, path: Path) -> pl.DataFrame:
        layout, table, columns = self._layout, part.table, Columns(part.table.columns)
        # A table's columns are those of all its rows; a single message without them is only set aside.
        if format_of(path, layout) not in _MESSAGES:
            columns.require(layout, str(path))
        order = pl.Series(dtype=pl.Int64).clear(table.height)
        if times := columns.called(layout.time or ""):
            dates = columns.called(layout.date or "")
            cells = with_date(table[dates[0]], table[times[0]]) if dates else table[times[0]]
            order = moments(cells, layout, join_repeated_hour=True)
        place = f"{path.name}, line " + table[WHERE].cast(pl.String)
        table = table.with_columns(order.fill_null(0).alias(_ORDER), place.alias(WHERE))
        return table.reverse() if order.diff().sign().sum() < 0 else table

    @staticmethod
    def _keep_for_later(path: Path, format: Format, error: Exception, poll: _Poll) -> None:
        """A file that cannot be read is tried at every poll, and holds up no other."""
        if str(path) in poll.before:
            poll.after[str(path)] = poll.before[str(path)]
        if isinstance(error, OSError):
            if not isinstance(error, FileNotFoundError):
                poll.failures.append(f"cannot read {path}: {error.strerror}")
        elif format == "csv" or not path.exists() or time.time() - path.stat().st_mtime > _BEING_WRITTEN_S:
            poll.failures.append(str(error))

    @staticmethod
    def _batches(poll: _Poll, position: Position) -> Iterator[Batch]:
        """The marks move with the last batch. Until then, the position says how far this work has got."""
        before = {name: list(mark) for name, mark in poll.before.items()}
        after = {name: list(mark) for name, mark in poll.after.items()}
        work = zlib.crc32(
            ascii([(name, m.checksum) for name, m in poll.after.items()] + [poll.spool.height]).encode()
        )
        done = position.get("rows", 0) if position.get("work") == work else 0
        passed = 0
        for table in poll.spool.in_order():
            for start in range(max(done - passed, 0), table.height, _ROWS_A_BATCH):
                rows = table.slice(start, _ROWS_A_BATCH).drop(_ORDER)
                reached = passed + start + rows.height
                if reached == poll.spool.height:
                    yield Batch(rows, {"files": after}, poll.unreadable)
                    return
                yield Batch(rows, {"files": before, "work": work, "rows": reached}, backlog=True)
            passed += table.height
        if after != before:
            yield Batch(pl.DataFrame(), {"files": after}, poll.unreadable)


def _unchanged(path: Path, mark: Mark) -> bool:
    try:
        status = path.stat()
    except FileNotFoundError:
        return False
    return (status.st_ino, status.st_mtime_ns, status.st_size) == (mark.inode, mark.modified, mark.size)
