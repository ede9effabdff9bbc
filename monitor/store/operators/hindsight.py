"""The incidents of a span of time, and their handling and the windows as they stood at its end."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, case, func, select

from monitor.alerts.incident import Kind, Priority
from monitor.alerts.registry import STAYING
from monitor.store import readings, schema
from monitor.store.database import in_parts
from monitor.store.incidents import IS_OPEN
from monitor.store.maintenance.schema import suppressions, windows
from monitor.store.operators.audit import Action
from monitor.store.operators.handling import Handling
from monitor.store.operators.schema import audit, handling

# After every time.
EVER = 2**62
_INCIDENT = schema.incidents.c
_ACKNOWLEDGING: tuple[Action, ...] = ("acknowledge", "accept", "take_out_of_service")
_RAISE_RECORDED = func.coalesce(_INCIDENT.raise_recorded, _INCIDENT.raised)
_CLEAR_RECORDED = func.coalesce(_INCIDENT.clear_recorded, _INCIDENT.cleared)


class Course(NamedTuple):
    """An incident without its evidence, which is light enough to read a year of."""

    id: str
    asset: str
    kind: Kind
    priority: Priority
    onset: int
    raised: int
    cleared: int | None
    lost_m3: float | None
    lost_t: float | None
    message: str
    told: bool
    withdrawn: bool
    unresolved: bool
    raise_recorded: int
    clear_recorded: int | None
    # `EVER` while a window holds it back, and None if it was raised in none.
    suppressed_until: int | None
    # The evidence of a limit, and of no other kind.
    crossing: list[dict[str, Any]] | None = None

    @property
    def limit(self) -> str | None:
        return "{field}, {instance}".format_map(self.crossing[0]) if self.crossing else None


def _courses(connection: Connection, *conditions: ColumnElement[bool]) -> list[Course]:
    release = select(func.min(func.coalesce(suppressions.c.released, EVER)))
    derived: dict[str, ColumnElement[Any]] = {
        "raise_recorded": _RAISE_RECORDED,
        "clear_recorded": _CLEAR_RECORDED,
        "suppressed_until": release.where(suppressions.c.incident == _INCIDENT.id).scalar_subquery(),
        "crossing": case((_INCIDENT.kind == "limit", _INCIDENT.evidence)),
    }
    columns = (derived[name] if name in derived else _INCIDENT[name] for name in Course._fields)
    query = select(*columns).where(*conditions).order_by(_INCIDENT.raised, _INCIDENT.id)
    return list(map(Course._make, connection.execute(query).all()))


def touching(connection: Connection, start: int, end: int) -> list[Course]:
    """Those that were open at some time in the span, by the readings or as recorded. Oldest first."""
    begun = (_INCIDENT.raised < end) | (end > _RAISE_RECORDED)
    return _courses(connection, begun, IS_OPEN | (_INCIDENT.cleared >= start) | (start <= _CLEAR_RECORDED))


def losses_perhaps_unseen(connection: Connection, before: int) -> list[Course]:
    """Those raised before then, but for those whose acknowledgement has stood since before then."""
    seen = select(handling.c.incident).where(handling.c.acknowledged < before)
    stays = _INCIDENT.kind.in_(sorted(STAYING))
    return _courses(connection, stays, _INCIDENT.raised < before, _INCIDENT.id.not_in(seen))


def handling_before(connection: Connection, incidents: Sequence[str], time: int) -> dict[str, Handling]:
    """From the audit trail, since the table of handling holds only the present."""
    column, found = audit.c, dict[str, Handling]()
    query = select(column.incident, column.time, column.who, column.action, column.end).order_by(column.id)
    # One that was raised anew had to be acknowledged anew.
    void = column.action.in_(_ACKNOWLEDGING) & _RAISE_RECORDED.between(column.time + 1, time - 1)
    query = query.join(schema.incidents, _INCIDENT.id == column.incident).where(~void)
    for part in in_parts(incidents):
        for key, at, who, action, until in connection.execute(
            query.where(column.incident.in_(part), column.time < time)
        ):
            so_far = found.get(key, Handling())
            if action in _ACKNOWLEDGING and so_far.acknowledged is None:
                found[key] = replace(so_far, acknowledged=at, acknowledged_by=who)
            elif action == "shelve":
                found[key] = replace(so_far, shelved_until=until)
            elif action == "unshelve":
                found[key] = Handling()
            elif action == "end_maintenance":
                found[key] = Handling(shelved_until=so_far.shelved_until)
    return found


def windows_at(connection: Connection, time: int, begun_before: int) -> list[dict[str, Any]]:
    """Those that had not ended by that time, by their start. An accepted silence has no end."""
    window, reading = windows.c, schema.readings.c
    until_reading = window.start == window.end
    # The rows settle most of them at once. The others may have been heard in a block.
    heard = select(reading.time).where(
        reading.asset == window.asset, reading.time.between(window.start, time)
    )
    # Its window starts at the last reading, which is before anyone accepted it.
    accepted = select(audit.c.id).where(
        audit.c.asset == window.asset,
        audit.c.action == "take_out_of_service",
        audit.c.time.between(window.start, time),
    )
    lasts = (window.end >= time) | (until_reading & ~heard.exists() & accepted.exists())
    query = select(windows).where(~window.cancelled, window.start < begun_before, lasts)
    return [
        row._asdict() | {"end": None if row.start == row.end else row.end}
        for row in connection.execute(query.order_by(window.start, window.id)).all()
        if row.end >= time or not readings.times_in(connection, row.asset, row.start, time + 1, limit=1)
    ]


def first_acknowledgements(connection: Connection, since: int) -> dict[str, int]:
    query = select(audit.c.incident, func.min(audit.c.time)).group_by(audit.c.incident)
    rows = connection.execute(query.where(audit.c.action.in_(_ACKNOWLEDGING), audit.c.time >= since))
    return dict(rows.all())


def first_time(connection: Connection) -> int | None:
    """Of any reading or incident in the store."""
    first_of_asset = readings.first_time_of(schema.assets.c.name)
    queries = select(func.min(first_of_asset)).select_from(schema.assets), select(func.min(_INCIDENT.raised))
    return min((time for time in map(connection.scalar, queries) if time is not None), default=None)
