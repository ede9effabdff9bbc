"""Polls a table: counts its rows by time, then fetches the times that are new, oldest first."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl
import sqlalchemy as sa

from connectors.errors import UserError
from connectors.formats.names import Columns
from connectors.formats.rows import table_of
from connectors.formats.times import TimeKind, moments, read_times
from connectors.layout import ReadingsSettings
from connectors.sources.base import Batch, Checked, PolledSource, Position
from connectors.sources.sql.database import PlantDatabase
from connectors.sources.sql.settings import SqlSettings
from connectors.sources.sql.spans import CountedSpan, Recount, compacted
from connectors.sources.sql.table import BROKEN, PlantTable, Stamp

BATCH_ROWS = 20_000
# Unread times that one survey keeps in memory. A longer history takes several surveys.
SURVEY_TIMES = 250_000


@dataclass(frozen=True)
class _Survey:
    spans: list[CountedSpan]
    unread: list[Stamp]
    complete: bool


def open_reader(settings: SqlSettings, layout: ReadingsSettings) -> PolledSource:
    return SqlSource(settings, layout)


class SqlSource:
    def __init__(self, settings: SqlSettings, layout: ReadingsSettings) -> None:
        if layout.time is None:
            raise UserError(f"the source {settings.name} needs a time column; set readings.time")
        if layout.date:
            raise UserError(
                f"the source {settings.name} needs date and time in one column;"
                " join them in a query, and remove readings.date"
            )
        self._settings, self._layout = settings, layout
        self._database = PlantDatabase(settings.url.get_secret_value(), settings.timeout.total_seconds())

    def check(self) -> Checked:
        table = self._database.visit(PlantTable, self._settings, self._layout)
        summary = self._database.visit(_described, table, self._settings.table or "the query")
        return Checked(summary, table.columns, complete=True)

    def read(self, position: Position) -> Iterator[Batch]:
        table = self._database.visit(PlantTable, self._settings, self._layout)
        position = position if isinstance(position, dict) else {}
        spans = [CountedSpan(*span) for span in position.get("spans", ())]
        # The first reading takes the whole history, even if it is interrupted.
        settled = position.get("settled", False)
        horizon = self._horizon(spans) if settled else None
        set_aside = {span.first: span.rows for span in spans if BROKEN <= span.first == span.last}
        while True:
            survey = self._database.visit(_survey, table, spans, horizon)
            spans, groups = survey.spans, list(_groups(survey.unread))
            whole = not spans and len(groups) == 1 and survey.complete and horizon is None
            for group in groups:
                found = (
                    self._database.visit(table.fetch_all)
                    if whole
                    else self._database.visit(table.fetch, group)
                )
                counts = Counter(moment for moment, _ in found)
                spans = compacted([*spans, *(CountedSpan.at(*pair) for pair in counts.items())], _now())
                backlog = group is not groups[-1] or not survey.complete
                yield Batch(
                    _through_clock_change(
                        table_of(_not_yet_delivered(found, set_aside)), table.time_column, self._layout
                    ),
                    {"spans": [list(span) for span in spans], "settled": settled or not backlog},
                    backlog=backlog,
                )
            if survey.complete:
                return

    def close(self) -> None:
        """No connection outlives its query."""

    def _horizon(self, spans: Sequence[CountedSpan]) -> int | None:
        """Where the look-back starts. It cuts no span, so each is recounted whole or not at all."""
        now = _now()
        past = [span for span in spans if span.last <= now]
        if self._settings.look_back is None or not past:
            return None
        start = past[-1].last - self._settings.look_back // timedelta(microseconds=1)
        return min(start, next(span.first for span in past if span.last >= start))


def _described(db: sa.Connection, table: PlantTable, name: str) -> str:
    """The newest time shows at a glance whether the zone is right and the collector runs."""
    rows, broken, newest, example = 0, 0, 0, None
    for stamp in table.census(db, None):
        rows += stamp.rows
        if stamp.time < BROKEN:
            newest = max(newest, stamp.time)
        else:
            broken, example = broken + stamp.rows, stamp.cell
    if not rows:
        return f"no rows in {name} yet"
    if broken == rows:
        raise UserError(
            f"no time in the column {table.time_column} can be read, such as {example!r:.60};"
            " check readings.time, or set readings.date_order or readings.time_format"
        )
    found = (
        f"{rows:,} rows in {name}, up to {datetime.fromtimestamp(newest // 10**6, UTC):%Y-%m-%dT%H:%M:%SZ}"
    )
    return found + (f"; {broken:,} without a readable time" if broken else "")


def _survey(db: sa.Connection, table: PlantTable, spans: list[CountedSpan], horizon: int | None) -> _Survey:
    old = [span for span in spans if horizon is not None and span.last < horizon]
    recent = spans[len(old) :]
    while True:
        recount, unread, complete = Recount(recent), list[Stamp](), True
        for stamp in table.census(db, horizon):
            if not recount.add(stamp.time, stamp.rows):
                unread.append(stamp)
            if len(unread) >= 2 * SURVEY_TIMES:
                unread, complete = sorted(unread)[:SURVEY_TIMES], False
        # A span that has changed is forgotten, so the next census finds its times unread.
        recent, changed = recount.unchanged()
        if not changed:
            return _Survey(old + recent, sorted(unread)[: None if complete else SURVEY_TIMES], complete)


def _groups(stamps: Sequence[Stamp]) -> Iterator[list[Stamp]]:
    """Batches of about BATCH_ROWS rows. The rows of one time stay together."""
    group: list[Stamp] = []
    rows = 0
    for stamp in stamps:
        if group and rows + stamp.rows > BATCH_ROWS and stamp.time != group[-1].time:
            yield group
            group, rows = [], 0
        group.append(stamp)
        rows += stamp.rows
    if group:
        yield group


def _not_yet_delivered(
    found: Sequence[tuple[int, dict[str, Any]]], set_aside: dict[int, int]
) -> list[dict[str, Any]]:
    """A collector may write NULL times for months. Each one must not bring back all those before it."""
    seen: Counter[int] = Counter()
    rows = []
    for moment, row in found:
        seen[moment] += 1
        if seen[moment] > set_aside.get(moment, 0):
            rows.append(row)
    return rows


def _through_clock_change(rows: pl.DataFrame, column: str, layout: ReadingsSettings) -> pl.DataFrame:
    """Give a zone to the hour that a clock change repeats: an asset's second row of a time is the later.

    In a file the order of the rows tells the passes apart. A table has no order, and its rows may come twice.
    """
    if layout.timezone == "UTC" or layout.time_format or rows.is_empty():
        return rows
    times = read_times(rows[column], layout)
    local = pl.Series(times.values).cast(pl.Datetime("us")).dt
    first = local.replace_time_zone(layout.timezone, ambiguous="earliest", non_existent="null")
    second = local.replace_time_zone(layout.timezone, ambiguous="latest", non_existent="null")
    repeated = (first != second).fill_null(False) & pl.Series(times.kinds == TimeKind.LOCAL)
    if not repeated.any():
        return rows
    keys = [key for name in (layout.asset, layout.tag) if name for key in Columns(rows.columns).called(name)]
    exact = first.zip_with(rows.select(column, *keys).to_struct().is_first_distinct(), second)
    cells = exact.dt.to_string("iso").zip_with(repeated, rows[column].cast(pl.String))
    rows = rows.with_columns(cells.alias(column))
    return rows.sort(pl.lit(moments(cells, layout)), nulls_last=True, maintain_order=True)


def _now() -> int:
    return time.time_ns() // 1000
