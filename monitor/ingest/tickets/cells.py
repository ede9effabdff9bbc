"""The times and amounts of a ticket, as people write them."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import polars as pl

from connectors.formats.numerals import plain_numbers
from connectors.formats.times import NEEDS_ORDER, OTHER_ORDER, ROUNDED, TimeKind, in_utc, read_times
from connectors.layout import DecimalMark, ReadingsSettings
from monitor.arrays import Bools, Ints
from monitor.clock import DAY, HOUR
from monitor.config.units import QUANTITY_OF, unit_named
from monitor.ingest.cells import as_text, coded, number_in
from monitor.ingest.values import EMPTY_WORDS

_TIME_OF_DAY = r"(?i)\d:\d\d|\d[t ]\d\d?(\.\d\d|\d{3,5}$)|\d ?[ap]\.?m|^\d{10,14}$"
_NUMBER_AND_UNIT = r"^([-+]?[\d.,][\d.,'’ ]*(?:[eE][-+]?\d+)?)(.*)$"
_FAULTS = {
    TimeKind.BROKEN: "the time cannot be read; write it as in 2025-03-04 14:30, or set readings.time_format",
    TimeKind.NEEDS_ORDER: NEEDS_ORDER,
    TimeKind.OTHER_ORDER: OTHER_ORDER,
    TimeKind.ROUNDED: ROUNDED,
}


class Refusal(Exception):
    """Why a row is no ticket."""


@dataclass(frozen=True, slots=True)
class Moment:
    time: int
    # Later than `time` only in an hour that the clock repeats.
    second_pass: int
    # For a midnight on the plant's clock: the next one.
    end_of_day: int | None
    is_date: bool
    # Written without a time of day, though its column may show that it stands for midnight.
    is_bare: bool = False


def texts_of(column: pl.Series) -> list[str]:
    if column.null_count() == len(column):
        return [""] * len(column)
    words, rows = coded(column)
    words = ["" if word.lower() in EMPTY_WORDS else word for word in words]
    return [words[row] for row in rows.tolist()]


def moments_of(column: pl.Series, layout: ReadingsSettings) -> list[Moment | Refusal | None]:
    """None for an empty cell."""
    texts = texts_of(column)
    if not any(texts):
        return [None] * len(texts)
    read = read_times(column, layout)
    is_local = read.kinds == TimeKind.LOCAL
    local = _on_the_clock(column, read.values, is_local, layout) if is_local.any() else {}

    def moment(at: int, kind: int, time: int) -> Moment | Refusal:
        if kind == TimeKind.ABSOLUTE:
            return Moment(time, time, None, False)
        return local.get(at) or Refusal(_FAULTS[TimeKind(kind)])

    cells = enumerate(zip(texts, read.kinds.tolist(), read.values.tolist(), strict=True))
    return [moment(at, kind, time) if text else None for at, (text, kind, time) in cells]


def _on_the_clock(
    column: pl.Series, times: Ints, local: Bools, layout: ReadingsSettings
) -> dict[int, Moment | Refusal]:
    """By row, for the times that are on the plant's clock."""
    clock, zone = pl.Series(np.where(local, times, 0)), layout.timezone
    midnight = local & (times % DAY == 0)
    dates = bare = midnight & ~as_text(column).str.contains(_TIME_OF_DAY).fill_null(True).to_numpy()
    # Among a spreadsheet's counts of days that have fractions, a whole one is a midnight.
    counts = column.cast(pl.String).str.strip_chars().cast(pl.Float64, strict=False).to_numpy()
    if (local & (counts % 1 > 0)).any():
        dates = bare & np.isnan(counts)
    first, second = in_utc(clock, zone, "earliest").to_list(), in_utc(clock, zone, "latest").to_list()
    # Where the clocks skip midnight, the day begins an hour later.
    opening, closing = (
        in_utc(day, zone, "earliest").fill_null(in_utc(day + HOUR, zone, "earliest")).to_list()
        for day in (clock, clock + DAY)
    )
    moments: dict[int, Moment | Refusal] = {}
    for at in np.flatnonzero(local).tolist():
        if midnight[at] and opening[at] is not None:
            moments[at] = Moment(opening[at], opening[at], closing[at], bool(dates[at]), bool(bare[at]))
        elif first[at] is None:
            moments[at] = Refusal(f"the clocks of {zone} skipped this time; check readings.timezone")
        else:
            moments[at] = Moment(first[at], second[at], None, False)
    return moments


def amounts_of(column: pl.Series, decimal: DecimalMark | None) -> list[tuple[float, str] | Refusal | None]:
    """Each number, with what is written after it. None for an empty cell."""
    texts = [unicodedata.normalize("NFKC", text[:100]).replace("−", "-") for text in texts_of(column)]
    if not any(texts):
        return [None] * len(texts)
    parts = pl.Series(texts, dtype=pl.String).str.extract_groups(_NUMBER_AND_UNIT).struct.unnest()
    digits = pl.col("1").str.strip_chars()
    as_point, as_comma = (
        plain_numbers(digits, mark).cast(pl.Float64, strict=False) for mark in ("point", "comma")
    )
    rows = parts.select(digits, "2", point=as_point, comma=as_comma).rows()
    return [
        _amount(text, number, unit, point, comma, decimal) if text else None
        for text, (number, unit, point, comma) in zip(texts, rows, strict=True)
    ]


def _amount(
    text: str, digits: str, unit: str, point: float | None, comma: float | None, decimal: DecimalMark | None
) -> tuple[float, str] | Refusal:
    # A file's reader has given every bare number a decimal point already.
    if (bare := number_in(text)) is not None:
        return bare, ""
    if decimal is None and point is not None and comma is not None and point != comma and "," in digits:
        return Refusal("the comma could mark decimals or thousands; leave it out, or set readings.decimal")
    likely, other = (comma, point) if decimal == "comma" else (point, comma)
    number = other if likely is None else likely
    return Refusal("it is not a number") if number is None else (number, unit.strip())


def unit_for(text: str, *quantities: str) -> str:
    unit = unit_named(text) or {"mt": "t", "cbm": "m3", "ltr": "L"}.get(re.sub(r"\W", "", text.lower()))
    if unit is None or QUANTITY_OF[unit] not in quantities:
        known = ", ".join(name for name, quantity in QUANTITY_OF.items() if quantity in quantities)
        raise Refusal(f"the unit is none of {known}")
    return unit
