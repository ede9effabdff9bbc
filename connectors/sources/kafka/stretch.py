"""Messages that follow each other in a partition, and what they are about."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import polars as pl

from connectors.errors import UserError
from connectors.formats.changes import ChangeReader, takes_events
from connectors.formats.decoded import WHERE, Decoded
from connectors.formats.messages import decode_messages
from connectors.formats.names import Columns
from connectors.formats.times import moments, with_date
from connectors.formats.unreadable import EXCERPT, Unreadable
from connectors.layout import ReadingsSettings

# Roughly what a message takes in memory beside its value.
_OVERHEAD_BYTES = 200
_CANCELS_NOTHING = "a tombstone, which cancels no ticket; if it no longer holds, cancel it in the console"


class Message(NamedTuple):
    offset: int
    where: str
    value: bytes | None
    key: bytes | None = None

    @property
    def size(self) -> int:
        return _OVERHEAD_BYTES + len(self.value or b"")


class Mark(NamedTuple):
    """A message's first reading: its time, and its asset and tag."""

    time: int
    series: str


# A message without a reading waits for nothing.
_NO_READING = Mark(-(2**63), "\0")


@dataclass
class Stretch:
    messages: Sequence[Message]
    # The offset to go on from, which also passes transaction markers.
    end: int
    layout: ReadingsSettings

    @cached_property
    def size(self) -> int:
        return sum(message.size for message in self.messages)

    @cached_property
    def decoded(self) -> Decoded:
        decoded = decode_messages([(message.where, message.value) for message in self.messages], self.layout)
        return Decoded(decoded.table, [*self._empty(), *decoded.unreadable])

    def _empty(self) -> Iterator[Unreadable]:
        """Debezium's tombstone repeats its delete. Any other may be housekeeping, and so deletes nothing."""
        if all(message.value for message in self.messages):
            return
        changes = ChangeReader(self.layout) if takes_events(self.layout) else None
        reason = _CANCELS_NOTHING if self.layout.ticket_columns else "a tombstone, which holds no reading"
        latest: dict[bytes | None, bytes | None] = {}
        for _, where, value, key in self.messages:
            before, latest[key] = latest.get(key), value
            if value == b"":
                yield Unreadable(where, "an empty message", "")
            elif value is None and not (changes and before and changes.is_delete(before)):
                yield Unreadable(where, reason, (key or b"")[:EXCERPT].decode(errors="replace"))

    @cached_property
    def series(self) -> set[str]:
        return set(self._series().unique())

    @cached_property
    def marks(self) -> list[Mark]:
        first: dict[str, Mark] = {}
        if (times := self._times()) is not None:
            rows = pl.DataFrame({"at": self.decoded.table[WHERE], "time": times, "series": self._series()})
            rows = rows.drop_nulls().unique("at", keep="first")
            first = {where: Mark(time, series) for where, time, series in rows.iter_rows()}
        return [first.get(message.where, _NO_READING) for message in self.messages]

    def cut(self, count: int) -> tuple[Stretch, Stretch]:
        """The first so many messages, and the rest."""
        rest = Stretch(self.messages[count:], self.end, self.layout)
        rest.marks = self.marks[count:]
        return Stretch(self.messages[:count], rest.messages[0].offset, self.layout), rest

    def _times(self) -> pl.Series | None:
        if self.decoded.table.is_empty():
            return None
        cells = self._cells(self.layout.time)
        try:
            return moments(
                with_date(self._cells(self.layout.date), cells) if self.layout.date else cells, self.layout
            )
        except UserError:
            # The intake says what is wrong with them.
            return None

    def _series(self) -> pl.Series:
        asset, tag = (self._cells(name).fill_null("") for name in (self.layout.asset, self.layout.tag))
        return asset + "/" + tag

    def _cells(self, name: str | None) -> pl.Series:
        """As text, from whichever spelling of the name each message has."""
        table = self.decoded.table
        found = [table[one].cast(pl.String) for one in Columns(table.columns).called(name)] if name else []
        return pl.select(pl.coalesce(*found, pl.Series(dtype=pl.String).clear(table.height))).to_series()
