"""A message, and what makes rows of it."""

import zlib
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from connectors.formats.decoded import Decoded
from connectors.formats.unreadable import EXCERPT, Unreadable

MICROSECOND = timedelta(microseconds=1)


def moment(time: int) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC) + time * MICROSECOND


class Message(NamedTuple):
    topic: str
    payload: bytes
    # By the wall clock, in microseconds like every time here.
    arrived: int
    retained: bool = False
    # The number by which it is acknowledged. 0 at QoS 0, where it is not.
    number: int = 0
    # The broker has sent it before.
    repeated: bool = False
    # Only the start of its payload was kept.
    too_large: bool = False
    # It waited at the broker for so long that its arrival says nothing of its time.
    overdue: bool = False

    @property
    def where(self) -> str:
        return f"topic {self.topic}"

    @property
    def digest(self) -> int:
        return zlib.crc32(self.payload, zlib.crc32(f"{self.number} {self.topic}".encode()))

    def set_aside(self, reason: str) -> Unreadable:
        return Unreadable(self.where, reason, self.payload[:EXCERPT].decode(errors="replace"))


class Decoder:
    """One for each kind of payload. Only Sparkplug's remembers anything between messages."""

    largest: int
    # Keys of the last messages that were not looked at, though they might give a value's time or quality.
    ignored: Sequence[str] = ()

    def decode(self, messages: Sequence[Message], complete_to: int | None) -> Decoded:
        """`complete_to` is a time by which the broker had nothing but these and the earlier messages."""
        raise NotImplementedError

    def interrupted(self) -> Decoded:
        """What follows from not having been connected."""
        return self.decode((), None)

    def state(self) -> Any:
        """Plain JSON, from which the next connection's decoder starts."""

    def outage(self) -> str | None:
        """Which values are unknown, and why."""

    def requests(self, now: int) -> Iterator[tuple[str, bytes]]:
        """Topics and payloads to publish."""
        return iter(())
