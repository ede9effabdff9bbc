"""What the rule on silence needs to know of a source."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import BigInteger, ColumnElement, Connection, bindparam, func, select

from monitor.alerts.incident import Incident
from monitor.alerts.rules.silence import SILENCE, SOURCE_PRIORITY
from monitor.alerts.timeline import OPEN, PACE_READINGS, patience
from monitor.arrays import Ints
from monitor.store import incidents, readings, schema
from monitor.store.assets import past_probation
from monitor.store.database import in_parts
from monitor.store.maintenance.windows import is_out_of_service

_INCIDENT, _ASSET, _READING = schema.incidents.c, schema.assets.c, schema.readings.c
_IS_SILENCE = _INCIDENT.kind == SILENCE.name
_IS_OUTAGE = _IS_SILENCE & (_INCIDENT.priority == SOURCE_PRIORITY)


@dataclass(frozen=True)
class LastHeard:
    asset: str
    partition: str
    time: int
    out_of_service: bool


_FIRST_TIME = func.coalesce(readings.first_time_of(_ASSET.name), _ASSET.last_time)


def _spans(every: int | ColumnElement[int]) -> ColumnElement[bool]:
    """The asset's readings, all of them, span at least this long."""
    return _ASSET.kept_since.is_not(None) | (_ASSET.last_time - every >= _FIRST_TIME)


# Built once: each batch asks, and building a query costs more than running it.
_JUST_BEGUN = select(_ASSET.name, _FIRST_TIME).where(
    _ASSET.name.in_(bindparam("names", expanding=True)), ~_spans(bindparam("every", type_=BigInteger))
)


def last_heard(
    connection: Connection, source: str, listed: Collection[str], every: int, at: int
) -> list[LastHeard]:
    """Of those that are listed, or are past probation with readings that span `every`."""
    # One that has just returned to service has the usual time to report.
    resting = is_out_of_service(at, patience(every)) | _ASSET.retired.is_not(None)
    query = select(_ASSET.name, _ASSET.partition, _ASSET.last_time, resting, _spans(every).label("spans"))
    queries = (query.where(_ASSET.source == source, condition) for condition in past_probation(listed))
    rows = (row for one in queries for row in connection.execute(one))
    return [LastHeard(*row[:-1]) for row in rows if row.spans or row.name in listed]


def just_begun(connection: Connection, assets: Sequence[str], every: int) -> dict[str, int]:
    """The time of the first reading, for those whose readings span less than `every`."""
    found = (connection.execute(_JUST_BEGUN, {"names": part, "every": every}) for part in in_parts(assets))
    return {name: time for rows in found for name, time in rows}


def last_of_any_name(connection: Connection, source: str) -> int | None:
    query = select(func.max(_ASSET.last_time)).where(_ASSET.source == source, _ASSET.retired.is_(None))
    time: int | None = connection.scalar(query)
    return time


def recent_times(connection: Connection, assets: Sequence[str]) -> dict[str, Ints]:
    """By asset: the times of its last `PACE_READINGS` readings that were not late, oldest first."""
    if not assets:
        return {}
    own = schema.readings.alias().c
    newest_first = select(own.time).where(own.asset == _ASSET.name, ~own.late).order_by(own.time.desc())
    since = func.coalesce(newest_first.offset(PACE_READINGS - 1).limit(1).scalar_subquery(), -OPEN)
    recent = (_READING.asset == _ASSET.name) & (_READING.time >= since) & ~_READING.late
    query = select(_ASSET.name, _READING.time).join_from(schema.assets, schema.readings, recent)
    times = defaultdict(list)
    for part in in_parts(assets):
        for asset, time in connection.execute(query.where(_ASSET.name.in_(part))):
            times[asset].append(time)
    return {asset: np.sort(np.array(found, np.int64)) for asset, found in times.items()}


def of_assets(connection: Connection) -> list[Incident]:
    """Those that are open."""
    return incidents.find(connection, _IS_SILENCE, ~_IS_OUTAGE, incidents.IS_OPEN)


def since(connection: Connection, asset: str, onset: int) -> list[Incident]:
    """Of the gap that began with that reading, open or not."""
    own = (_INCIDENT.asset == asset) & (_INCIDENT.onset == onset)
    return incidents.find(connection, _IS_SILENCE, ~_IS_OUTAGE, own)


def onsets(connection: Connection, assets: Sequence[str]) -> set[tuple[str, int]]:
    """The gaps of these assets that are incidents already, open or not."""
    query = select(_INCIDENT.asset, _INCIDENT.onset).where(_IS_SILENCE, ~_IS_OUTAGE)
    queries = (query.where(_INCIDENT.asset.in_(part)) for part in in_parts(assets))
    return {(asset, onset) for one in queries for asset, onset in connection.execute(one)}


def outlived(connection: Connection) -> list[Incident]:
    """The open ones of assets that have a later reading, as a merge gives them."""
    later = select(_ASSET.name).where(_ASSET.name == _INCIDENT.asset, _ASSET.last_time > _INCIDENT.onset)
    return incidents.find(connection, _IS_SILENCE, ~_IS_OUTAGE, incidents.IS_OPEN, later.exists())


def outages(connection: Connection, source: str, since: int) -> list[Incident]:
    """Those that lasted beyond that time."""
    lasted = incidents.IS_OPEN | (_INCIDENT.cleared > since)
    return incidents.find(connection, _IS_OUTAGE, _INCIDENT.asset == source, lasted)


def outages_but_of(connection: Connection, sources: Collection[str]) -> list[Incident]:
    """The open ones of all other sources that have ever been polled."""
    others = select(schema.sources.c.name).where(schema.sources.c.name.not_in(sources))
    return incidents.find(connection, _IS_OUTAGE, incidents.IS_OPEN, _INCIDENT.asset.in_(others))
