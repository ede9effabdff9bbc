"""A source that answers, but with nothing from which a reading can come."""

import time

import polars as pl

from connectors.formats.decoded import Decoded
from connectors.formats.names import Columns
from connectors.formats.times import moments, with_date
from connectors.layout import ReadingsSettings
from connectors.sources.base import PolledSettings


def times_of(table: pl.DataFrame, layout: ReadingsSettings) -> pl.Series:
    """To put rows in order; null where there is no time."""
    columns = Columns(table.columns)
    if not (times := columns.called(layout.time or "")):
        return pl.Series(dtype=pl.Int64).clear(table.height)
    dates = columns.called(layout.date or "")
    cells = with_date(table[dates[0]], table[times[0]]) if dates else table[times[0]]
    return moments(cells, layout, join_repeated_hour=True)


def why_no_reading(part: Decoded, layout: ReadingsSettings, times: pl.Series | None) -> str | None:
    """None if some row may be a reading, or none has come yet. Without `times`, the rows need none."""
    if part.table.is_empty() and part.unreadable:
        first = part.unreadable[0]
        return (
            f"no row can be read ({first.where}: {first.reason}); check what writes it, and readings.format"
        )
    needed = {"time": times is not None and layout.time, "asset": layout.asset, "tag": layout.tag}
    columns = Columns(part.table.columns)
    for key, name in needed.items():
        if name and part.table.width and not columns.called(name):
            return f"it has no column {name}, which readings.{key} names; {columns.hint(name)}"
    if times is not None and len(times) and not times.count():
        return "no row has a time that can be read; check readings.time and readings.time_format"
    return None


def is_overdue(since: float, settings: PolledSettings, layout: ReadingsSettings) -> bool:
    """A source may hold no rows for a while, as after a rotation, but not for two of its rounds."""
    return time.time() - since > max(2 * max(settings.every, layout.every).total_seconds(), 60)
