"""What the daemon needs of a source."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol

from connectors.layout import ReadingsSettings
from connectors.settings import Duration, Name, Settings

if TYPE_CHECKING:
    import polars as pl

    from connectors.formats.decoded import Decoded
    from connectors.formats.unreadable import Unreadable

# Plain JSON that only its source understands; None before the first batch.
Position = Any


@dataclass(frozen=True)
class Batch:
    """Rows as the plant wrote them, and where to go on from once they are stored."""

    table: pl.DataFrame
    position: Position
    unreadable: Sequence[Unreadable] = ()
    partition: str = ""
    # More is waiting, so the wall clock says nothing about these readings.
    backlog: bool = False
    # Why some of the source's assets gave nothing, though others did.
    outage: str | None = None


@dataclass(frozen=True)
class Checked:
    """What a try of a source found."""

    summary: str
    # Empty when it had none to show.
    columns: Sequence[str] = ()
    # False when other files or messages may bring more columns.
    complete: bool = False
    # What a stream brought while it was tried.
    sample: Decoded | None = None
    # Why some of its assets would give nothing for now.
    outage: str | None = None


class PolledSource(Protocol):
    """Asked on a schedule. Raises `Unavailable` when it cannot be reached; all its I/O has a deadline."""

    def check(self) -> Checked:
        """Try the source without consuming anything, and say what was found."""

    def read(self, position: Position) -> Iterator[Batch]:
        """Everything after `position`, oldest first, in bounded batches. A row may come twice."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Fetched:
    """One poll of a stream: batches that are to be stored together, and the partitions lost before them."""

    batches: Sequence[Batch] = ()
    revoked: Sequence[str] = ()
    # Assigned here, but out of reach for now. What they hold is unknown, so they have no lag.
    away: Sequence[str] = ()
    # Says which those are, and what to do.
    outage: str | None = None


class StreamSource(Protocol):
    """Delivers the partitions that a group assigns to this worker. One thread makes every call."""

    def check(self) -> Checked:
        """Try the source without joining the group, and say what was found."""

    def poll(self, claim: Callable[[str], Position], timeout: float) -> Fetched:
        """Wait for messages. A partition newly assigned here is first claimed, for its stored position."""

    def acknowledge(self, batches: Sequence[Batch]) -> None:
        """Tell the server that all batches so far are stored. Never blocks long, never raises."""

    def rewind(self) -> None:
        """After a failed commit: claim each partition again, and go on from its stored position."""

    def lag(self) -> dict[str, int] | None:
        """Messages waiting in each partition assigned here; None until there is an assignment."""

    def merging(self) -> bool:
        """Assets are scattered over partitions with a backlog, so none is up to date before all are."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class TicketRows:
    """Tickets as they were written, and where to go on from once they are stored."""

    rows: Decoded
    position: Position
    # Names the table, file or answer of which these are all the rows, old and new. None: all are new.
    listing: str | None = None


class TicketSource(Protocol):
    """Asked on a schedule, like a `PolledSource`. It holds nothing open between polls."""

    def read(self, position: Position) -> Generator[TicketRows, None, None]:
        """When this ends without an error, it has given all that the source held when it began."""


class SourceSettings(Settings):
    """What every source has."""

    # A module that the reader needs, and that only the extra named after the source installs.
    extra_module: ClassVar[str | None] = None
    # Its folder has a `tickets.py`.
    can_carry_tickets: ClassVar[bool] = False

    name: Name
    """Keys the stored position. Defaults to the type."""
    carries: Literal["readings", "movements"] = "readings"
    """`movements` for a source of tickets, which may be of type `sql`, `file`, `http` or `kafka`."""
    readings: ReadingsSettings | None = None
    """Keys of `readings` that differ for this source."""

    def layout(self, written: ReadingsSettings) -> ReadingsSettings:
        """The layout of its batches. A source that makes its own rows adds to what the config says."""
        return written


class PolledSettings(SourceSettings):
    """A source that is asked on a schedule."""

    every: Duration = timedelta(hours=2)
    """Time between polls. The first poll is at start."""


class StreamSettings(SourceSettings):
    """A source that delivers messages as they come."""

    # Its server deals out no partitions, so only the worker that leads the source reads it.
    one_worker: ClassVar[bool] = False
