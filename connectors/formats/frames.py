"""Tables that are in memory already. pandas is loaded only by whoever has one of its frames."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from connectors.errors import UserError
from connectors.formats.names import literal
from connectors.formats.rows import column_of

# Before a row's position, this makes its place in a message.
ROW = "row "
_CELLS_A_PART = 2_000_000


@dataclass(frozen=True, eq=False)
class Frame:
    """It is read as a file would be, and messages call it by its `name`."""

    name: str
    table: pl.DataFrame

    def __str__(self) -> str:
        return self.name


def rows_a_part(width: int) -> int:
    return 1 + _CELLS_A_PART // max(width, 1)


def unnested(table: pl.DataFrame) -> pl.DataFrame:
    columns: list[pl.Series] = []
    for column in table:
        if column.dtype == pl.Struct:
            columns += [
                inner.alias(f"{column.name}.{inner.name}") for inner in unnested(column.struct.unnest())
            ]
        elif not column.dtype.is_nested() and column.dtype not in (pl.Binary, pl.Duration):
            columns.append(column.alias(literal(column.name)))
    return pl.DataFrame(columns)


def is_pandas(frame: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(frame, pandas.DataFrame)


def is_frame(frame: object) -> bool:
    return isinstance(frame, pl.DataFrame) or is_pandas(frame)


def column_at(frame: Any, position: int) -> pl.Series:
    if not is_pandas(frame):
        column: pl.Series = frame.to_series(position)
        return column_of(column.name, column.to_list()) if column.dtype == pl.Object else column
    return _from_pandas(str(frame.columns[position]), frame.iloc[:, position])


def frame_of(name: str, frame: Any, time: str | None = None) -> Frame:
    """Named levels of a pandas index count as columns. An index of times stands in for a missing `time`."""
    columns = [column_at(frame, position) for position in range(frame.shape[1])]
    names = [column.name for column in columns]
    if repeated := [column for at, column in enumerate(names) if column in names[:at]]:
        raise UserError(f"{name} has several columns {repeated[0]}; keep one")
    for level, label in enumerate(frame.index.names if is_pandas(frame) else ()):
        values = frame.index.get_level_values(level).to_series()
        label = time if label is None and values.dtype.kind == "M" else label
        if label is not None and str(label) not in names:
            columns.append(_from_pandas(str(label), values))
            names.append(str(label))
    return Frame(name, pl.DataFrame(columns))


def _from_pandas(name: str, column: Any) -> pl.Series:
    """`polars.from_pandas` would need pyarrow for text, and refuses a column of mixed types."""
    if column.dtype.kind == "M":
        zone = column.dt.tz
        local = column if zone is None else column.dt.tz_convert(None)
        times = pl.Series(name, local.to_numpy("datetime64[us]"))
        return times if zone is None else times.dt.replace_time_zone("UTC")
    if column.dtype.kind == "m":
        return pl.Series(name, column.to_numpy("timedelta64[us]"))
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(name, column.to_numpy(), nan_to_null=True)
    cells = column.astype(object).where(column.notna(), None).tolist()
    return column_of(name, [cell.item() if isinstance(cell, np.generic) else cell for cell in cells])


def to_pandas(table: pl.DataFrame) -> Any:
    """`DataFrame.to_pandas` would need pyarrow. The times must be in UTC."""
    import pandas as pd

    frame = pd.DataFrame({column.name: column.to_numpy() for column in table})
    for name, dtype in table.schema.items():
        if dtype == pl.Datetime:
            frame[name] = frame[name].dt.tz_localize("UTC")
    return frame
