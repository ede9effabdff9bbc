"""The models' snapshots, lessons and refits, and the acceptances that a rebuild must repeat."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, select

from monitor.engine.outcome import Refit
from monitor.inventory.learned import Learned
from monitor.store.database import put_rows
from monitor.store.schema import acceptances, lessons, models, refits


@dataclass(frozen=True)
class Snapshot:
    asset: str
    # Of the last reading in it.
    time: int
    # By name: what is added to the model's totals, so that they go on from those already stored.
    carried: dict[str, float]
    snapshot: bytes


@dataclass(frozen=True)
class Lesson:
    """What a tank's balance had learned by the reading at `time`."""

    asset: str
    time: int
    learned: Learned


@dataclass(frozen=True)
class Acceptance:
    incident: str
    asset: str
    kind: str
    # The time of the reading that it follows; None until the daemon has taken it up.
    after: int | None


def load(connection: Connection, asset: str) -> Snapshot | None:
    row = connection.execute(select(models).where(models.c.asset == asset)).first()
    return Snapshot(*row) if row else None


def save(connection: Connection, snapshots: Sequence[Snapshot], accepted: Sequence[Acceptance]) -> None:
    put_rows(connection, models, [vars(snapshot) for snapshot in snapshots])
    put_rows(connection, acceptances, [vars(acceptance) for acceptance in accepted])


def lesson_of(connection: Connection, asset: str) -> Lesson | None:
    row = connection.execute(select(lessons).where(lessons.c.asset == asset)).first()
    return Lesson(*row) if row else None


def record_lessons(connection: Connection, latest: Sequence[Lesson]) -> None:
    put_rows(connection, lessons, [vars(lesson) for lesson in latest])


def record_refits(connection: Connection, done: Sequence[Refit]) -> None:
    if done:
        connection.execute(insert(refits), [vars(refit) for refit in done])


def forget_refits(connection: Connection, asset: str, since: int) -> None:
    """A rebuild stays on record: judging anew does not repeat it."""
    column = refits.c
    connection.execute(
        delete(refits).where(column.asset == asset, column.time >= since, column.instance != "all")
    )


def requested(connection: Connection) -> list[Acceptance]:
    return [
        Acceptance(*row)
        for row in connection.execute(select(acceptances).where(acceptances.c.after.is_(None)))
    ]


def accepted_between(connection: Connection, asset: str, after: int, until: int) -> list[Acceptance]:
    column = acceptances.c
    query = select(acceptances).where(column.asset == asset, column.after > after, column.after <= until)
    return [Acceptance(*row) for row in connection.execute(query.order_by(acceptances.c.after))]
