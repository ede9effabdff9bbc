"""Messages waiting to go out. They are queued in the transaction that gives rise to them."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, delete, func, insert, select

from monitor.store import schema
from monitor.store.database import now, storable

# Its messages are lines of InfluxDB's line protocol, joined by newlines.
INFLUXDB = "influxdb"
# Begins the channel of each notification, which has a memo of the same name.
NOTIFY = "notify:"
_TABLE = schema.outbox


@dataclass(frozen=True)
class Message:
    id: int
    queued: int
    body: str


@dataclass(frozen=True)
class Backlog:
    channel: str
    waiting: int
    # When the first of them was queued.
    oldest: int


def put(connection: Connection, channel: str, body: str) -> None:
    connection.execute(insert(_TABLE), {"channel": channel, "queued": now(), "body": storable(body)})


def waiting(connection: Connection, channel: str, limit: int | None = None) -> list[Message]:
    """Oldest first."""
    query = select(_TABLE.c.id, _TABLE.c.queued, _TABLE.c.body).order_by(_TABLE.c.id).limit(limit)
    rows = connection.execute(query.where(_TABLE.c.channel == channel))
    return [Message(*row) for row in rows]


def any_waiting(connection: Connection, channel: str) -> bool:
    query = select(_TABLE.c.id).where(_TABLE.c.channel == channel)
    return connection.scalar(query.limit(1)) is not None


def remove(connection: Connection, messages: Sequence[Message]) -> None:
    connection.execute(delete(_TABLE).where(_TABLE.c.id.in_([message.id for message in messages])))


def backlogs(connection: Connection) -> list[Backlog]:
    """Of each channel that has messages, by name."""
    query = select(_TABLE.c.channel, func.count(), func.min(_TABLE.c.queued)).group_by(_TABLE.c.channel)
    return [Backlog(*row) for row in connection.execute(query.order_by(_TABLE.c.channel))]


def depths(connection: Connection) -> dict[str, int]:
    return {backlog.channel: backlog.waiting for backlog in backlogs(connection)}
