"""Issue a new revision of a closed month when its figures or conclusions change, and deliver each one."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, replace
from zoneinfo import ZoneInfo

from monitor.reporting.reconciliation.amended import judged_until, leaving_out
from monitor.reporting.reconciliation.changes import (
    READINGS,
    amendments_since,
    assets_amended,
    figures_changed,
    has_changed,
    marks_for,
    readings_changed,
    readings_marks,
    tickets_changed,
)
from monitor.reporting.reconciliation.conclusion import why_left_out, why_readings_lack
from monitor.reporting.reconciliation.delivery import file_away, queue_points
from monitor.reporting.reconciliation.figures import Line, priced
from monitor.reporting.reconciliation.periods import Period, month_named
from monitor.reporting.reconciliation.reconcile import reconcile
from monitor.reporting.reconciliation.settled import pools_of
from monitor.reporting.reconciliation.statement import Statement
from monitor.store import memos
from monitor.store.amending.amendments import Amendment
from monitor.store.books import amended, revisions
from monitor.store.books.marks import Mark, writes
from monitor.store.books.revisions import ClosedMonth, Plain, Revision
from monitor.store.register.names import former
from monitor.store.settlement.tickets import last_serial
from monitor.store.store import Store

log = logging.getLogger(__name__)

_CHECKED = "books:checked"


def stored_statement(store: Store, revision: Revision) -> Statement:
    with store.reading() as connection:
        (closed,) = revisions.closed(connection, revision.month)
        plain = revisions.statement(connection, revision)
    statement = Statement.restore(plain, _period(closed), store.site.units, revision)
    return replace(statement, site_name=store.site.name)


def _period(closed: ClosedMonth) -> Period:
    return Period("monthly", month_named(closed.month), ZoneInfo(closed.zone))


def revise_closed_months(store: Store, now: int) -> None:
    """A month is reconciled again only where a reading was amended, or the ledger at its ends has changed."""
    ready = judged_until(store, now)
    with store.reading() as connection:
        state = [*writes(connection), amended.stages(connection)]
        if state == memos.recall(connection, _CHECKED) or not (months := revisions.closed(connection)):
            return
    due = [closed for closed in months if _period(closed).end <= ready]
    for closed in due:
        _revise(store, closed, now)
    if due == months:
        with store.transaction() as connection:
            memos.remember(connection, _CHECKED, state)


def _rewritten(store: Store, closed: ClosedMonth) -> dict[str, Mark]:
    return {
        pool: mark
        for pool, mark in marks_for(store, _period(closed)).items()
        if store.site.movements and pool in closed.basis and mark.digest != closed.basis[pool]["digest"]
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
    """Whatever it leaves for later comes with another write, and so with another check."""
    with store.reading() as connection:
        last = stored_statement(store, revision := revisions.listed(connection, closed.month)[-1])
        latest, names = Mark("", last_serial(connection), now), former(connection)
    period, site, lines = last.period, store.site, {line["asset"]: line for line in last.lines}
    then = {names.get(name, name): mark for name, mark in closed.basis.get(READINGS, {}).items()}
    rewritten, readings = seen = _rewritten(store, closed), readings_marks(store, period)
    touched, regrouped = _touched(store, last, assets_amended(then, readings), names), _regrouped(store, last)
    marks, fresh = {pool: mark for pool, mark in rewritten.items() if pool not in regrouped}, None
    damaged: set[str] = set()
    if again := {*marks, *touched} - regrouped:
        report = reconcile(store, period, only=again, despite_damage=True)
        fresh, damaged = Statement.of(report, site), report.damaged
        if fresh.pending or seen != (_rewritten(store, closed), readings_marks(store, period)):
            return
    whole = (line for line in (fresh.lines if fresh else ()) if not line["is_pruned"])
    anew = {line["asset"]: line for line in whole if line["asset"] not in damaged}
    tickets, amendments = dict[str, Plain](), list[Amendment]()
    for name in sorted(again | regrouped):
        causes, own = [], amendments_since(store, touched.get(name, ()), period, then)
        if site.movements and name in closed.basis and name in {*marks, *regrouped}:
            mark = marks.get(name, latest)
            if causes := tickets_changed(store, lines[name], period, Mark(**closed.basis[name]), mark):
                marks[name] = mark
        if new := _revised(lines.get(name), anew.get(name), causes, own, period):
            lines[name] = new
            tickets |= {ticket["id"]: ticket for ticket in causes}
            amendments += own
    if not (marks or touched):
        return
    # A tank that was merged into another is now in that one's figures.
    counted = [line for name, line in lines.items() if names.get(name) not in anew]
    revised = replace(
        Statement.of_lines(period, site.units, counted),
        uncounted=(fresh or last).uncounted,
        tickets=list(tickets.values()),
        amended=readings_changed(amendments),
    )
    revised = replace(revised, changes=figures_changed(last, revised))
    basis = closed.basis | {pool: asdict(mark) for pool, mark in marks.items()} | {READINGS: readings}
    with store.transaction() as connection:
        if revisions.rebase(connection, closed, basis) and revised.changes:
            revisions.add(connection, Revision(closed.month, revision.number + 1, now), revised.plain())
            log.info("closed month revised", extra={"month": closed.month, "revision": revision.number + 1})


def _touched(
    store: Store, last: Statement, assets: set[str], names: Mapping[str, str]
) -> dict[str, list[str]]:
    """Those assets by their line in the books. Late readings may also bring a tank that has none yet."""
    line_of = {tank: line["asset"] for line in last.lines for tank in line["tanks"]}
    line_of = {names[tank]: line for tank, line in line_of.items() if tank in names} | line_of
    booked, touched = {line["asset"] for line in last.lines}, defaultdict(list)
    for asset in sorted(assets):
        group = store.site.tanks_in(pool := store.site.pool_of(asset) or asset)
        if asset in line_of:
            touched[line_of[asset]].append(asset)
        elif pool in booked or line_of.keys().isdisjoint(group):
            touched[pool].append(asset)
    return touched


def _revised(
    old: Line | None, new: Line | None, tickets: list[Plain], amendments: list[Amendment], period: Period
) -> Line | None:
    """None if it stays as it is. The month keeps the prices at which it was closed."""
    if old is None:
        return new
    new = new or _without_readings(_without_tickets(old, tickets, period), amendments, period)
    if not has_changed(old, new):
        return None
    return priced(new, old["price_per_m3"], old["currency"]) | {"product": old["product"]}


def _without_tickets(line: Line, tickets: list[Plain], period: Period) -> Line:
    """Without its readings or its ledger, a line keeps its figures, and lacks the tickets that changed."""
    versions = ((ticket["id"], ticket[at]) for ticket in tickets for at in ("before", "after"))
    late = {key for key, version in versions if version and version["end"] > period.start}
    if not (late := late - set(line["tickets_left_out"])):
        return line
    left_out = sorted({*late, *line["tickets_left_out"]})
    reason = f"{why_left_out(sorted(late))} {line['reason']}".strip()
    return line | {"tickets_left_out": left_out, "verdict": "inconclusive", "reason": reason}


def _without_readings(line: Line, amendments: list[Amendment], period: Period) -> Line:
    """Likewise for the readings that changed."""
    lacking = leaving_out([one for one in amendments if one.last >= period.start])
    if not lacking.left_out:
        return line
    reason = f"{why_readings_lack(lacking)} {line['reason']}".strip()
    return line | {
        "readings_left_out": line["readings_left_out"] + lacking.left_out,
        "verdict": "inconclusive",
        "reason": reason,
    }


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
