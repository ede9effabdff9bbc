"""The audit trail: who did what, and when."""

from dataclasses import asdict, dataclass, fields
from typing import Literal

from sqlalchemy import ColumnElement, Connection, func, insert, select

from monitor.alerts.incident import Kind
from monitor.store import schema
from monitor.store.database import storable
from monitor.store.operators.schema import audit

Action = Literal[
    "acknowledge",
    "shelve",
    "unshelve",
    "accept",
    "take_out_of_service",
    "mark_real",
    "mark_false",
    "withdraw_verdict",
    "enter_ticket",
    "correct_ticket",
    "cancel_ticket",
    "close_month",
    "correct_reading",
    "strike_reading",
    "retire_asset",
    "reinstate_asset",
    "delete_asset",
    "rename_asset",
    "merge_asset",
    "plan_maintenance",
    "end_maintenance",
    "return_to_service",
    "escalate",
    "remind",
    "issue_token",
    "revoke_token",
]
Via = Literal["console", "api", "cli", "daemon"]
_SHORT_ID = 6


@dataclass(frozen=True)
class Entry:
    time: int
    who: str
    via: Via
    action: Action
    asset: str
    incident: str | None
    # A verdict's window, the times of tickets, or a month; `end` is also when shelving ends.
    start: int | None
    end: int | None
    note: str


@dataclass(frozen=True)
class ListedEntry(Entry):
    # None without an incident, or once that has been deleted with its asset.
    incident_kind: Kind | None
    incident_raised: int | None


def record(connection: Connection, entry: Entry) -> None:
    connection.execute(insert(audit), asdict(entry))


def record_by_daemon(
    connection: Connection, time: int, action: Action, asset: str, incident: str | None, note: str
) -> None:
    record(connection, Entry(time, "tankwatch", "daemon", action, asset, incident, None, None, note))


@dataclass(frozen=True)
class Filter:
    """An entry must meet all that is given."""

    asset: str | None = None
    # An id, or as much of its beginning as the pages show.
    incident: str | None = None
    # Part of the asset's name, in any case.
    search: str = ""
    # A whole name, in any case.
    who: str = ""
    action: Action | None = None
    start: int | None = None
    end: int | None = None


def trail(connection: Connection, chosen: Filter, limit: int, offset: int = 0) -> list[ListedEntry]:
    """Newest first."""
    incident = schema.incidents.c
    query = (
        select(*(audit.c[field.name] for field in fields(Entry)), incident.kind, incident.raised)
        .outerjoin(schema.incidents, incident.id == audit.c.incident)
        .where(*_conditions(connection, chosen))
        .order_by(audit.c.id.desc())
    )
    return [ListedEntry(*row) for row in connection.execute(query.limit(limit).offset(offset))]


def count(connection: Connection, chosen: Filter) -> int:
    query = select(func.count()).select_from(audit).where(*_conditions(connection, chosen))
    return connection.execute(query).scalar_one()


def people(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(audit.c.who).distinct()), key=str.casefold)


def _conditions(connection: Connection, chosen: Filter) -> list[ColumnElement[bool]]:
    column = audit.c
    exact = (column.asset, chosen.asset), (column.action, chosen.action)
    conditions = [own == storable(value) for own, value in exact if value is not None]
    if chosen.incident is not None:
        key = storable(chosen.incident)
        # Ids are hexadecimal, so all that begin alike sort before a "g".
        conditions += [
            column.incident >= key,
            column.incident <= (f"{key}g" if len(key) >= _SHORT_ID else key),
        ]
    conditions += [] if chosen.start is None else [column.time >= chosen.start]
    conditions += [] if chosen.end is None else [column.time < chosen.end]
    # Names are compared here, because SQLite knows the cases of ASCII only.
    if part := chosen.search.strip().casefold():
        names = connection.scalars(select(column.asset).distinct())
        conditions.append(column.asset.in_([name for name in names if part in name.casefold()]))
    if who := chosen.who.strip().casefold():
        conditions.append(column.who.in_([name for name in people(connection) if name.casefold() == who]))
    return conditions
