"""Every version of every ticket."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from functools import cache
from itertools import starmap
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    Connection,
    Row,
    Select,
    and_,
    bindparam,
    exists,
    func,
    insert,
    or_,
    select,
)

from monitor.config.site import Site
from monitor.ingest.probation import listed_assets
from monitor.ingest.tickets.ticket import LONGEST_TICKET, Ticket
from monitor.ingest.tickets.versions import Version, new_versions
from monitor.store import memos
from monitor.store.assets import past_probation
from monitor.store.database import in_parts, now, storable
from monitor.store.schema import Key, aliases, assets
from monitor.store.settlement import refusals
from monitor.store.settlement.schema import tickets

_COLUMN = tickets.c
_SCREENED_AT_ONCE = 10_000
_FIELDS = [field.name for field in fields(Ticket)]
_OWN_CELLS = itemgetter(*map(_COLUMN.keys().index, _FIELDS))
_LAST_SERIAL = select(func.max(_COLUMN.serial))


class Change(NamedTuple):
    """A new version of a ticket, with the places and the start that it or another version has."""

    places: tuple[str, str]
    serial: int
    posted: int | None
    start: int


def _ticket_of(row: Row[Any]) -> Ticket:
    return Ticket(*_OWN_CELLS(row))


def histories(connection: Connection, ids: Collection[str]) -> dict[str, list[Version]]:
    """By ticket: its versions in the order of arrival, each with who entered it and when."""
    found: dict[str, list[Version]] = {}
    for part in in_parts(sorted({storable(id) for id in ids})):
        for row in connection.execute(select(tickets).where(_COLUMN.id.in_(part)).order_by(_COLUMN.serial)):
            version = Version(_ticket_of(row), row.entered, row.source, row.entered_by)
            found.setdefault(row.id, []).append(version)
    return found


def versions_of(connection: Connection, id: str) -> list[Version]:
    return histories(connection, [id]).get(id, [])


def add(connection: Connection, versions: Sequence[Ticket], *, source: str = "", by: str = "") -> int:
    """From a source or by a person. Gives the number of versions that were new; the others are dropped."""
    if not versions:
        return 0
    # One writer at a time, so that a serial is never committed after a higher one.
    memos.recall_locked(connection, "tickets")
    versions = _under_present_names(connection, versions)
    refusals.mend(connection, versions)
    new = new_versions(histories(connection, {one.id for one in versions}), versions, source)
    origin = {"entered": now(), "source": source, "entered_by": storable(by)}
    rows = [{name: getattr(one, name) for name in _FIELDS if name != "serial"} | origin for one in new]
    if rows:
        connection.execute(insert(tickets), rows)
    return len(rows)


def _under_present_names(connection: Connection, versions: Sequence[Ticket]) -> list[Ticket]:
    present = {row.name: row.asset for row in connection.execute(select(aliases))}.get
    return [
        replace(
            one, origin=present(one.origin, one.origin), destination=present(one.destination, one.destination)
        )
        for one in versions
    ]


def last_readings(connection: Connection, site: Site) -> dict[str, int]:
    """By tank that takes tickets: the time of its latest reading."""
    query = select(assets.c.name, assets.c.last_time)
    parts = (connection.execute(query.where(one)).all() for one in past_probation(listed_assets(site)))
    return {name: last_time for part in parts for name, last_time in part if site.pool_of(name)}


def heard_from(connection: Connection, source: str) -> dict[str, int]:
    return memos.recall(connection, f"heard:{source}") or {}


def note_heard(connection: Connection, source: str, last_times: Mapping[str, int]) -> None:
    """The source has given every ticket that it held when the tanks' readings had come this far."""
    heard = memos.recall_locked(connection, name := f"heard:{source}") or {}
    later = {asset: time for asset, time in last_times.items() if asset not in heard or time > heard[asset]}
    if later:
        memos.remember(connection, name, heard | later)


def heard_until(connection: Connection, site: Site) -> dict[str, int] | None:
    """By tank: its latest reading since which every source of tickets has been read to its end.

    A tank for which there is none is left out. None if the site has no such source.
    """
    if not site.ticket_sources:
        return None
    heard = [heard_from(connection, source.name) for source in site.ticket_sources]
    return {asset: min(times[asset] for times in heard) for asset in set(heard[0]).intersection(*heard)}


def take_unscreened(connection: Connection, source: str) -> list[Ticket]:
    """The source's next versions that have not been held against the list of tanks. Each is given once."""
    after = memos.recall_locked(connection, name := f"screened:{source}") or 0
    query = select(tickets).where(_COLUMN.serial > after, _COLUMN.source == source).order_by(_COLUMN.serial)
    versions = [_ticket_of(row) for row in connection.execute(query.limit(_SCREENED_AT_ONCE))]
    if versions:
        memos.remember(connection, name, versions[-1].serial)
    return versions


