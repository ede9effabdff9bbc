"""Every version of a corrected reading. None is removed before the reading itself."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, insert, select

from monitor.engine.outcome import Scores
from monitor.ingest.readings import Cell, Readings
from monitor.store import readings
from monitor.store.amending.schema import versions
from monitor.store.database import in_parts, storable
from monitor.store.shape import Shape


@dataclass(frozen=True)
class Version:
    asset: str
    time: int
    # By field, for those of the config that it was stored with.
    cells: Mapping[str, Cell]
    # None for the first version, of which nothing more was recorded.
    entered: int | None = None
    source: str = ""
    who: str = ""
    note: str = ""


def histories(
    connection: Connection, shape: Shape, asset: str, times: Sequence[int]
) -> dict[int, list[Version]]:
    """For each of those times at which the asset has a reading: its versions, the one in force last."""
    found = defaultdict(list)
    for part in in_parts(times):
        own = select(versions).where(versions.c.asset == asset, versions.c.time.in_(part))
        for version in _versions(
            connection, shape, connection.execute(own.order_by(versions.c.serial)).all()
        ):
            found[version.time].append(version)
        plain = [time for time in part if time not in found]
        for time, cells in readings.cells_at(connection, shape, asset, plain).items():
            found[time].append(Version(asset, time, cells))
    return dict(found)


def between(connection: Connection, shape: Shape, asset: str, start: int, end: int) -> list[Version]:
    """Of the corrected readings from `start` to before `end`, by time and then in the order they came."""
    column = versions.c
    query = select(versions).where(column.asset == asset, column.time >= start, column.time < end)
    return _versions(connection, shape, connection.execute(query.order_by(column.time, column.serial)).all())


def _versions(connection: Connection, shape: Shape, rows: Sequence[Row[Any]]) -> list[Version]:
    return [
        Version(row.asset, row.time, cells, row.entered, row.source, row.who, row.note)
        for row, cells in zip(rows, readings.cells_of(connection, shape, rows), strict=True)
    ]


def add(connection: Connection, shape: Shape, new: Sequence[Version]) -> None:
    """A reading's first correction must follow its first version here. Each needs an amendment too."""
    if not new:
        return
    readings.register(connection, shape)
    given = as_readings(shape, new)
    numbers = shape.pack(given.numbers, Scores.blank(len(new), len(shape.instances)))
    rows = [
        {"asset": one.asset, "time": one.time, "shape": shape.id, "numbers": packed, "words": words}
        | {"entered": one.entered, "source": one.source, "who": one.who, "note": storable(one.note)}
        for one, packed, words in zip(new, numbers, shape.pack_words(given), strict=True)
    ]
    connection.execute(insert(versions), rows)


def as_readings(shape: Shape, found: Sequence[Version]) -> Readings:
    rows = [[one.cells.get(name) for name in shape.fields] for one in found]
    return Readings.of_cells(
        [one.time for one in found], [one.asset for one in found], rows, len(shape.fields)
    )
