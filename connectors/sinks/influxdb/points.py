"""InfluxDB's line protocol, written so that every server version reads it the same way."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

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


def lines(
    measurement: str, tag: str, values: Sequence[str], fields: Mapping[str, ArrayLike], times: ArrayLike
) -> list[str]:
    """As `line`, for many points. Each has one of `values` for the tag, and a number in some field."""
    series = {value: f"{_name(measurement)},{_name(tag)}={_name(value)}" for value in set(values)}
    columns = {_name(key): pl.lit(pl.Series(np.asarray(column, float))) for key, column in fields.items()}
    cells = (
        pl.when(column.is_finite()).then(pl.lit(f"{key}=") + column.cast(pl.String))
        for key, column in columns.items()
    )
    parts = (
        pl.lit(pl.Series([series[value] for value in values], dtype=pl.String)),
        pl.concat_str(cells, separator=",", ignore_nulls=True),
        # As text: a product would wrap round for a time beyond InfluxDB's, and be stored under another.
        pl.lit(pl.Series(np.asarray(times, np.int64))).cast(pl.String) + "000",
    )
    return pl.select(pl.concat_str(parts, separator=" ")).to_series().to_list()


@lru_cache(maxsize=16_384)
def _name(name: str) -> str:
    return _LOOSE_BACKSLASH.sub("＼", name).translate(_NAME)
