"""Issue a new revision of a closed month when its settled figures change, and deliver each one."""

import logging
from dataclasses import asdict, replace
from zoneinfo import ZoneInfo

from monitor.reporting.reconciliation.changes import figures_changed, has_changed, marks_for, tickets_changed
from monitor.reporting.reconciliation.conclusion import why_left_out
from monitor.reporting.reconciliation.delivery import file_away, queue_points
from monitor.reporting.reconciliation.figures import Line, priced
from monitor.reporting.reconciliation.periods import Period, month_named
from monitor.reporting.reconciliation.reconcile import reconcile
from monitor.reporting.reconciliation.statement import Statement
from monitor.store import memos
from monitor.store.books import revisions
from monitor.store.books.marks import Mark, writes
from monitor.store.books.revisions import ClosedMonth, Plain, Revision
from monitor.store.store import Store

log = logging.getLogger(__name__)

_CHECKED = "books:checked"


def stored_statement(store: Store, revision: Revision) -> Statement:
    with store.reading() as connection:
        (closed,) = revisions.closed(connection, revision.month)
        plain = revisions.statement(connection, revision)
    return Statement.restore(plain, _period(closed), store.site.units, revision)


def _period(closed: ClosedMonth) -> Period:
    return Period("monthly", month_named(closed.month), ZoneInfo(closed.zone))


def revise_closed_months(store: Store, now: int) -> None:
    """A month is reconciled again only for a pool whose ledger has changed at one of the month's ends."""
    with store.reading() as connection:
        state = writes(connection)
        if not all(state[:2]) or state == memos.recall(connection, _CHECKED):
            return
        months = revisions.closed(connection)
    for closed in months:
        _revise(store, closed, now)
    with store.transaction() as connection:
        memos.remember(connection, _CHECKED, state)


def _rewritten(store: Store, closed: ClosedMonth) -> dict[str, Mark]:
    return {
        pool: mark
        for pool, mark in marks_for(store, _period(closed)).items()
        if pool in closed.basis and mark.digest != closed.basis[pool]["digest"]
    }


def _revise(store: Store, closed: ClosedMonth, now: int) -> None:
    """Whatever it leaves for later comes with another write of the settlement, and so with another check."""
    if not (marks := _rewritten(store, closed)):
        return
    with store.reading() as connection:
        last = stored_statement(store, revision := revisions.listed(connection, closed.month)[-1])
    period, site = last.period, store.site
    fresh = Statement.of(reconcile(store, period, only=marks), site)
    if fresh.pending or _rewritten(store, closed) != marks:
        return
    lines, tickets = {line["asset"]: line for line in last.lines}, dict[str, Plain]()
    for new in fresh.lines:
        pool, old = new["asset"], lines[new["asset"]]
        # Under other settings the name may stand for other tanks, which the month has in other lines.
        if new["is_ticketed"] and sorted(new["tanks"]) == sorted(old["tanks"]):
            causes = tickets_changed(store, pool, period, Mark(**closed.basis[pool]), marks[pool])
            new = _kept(old, causes, period) if new["is_pruned"] else new
            if has_changed(old, new):
                # The month keeps the prices at which it was closed.
                lines[pool] = priced(new, old["price_per_m3"], old["currency"]) | {"product": old["product"]}
                tickets |= {ticket["id"]: ticket for ticket in causes}
    revised = replace(Statement.of_lines(period, site.units, list(lines.values())), uncounted=fresh.uncounted)
    revised = replace(revised, changes=figures_changed(last, revised), tickets=list(tickets.values()))
    basis = closed.basis | {pool: asdict(mark) for pool, mark in marks.items()}
    with store.transaction() as connection:
        if revisions.rebase(connection, closed, basis) and revised.changes:
            revisions.add(connection, Revision(closed.month, revision.number + 1, now), revised.plain())
            log.info("closed month revised", extra={"month": closed.month, "revision": revision.number + 1})


def _kept(line: Line, tickets: list[Plain], period: Period) -> Line:
    """Once readings are removed, the figures stay as they were, and lack the tickets that have changed."""
    versions = ((ticket["id"], ticket[at]) for ticket in tickets for at in ("before", "after"))
    late = {key for key, version in versions if version and version["end"] > period.start}
    if not (late := late - set(line["tickets_left_out"])):
        return line
    left_out = sorted({*late, *line["tickets_left_out"]})
    reason = f"{why_left_out(sorted(late))} {line['reason']}".strip()
    return line | {"tickets_left_out": left_out, "verdict": "inconclusive", "reason": reason}


def deliver_revisions(store: Store) -> None:
    """The files come first, as for a report."""
    with store.reading() as connection:
        waiting = [revision for revision in revisions.listed(connection) if not revision.delivered]
    for revision in waiting:
        statement = stored_statement(store, revision)
        file_away(store.site, statement)
        with store.transaction() as connection:
            if revisions.mark_delivered(connection, revision):
                queue_points(connection, store.site, statement)
