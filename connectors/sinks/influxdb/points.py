"""InfluxDB's line protocol, written so that every server version reads it the same way."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache

import polars as pl

# The protocol cannot hold a line break or a tab, so control characters become their visible symbols.
_CONTROLS = {code: chr(0x2400 + code) for code in range(0x20)}
_NAME = _CONTROLS | str.maketrans({",": r"\,", " ": r"\ ", "=": r"\="})
_TEXT = _CONTROLS | str.maketrans({'"': r"\"", "\\": "\\\\"})
# Versions disagree on what such a backslash escapes, so it becomes the full-width one.
_LOOSE_BACKSLASH = re.compile(r'\\(?=[\\,= "]|\Z)')


def line(
    measurement: str,
    tags: Mapping[str, str],
    fields: Mapping[str, float | int | str | bool | None],
    time: int,
) -> str:
    """One point at `time` (microseconds); empty when no field has a value.

    Every number is written as a float, because a server refuses a field that changes its type.
    """
    cells = []
    for key, value in fields.items():
        if value is None:
            continue
        if isinstance(value, str):
            cells.append(f'{_name(key)}="{value.translate(_TEXT)}"')
        elif isinstance(value, bool):
            cells.append(f"{_name(key)}={'true' if value else 'false'}")
        elif math.isfinite(value):
            cells.append(f"{_name(key)}={float(value)!r}")
    if not cells:
        return ""
    series = "".join([f",{_name(key)}={_name(value)}" for key, value in sorted(tags.items()) if value])
    return f"{_name(measurement)}{series} {','.join(cells)} {int(time) * 1000}"


def lines(measurement: str, tag: pl.Series, fields: pl.DataFrame, times: pl.Series) -> list[str]:
    """As `line`, for many points. Each has a value for the tag, and a number in some field."""
    distinct = tag.unique()
    series = [f"{_name(measurement)},{_name(tag.name)}={_name(value)}" for value in distinct]
    cells = (
        pl.when(column.is_finite()).then(pl.lit(f"{_name(column.name)}=") + pl.lit(column).cast(pl.String))
        for column in fields.cast(pl.Float64)
    )
    parts = (
        pl.lit(tag).replace_strict(distinct, series, return_dtype=pl.String),
        pl.concat_str(cells, separator=",", ignore_nulls=True),
        pl.lit(times) * 1000,
    )
    return pl.select(pl.concat_str(parts, separator=" ")).to_series().to_list()


@lru_cache(maxsize=16_384)
def _name(name: str) -> str:
    return _LOOSE_BACKSLASH.sub("＼", name).translate(_NAME)
