"""How the sources are doing: their last poll, their failures, and what was wrong with their rows."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, select, update

from connectors.formats.unreadable import Unreadable
from monitor.ingest.bad_cell_counts import MOST_COUNTS, BadCellCounts
from monitor.ingest.bad_cells import BadCells
from monitor.ingest.tickets.ticket import Refused
from monitor.store import schema
from monitor.store.database import now, put_rows, storable, upsert
from monitor.store.settlement import refusals

_KEPT_CHARACTERS = 2000


@dataclass(frozen=True)
class SourceHealth:
    name: str
    # The last time it answered.
    last_poll: int | None = None
    failing_since: int | None = None
    error: str | None = None
    # Something to put right that does not stop it, such as an asset on two partitions.
    warning: str | None = None


@dataclass(frozen=True)
class Rejected:
    """A row that a source gave, or a message that an output refused."""

    id: int
    time: int
    source: str
    place: str
    reason: str
    text: str


@dataclass(frozen=True)
class CountedCells:
    source: str
    asset: str
    field: str
    reason: str
    cells: int
    last_seen: int
    place: str
    text: str


def note_source(connection: Connection, name: str, **health: int | str | None) -> None:
    values = {key: storable(value) if isinstance(value, str) else value for key, value in health.items()}
    put_rows(connection, schema.sources, [{"name": name, **values}])


def clear_warnings(connection: Connection) -> None:
    connection.execute(update(schema.sources).values(warning=None))


def set_aside(connection: Connection, source: str, items: Sequence[Unreadable]) -> None:
    rows = [
        {"time": now(), "source": source}
        | {"place": _short(item.where), "reason": _short(item.reason), "text": _short(item.text)}
        for item in items
    ]
    if rows:
        connection.execute(insert(schema.rejected), rows)
    # That table is pruned, and the books must know of a missing ticket for longer.
    refusals.keep(connection, (item for item in items if isinstance(item, Refused)))


def _short(text: str) -> str:
    return storable(text[:_KEPT_CHARACTERS])


def count_bad_cells(connection: Connection, source: str, counts: Sequence[BadCells]) -> None:
    if not counts:
        return
    table, add = schema.bad_cells, upsert(connection, schema.bad_cells)
    keys = select(table.c.asset, table.c.field, table.c.reason).where(table.c.source == source)
    known, bounded = {tuple(key) for key in connection.execute(keys)}, BadCellCounts()
    for one in counts:
        if len(known) < MOST_COUNTS:
            known.add(one[:3])
        bounded.add(one if one[:3] in known else one._replace(asset=""))
    latest = {name: add.excluded[name] for name in ("last_seen", "place", "text")}
    totals = {"cells": table.c.cells + add.excluded.cells, **latest}
    rows = [
        one._asdict()
        | {"source": source, "last_seen": now(), "place": _short(one.place), "text": _short(one.text)}
        for one in sorted(bounded, key=lambda one: one[:3])
    ]
    connection.execute(add.on_conflict_do_update(index_elements=table.primary_key, set_=totals), rows)


def forget_bad_cells(connection: Connection, before: int) -> None:
    """Those that have not been seen since."""
    connection.execute(delete(schema.bad_cells).where(schema.bad_cells.c.last_seen < before))
