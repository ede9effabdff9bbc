"""Polls a table: counts its rows by time, then fetches the times that are new, oldest first."""

import math
import re
import time
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import sqlalchemy as sa

from connectors.errors import UserError
from connectors.formats.rows import table_of
from connectors.formats.times import moments
from connectors.layout import ReadingsSettings
from connectors.sources.base import Batch, Position
from connectors.sources.sql import SqlSettings
from connectors.sources.sql_database import Database
from connectors.sources.sql_spans import Recount, Span, compacted

BATCH_ROWS = 20_000
# Unread times held in memory at once. A longer history takes several surveys.
SURVEY_TIMES = 500_000
_CHUNK = 50_000
# Times that cannot be read get places beyond every real one, so each is delivered once, to be set aside.
_BROKEN = 2**60
_MICROSECOND = timedelta(microseconds=1)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class _Stamp(NamedTuple):
    """One value of the time column."""

    time: int
    # Its place in the database's order, which for text may not be that of time.
    rank: int
    cell: Any
    rows: int


@dataclass(frozen=True)
class _Survey:
    spans: list[Span]
    unread: list[_Stamp]
    complete: bool


class SqlSource:
    def __init__(self, settings: SqlSettings, layout: ReadingsSettings) -> None:
        if layout.time is None:
            raise UserError(f"the source {settings.name} needs a time column; set readings.time")
        self._settings, self._layout = settings, layout
        self._database = Database(settings.url.get_secret_value(), settings.timeout.total_seconds())

    def check(self) -> str:
        rows, column = self._database.visit(self._locate)
        count = self._database.visit(lambda db: db.scalar(sa.select(sa.func.count()).select_from(rows)))
        return f"{count:,} rows in {self._settings.table or 'the query'}, timed by the column {column.name}"

    def read(self, position: Position) -> Iterator[Batch]:
        rows, column = self._database.visit(self._locate)
        spans = [Span(*span) for span in position["spans"]] if position else []
        # The first reading takes the whole history, even if it is interrupted.
        settled = bool(position and position["settled"])
        horizon = self._horizon(spans) if settled else None
        while True:
            survey = self._database.visit(lambda db: self._survey(db, rows, column, spans, horizon))  # noqa: B023
            spans = survey.spans
            groups = list(_groups(survey.unread))
            for group in groups:
                records, times = self._database.visit(lambda db: _fetch(db, rows, column, group))  # noqa: B023
                spans = compacted([*spans, *(Span.at(*pair) for pair in Counter(times).items())], _now())
                backlog = group is not groups[-1] or not survey.complete
                position = {"spans": [list(span) for span in spans], "settled": settled or not backlog}
                yield Batch(table_of(records), position, backlog=backlog)
            if survey.complete:
                return

    def close(self) -> None:
        """No connection outlives its query."""

    def _locate(self, db: sa.Connection) -> tuple[Any, sa.ColumnClause[Any]]:
        """What to select from, and its time column as the database spells it."""
        rows: Any
        if table := self._settings.table:
            schema, _, name = table.rpartition(".")
            whole = not schema or sa.inspect(db).has_table(table)
            rows = sa.table(table) if whole else sa.table(name, schema=schema)
        else:
            query = (self._settings.query or "").strip().rstrip(";").replace(":", r"\:")
            # The line break ends a closing comment.
            rows = sa.text(f"{query}\n").columns().subquery("plant_rows")
        names = list(db.execute(sa.select(sa.text("*")).select_from(rows).where(sa.false())).keys())
        wanted = str(self._layout.time)
        alike = [name for name in names if header_key(name) == header_key(wanted)]
        if not alike:
            raise UserError(
                f"the source {self._settings.name} has no column {wanted};"
                f" set readings.time to one of: {', '.join(names)}"
            )
        return rows, sa.column(wanted if wanted in alike else alike[0])

    def _horizon(self, spans: Sequence[Span]) -> int | None:
        """Where the look-back starts. It cuts no span, so each is recounted whole or not at all."""
        now = _now()
        past = [span for span in spans if span.last <= now]
        if self._settings.look_back is None or not past:
            return None
        start = past[-1].last - self._settings.look_back // _MICROSECOND
        return min(start, next(span.first for span in past if span.last >= start))

    def _survey(
        self, db: sa.Connection, rows: Any, column: Any, spans: list[Span], horizon: int | None
    ) -> _Survey:
        old = [span for span in spans if horizon is not None and span.last < horizon]
        recent, changed = spans[len(old) :], True
        while changed:
            recount, unread, complete = Recount(recent), [], True
            for stamp in self._census(db, rows, column, horizon):
                if not recount.add(stamp.time, stamp.rows):
                    unread.append(stamp)
                if len(unread) >= 2 * SURVEY_TIMES:
                    unread, complete = _oldest(unread), False
            recent, changed = recount.unchanged()
        return _Survey(old + recent, sorted(unread) if complete else _oldest(unread), complete)

    def _census(self, db: sa.Connection, rows: Any, column: Any, horizon: int | None) -> Iterator[_Stamp]:
        query = sa.select(column, sa.func.count()).select_from(rows).group_by(column).order_by(column)
        if horizon is not None and (bound := self._bound(db, rows, column, horizon)) is not None:
            query = query.where(column >= _untyped(bound))
        rank = 0
        for chunk in db.execute(query.execution_options(yield_per=_CHUNK)).partitions(_CHUNK):
            cells = [_plain(cell) for cell, _ in chunk]
            for moment, cell, (_, count) in zip(self._times(cells), cells, chunk, strict=True):
                rank += 1
                if horizon is None or moment >= horizon:
                    yield _Stamp(moment, rank, cell, count)

    def _bound(self, db: sa.Connection, rows: Any, column: Any, horizon: int) -> Any:
        """A cell that sorts before `horizon`; None if the column's order is not that of time."""
        cells = db.scalars(sa.select(column).select_from(rows).where(column.is_not(None)).limit(1)).all()
        if not cells or not 0 < (moment := self._times(cells)[0]) < _BROKEN:
            return None
        # Two days early, which covers every time zone.
        day = (datetime.fromtimestamp(horizon / 1e6, UTC) - timedelta(days=2)).date()
        if isinstance(cell := cells[0], date):
            return day
        if isinstance(cell, str):
            return day.isoformat() if _ISO_DATE.match(cell) and not _ISO_DATE.fullmatch(cell) else None
        if isinstance(cell, int | float | Decimal) and cell > 0:
            unit = 10.0 ** round(math.log10(moment / float(cell)))
            if abs(float(cell) * unit - moment) < timedelta(days=1) // _MICROSECOND:
                return int((horizon - timedelta(days=2) // _MICROSECOND) / unit)
        return None

    def _times(self, cells: Sequence[Any]) -> list[int]:
        known = moments(table_of([{"time": cell} for cell in cells]).to_series(), self._layout)
        return [
            _BROKEN + zlib.crc32(repr(cell).encode()) if moment is None else moment
            for moment, cell in zip(known, cells, strict=True)
        ]


def _oldest(stamps: list[_Stamp]) -> list[_Stamp]:
    return sorted(stamps)[:SURVEY_TIMES]


def _groups(stamps: Sequence[_Stamp]) -> Iterator[list[_Stamp]]:
    """Batches of about BATCH_ROWS rows. The rows of one time stay together."""
    group: list[_Stamp] = []
    rows = 0
    for stamp in stamps:
        if group and rows + stamp.rows > BATCH_ROWS and stamp.time != group[-1].time:
            yield group
            group, rows = [], 0
        group.append(stamp)
        rows += stamp.rows
    if group:
        yield group


def _fetch(
    db: sa.Connection, rows: Any, column: Any, stamps: Sequence[_Stamp]
) -> tuple[list[dict[str, Any]], list[int]]:
    """The rows of these times, oldest first, and the time of each."""
    time_of = {stamp.cell: stamp.time for stamp in stamps}
    ranked = [stamp.cell for stamp in sorted(stamps, key=lambda stamp: stamp.rank) if stamp.cell is not None]
    wanted = [column.is_(None)] if None in time_of else []
    if ranked:
        wanted.append(column.between(_untyped(_nudged(ranked[0], -1)), _untyped(_nudged(ranked[-1], 1))))
    query = sa.select(sa.text("*")).select_from(rows).where(sa.or_(*wanted))
    result = db.execute(query.execution_options(yield_per=BATCH_ROWS))
    names = list(result.keys())
    index = names.index(column.name)
    found = [(time_of[cell], cell, row) for row in result if (cell := _plain(row[index])) in time_of]
    found.sort(key=lambda entry: entry[0])
    records = [dict(zip(names, row, strict=True)) | {column.name: cell} for _, cell, row in found]
    return records, [moment for moment, _, _ in found]


def _plain(cell: Any) -> Any:
    """Python takes the two passes of a repeated hour for equal while they carry their zone."""
    zoned = isinstance(cell, datetime) and cell.tzinfo and 1 < cell.year < 9999
    return cell.astimezone(UTC) if zoned else cell


def _nudged(cell: Any, direction: int) -> Any:
    """Some databases keep finer times than Python, so a bound must lie a little outside."""
    roomy = isinstance(cell, datetime) and 1 < cell.year < 9999
    return cell + timedelta(milliseconds=10 * direction) if roomy else cell


def _untyped(cell: Any) -> sa.BindParameter[Any]:
    """Goes back to the driver as it came, without a cast."""
    return sa.bindparam(None, cell, type_=sa.types.NullType())


def _now() -> int:
    return time.time_ns() // 1000
