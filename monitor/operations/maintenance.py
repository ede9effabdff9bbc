"""Plan and end maintenance windows, and take assets out of service."""

from connectors.errors import UserError
from monitor.alerts.incident import Incident
from monitor.clock import DAY, MINUTE
from monitor.operations.assets import stored_asset
from monitor.operations.errors import NotApplicable
from monitor.operations.operator import LONGEST_NOTE, Operator, checked_text
from monitor.operations.rights import require
from monitor.operations.times import shown
from monitor.operations.views.incidents import MaintenanceView
from monitor.operations.windows import one_window, stored_window
from monitor.store import incidents, silences
from monitor.store.database import Connection, now
from monitor.store.maintenance import windows
from monitor.store.operators import handling
from monitor.store.operators.audit import Action, record
from monitor.store.register import standing
from monitor.store.store import Store

# As long as a shelving. An internal inspection can keep a tank out for months.
LONGEST_DAYS, LONGEST_OUT_OF_SERVICE_DAYS, FURTHEST_AHEAD_DAYS = 31, 366, 366
# A start that has passed while someone filled in the form means now.
_JUST_NOW = 5 * MINUTE


def plan(
    operator: Operator, name: str, start: int | None, end: int, reason: str, *, out_of_service: bool = False
) -> MaintenanceView:
    """For an asset or a group. Without a `start`, from now."""
    store, site = operator.store, operator.store.site
    action: Action = "take_out_of_service" if out_of_service else "plan_maintenance"
    require(operator.role, action)
    if not (reason := checked_text(reason, "reason", LONGEST_NOTE)):
        raise UserError("give a reason, so that the next shift knows why")
    group = name if name in site.groups else None
    if not group and stored_asset(store, name).retired is not None:
        raise NotApplicable(f"{name} is retired, and so is not watched; reinstate it first")
    tanks = site.tanks_in(name)
    with store.transaction() as connection:
        records = standing.locked(connection, tanks).values()
        start = _checked_start(store, start)
        if out_of_service:
            # Where a gauge's clock runs ahead, readings that have been judged must stay so.
            start = max([start, *(one.last_time + 1 for one in records)])
        _check_end(store, start, end, LONGEST_OUT_OF_SERVICE_DAYS if out_of_service else LONGEST_DAYS)
        if out_of_service:
            _refuse_overlap(store, connection, tanks, start, end)
            windows.fence(connection, tanks)
        number = windows.add(
            connection,
            tanks,
            start,
            end,
            out_of_service=out_of_service,
            reason=reason,
            who=operator.who,
            group=group,
        )
        for tank in tanks:
            record(connection, operator.entry(action, tank, f"Window {number}", reason, start=start, end=end))
    return one_window(store, number)


def end(operator: Operator, number: int, note: str = "") -> MaintenanceView:
    """Ends an active window now, and cancels a planned one. An accepted silence is undone."""
    with operator.store.transaction() as connection:
        tanks = [window.asset for window in stored_window(connection, number)]
        standing.locked(connection, tanks)
        # Read again, now that neither a reading nor another person can come between.
        window, moment = stored_window(connection, number)[0], now()
        if window.stage not in ("planned", "active"):
            how = "has ended" if window.stage == "ended" else "was cancelled"
            raise NotApplicable(f"window {number} {how} already, so there is nothing to end")
        is_return = window.out_of_service and window.stage == "active"
        action: Action = "return_to_service" if is_return else "end_maintenance"
        what = f"Window {number}{', cancelled' if window.stage == 'planned' else ''}"
        for tank in tanks:
            record(connection, operator.entry(action, tank, what, note))
        if window.until_reading or moment <= window.start:
            windows.cancel(connection, number, operator.who)
        else:
            windows.cut_short(connection, number, operator.who, min(moment, window.end))
        if window.out_of_service:
            windows.fence(connection, tanks)
        if window.until_reading:
            _unaccept(connection, silences.since(connection, window.asset, window.start - 1))
    return one_window(operator.store, number)


def _unaccept(connection: Connection, accepted: list[Incident]) -> None:
    for incident in accepted:
        incidents.forget_acceptance(connection, incident.id)
        handling.forget_acknowledgement(connection, incident.id)


def _checked_start(store: Store, start: int | None) -> int:
    moment = now()
    if start is None:
        return moment
    if start < moment - _JUST_NOW:
        raise UserError(
            f"{shown(start, store.site)} has passed, and a window cannot cover what has happened already; "
            "leave the start out to begin now"
        )
    if start > moment + FURTHEST_AHEAD_DAYS * DAY:
        raise UserError(f"plan at most {FURTHEST_AHEAD_DAYS} days ahead; check the year of the start")
    return max(start, moment)


def _check_end(store: Store, start: int, end: int, longest_days: int) -> None:
    if end <= start:
        first, last = shown(start, store.site), shown(end, store.site)
        raise UserError(f"the window must end ({last}) after it starts ({first}); give a later end")
    if end > start + longest_days * DAY:
        raise UserError(f"such a window lasts {longest_days} days at most, so that it is not forgotten")


def _refuse_overlap(store: Store, connection: Connection, tanks: list[str], start: int, end: int) -> None:
    """With two at once, a return to service would not return it."""
    for other in windows.ending_after(connection, now(), tanks, start):
        if other.out_of_service and other.start < end:
            first, last = shown(other.start, store.site), shown(other.end, store.site)
            raise NotApplicable(
                f"{other.asset} is out of service in window {other.number} from {first} until {last}; "
                "end that one, or start after it"
            )
