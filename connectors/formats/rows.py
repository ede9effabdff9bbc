"""Rows of Python values, of any mix of types, as a table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain

import polars as pl

from connectors.formats.decoded import MAX_COLUMNS
from connectors.formats.names import literal

_TYPES: dict[type, type[pl.DataType]] = {str: pl.String, float: pl.Float64, int: pl.Int64, bool: pl.Boolean}


def _text(value: object) -> str | None:
    if value is None:
        return None
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value).encode(errors="replace").decode()


def column_of(name: str, values: list[object]) -> pl.Series:
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {int, float}:
        kinds = {float}
    if len(kinds) == 1 and (dtype := _TYPES.get(kinds.pop())):
        # An integer beyond 64 bits, or half a surrogate pair, goes on as text.
        with suppress(OverflowError, TypeError, UnicodeError):
            return pl.Series(name, values, dtype)
    return pl.Series(name, [_text(value) for value in values], pl.String)


def table_of(rows: Sequence[Mapping[str, object]]) -> pl.DataFrame:
    """A column of one plain type keeps it; any other becomes text."""
    names = list(dict.fromkeys(chain.from_iterable(rows)))
    if len(names) > MAX_COLUMNS:
        names = [name for name, _ in Counter(chain.from_iterable(rows)).most_common(MAX_COLUMNS)]
    keys = {literal(name): name for name in names}
    return pl.DataFrame([column_of(name, [row.get(key) for row in rows]) for name, key in keys.items()])
