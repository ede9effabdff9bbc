"""Readings with their scores, in and out of the store as arrays. A range excludes its `end`."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, repeat
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Row, bindparam, case, delete, func, select

from monitor.arrays import Bools, Floats, Ints, Texts
from monitor.clock import HOUR, NEVER
from monitor.engine.outcome import Scores
from monitor.ingest.grouping import rows_by_asset
from monitor.ingest.readings import Cell, Readings
from monitor.inventory.ledger import is_booked
from monitor.store import blocks, schema
from monitor.store.ahead import rewrites
from monitor.store.assets import Outdated, hold, past_probation
from monitor.store.database import in_parts, is_postgres, storable, upsert
from monitor.store.ranges import UNBOUNDED, Kind, runs_in
from monitor.store.runs import COLUMNS, Run
from monitor.store.shape import Shape

# What always stays a row, for the queries that span assets: so many of an asset's newest readings that were
# not late, and all since the last that is so much older than its newest.
RECENT_READINGS, RECENT_TIME = 128, 2 * HOUR
# By field, for those wanted that a reading was stored with.
Cells = dict[str, Cell]
_TABLE, _BLOCK = schema.readings, schema.blocks.c
_ROWS = select(*(_TABLE.c[name] for name in COLUMNS), _TABLE.c.asset)
# As Python objects, rows take three times the memory.
_ROWS_AT_ONCE = 2000
_COLUMNS = ", ".join(_TABLE.columns.keys())
_POSTGRES_TYPES = ("text", "int8", "bool", "float8", "bool", "int8", "bytea", "text", "text")
_SHAPE = select(schema.shapes.c.names).where(schema.shapes.c.id == bindparam("id"))


@dataclass(frozen=True)
class Series:
    """Readings and what was made of them, row for row, in the columns of the config now in force."""

    readings: Readings
    scores: Scores
    # A late reading has no score and no ledger.
    late: Bools

    @classmethod
    def of_late(cls, readings: Readings, instances: int) -> "Series":
        return cls(readings, Scores.blank(len(readings), instances), np.ones(len(readings), bool))

    def __len__(self) -> int:
        return len(self.readings)

    def take(self, rows: Ints) -> "Series":
        scores = Scores(*(column.take(rows, axis=0) for column in vars(self.scores).values()))
        return Series(self.readings.take(rows), scores, self.late[rows])


def register(connection: Connection, shape: Shape) -> None:
    if connection.scalar(select(schema.shapes.c.id).where(schema.shapes.c.id == shape.id)) is None:
        new_shape = upsert(connection, schema.shapes).values(id=shape.id, names=shape.names())
        connection.execute(new_shape.on_conflict_do_nothing())


def add(connection: Connection, shape: Shape, series: Series) -> None:
    if not len(series):
        return
    register(connection, shape)
    if series.late.any():
        _refuse_outdated(connection, series.readings[series.late])
    # In the order of the key, or each would touch another page. An asset's own come in time order.
    order = np.concatenate([rows for _, rows in sorted(rows_by_asset(series.readings.assets))])
    parts = (order[start : start + _ROWS_AT_ONCE] for start in range(0, len(order), _ROWS_AT_ONCE))
    _insert(connection, chain.from_iterable(_as_rows(shape, series.take(rows)) for rows in parts))


def _as_rows(shape: Shape, series: Series) -> Iterable[Sequence[Any]]:
    readings, scores = series.readings, series.scores
    return zip(
        readings.assets.tolist(),
        readings.times.tolist(),
        series.late.tolist(),
        _or_null(scores.score),
        scores.outlier.tolist(),
        repeat(shape.id),
        shape.pack(readings.numbers, scores),
        shape.pack_words(readings),
        [text and storable(text) for text in scores.explanations.tolist()],
        strict=False,
    )


def _refuse_outdated(connection: Connection, late: Readings) -> None:
    """No key guards against a late reading that another worker has brought, once that is packed."""
    by_asset = dict(rows_by_asset(late.assets))
    hold(connection, by_asset)
    for asset, rows in by_asset.items():
        if _runs_at(connection, asset, late.times[rows].tolist()):
            raise Outdated(f"another worker has just stored a late reading of {asset}")


def _or_null(scores: Floats) -> list[float | None]:
    return [score if score == score else None for score in scores.tolist()]


def _insert(connection: Connection, rows: Iterable[Sequence[Any]]) -> None:
    """Straight through the driver: this is the one statement whose cost grows with every reading."""
    driver: Any = connection.connection.driver_connection
    if is_postgres(connection):
        with driver.cursor().copy(f"COPY readings ({_COLUMNS}) FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(_POSTGRES_TYPES)
            for row in rows:
                copy.write_row(row)
    else:
        driver.executemany(f"INSERT INTO readings ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)


def rewrite(connection: Connection, shape: Shape, series: Series) -> None:
    """Of one locked asset, in time order. The cells of fields that have left the config stay as they were."""
    readings = series.readings
    asset, (first, last) = readings.assets[0], readings.times[[0, -1]].tolist()
    own = _TABLE.c.asset == asset
    in_rows = select(_TABLE.c.shape).where(own, _TABLE.c.time.between(first, last))
    held = connection.scalars(
        in_rows.union(select(_BLOCK.shape).where(*blocks.overlapping(asset, first, last + 1)))
    )
    former = {name for key in set(held) - {shape.id} for name in _shape(connection, key).fields}
    if former := former - set(shape.fields):
        shape = replace(shape, fields=(*shape.fields, *sorted(former)))
        old = between(connection, shape, asset, first, last + 1).readings
        kept = old[np.isin(old.times, readings.times)].cells()
        rows = [new + cells[len(new) :] for new, cells in zip(readings.cells(), kept, strict=True)]
        wide = Readings.of_cells(readings.times.tolist(), readings.assets.tolist(), rows, len(shape.fields))
        series = replace(series, readings=wide)
    for part in in_parts(readings.times.tolist()):
        connection.execute(delete(_TABLE).where(own, _TABLE.c.time.in_(part)))
    blocks.remove(connection, asset, first, last + 1, lambda times: np.isin(times, readings.times))
    add(connection, shape, series)
    # The entries of a warm-up depend on all of it, and it has none that is booked.
    rewrites.note(connection, asset, first if is_booked(series.scores.ledger[:1])[0] else NEVER)


def remove_before(connection: Connection, asset: str, end: int) -> int:
    """Of a locked asset. Gives their number."""
    rows = connection.execute(delete(_TABLE).where(_TABLE.c.asset == asset, _TABLE.c.time < end)).rowcount
    return rows + blocks.remove(connection, asset, -UNBOUNDED, end, lambda times: times < end)


def unpack(connection: Connection, asset: str) -> None:
    """Make a row of every reading of a locked asset."""
    for first in connection.scalars(select(_BLOCK.first).where(_BLOCK.asset == asset)).all():
        (run,) = blocks.take_out(connection, asset, first, first + 1)
        head = run.times.tolist(), run.late.tolist(), _or_null(run.score), run.outlier.tolist()
        tail = run.packed(), run.words.tolist(), run.explanations.tolist()
        _insert(connection, zip(repeat(asset), *head, repeat(run.shape), *tail, strict=False))


def count(connection: Connection, assets: Sequence[str]) -> int:
    total = 0
    for part in in_parts(assets):
        rows = select(func.count()).where(_TABLE.c.asset.in_(part)).scalar_subquery()
        packed = select(func.sum(_BLOCK.readings)).where(_BLOCK.asset.in_(part)).scalar_subquery()
        total += connection.scalars(select(rows + func.coalesce(packed, 0))).one()
    return total


def first_time_of(asset: ColumnElement[str]) -> ColumnElement[int]:
    """For a query on another table. Null without readings."""
    row, block = (
        select(func.min(time))
        .where(time.table.c.asset == asset)
        .correlate_except(time.table)
        .scalar_subquery()
        for time in (_TABLE.alias().c.time, _BLOCK.first)
    )
    return case((block < row, block), else_=row)


def times_in(
    connection: Connection,
    asset: str,
    start: int | None,
    end: int | None,
    kind: Kind = "any",
    *,
    limit: int,
    newest: bool = False,
) -> list[int]:
    """Of the first `limit` readings of that kind in the range, or of the newest. Oldest first."""
    runs = runs_in(connection, asset, start, end, kind, limit=limit, newest=newest)
    return [time for run in runs for time in run.times.tolist()]


def scored_times(
    connection: Connection,
    asset: str,
    start: int | None = None,
    end: int | None = None,
    *,
    limit: int,
    newest: bool = False,
) -> Sequence[int]:
    return times_in(connection, asset, start, end, "scored", limit=limit, newest=newest)


def neighbours(connection: Connection, asset: str, time: int) -> tuple[int | None, int | None]:
    """The times of the readings before and after that time."""
    earlier = times_in(connection, asset, None, time, limit=1, newest=True)
    return max(earlier, default=None), time_after(connection, asset, time)


def time_after(connection: Connection, asset: str, time: int) -> int | None:
    return min(times_in(connection, asset, time + 1, None, limit=1), default=None)


def between(
    connection: Connection,
    wanted: Shape,
    asset: str,
    start: int | None,
    end: int | None,
    *,
    limit: int | None = None,
    with_late: bool = True,
) -> Series:
    """Oldest first; with `limit`, the first so many."""
    runs = runs_in(connection, asset, start, end, "any" if with_late else "on time", limit=limit)
    return _series(connection, wanted, runs, asset)


def before(connection: Connection, wanted: Shape, asset: str, end: int, count: int) -> Series:
    """The last `count` readings before `end` that were not late, oldest first."""
    runs = runs_in(connection, asset, None, end, "on time", limit=count, newest=True)
    return _series(connection, wanted, runs, asset)


def times_before(connection: Connection, asset: str, end: int, count: int) -> Sequence[int]:
    """The times of those same readings."""
    return times_in(connection, asset, None, end, "on time", limit=count, newest=True)


def latest(connection: Connection, wanted: Shape, listed: Collection[str]) -> Series:
    assets = schema.assets
    newest = (_TABLE.c.asset == assets.c.name) & (_TABLE.c.time == assets.c.last_time)
    query = _ROWS.select_from(assets).join(_TABLE, newest)
    rows = (row for one in past_probation(listed) for row in connection.execute(query.where(one)).all())
    return _of_rows(connection, wanted, sorted(rows, key=lambda row: row.asset))


def behind_latest(connection: Connection, wanted: Shape, lag: int, names: Collection[str]) -> Series:
    """Of each of these assets: the last reading that is at least `lag` older than its newest."""
    assert lag <= RECENT_TIME
    assets, earlier = schema.assets, _TABLE.alias()
    fitting = (earlier.c.asset == assets.c.name) & (earlier.c.time <= assets.c.last_time - lag)
    time = select(func.max(earlier.c.time)).where(fitting).correlate(assets).scalar_subquery()
    query = _ROWS.select_from(assets)
    query = query.join(_TABLE, (_TABLE.c.asset == assets.c.name) & (_TABLE.c.time == time))
    parts = (query.where(assets.c.name.in_(part)) for part in in_parts(list(names)))
    return _of_rows(connection, wanted, [row for part in parts for row in connection.execute(part).all()])


def cells_at(connection: Connection, wanted: Shape, asset: str, times: Sequence[int]) -> dict[int, Cells]:
    """For each of those times at which the asset has a reading."""
    runs = _runs_at(connection, asset, times)
    held = (time for run in runs for time in run.times.tolist())
    return dict(zip(held, _cells(connection, wanted, runs), strict=True))


def _runs_at(connection: Connection, asset: str, times: Sequence[int]) -> list[Run]:
    found, left = [], np.unique(np.array(times, np.int64))
    while len(left):
        # Each step starts at a time that is asked for, and so skips the history between two far apart.
        runs = runs_in(connection, asset, int(left[0]), int(left[-1]) + 1, limit=blocks.FULL)
        found += [run[np.isin(run.times, left)] for run in runs]
        left = left[left > runs[-1].times[-1]] if runs else left[:0]
    return list(filter(len, found))


def cells_of(connection: Connection, wanted: Shape, rows: Sequence[Row[Any]]) -> list[Cells]:
    """Of rows that are packed as readings are."""
    unjudged = [(row.shape, row.time, False, None, False, row.words, None, row.numbers) for row in rows]
    return _cells(connection, wanted, Run.of_rows(unjudged))


def _cells(connection: Connection, wanted: Shape, runs: Sequence[Run]) -> list[Cells]:
    shapes = shapes_of(connection, wanted, runs)
    held = (fields for run in runs for fields in repeat(shapes[run.shape].holds(wanted), len(run)))
    return [
        {name: cell for name, cell in zip(wanted.fields, cells, strict=True) if name in fields}
        for fields, cells in zip(held, _series(connection, wanted, runs, "").readings.cells(), strict=True)
    ]


def _of_rows(connection: Connection, wanted: Shape, rows: Sequence[Any]) -> Series:
    return _series(connection, wanted, Run.of_rows(rows), np.array([row.asset for row in rows], object))


def _series(connection: Connection, wanted: Shape, runs: Sequence[Run], assets: str | Texts) -> Series:
    count, shapes, end = sum(map(len, runs)), shapes_of(connection, wanted, runs), 0
    scores, numbers = Scores.blank(count, len(wanted.instances)), np.full((count, len(wanted.fields)), np.nan)
    times, late = np.empty(count, np.int64), np.empty(count, bool)
    names, words = np.empty((2, count), object)
    names[:] = assets
    for run in runs:
        rows = slice(end, end := end + len(run))
        times[rows], late[rows], words[rows] = run.times, run.late, run.words
        scores.score[rows], scores.outlier[rows] = run.score, run.outlier
        scores.explanations[rows] = run.explanations
        shapes[run.shape].unpack(run.numbers, wanted, rows, numbers, scores)
    return Series(Readings(times, names, numbers, wanted.unpack_words(words)), scores, late)


def shapes_of(connection: Connection, wanted: Shape, runs: Sequence[Run]) -> dict[int, Shape]:
    keys = {run.shape for run in runs}
    return {key: wanted if key == wanted.id else _shape(connection, key) for key in keys}


def _shape(connection: Connection, shape_id: int) -> Shape:
    return Shape(**connection.execute(_SHAPE, {"id": shape_id}).scalar_one())