def last_serial(connection: Connection) -> int:
    return connection.scalar(_LAST_SERIAL) or 0


def _of_tickets_with(condition: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    """Every version of the tickets of which some version meets the condition, in the order of arrival."""
    ids = select(_COLUMN.id).where(condition).correlate(None)
    return select(*(_COLUMN[name] for name in _FIELDS)).where(_COLUMN.id.in_(ids)).order_by(_COLUMN.serial)


# Built once: every round of every pool asks these, and building a query costs more than running it.
_DURING = _COLUMN.end.between(bindparam("first"), bindparam("last_end")) & (
    _COLUMN.start <= bindparam("last")
)
_PLACES = bindparam("places", type_=Key, expanding=True)
_ENDS = _COLUMN.origin, _COLUMN.destination
_TOUCHING = _of_tickets_with(or_(*(end.in_(_PLACES) & _DURING for end in _ENDS)))
_ELSEWHERE = _of_tickets_with(and_(*(end.not_in(_PLACES) for end in _ENDS), _DURING))
_NEWS = _of_tickets_with(
    (_COLUMN.serial > bindparam("after")) | _COLUMN.posted.between(bindparam("first"), bindparam("last"))
)


def _versions(connection: Connection, query: Select[*tuple[Any, ...]], **values: object) -> list[Ticket]:
    return list(starmap(Ticket, connection.execute(query, values).all()))


def touching(connection: Connection, places: Collection[str], start: int, end: int) -> list[Ticket]:
    """Every version of the tickets that were, in some version, at one of the places between those times."""
    return _versions(connection, _TOUCHING, places=list(places), **_during(start, end))


def elsewhere(connection: Connection, places: Collection[str], start: int, end: int) -> list[Ticket]:
    """As `touching`, for the tickets with neither end at one of the places."""
    return _versions(connection, _ELSEWHERE, places=list(places), **_during(start, end))


def first_end(
    connection: Connection, own: Collection[str], places: Collection[str], *, is_receipt: bool
) -> int | None:
    """Of the standing tickets that lead into, or out of, `own` and have none of `places` at the other end."""
    query, ends = _first_ticket(is_receipt), []
    for place in own:
        # A tank has few partners in transfers, and a large site has thousands of places.
        partners: list[str] = []
        values = {"place": place, "partners": partners}
        while (row := connection.execute(query, values).first()) and row[0] in places:
            partners.append(row[0])
        ends += [row.end] if row else []
    return min(ends, default=None)


@cache
def _first_ticket(is_receipt: bool) -> Select[str, int]:
    near, far = (_COLUMN.destination, _COLUMN.origin) if is_receipt else (_COLUMN.origin, _COLUMN.destination)
    later = tickets.alias().c
    replaced = exists().where(later.id == _COLUMN.id, later.serial > _COLUMN.serial)
    stands = ~replaced & ((_COLUMN.volume_m3 > 0) | (_COLUMN.mass_t > 0))
    own = near == bindparam("place"), far.not_in(bindparam("partners", expanding=True))
    return select(far, _COLUMN.end).where(*own, stands).order_by(_COLUMN.end).limit(1)


def _during(start: int, end: int) -> dict[str, int]:
    return {"first": start, "last": end, "last_end": end + LONGEST_TICKET}


def news(connection: Connection, serial: int, after: int, until: int) -> list[Ticket]:
    """Every version of the tickets with one that arrived after `serial`, or was posted between the times."""
    return _versions(connection, _NEWS, after=serial, first=after + 1, last=until)


def changes_up_to(connection: Connection, end: int, serial: int, posted: tuple[int, int]) -> list[Change]:
    """Of the tickets that start by `end` in some version: what came after `serial`, or was posted then."""
    values = {"by": end, "after": serial, "first": posted[0], "last": posted[1]}
    rows = connection.execute(_changes(), values).all()
    return [Change((origin, destination), *rest) for origin, destination, *rest in rows]


def by_place(changes: Iterable[Change]) -> dict[str, list[Change]]:
    found = defaultdict(list)
    for change in changes:
        for place in change.places:
            found[place].append(change)
    return found


@cache
def _changes() -> CompoundSelect[str, str, int, int, int]:
    new = tickets.alias()
    query = select(_COLUMN.origin, _COLUMN.destination, new.c.serial, new.c.posted, _COLUMN.start)
    query = query.join_from(new, tickets, _COLUMN.id == new.c.id).where(_COLUMN.start <= bindparam("by"))
    came, posted = (
        new.c.serial > bindparam("after"),
        new.c.posted.between(bindparam("first"), bindparam("last")),
    )
    return query.where(came).union_all(query.where(posted))
