"""What the rule on silence needs to know of a source."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, select

from monitor.alerts.incident import Incident
from monitor.alerts.rules.silence import SILENCE, SOURCE_PRIORITY
from monitor.arrays import Ints
from monitor.store import incidents, schema
from monitor.store.assets import IS_OUT_OF_SERVICE

_INCIDENT, _ASSET, _READING = schema.incidents.c, schema.assets.c, schema.readings.c
_IS_SILENCE = _INCIDENT.kind == SILENCE.name
_IS_OUTAGE = _IS_SILENCE & (_INCIDENT.priority == SOURCE_PRIORITY)


@dataclass(frozen=True)
class LastHeard:
    asset: str
    partition: str
    time: int
    out_of_service: bool


def last_heard(connection: Connection, source: str) -> list[LastHeard]:
    query = select(_ASSET.name, _ASSET.partition, _ASSET.last_time, IS_OUT_OF_SERVICE)
    return [LastHeard(*row) for row in connection.execute(query.where(_ASSET.source == source))]


def times_before(connection: Connection, asset: str, end: int, count: int) -> Ints:
    """Of its last readings that were not late, oldest first."""
    query = select(_READING.time).where(_READING.asset == asset, _READING.time < end, ~_READING.late)
    return np.array(
        connection.scalars(query.order_by(_READING.time.desc()).limit(count)).all()[::-1], np.int64
    )


def of_assets(connection: Connection) -> list[Incident]:
    """Those that are open."""
    return incidents.find(connection, _IS_SILENCE, ~_IS_OUTAGE, incidents.IS_OPEN)


def is_recorded(connection: Connection, asset: str, onset: int) -> bool:
    """The asset's gap from then on is an incident already, open or not."""
    same = (_INCIDENT.asset == asset) & (_INCIDENT.onset == onset)
    return bool(incidents.find(connection, _IS_SILENCE, ~_IS_OUTAGE, same))


def outages(connection: Connection, source: str, since: int) -> list[Incident]:
    """Those that lasted beyond that time."""
    lasted = incidents.IS_OPEN | (_INCIDENT.cleared > since)
    return incidents.find(connection, _IS_OUTAGE, _INCIDENT.asset == source, lasted)


def outages_but_of(connection: Connection, sources: Collection[str]) -> list[Incident]:
    """The open ones of all other sources that have ever been polled."""
    others = select(schema.sources.c.name).where(schema.sources.c.name.not_in(sources))
    return incidents.find(connection, _IS_OUTAGE, incidents.IS_OPEN, _INCIDENT.asset.in_(others))
