"""Polls a measurement: compares what has been read, then fetches what has changed or is new, oldest first."""

import itertools
import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import polars as pl

from connectors.errors import UserError
from connectors.formats.names import Columns, literal
from connectors.formats.rows import table_of
from connectors.formats.unreadable import EXCERPT, Unreadable
from connectors.influxdb.client import TooMuch, TooSlow
from connectors.layout import ReadingsSettings
from connectors.sources.base import Batch, Checked, PolledSource, Position
from connectors.sources.influxdb.measurement import DAY, SECOND, Keys, Measurement, Point
from connectors.sources.influxdb.namesakes import without_namesakes
from connectors.sources.influxdb.settings import InfluxSourceSettings
from connectors.sources.influxdb.spans import Span, compacted, digest_of, in_turn, runs

BATCH_CELLS = 150_000
# Points that a poll compares: the newest, as many more within the window, and older ones. More take turns.
RECENT_POINTS, OLD_POINTS = 500_000, 50_000
# How far a plant's clock may run ahead before the intake sets its readings aside.
_AHEAD = 3600 * SECOND
_MOST_AHEAD = 1000
# Seconds, milliseconds and microseconds all land before this when they are taken for nanoseconds.
_EARLIEST = 365 * DAY
_IN_1970 = "the time is in 1970; check the precision with which the collector writes"


def open_reader(settings: InfluxSourceSettings, layout: ReadingsSettings) -> PolledSource:
    return InfluxSource(settings, layout)


@dataclass
class _Progress:
    # They cover all time before `until`, and each begins with a slot of the readings.
    spans: list[Span] = field(default_factory=lambda: [Span(0)])
    until: int = 0
    # Digests of the points from the future that have been shown. They move nothing on.
    ahead: list[int] = field(default_factory=list)

    def position(self) -> Position:
        return {"spans": [list(span) for span in self.spans], "until": self.until, "ahead": self.ahead}

    def bounds(self, run: range) -> tuple[int, int]:
        end = self.spans[run.stop].first if run.stop < len(self.spans) else self.until
        return self.spans[run.start].first, end


