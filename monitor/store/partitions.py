"""Who reads each partition of a source, and how far it has come."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, func, select, update

from connectors.errors import Unavailable
from monitor.store.database import upsert
from monitor.store.schema import assets, partitions, sources


class Fenced(Unavailable):
    """Another worker has claimed the partition since."""


@dataclass(frozen=True)
class Claim:
    source: str
    name: str
    epoch: int
    position: Any
    # The state of its `Intake`: readings that are half assembled, and values carried forward.
    intake: Any
    # Still reading the history that the source held at the first start.
    backfill: bool
    backlog: bool = True


def claim(connection: Connection, source: str, name: str, worker: str) -> Claim:
    """From now on, every earlier claim is refused."""
    column = partitions.c
    mine = {"worker": worker, "backlog": True}
    first = upsert(connection, partitions).values(source=source, name=name, epoch=1, learning=True, **mine)
    either = first.on_conflict_do_update(
        index_elements=partitions.primary_key, set_={"epoch": column.epoch + 1, **mine}
    )
    stored = either.returning(column.epoch, column.position, column.intake, column.learning)
    return Claim(source, name, *connection.execute(stored).one())


def advance(connection: Connection, to: Claim) -> None:
    """The row stays locked until the transaction ends, so no claim can come between this and the commit."""
    column = partitions.c
    mine = update(partitions).where(
        column.source == to.source, column.name == to.name, column.epoch == to.epoch
    )
    moved = mine.values(position=to.position, intake=to.intake, learning=to.backfill, backlog=to.backlog)
    if not connection.execute(moved).rowcount:
        raise Fenced(f"another worker has taken over {f'partition {to.name}' if to.name else 'this source'}")


def catching_up(connection: Connection) -> set[str]:
    """The sources that some worker is still reading its way through. One that fails is not among them."""
    failing = select(sources.c.name).where(sources.c.error.is_not(None))
    behind = select(partitions.c.source).where(partitions.c.backlog, partitions.c.source.not_in(failing))
    return set(connection.scalars(behind))


def latest_reading(connection: Connection, source: str) -> int:
    """Its time, on any partition; 0 if there is none."""
    return connection.scalar(select(func.max(assets.c.last_time)).where(assets.c.source == source)) or 0


def backfilling(connection: Connection) -> set[tuple[str, str]]:
    """The partitions, by source and name, whose history from before the first start is not all read."""
    column = partitions.c
    rows = connection.execute(select(column.source, column.name).where(column.learning))
    return {(row.source, row.name) for row in rows}
