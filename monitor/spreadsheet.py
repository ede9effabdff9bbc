"""Keep users' text from running as a formula when a CSV file is opened in a spreadsheet."""

import re

import polars as pl

_FORMULA = r"^[=+\-@\t\r]"


def as_text(cell: str) -> str:
    return f"'{cell}" if re.match(_FORMULA, cell) else cell


def text_column(column: pl.Expr) -> pl.Expr:
    return pl.when(column.str.contains(_FORMULA)).then("'" + column).otherwise(column).name.keep()
