"""The tickets of a period that count for no tank, and whose books they may be missing from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from connectors.formats.names import fold
from monitor.clock import span
from monitor.ingest.tickets.table import known_places
from monitor.ingest.tickets.ticket import in_force
from monitor.reporting.reconciliation.periods import Period
from monitor.reporting.reconciliation.settled import tickets_begin
from monitor.store.held_up import held_up
from monitor.store.settlement import refusals, tickets
from monitor.store.store import Store


@dataclass(frozen=True)
class Uncounted:
    id: str
    reason: str
    # The tanks and groups that cannot pass for it. A source may also hold the tickets of other sites.
    accounts: Sequence[str]


def uncounted_in(store: Store, period: Period) -> list[Uncounted]:
    return [*held_up_in(store, period), *faulty_in(store, period)]


def held_up_in(store: Store, period: Period) -> list[Uncounted]:
    """They come and go with the clock and the readings. A period that is not settled is pending anyway."""
    own = (one for one in held_up(store) if one.end > period.start and one.start <= period.end <= one.horizon)
    return [
        Uncounted(number, f"not judged until readings of {pool} come again", [pool])
        for number, pool in dict.fromkeys((one.id, one.pool) for one in own)
    ]


def faulty_in(store: Store, period: Period) -> list[Uncounted]:
    """Those that concern an account come first."""
    site = store.site
    if not site.movements or period.end <= tickets_begin(site):
        return []
    places = known_places(site, (asset.name for asset in store.assets()))

    @cache
    def accounts(name: str) -> set[str]:
        meant = [name] if name in places else [place for place in places if _resembles(name, place)]
        return {site.pool_of(place) or place for place in meant}

    found = [
        Uncounted(number, reason, sorted({one for name in names for one in accounts(name)}))
        for number, reason, names in (*_rejected(store, period), *_strays(store, period, places))
    ]
    return sorted(found, key=lambda one: (not one.accounts, one.id))


def _rejected(store: Store, period: Period) -> Iterator[tuple[str, str, Sequence[str]]]:
    """A rejected correction also puts in doubt the version that stays in force."""
    assert store.site.movements
    with store.reading() as connection:
        rows = refusals.standing(connection)
        histories = tickets.histories(connection, rows)
    for row in rows.values():
        versions = [version.ticket for version in histories.get(row.id, ())]
        if any(row.is_mended_by(version, came_later=False) for version in versions):
            continue
        claims = [(one.start, one.end, [one.origin, one.destination]) for one in in_force(versions)]
        if len(row.times) > 1:
            claims.append((min(row.times), max(row.times), list(row.places)))
        else:
            # With one time to go by, it may be as old as a movement gets before its ticket is due.
            due = span(store.site.movements.due)
            claims.append((row.times[0] - due, row.times[0], list(row.places)))
        own = [names for start, end, names in claims if end > period.start and start <= period.end]
        if own:
            yield row.id, f"rejected: {row.reason}", [name for names in own for name in names]


def _strays(store: Store, period: Period, places: set[str]) -> Iterator[tuple[str, str, Sequence[str]]]:
    with store.reading() as connection:
        versions = tickets.elsewhere(connection, places, period.start, period.end)
    for one in in_force(versions):
        ends = one.origin, one.destination
        if places.isdisjoint(ends) and one.end > period.start and one.start <= period.end:
            way = f"from {one.origin or 'outside'} to {one.destination or 'outside'}"
            yield one.id, f"names no known tank or group: {way}", ends


def _resembles(name: str, place: str) -> bool:
    """As `Tank A` does A, and `TK-0201` or `201` does T201. T301 is another tank."""
    written, own = _words(name), _words(place)
    if any(written[at : at + len(own)] == own for at in range(len(written))):
        return True
    numbers = [word for word in own if word.isdigit()]
    same_numbers = bool(numbers) and numbers == [word for word in written if word.isdigit()]
    return same_numbers and (written == numbers or written[0][0] == own[0][0])


def _words(name: str) -> list[str]:
    return [word.lstrip("0") or "0" for word in re.findall(r"\d+|[^\W\d_]+", fold(name))]
