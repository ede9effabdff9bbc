"""A ticket, as every later stage sees it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter, itemgetter

from connectors.formats.unreadable import Unreadable
from monitor.clock import DAY

# A ticket that spans more has a mistyped date. The limit also bounds the store's queries.
LONGEST_TICKET = 62 * DAY
_EVER = 2**63 - 1


@dataclass(frozen=True)
class Ticket:
    """One version of the paper for one movement."""

    id: str
    start: int
    end: int
    origin: str
    destination: str
    # At the reference. A ticket by mass has a volume only if it states its density.
    volume_m3: float | None
    mass_t: float | None = None
    # None: it counts from its arrival.
    posted: int | None = None
    # The carrier, customer or meter, where the ticket names one beside its two ends.
    party: str = ""
    # Grows in the order of arrival.
    serial: int = 0

    @property
    def is_cancelled(self) -> bool:
        return not (self.volume_m3 or self.mass_t)

    def following(self, earlier: "Ticket | None") -> "Ticket":
        """A cancellation that gives only the number takes its times and places from the version before."""
        if earlier is None or self.origin or self.destination:
            return self
        return replace(earlier, volume_m3=0.0, mass_t=None, posted=self.posted, serial=self.serial)


@dataclass(frozen=True)
class Refused(Unreadable):
    """A row that is no ticket, with what can be read of the ticket that it was meant to be."""

    id: str
    times: Sequence[int]
    places: Sequence[str]
    posted: int | None

    def is_mended_by(self, version: Ticket, *, came_later: bool) -> bool:
        if self.posted is None or version.posted is None or self.posted == version.posted:
            return came_later
        return version.posted > self.posted


def with_postings(versions: Iterable[Ticket]) -> list[tuple[int, Ticket]]:
    """Each with the time from which it counts, the earliest first.

    One without a time of its own follows those of its ticket that arrived before it.
    """
    latest: dict[str, int] = {}
    timed = []
    for version in sorted(versions, key=attrgetter("serial")):
        before = latest.get(version.id, -_EVER)
        posted = before if version.posted is None else version.posted
        latest[version.id] = max(before, posted)
        timed.append((posted, version))
    return sorted(timed, key=itemgetter(0))


def in_force(versions: Iterable[Ticket], at: int = _EVER) -> list[Ticket]:
    """The latest version of each ticket that counted at that time, without those cancelled, by start."""
    latest = {version.id: version for posted, version in with_postings(versions) if posted <= at}
    standing = (ticket for ticket in latest.values() if not ticket.is_cancelled)
    return sorted(standing, key=attrgetter("start", "id"))
