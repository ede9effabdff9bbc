"""Where each pool's settlement stands, and the checkpoints from which it judges anew."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, delete, select, update

from monitor.store.assets import Outdated
from monitor.store.database import put_rows, upsert
from monitor.store.settlement.schema import checkpoints, entries, settlements, unsettled


@dataclass(frozen=True)
class State:
    """The table explains its columns."""

    pool: str
    revision: int
    horizon: int
    serial: int
    backfill: bool
    snapshot: bytes


def pools(connection: Connection) -> set[str]:
    return set(connection.scalars(select(settlements.c.pool)))


def load(connection: Connection, pool: str) -> State | None:
    row = connection.execute(select(settlements).where(settlements.c.pool == pool)).first()
    return State(*row) if row else None


def advance(connection: Connection, state: State) -> None:
    """It must be the revision after the stored one. The row stays locked until the transaction ends."""
    column = settlements.c
    statement = (
        upsert(connection, settlements).on_conflict_do_nothing()
        if state.revision == 1
        else update(settlements).where(column.pool == state.pool, column.revision == state.revision - 1)
    )
    if connection.scalar(statement.values(asdict(state)).returning(column.pool)) is None:
        raise Outdated(f"another worker has settled {state.pool} meanwhile")


def checkpoint(connection: Connection, name: str, time: int) -> bytes | None:
    column = checkpoints.c
    query = select(column.snapshot).where(column.name == name, column.time == time)
    snapshot: bytes | None = connection.scalar(query)
    return snapshot


def replace_checkpoints(
    connection: Connection, name: str, kept: tuple[int, int], new: Mapping[int, bytes]
) -> None:
    """Of the old ones, only those from the first to the second time of `kept` stay."""
    column = checkpoints.c
    connection.execute(delete(checkpoints).where(column.name == name, ~column.time.between(*kept)))
    put_rows(
        connection, checkpoints, [{"name": name, "time": at, "snapshot": one} for at, one in new.items()]
    )


def remove(connection: Connection, pool: str) -> None:
    """With its ledger. The readings and the tickets can give all of it again."""
    for column in (settlements.c.pool, checkpoints.c.name, entries.c.pool, unsettled.c.pool):
        connection.execute(delete(column.table).where(column == pool))
