"""What the learner makes of incidents, and the notifications that wait for it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

from sqlalchemy import Connection, Row, select, update

from monitor.alerts.incident import Incident, Priority
from monitor.alerts.registry import DETECTED, LOSSES
from monitor.store import incidents, memos, schema
from monitor.store.database import in_parts, now, put_rows
from monitor.store.feedback.origins import IS_DETECTED, learned_among
from monitor.store.feedback.schema import assessments
from monitor.store.operators.schema import verdicts

_COLUMN, _INCIDENT = assessments.c, schema.incidents.c
_STATUS_MEMO = "learning"


@dataclass(frozen=True)
class Similar:
    """A past incident that has a verdict."""

    incident: str
    asset: str
    start: int
    end: int
    real: bool


@dataclass(frozen=True)
class Assessment:
    # That it is real, from 0 to 1. None while the verdicts are too few to say.
    likelihood: float | None = None
    # The times of the readings that tell most.
    key_readings: tuple[int, ...] = ()
    # The nearest first.
    similar: tuple[Similar, ...] = ()
    # Its own priority, while the stored one is lower.
    lowered_from: Priority | None = None
    # It was lowered once, and never will be again.
    restored: bool = False
    # The learner raised it, for being like a missed event.
    learned: bool = False
    # What was done and why, for people. May be empty.
    note: str = ""


def of(connection: Connection, ids: Sequence[str]) -> dict[str, Assessment]:
    """By incident id. One that has not been assessed is left out."""
    query = select(assessments).where(_COLUMN.note.is_not(None))
    parts = (connection.execute(query.where(_COLUMN.incident.in_(part))) for part in in_parts(ids))
    return {row.incident: _assessment(row) for rows in parts for row in rows}


def _assessment(row: Row[Any]) -> Assessment:
    values: dict[str, Any] = {field.name: getattr(row, field.name) for field in fields(Assessment)}
    similar = tuple(Similar(**item) for item in row.similar)
    values |= {"key_readings": tuple(row.key_readings), "similar": similar}
    return Assessment(**values)


def learner_status(connection: Connection) -> list[str]:
    """Whether the daemon's learner acts, and why, in a few sentences."""
    return memos.recall(connection, _STATUS_MEMO) or ["Nothing has been learned from verdicts yet."]


def set_learner_status(connection: Connection, sentences: Sequence[str]) -> None:
    memos.remember(connection, _STATUS_MEMO, list(sentences))


def save(connection: Connection, found: Mapping[str, Assessment], *, due: Collection[str] = ()) -> None:
    """Those in `due` will be looked at again."""
    rows = [asdict(found[key]) | {"incident": key, "due": key in due} for key in sorted(found)]
    put_rows(connection, assessments, rows)


def request(connection: Connection, ids: Collection[str]) -> None:
    put_rows(connection, assessments, [{"incident": key, "due": True} for key in sorted(ids)])


def request_open(connection: Connection) -> None:
    request(connection, connection.scalars(select(_INCIDENT.id).where(incidents.IS_OPEN, IS_DETECTED)).all())


def expect(connection: Connection, raised: Sequence[Incident], live: Collection[str]) -> set[str]:
    """Ask for new incidents to be assessed. Gives those of `live` whose notification must wait for that."""
    raised = [incident for incident in raised if incident.kind in DETECTED]
    if not raised or connection.scalar(select(verdicts.c.id).limit(1)) is None:
        return set()
    ids = [incident.id for incident in raised]
    # What the learner raises comes with its assessment.
    settled = incidents.told(connection, ids) | learned_among(connection, ids)
    raised = [incident for incident in raised if incident.id not in settled]
    request(connection, {incident.id for incident in raised})
    # A kind is lowered only after false verdicts on it, so no other has reason to wait.
    covered = (_INCIDENT.asset == verdicts.c.asset) & (_INCIDENT.raised >= verdicts.c.start)
    doubted = select(_INCIDENT.kind).where(covered, _INCIDENT.onset <= verdicts.c.end, ~verdicts.c.real)
    kinds = set(connection.scalars(doubted.distinct())) - LOSSES
    held = {incident.id for incident in raised if incident.id in live and incident.kind in kinds}
    put_rows(connection, assessments, [{"incident": key, "held_since": now()} for key in sorted(held)])
    return held


def due(connection: Connection) -> list[Incident]:
    return incidents.find(connection, _INCIDENT.id.in_(select(_COLUMN.incident).where(_COLUMN.due)))


def held(connection: Connection, before: int) -> list[str]:
    """The incidents whose notification has waited since before that time."""
    return list(connection.scalars(select(_COLUMN.incident).where(_COLUMN.due, _COLUMN.held_since < before)))


def release(connection: Connection, ids: Sequence[str]) -> set[str]:
    """Gives those that were held."""
    free = update(assessments).where(_COLUMN.held_since.is_not(None)).values(held_since=None)
    return set(connection.scalars(free.where(_COLUMN.incident.in_(ids)).returning(_COLUMN.incident)))


def lowered(connection: Connection, ids: Sequence[str]) -> dict[str, Priority]:
    """The stored priority of those that are lowered."""
    query = select(_INCIDENT.id, _INCIDENT.priority).join(assessments, _COLUMN.incident == _INCIDENT.id)
    query = query.where(_COLUMN.lowered_from.is_not(None))
    parts = (connection.execute(query.where(_INCIDENT.id.in_(part))) for part in in_parts(ids))
    return {key: priority for rows in parts for key, priority in rows}
