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
from monitor.reporting.reconciliation.settled import pools_of
from monitor.reporting.reconciliation.statement import Statement
from monitor.store import memos
from monitor.store.books import revisions
from monitor.store.books.marks import Mark, writes
from monitor.store.books.revisions import ClosedMonth, Plain, Revision
from monitor.store.settlement.tickets import last_serial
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


def _regrouped(store: Store, last: Statement) -> set[str]:
    """The lines whose name now stands for other tanks, or for none. Their ledgers are gone."""
    site, pools = store.site, pools_of(store.site, store.assets(), last.period.end)
    return {
        line["asset"]
        for line in last.lines
        if line["is_ticketed"]
        if line["asset"] not in pools or sorted(site.tanks_in(line["asset"])) != sorted(line["tanks"])
    }


def _revise(store: Store, closed: ClosedMonth, now: int) -> None:
    """Whatever it leaves for later comes with another write of the settlement, and so with another check."""
    if not store.site.movements:
        return
    with store.reading() as connection:
        last = stored_statement(store, revision := revisions.listed(connection, closed.month)[-1])
        latest = Mark("", last_serial(connection), now)
    period, site, regrouped = last.period, store.site, _regrouped(store, last)
    lines, tickets = {line["asset"]: line for line in last.lines}, dict[str, Plain]()
    rewritten, fresh = _rewritten(store, closed), None
    if marks := {pool: mark for pool, mark in rewritten.items() if pool not in regrouped}:
        fresh = Statement.of(reconcile(store, period, only=marks), site)
        if fresh.pending or _rewritten(store, closed) != rewritten:
            return
    anew = {line["asset"]: line for line in fresh.lines if not line["is_pruned"]} if fresh else {}
    for pool in [*marks, *sorted(regrouped & set(closed.basis))]:
        old, mark = lines[pool], marks.get(pool, latest)
        if causes := tickets_changed(store, old, period, Mark(**closed.basis[pool]), mark):
            marks[pool] = mark
        if has_changed(old, new := anew.get(pool) or _kept(old, causes, period)):
            # The month keeps the prices at which it was closed.
            lines[pool] = priced(new, old["price_per_m3"], old["currency"]) | {"product": old["product"]}
            tickets |= {ticket["id"]: ticket for ticket in causes}
    if not marks:
        return
    revised = replace(
        Statement.of_lines(period, site.units, list(lines.values())), uncounted=(fresh or last).uncounted
    )
    revised = replace(revised, changes=figures_changed(last, revised), tickets=list(tickets.values()))
    basis = closed.basis | {pool: asdict(mark) for pool, mark in marks.items()}
    with store.transaction() as connection:
        if revisions.rebase(connection, closed, basis) and revised.changes:
            revisions.add(connection, Revision(closed.month, revision.number + 1, now), revised.plain())
            log.info("closed month revised", extra={"month": closed.month, "revision": revision.number + 1})


def _kept(line: Line, tickets: list[Plain], period: Period) -> Line:
    """Without its readings or its ledger, a line keeps its figures, and lacks the tickets that changed."""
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
