"""Decimal commas and thousands separators."""

import polars as pl

from connectors.errors import UserError
from connectors.layout import DecimalMark

_GAP = "[ '’\u00a0\u202f\u2009]"
_EXPONENT = r"([eE][-+]?\d+)?"
_MARKS = {"point": (r"\.", ","), "comma": (",", r"\.")}


def _number(mark: DecimalMark) -> str:
    decimal, thousands = _MARKS[mark]
    grouped = rf"[1-9]\d{{0,2}}(({thousands}|{_GAP})\d{{3}})+"
    return rf"^\s*[-+]?(({grouped}|\d+)({decimal}\d+)?|{decimal}\d+){_EXPONENT}\s*$"


def plain_numbers(cells: pl.Expr, mark: DecimalMark) -> pl.Expr:
    """Numbers with a decimal point and no thousands separator. Other text stays as it is."""
    plain = cells.str.replace_all(f"{_MARKS[mark][1]}|{_GAP}", "").str.replace(",", ".", literal=True)
    return pl.when(cells.str.contains(_number(mark))).then(plain).otherwise(cells)


def decimal_mark(cells: pl.Series, origin: str, *, points_in_doubt: bool) -> DecimalMark | None:
    """The mark that these cells prove; None when none of them depends on it.

    Points are in doubt between semicolons, which spreadsheets write where 1.234 is over a thousand.
    """
    cells = cells.filter(cells.str.contains("[.,]"))
    as_point, as_comma = (cells.str.contains(_number(mark)) for mark in ("point", "comma"))
    points, commas = cells.filter(as_point & ~as_comma), cells.filter(as_comma & ~as_point)
    either = cells.filter(as_point & as_comma)
    open_commas = either.filter(either.str.contains(",", literal=True))
    open_points = len(either) - len(open_commas)
    if not len(commas) and not len(open_commas) and (len(points) or not (points_in_doubt and open_points)):
        return "point" if len(points) else None
    if len(points) > 10 * len(commas) and 10 * len(points) > len(open_commas):
        return "point"
    if len(commas) > 10 * len(points) and 2 * len(commas) > open_points:
        return "comma"
    example = pl.concat([open_commas, commas, either])[0].strip()
    mark = "comma" if "," in example else "point"
    raise UserError(
        f"{origin}: the {mark} in {example} could mark decimals or thousands, and the other numbers do not"
        " settle it; set readings.decimal (for init, --decimal) to comma or point"
    )
