"""Tell a correction from a ticket that has merely come again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from monitor.ingest.tickets.ticket import Ticket, with_postings

# A re-read is recognised by at most this many versions of one ticket, which bounds the work on it.
_COMPARED = 200


@dataclass(frozen=True)
class Version:
    """A stored version, and how it came: from a source, or entered by a person."""

    ticket: Ticket
    entered: int
    source: str
    entered_by: str


def _content(ticket: Ticket) -> object:
    # Of a cancellation, nothing counts but when it was made.
    return ticket.posted if ticket.is_cancelled else replace(ticket, serial=0)


def _told_before(stored: Sequence[Version], arriving: Sequence[Ticket], source: str) -> int:
    """How many of the first that arrive only repeat how the ticket's history ends.

    For a source, it may end anywhere from its own last word on, so that it never undoes a person's
    correction by saying the same again.
    """
    contents = [_content(version.ticket) for version in stored[-_COMPARED:]]
    own = [at for at, version in enumerate(stored[-_COMPARED:]) if version.source == source]
    earliest = max(own, default=0) if source else len(contents) - 1
    histories = [contents[: end + 1] for end in range(earliest, len(contents))]
    if source:
        histories.append([contents[at] for at in own])
    again = [_content(ticket) for ticket in arriving[:_COMPARED]]
    counts = range(1, len(again) + 1)
    return max((n for history in histories for n in counts if history[-n:] == again[:n]), default=0)


def _new_of_one(stored: Sequence[Version], arriving: list[Ticket], source: str) -> Iterator[Ticket]:
    """Each keeps its serial."""
    arriving = [next(same) for _, same in groupby(arriving, _content)]
    history = [version.ticket for version in stored]
    known = set(map(_content, history))
    last_posted, last = with_postings(history)[-1] if history else (None, None)
    for ticket in arriving[_told_before(stored, arriving, source) :]:
        superseded = ticket.posted is not None and last_posted is not None and ticket.posted < last_posted
        if (superseded and _content(ticket) in known) or (last and _content(ticket) == _content(last)):
            continue
        known.add(_content(ticket))
        yield (ticket := ticket.following(last))
        if not superseded:
            last_posted, last = last_posted if ticket.posted is None else ticket.posted, ticket


def new_versions(
    stored: Mapping[str, Sequence[Version]], arriving: Sequence[Ticket], source: str
) -> list[Ticket]:
    """In their order. `stored` is by ticket, in the order of arrival; `source` is empty for a person."""
    by_id: dict[str, list[Ticket]] = {}
    for at, ticket in enumerate(arriving):
        by_id.setdefault(ticket.id, []).append(replace(ticket, serial=at))
    new = (one for id, versions in by_id.items() for one in _new_of_one(stored.get(id, ()), versions, source))
    return sorted(new, key=lambda ticket: ticket.serial)
