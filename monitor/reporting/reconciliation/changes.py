"""What has changed since a month's last revision, and which tickets changed it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import sha256

from monitor.clock import span
from monitor.ingest.ticket import Ticket, in_force
from monitor.reporting.reconciliation.columns import CAUSES, LEAK, MOVED, STOCK, VALUES
from monitor.reporting.reconciliation.figures import Line
from monitor.reporting.reconciliation.periods import Period
from monitor.reporting.reconciliation.statement import Statement
from monitor.reporting.reconciliation.uncounted import uncounted_in
from monitor.store.books.marks import Mark, marks_of
from monitor.store.books.revisions import Plain
from monitor.store.settlement import tickets
from monitor.store.store import Store

# A change of one of these calls for a revision. The others that are shown follow from them.
_BOOKED = (*STOCK, *MOVED, *CAUSES, "tickets_left_out", "tickets_in_doubt", "movements_in_doubt")
_SHOWN = ("verdict", *_BOOKED, "loss_m3", "loss_percent", *VALUES, LEAK[0])
_SHOWN_OF_THE_SITE = (*STOCK, "loss_m3", "loss_percent", *VALUES)
_OF_A_TICKET = ("start", "end", "origin", "destination", "volume_m3", "mass_t")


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


def has_changed(old: Line, new: Line) -> bool:
    return any(_changed(None, old, new, _BOOKED))


def figures_changed(old: Statement, new: Statement) -> list[Plain]:
    before = {line["asset"]: line for line in old.lines}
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
