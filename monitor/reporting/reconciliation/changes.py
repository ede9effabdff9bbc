"""What has changed since a month's last revision, and which tickets and readings changed it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from hashlib import sha256

from monitor.clock import span
from monitor.ingest.tickets.ticket import Ticket, in_force
from monitor.reporting.reconciliation.columns import CAUSES, LEAK, MOVED, STOCK, VALUES
from monitor.reporting.reconciliation.figures import Line
from monitor.reporting.reconciliation.periods import Period
from monitor.reporting.reconciliation.statement import Statement
from monitor.reporting.reconciliation.uncounted import uncounted_in
from monitor.store.amending.amendments import Amendment
from monitor.store.books import amended
from monitor.store.books.amended import ReadingsMark
from monitor.store.books.marks import Mark, marks_of
from monitor.store.books.revisions import Plain
from monitor.store.settlement import tickets
from monitor.store.store import Store

# A change of one of these calls for a revision. The others that are shown follow from them.
_DOUBTS = ("tickets_left_out", "tickets_in_doubt", "movements_in_doubt", "readings_left_out")
_BOOKED = ("verdict", *STOCK, *MOVED, *CAUSES, *_DOUBTS)
_SHOWN = (*_BOOKED, "readings_waiting", "out_of_service_m3", "loss_m3", "loss_percent", *VALUES, LEAK[0])
_SHOWN_OF_THE_SITE = (*STOCK, "loss_m3", "loss_percent", *VALUES)
_OF_A_TICKET = ("start", "end", "origin", "destination", "volume_m3", "mass_t")
# In a month's basis, beside the pools. None of those has an empty name.
READINGS = ""


def marks_for(store: Store, period: Period) -> dict[str, Mark]:
    """By pool. A ticket that is not counted changes no ledger, but it does change the conclusion."""
    with store.reading() as connection:
        marks = marks_of(connection, period.start, period.end)
    uncounted = uncounted_in(store, period)
    for pool, mark in marks.items():
        if numbers := [one.id for one in uncounted if pool in one.accounts]:
            marks[pool] = replace(
                mark, digest=sha256(ascii((mark.digest, numbers)).encode()).hexdigest()[:16]
            )
    return marks


def readings_marks(store: Store, period: Period) -> Plain:
    """By asset. An earlier month's reading counts too: all that follows it is judged anew."""
    with store.reading() as connection:
        return {asset: asdict(mark) for asset, mark in amended.marks_until(connection, period.end).items()}


def assets_amended(then: Plain, now: Plain) -> set[str]:
    return {name for name in then | now if _mark(now, name).follows(_mark(then, name))}


def _mark(marks: Plain, asset: str) -> ReadingsMark:
    return ReadingsMark(**marks.get(asset, {}))


def amendments_since(store: Store, assets: Iterable[str], period: Period, then: Plain) -> list[Amendment]:
    with store.reading() as connection:
        return [
            one for name in assets for one in amended.since(connection, name, _mark(then, name), period.end)
        ]


def readings_changed(found: Sequence[Amendment]) -> list[Plain]:
    """One for each asset and cause."""
    alike = defaultdict(list)
    for one in found:
        alike[one.asset, one.cause].append(one)
    return [
        {"asset": asset, "cause": cause, "readings": sum(one.readings for one in own)}
        | {"first": min(one.first for one in own), "last": max(one.last for one in own)}
        for (asset, cause), own in sorted(alike.items())
    ]


def has_changed(old: Line, new: Line) -> bool:
    """Ever more readings wait for an asset that is set aside, so their number alone is no change."""
    return any(_changed(None, old, new, _BOOKED)) or bool(old["readings_waiting"]) != bool(
        new["readings_waiting"]
    )


def figures_changed(old: Statement, new: Statement) -> list[Plain]:
    before = defaultdict(lambda: dict.fromkeys(_SHOWN), {line["asset"]: line for line in old.lines})
    lines = sorted(new.lines, key=lambda line: line["asset"])
    changes = [one for line in lines for one in _changed(line["asset"], before[line["asset"]], line, _SHOWN)]
    return [*changes, *_changed(None, old.totals[-1], new.totals[-1], _SHOWN_OF_THE_SITE)] if changes else []


def _changed(asset: str | None, old: Line, new: Line, names: Sequence[str]) -> Iterator[Plain]:
    for name in names:
        if old[name] != new[name]:
            yield {"asset": asset, "column": name, "before": old[name], "after": new[name]}


def tickets_changed(store: Store, line: Line, period: Period, then: Mark, now: Mark) -> list[Plain]:
    """An earlier month's ticket counts too: it changes what is learned of the meters and the table."""
    site = store.site
    assert site.movements
    places = {line["asset"], *line["tanks"], *filter(None, map(site.pool_of, line["tanks"]))}
    start, end = period.start - span(site.movements.window), period.end + span(site.movements.slack)
    with store.reading() as connection:
        versions = tickets.touching(connection, places, start, end)

    def known(mark: Mark, due: int) -> dict[str, Ticket]:
        seen = (version for version in versions if version.serial <= mark.serial)
        return {ticket.id: ticket for ticket in in_force(seen, mark.horizon + due)}

    def plain(ticket: Ticket | None) -> Plain | None:
        return {name: getattr(ticket, name) for name in _OF_A_TICKET} if ticket else None

    before, after = (known(mark, span(site.movements.due)) for mark in (then, now))
    pairs = ((key, plain(before.get(key)), plain(after.get(key))) for key in after | before)
    return [{"id": key, "before": old, "after": new} for key, old, new in pairs if old != new]
