"""What one poll has found in a source's files, and the batches or the failure that come of it."""

import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from connectors.formats.changes import Changes
from connectors.formats.decoded import WHERE, Decoded
from connectors.formats.doubts import Deleted
from connectors.formats.spool import Spool
from connectors.formats.text import WebPageError
from connectors.formats.unreadable import Unreadable
from connectors.layout import MESSAGE_FORMATS, Format
from connectors.sources.base import Batch, Position
from connectors.sources.file.marks import Mark, age_order, nothing_at, starts_as

ORDER = "#order"
_ROWS_A_BATCH = 10_000
_UNREADABLE_KEPT = 10_000
# A workbook or document that is younger than this and cannot be read is taken to be half written.
_BEING_WRITTEN_S = 30


@dataclass
class Poll:
    spool: Spool
    before: dict[str, Mark]
    after: dict[str, Mark] = field(default_factory=dict)
    unreadable: list[Unreadable] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    # The files that the source's path covers. Others are only read to their end, and never fail it.
    covered: set[str] = field(default_factory=set)
    # The files whose rows have moved on to another name.
    rotated: set[str] = field(default_factory=set)
    has_readings: bool = False
    being_written: bool = False

    def known_start(self, path: Path, now: Mark) -> Mark | None:
        """The mark, under this name or an earlier one, of what this file starts with."""
        related = (
            mark
            for name, mark in self.before.items()
            if mark.holds not in ("nothing", "emptied")
            and (mark.inode == now.inode or str(path).startswith(name))
        )
        for mark in sorted(related, key=lambda mark: -mark.size):
            if mark.checksum == now.checksum if mark.size == now.size else starts_as(path, mark):
                return mark
        return None

    def add(self, part: Decoded, times: pl.Series, path: Path) -> None:
        if part.table.height:
            place = f"{path.name}, line " + part.table[WHERE].cast(pl.String)
            table = part.table.with_columns(times.fill_null(0).alias(ORDER), place.alias(WHERE))
            newest_first = not isinstance(part, Changes) and times.diff().sign().sum() < 0
            self.spool.add(table.reverse() if newest_first else table)
        room = _UNREADABLE_KEPT - len(self.unreadable)
        kept = [row for at, row in enumerate(part.unreadable) if at < room or isinstance(row, Deleted)]
        self.unreadable += [replace(row, where=f"{path.name}, {row.where}") for row in kept]

    def keep_for_later(self, path: Path, format: Format, error: Exception) -> None:
        """A file that cannot be read is tried at every poll, and holds up no other."""
        if str(path) not in self.covered and not isinstance(error, FileNotFoundError):
            reason = f"no longer read, as the source's path does not cover it: {error}"
            self.unreadable.append(Unreadable(path.name, reason, ""))
            return
        if str(path) in self.before:
            self.after[str(path)] = self.before[str(path)]
        if isinstance(error, OSError):
            if not isinstance(error, FileNotFoundError):
                self.failures.append(f"cannot read {path}: {error.strerror}")
        elif (
            format == "csv"
            or isinstance(error, WebPageError)
            or time.time() - age_order(path)[0] / 1e9 > _BEING_WRITTEN_S
        ):
            self.failures.append(str(error))
        else:
            self.being_written = True

    def last_fed(self, before: float | None) -> float | None:
        """When the source last gave readings. Until it has, the wait begins with its first header."""
        if self.has_readings:
            return time.time()
        marks = (*self.before.values(), *self.after.values())
        return before or max((m.modified / 1e9 for m in marks if m.holds in ("rows", "header")), default=None)

    def batches(self, position: Position, fed: float | None) -> Iterator[Batch]:
        """The marks move with the last batch. Until then, the position says how far this work has got."""
        before = {name: list(mark) for name, mark in self.before.items()}
        after = {name: list(mark) for name, mark in self.after.items()}
        work = zlib.crc32(
            ascii([(name, m.checksum) for name, m in self.after.items()] + [self.spool.height]).encode()
        )
        done = position.get("rows", 0) if position.get("work") == work else 0
        passed = 0
        for table in self.spool.in_order():
            for start in range(max(done - passed, 0), table.height, _ROWS_A_BATCH):
                rows = table.slice(start, _ROWS_A_BATCH).drop(ORDER)
                reached = passed + start + rows.height
                if reached == self.spool.height:
                    yield Batch(rows, {"files": after, "fed": fed}, self.unreadable)
                    return
                yield Batch(rows, {"files": before, "work": work, "rows": reached}, backlog=True)
            passed += table.height
        if after != before:
            yield Batch(pl.DataFrame(), {"files": after, "fed": fed}, self.unreadable)

    def lack(self, path: Path, *, waits: bool) -> str | None:
        """Why no reading can come of the files as they are. It `waits` while a rotation may bring rows."""
        marks = {name: mark for name, mark in self.after.items() if name in self.covered}
        for name, mark in marks.items():
            if mark.holds == "emptied":
                return f"{name} has been emptied; check what writes it, or remove it if it is done with"
        if waits:
            # Messages may have others beside them, such as a manifest.
            marks = {
                name: m for name, m in marks.items() if m.holds != "junk" or m.format not in MESSAGE_FORMATS
            }
        if not marks:
            return None if waits or self.being_written else nothing_at(path)
        name, newest = max(marks.items(), key=lambda file: (file[1].modified, file[1].holds == "rows"))
        if newest.holds == "junk":
            return f"{name} gives no reading: {newest.reason}"
        if newest.holds == "rows" or waits:
            return None
        return overdue_rows(name) if newest.holds == "header" else empty_file(name)


def empty_file(path: Path | str) -> str:
    return f"{path} is empty; check what writes it"


def overdue_rows(path: Path | str) -> str:
    return f"{path} has no rows, and they are overdue; check what writes it"
