"""Where each pool's settlement stands, and the checkpoints from which it judges anew."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, delete, select, update

from monitor.store.assets import Outdated
from monitor.store.database import put_rows, upsert
from monitor.store.settlement.schema import checkpoints, entries, settlements, unsettled

# Built once: every round of every pool runs these, and building a statement costs more than running it.
_POOLS = select(settlements.c.pool)
_LOAD = select(settlements).where(settlements.c.pool == bindparam("own"))
_FOLLOW = update(settlements).where(
    settlements.c.pool == bindparam("own"), settlements.c.revision == bindparam("before")
)
_DELETE_OUTSIDE = delete(checkpoints).where(
    checkpoints.c.name == bindparam("own"), ~checkpoints.c.time.between(bindparam("first"), bindparam("last"))
)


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
    return set(connection.scalars(_POOLS))


def load(connection: Connection, pool: str) -> State | None:
    row = connection.execute(_LOAD, {"own": pool}).first()
    return State(*row) if row else None


def advance(connection: Connection, state: State) -> None:
    """It must be the revision after the stored one. The row stays locked until the transaction ends."""
    if state.revision == 1:
        first = upsert(connection, settlements).on_conflict_do_nothing().returning(settlements.c.pool)
        is_stored = connection.scalar(first.values(vars(state))) is not None
    else:
        fence = {"own": state.pool, "before": state.revision - 1}
        is_stored = connection.execute(_FOLLOW, vars(state) | fence).rowcount == 1
    if not is_stored:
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
    connection.execute(_DELETE_OUTSIDE, {"own": name, "first": kept[0], "last": kept[1]})
    put_rows(
        connection, checkpoints, [{"name": name, "time": at, "snapshot": one} for at, one in new.items()]
    )


def remove(connection: Connection, pool: str) -> None:
    """With its ledger. The readings and the tickets can give all of it again."""
    for column in (settlements.c.pool, checkpoints.c.name, entries.c.pool, unsettled.c.pool):
        connection.execute(delete(column.table).where(column == pool))
