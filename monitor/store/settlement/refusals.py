"""The rows of a source that were meant to be tickets. Each is kept until a valid version follows it."""

from collections.abc import Iterable
from dataclasses import asdict, replace

from sqlalchemy import Connection

from monitor.ingest.tickets.ticket import Refused, Ticket
from monitor.store import memos
from monitor.store.database import now, storable

_MEMO, _WRITES = "refused:", "refusals"


def standing(connection: Connection) -> dict[str, Refused]:
    """By the ticket's number."""
    return {row["id"]: Refused(**row) for row in memos.recall_all(connection, _MEMO)}


def writes(connection: Connection) -> int:
    """While this stays, so do the rows."""
    return memos.recall(connection, _WRITES) or 0


def _count_write(connection: Connection) -> None:
    memos.remember(connection, _WRITES, (memos.recall_locked(connection, _WRITES) or 0) + 1)


def keep(connection: Connection, rows: Iterable[Refused]) -> None:
    for row in rows:
        # A time of posting that has not come may be the very fault, and nothing could follow it.
        posted = row.posted if row.posted is None or row.posted <= now() else None
        dated = replace(row, posted=posted, times=row.times or [posted or now()])
        memos.remember(connection, _MEMO + storable(row.id), asdict(dated))
        _count_write(connection)


def mend(connection: Connection, versions: Iterable[Ticket]) -> None:
    """A version that is known already counts too: a row may be put back as it was."""
    rows = standing(connection)
    mended = {
        one.id for one in versions if one.id in rows and rows[one.id].is_mended_by(one, came_later=True)
    }
    if mended:
        memos.forget(connection, [_MEMO + storable(number) for number in mended])
        _count_write(connection)
