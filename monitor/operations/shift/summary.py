"""The summary of a shift, for the handover: what was raised, what was done, and what is left."""

from collections.abc import Sequence

from connectors.errors import UserError
from monitor.alerts.registry import LOSSES
from monitor.alerts.wording import PRIORITIES
from monitor.clock import DAY
from monitor.config.site import Site
from monitor.operations.assets import list_assets
from monitor.operations.health import failing_sources, stuck_channels
from monitor.operations.movements.listing import held_up_tickets, pending_movements
from monitor.operations.register import register_of
from monitor.operations.spans import Entered, check_begun, entered_span, shift_at
from monitor.operations.views.shift import ShiftIncidentView, ShiftView, WatchView
from monitor.store.database import Connection, now
from monitor.store.operators import audit, handling, hindsight
from monitor.store.operators.handling import Handling
from monitor.store.operators.hindsight import EVER, Course
from monitor.store.store import Store

_PROBATIONERS_NAMED = 8


def shift_summary(
    store: Store, back: int = 0, start: Entered = None, end: Entered = None, limit: int = 1000
) -> ShiftView:
    """`limit` cuts what was raised, cleared and done, but never what is left."""
    moment = now()
    first, last = _chosen_span(store.site, back, start, end, moment)
    is_over = last < moment
    # A source's clock may run ahead, and what it has raised is left all the same.
    until = last if is_over else EVER
    with store.reading() as connection:
        courses = hindsight.touching(connection, first, until)
        raised = [one for one in courses if _within(first, last, one.raised, one.raise_recorded)]
        cleared = [one for one in courses if _within(first, last, one.cleared, one.clear_recorded)]
        cleared = [one for one in cleared if not _was_open(one, until)]
        unseen = hindsight.losses_perhaps_unseen(connection, until)
        left = {one.id: one for one in (*(one for one in courses if _was_open(one, until)), *unseen)}
        lists = _worst_first(raised)[:limit], _worst_first(cleared)[:limit], _worst_first([*left.values()])
        raised_views, cleared_views, left_views = (_views(connection, one, until, moment) for one in lists)
        during = audit.Filter(start=first, end=until)
        done, done_count = audit.trail(connection, during, limit), audit.count(connection, during)
        windows = hindsight.windows_at(connection, min(last, moment), last if is_over else moment + DAY)
    watch = None if is_over else _watch(store)
    return ShiftView.model_validate(
        {
            "start": first,
            "end": last,
            "is_over": is_over,
            "raised": raised_views,
            "raised_count": len(raised),
            "cleared": cleared_views,
            "cleared_count": len(cleared),
            "done": done,
            "done_count": done_count,
            "left": {**_sorted_out(left_views), "maintenance": windows, "watch": watch},
        }
    )


def _chosen_span(site: Site, back: int, start: Entered, end: Entered, moment: int) -> tuple[int, int]:
    """Without an end it runs to the present shift's, and without a start from that of its last shift."""
    first, last = entered_span(start, end, site)
    if first is None and last is None:
        return shift_at(site, moment, back)
    if back:
        raise UserError("give either the shifts to go back, or a start and an end")
    last = shift_at(site, moment)[1] if last is None else last
    first = shift_at(site, last - 1)[0] if first is None else first
    check_begun(first, moment, site)
    return first, last


def _within(start: int, end: int, *times: int | None) -> bool:
    return any(time is not None and start <= time < end for time in times)


def _was_open(one: Course, time: int) -> bool:
    """By the readings, or as people saw it: a clearing may be recorded long after its time."""
    if one.cleared is None or one.cleared >= time:
        return True
    return one.raise_recorded < time <= (one.clear_recorded or one.cleared)


def _worst_first(courses: Sequence[Course]) -> list[Course]:
    def rank(one: Course) -> tuple[bool, int, bool, int]:
        return one.withdrawn, PRIORITIES.index(one.priority), one.kind not in LOSSES, one.raised

    return sorted(courses, key=rank)


def _views(
    connection: Connection, found: Sequence[Course], until: int, moment: int
) -> list[ShiftIncidentView]:
    ids = [one.id for one in found]
    handled = (
        handling.handling_of(connection, ids)
        if until == EVER
        else hindsight.handling_before(connection, ids, until)
    )
    views = []
    for one in found:
        done, is_open = handled.get(one.id, Handling()), _was_open(one, until)
        is_shelved = is_open and (done.shelved_until or 0) > min(until, moment)
        then = {
            "limit": one.limit,
            "cleared": None if is_open else one.cleared,
            "under_maintenance": one.suppressed_until is not None,
            "suppressed": (one.suppressed_until or 0) >= until,
            "shelved_until": done.shelved_until if is_shelved else None,
        }
        views.append(ShiftIncidentView.model_validate(one._asdict() | vars(done) | then))
    return views


def _sorted_out(found: Sequence[ShiftIncidentView]) -> dict[str, list[ShiftIncidentView]]:
    left = [one for one in found if one.cleared is None or one.acknowledged is None]
    names = "running_losses", "unacknowledged", "acknowledged", "shelved", "suppressed"
    return {name: [one for one in left if _list_of(one) == name] for name in names}


def _list_of(one: ShiftIncidentView) -> str:
    if one.kind in LOSSES and one.cleared is None:
        return "running_losses"
    if one.shelved_until:
        return "shelved"
    if one.suppressed:
        return "suppressed"
    return "unacknowledged" if one.acknowledged is None else "acknowledged"


def _watch(store: Store) -> WatchView:
    assets = list_assets(store, on_show=())
    return WatchView.model_validate(
        {
            "unjudged": [{"asset": one.name, "why": one.unjudged} for one in assets if one.unjudged],
            "failing_sources": failing_sources(store),
            "stuck_channels": stuck_channels(store),
            "names": register_of(store, _PROBATIONERS_NAMED),
            "pending_movements": pending_movements(store),
            "held_up": held_up_tickets(store),
        }
    )
