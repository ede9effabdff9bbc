"""The bags made of verdicts, and how far the readings have been searched for their like."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, delete, func, select

from monitor.store.database import put_rows
from monitor.store.feedback.schema import searched, verdict_bags
from monitor.store.operators.schema import verdicts
from monitor.store.schema import incidents

_WITH_INCIDENTS = verdicts.outerjoin(incidents, incidents.c.id == verdicts.c.incident)


def fingerprint(connection: Connection) -> tuple[int, ...]:
    """The count of verdicts, and figures that differ once one has changed or its incident has cleared."""
    query = select(func.count(), func.sum(verdicts.c.id), func.count(incidents.c.cleared))
    return tuple(int(figure or 0) for figure in connection.execute(query.select_from(_WITH_INCIDENTS)).one())


def cleared(connection: Connection) -> dict[str, int]:
    """By id: when the incidents with a verdict cleared."""
    query = select(incidents.c.id, incidents.c.cleared).select_from(_WITH_INCIDENTS)
    return dict(connection.execute(query.where(incidents.c.cleared.is_not(None))).all())


def load(connection: Connection) -> dict[str, tuple[int, Any]]:
    """By the verdict's subject: the time that its readings had reached, and its bags."""
    return {row.subject: (row.until, row.bags) for row in connection.execute(select(verdict_bags))}


def keep(connection: Connection, made: Mapping[str, tuple[int, Any]]) -> None:
    """Those of withdrawn verdicts go."""
    rows = [{"subject": subject, "until": until, "bags": bags} for subject, (until, bags) in made.items()]
    put_rows(connection, verdict_bags, rows)
    connection.execute(delete(verdict_bags).where(verdict_bags.c.subject.not_in(select(verdicts.c.subject))))


def searched_until(connection: Connection) -> dict[str, int]:
    return dict(connection.execute(select(searched)).all())


def advance_search(connection: Connection, asset: str, before: int | None, until: int) -> bool:
    """False when another worker has been there since."""
    query = select(searched.c.until).where(searched.c.asset == asset).with_for_update()
    if connection.scalar(query) != before:
        return False
    put_rows(connection, searched, [{"asset": asset, "until": until}])
    return True


def forget_search(connection: Connection) -> None:
    connection.execute(delete(searched))
