"""The settlements of an asset that changes its name.

Each keeps what people have been told, and judges its pool anew from the start, as after a change of settings.
"""

from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, select, update

from monitor.config.site import Site
from monitor.engine.snapshot import pack, unpack
from monitor.store.database import put_rows
from monitor.store.register.columns import OF_POOL
from monitor.store.register.renaming import Renaming
from monitor.store.settlement import refusals, states
from monitor.store.settlement.schema import settlements
from monitor.store.settlement.states import State


def locked(connection: Connection, site: Site, old: str, new: str) -> dict[str, State]:
    """By pool: those that either name is settled under."""
    names = sorted({old, *(site.pool_of(name) or name for name in (old, new))})
    query = select(settlements).where(settlements.c.pool.in_(names)).order_by(settlements.c.pool)
    return {row.pool: State(*row) for row in connection.execute(query.with_for_update())}


def move(connection: Connection, site: Site, settled: dict[str, State], renaming: Renaming) -> None:
    old, pool = renaming.old, site.pool_of(renaming.new) or renaming.new
    moved = {name: _renamed(state, renaming) for name, state in settled.items()}
    if (own := moved.pop(old, None)) and pool in moved:
        moved[pool] = _joined(moved[pool], own)
        states.remove(connection, old)
    elif own:
        moved[pool] = own
        for column in OF_POOL:
            connection.execute(update(column.table).where(column == old).values({column: pool}))
    rows = [vars(replace(state, pool=name, revision=state.revision + 1)) for name, state in moved.items()]
    put_rows(connection, settlements, rows)
    naming = (row for row in refusals.standing(connection).values() if old in row.places)
    refusals.keep(connection, [replace(row, places=list(map(renaming.name, row.places))) for row in naming])


def _renamed(stored: State, renaming: Renaming) -> State:
    state: dict[str, Any] = renaming.within(unpack(stored.snapshot))
    register, joined = state["register"], state["joined"]
    register["spent"] = {renaming.id(key): time for key, time in register["spent"].items()}
    for item in register["items"]:
        item["echo"] = renaming.id(item["echo"])
    # Left out, the tank counts from its first reading, which may now be an earlier one.
    joined.pop(renaming.new, None)
    if renaming.old in joined:
        joined[renaming.new] = joined.pop(renaming.old)
    return replace(stored, snapshot=pack(state | {"settings": None}))


def _joined(first: State, second: State) -> State:
    """The one that has come further goes on, with the registers of both."""
    behind, ahead = sorted((first, second), key=lambda state: state.horizon)
    earlier, state = unpack(behind.snapshot), unpack(ahead.snapshot)
    state["register"]["items"] += earlier["register"]["items"]
    state["register"]["spent"] |= earlier["register"]["spent"]
    state["joined"] = unpack(first.snapshot)["joined"]
    backfill = first.backfill and second.backfill
    return replace(ahead, revision=first.revision, backfill=backfill, snapshot=pack(state))
