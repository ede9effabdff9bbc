"""The movements and their totals as tables, as `replay`, `tankwatch movements` and the console give them."""

import csv
import io
import math
from collections.abc import Iterable, Sequence

import polars as pl

from connectors.formats.unreadable import Unreadable
from monitor.clock import iso
from monitor.inventory.matching.movements import Movement
from monitor.inventory.matching.parties import PartyTotal
from monitor.spreadsheet import as_text, plain_signs, plain_signs_column

_FIGURES = ("gauge_m3", "ticket_m3", "difference_m3", "tolerance_m3")
_COUNTS = ("movements", "tickets", "out_of_tolerance")
_SUMS = ("quantity_m3", "difference_m3", "percent", "excess_percent", "standard_error_percent")
_MOVEMENT = {
    "asset": pl.String(),
    **dict.fromkeys(("start", "end"), pl.Datetime("us")),
    "state": pl.String(),
    **dict.fromkeys(_FIGURES, pl.Float64()),
    **dict.fromkeys(("tickets", "parties", "reason"), pl.String()),
}
_REJECTED = ("where", "reason", "text")


def movements_table(movements: Sequence[Movement]) -> pl.DataFrame:
    columns = {name: [getattr(found, name) for found in movements] for name in _MOVEMENT}
    lists = {name: list(map("; ".join, columns[name])) for name in ("tickets", "parties")}
    return (
        pl.DataFrame(columns | lists, _MOVEMENT)
        .fill_nan(None)
        .with_columns(plain_signs_column(pl.col("reason")))
        .with_columns(pl.col(pl.String).replace("", None))
    )


def rejected_table(rejected: Sequence[Unreadable]) -> pl.DataFrame:
    columns = {name: [getattr(row, name) for row in rejected] for name in _REJECTED}
    return pl.DataFrame(columns, dict.fromkeys(_REJECTED, pl.String)).with_columns(
        plain_signs_column(pl.col("reason"))
    )


def movements_csv(movements: Iterable[Movement]) -> str:
    rows = (
        (
            as_text(found.asset),
            iso(found.start),
            iso(found.end),
            found.state,
            *_figures(found, _FIGURES),
            as_text("; ".join(found.tickets)),
            as_text("; ".join(found.parties)),
            as_text(plain_signs(found.reason)),
        )
        for found in movements
    )
    return _csv(list(_MOVEMENT), rows)


def totals_csv(totals: Iterable[PartyTotal]) -> str:
    rows = (
        (
            as_text(total.party or ""),
            int(total.party is None),
            total.direction,
            *(getattr(total, name) for name in _COUNTS),
            *_figures(total, _SUMS),
            int(total.stands_out),
        )
        for total in totals
    )
    return _csv(("party", "shared", "direction", *_COUNTS, *_SUMS, "stands_out"), rows)


def rejected_csv(rejected: Iterable[Unreadable]) -> str:
    rows = ([as_text(cell) for cell in (row.where, plain_signs(row.reason), row.text)] for row in rejected)
    return _csv(_REJECTED, rows)


def _figures(source: object, names: Sequence[str]) -> list[str]:
    """To the litre. What is unknown stays empty."""
    return [f"{value:z.3f}" if math.isfinite(value := getattr(source, name)) else "" for name in names]


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()