class InfluxSource:
    def __init__(self, settings: InfluxSourceSettings, layout: ReadingsSettings) -> None:
        if layout.time is None:
            raise UserError(f"the source {settings.name} needs a name for its times; set readings.time")
        if layout.date:
            raise UserError(
                f"the source {settings.name} has one column of time; give it readings: {{date: null}}"
            )
        self._name, self._layout, self._time = settings.measurement, layout, layout.time
        self._measurement = Measurement(settings)
        self._every, self._tolerance = _nanoseconds(layout.every), _nanoseconds(layout.tolerance)
        # Not from zero, or each `run --once` would compare the same points.
        self._turns = itertools.count(time.time_ns() // 1000)

    def check(self) -> Checked:
        keys, now = self._keys(), time.time_ns()
        # The newest time shows at a glance whether the collector runs.
        summary = f"{self._name} has no point of the last day"
        with suppress(TooMuch, TooSlow):
            if newest := self._measurement.newest(now - DAY, now + _AHEAD) or self._measurement.newest(
                0, now
            ):
                moment = datetime.fromtimestamp(newest // SECOND, UTC)
                summary = f"points in {self._name} up to {moment:%Y-%m-%dT%H:%M:%SZ}"
                for points in self._measurement.pages(newest, newest + 1):
                    if clashes := without_namesakes(points, keys, self._layout)[1]:
                        raise UserError(f"{clashes[0].where}: {clashes[0].reason}")
        return Checked(summary, self._table([], *keys).columns, complete=True)

    def read(self, position: Position) -> Iterator[Batch]:
        keys, progress = self._keys(), _Progress()
        if position and "until" in position:
            spans = [Span(*span) for span in position["spans"]]
            progress = _Progress(spans, position["until"], position["ahead"])
        waiting: list[Point] = []
        for points in self._unread(progress):
            waiting += points
            if len(waiting) * len(points[0]) >= BATCH_CELLS:
                yield self._batch(waiting, keys, progress, backlog=True)
                waiting = []
        progress.spans = compacted(progress.spans)
        if waiting or progress.position() != position:
            yield self._batch(waiting, keys, progress, backlog=False)

    def close(self) -> None:
        self._measurement.close()

    def _keys(self) -> Keys:
        keys = self._measurement.keys()
        Columns(self._table([], *keys).columns).require(self._layout, f"the measurement {self._name}")
        return keys

    def _unread(self, progress: _Progress) -> Iterator[list[Point]]:
        """`progress` never counts a point that has not been given."""
        horizon, shift = time.time_ns() + _AHEAD, 0
        for stale in runs(self._changed(progress)):
            run = range(stale.start + shift, stale.stop + shift)
            first, end = progress.bounds(run)
            anew = [Span(first)]
            for points in self._measurement.pages(first, end):
                anew = self._counted(anew, points)
                yield points
            progress.spans[run.start : run.stop] = anew
            shift += len(anew) - len(run)
        for points in self._measurement.pages(progress.until, horizon):
            progress.spans, progress.until = self._counted(progress.spans, points), points[-1]["time"] + 1
            yield points
        ahead = self._measurement.first_after(horizon, _MOST_AHEAD)
        shown, progress.ahead = set(progress.ahead), [digest_of(point) for point in ahead]
        if new := [point for point, digest in zip(ahead, progress.ahead, strict=True) if digest not in shown]:
            yield new

    def _changed(self, progress: _Progress) -> set[int]:
        """The spans that must be read again."""
        spans, turn = progress.spans, next(self._turns)
        firsts = [span.first for span in spans]
        recent = max(bisect_right(firsts, progress.until - _nanoseconds(self._layout.window)) - 1, 0)
        newer = list(itertools.accumulate(span.points for span in reversed(spans[recent:])))
        newest = len(spans) - max(bisect_right(newer, RECENT_POINTS), 1)
        due = {
            *in_turn(spans, range(recent), OLD_POINTS, turn),
            *in_turn(spans, range(recent, newest), RECENT_POINTS, turn),
            *range(newest, len(spans)),
        }
        found: dict[int, Span] = {}
        while due:
            for run in runs(due):
                found |= {index: Span(firsts[index]) for index in run}
                for point in itertools.chain.from_iterable(self._measurement.pages(*progress.bounds(run))):
                    index = bisect_right(firsts, point["time"]) - 1
                    found[index] = found[index].plus(1, digest_of(point))
            # A collector that catches up on a long outage changes a row of spans. They must come in order.
            grown = [index for index, span in found.items() if span.points > spans[index].points]
            due = {near for index in grown for near in (index - 1, index + 1) if 0 <= near < len(spans)}
            due -= found.keys()
        for index, span in sorted(found.items()):
            # What the retention has removed is no reason to read the rest of an old span again.
            if index < recent and span.points < spans[index].points:
                spans[index] = span
        return {index for index, span in found.items() if span != spans[index]}

    def _counted(self, spans: Sequence[Span], points: Sequence[Point]) -> list[Span]:
        """No slot is cut in two. A tag's newest value in it wins, so a late one must come with the rest."""
        spans = list(spans)
        for moment, same in itertools.groupby(points, lambda point: point["time"]):
            # The intake counts microseconds, and a slot takes values to the last of its tolerance.
            slot = moment - (moment - self._tolerance - 1000) % self._every
            if slot > spans[-1].first:
                spans.append(Span(slot))
            digests = [digest_of(point) for point in same]
            spans[-1] = spans[-1].plus(len(digests), sum(digests))
        return compacted(spans)

    def _batch(self, points: Sequence[Point], keys: Keys, progress: _Progress, *, backlog: bool) -> Batch:
        timed = [point for point in points if point["time"] >= _EARLIEST]
        untimed = [
            Unreadable(f"a point of {self._name}", _IN_1970, str(point)[:EXCERPT])
            for point in points
            if point["time"] < _EARLIEST
        ]
        timed, clashes = without_namesakes(timed, keys, self._layout)
        table = self._table(timed, *keys) if timed else pl.DataFrame()
        outage = f"{clashes[0].where}: {clashes[0].reason}" if clashes else None
        return Batch(table, progress.position(), untimed + clashes, backlog=backlog, outage=outage)

    def _table(self, points: Sequence[Point], tags: Sequence[str], fields: Sequence[str]) -> pl.DataFrame:
        """The time has the name that `readings` gives it, and every tag and field has a column."""
        if self._layout.tag == "_field" and "_field" not in tags:
            # As in InfluxDB's own exports, for which the preset `influxdb` is made.
            points = [
                {key: point.get(key) for key in ("time", *tags)} | {"_field": name, "_value": point[name]}
                for point in points
                for name in fields
                if point.get(name) is not None
            ]
            fields = ["_field", "_value"]
        table = table_of(points)
        absent = [name for name in dict.fromkeys(map(literal, (*tags, *fields))) if name not in table.columns]
        nothing = pl.Series(dtype=pl.String).clear(len(points))
        cells = [*table.iter_columns(), *(nothing.alias(name) for name in absent)]
        replaced = {"time", *Columns([column.name for column in cells]).called(self._time)}
        times = pl.Series(literal(self._time), [point["time"] // 1000 for point in points], pl.Int64)
        kept = [column for column in cells if column.name not in replaced]
        return pl.DataFrame([times.cast(pl.Datetime("us", "UTC")), *kept])


def _nanoseconds(length: timedelta) -> int:
    return length // timedelta(microseconds=1) * 1000
