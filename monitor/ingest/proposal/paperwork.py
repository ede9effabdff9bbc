"""Propose `movements` from a file of tickets. Each key needs a column whose heading and cells both fit it."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from connectors.errors import UserError
from connectors.formats.decoded import Decoded
from connectors.formats.files import encoding_of, read_file
from connectors.formats.names import Columns, listed
from connectors.formats.times import TimeKind, read_times
from connectors.layout import ReadingsSettings
from connectors.words import counted
from monitor.config.movements import LOCAL_CUSTOM, MovementSettings
from monitor.config.units import QUANTITY_OF
from monitor.ingest.cells import as_text
from monitor.ingest.proposal.cues import likely_unit, mentions, says_only, unit_in
from monitor.ingest.proposal.draft import Section
from monitor.ingest.survey import proven_date_order

_NET, _STANDARD = "net nsv", "gsv standard std corrected 15 20 60"
_AMOUNT = "quantity qty volume vol mass weight lit* gal* bbl* tonnes"
_MONEY = "price value cost eur usd gbp"
_NO_SPAN = (
    "Unsure: only one column has a date. A date alone spans its day, and one with a time is a single moment."
    " If you can, give both start and end, each with date and time in one cell."
)


def _holds_times(cells: pl.Series) -> bool:
    # A ticket's number, its quantity or a meter's reading could pass for a spreadsheet's day number.
    if not says_only(cells.name, "date* time* start end") and _holds_amounts(cells):
        return False
    return bool((read_times(cells, ReadingsSettings()).kinds != TimeKind.BROKEN).mean() > 0.5)


def _holds_amounts(cells: pl.Series) -> bool:
    amounts = as_text(cells).str.contains(
        r"(?i)^\s*[-+−]?\d[\d\s'’]*(([.,]\d{3})*[.,]\d*)?(e[-+]?\d+)?[^\d:]*3?$"
    )
    return 2 * amounts.sum() > len(cells)


def _holds_units(cells: pl.Series) -> bool:
    return any(likely_unit(text.strip()) for text in as_text(cells).unique())


def _holds_names(cells: pl.Series) -> bool:
    return not _holds_times(cells)


class _Cues(NamedTuple):
    holds: Callable[[pl.Series], bool]
    # The words that the heading may have, the surest first.
    words: list[str]
    unless: str = ""


# In order: a column goes to the first key that takes it.
_CUES = {
    "posted": _Cues(_holds_times, ["posted booked entered"]),
    "end": _Cues(_holds_times, ["end ended finish* stop* completed closed to until out"]),
    "start": _Cues(_holds_times, ["start* begin* began commenced opened from in", "date time*"]),
    "density": _Cues(_holds_amounts, ["density api"], "obs*"),
    "unit": _Cues(_holds_units, ["unit units uom"]),
    "quantity": _Cues(_holds_amounts, [_NET, _STANDARD, _AMOUNT], f"{_MONEY} density api temp*"),
    "from": _Cues(_holds_names, ["from source origin"], _AMOUNT),
    "to": _Cues(_holds_names, ["to dest*"], _AMOUNT),
    "id": _Cues(
        _holds_names,
        ["ticket bol bl docket", "id no nr number ref*"],
        f"{_AMOUNT} {_MONEY} type status tank truck trailer vehicle",
    ),
    "party": _Cues(_holds_names, ["party counterparty carrier customer haulier"]),
}


def propose_movements(path: Path, readings: ReadingsSettings) -> Section:
    layout = ReadingsSettings(**{key: getattr(readings, key) for key in LOCAL_CUSTOM - {"date_order"}})
    layout = layout.model_copy(update={"encoding": encoding_of(path, layout)})
    head = next((part for part in read_file(path, layout) if part.table.height), None)
    if head is None:
        raise UserError(f"{path} holds no tickets; give --movements a file with a header and some rows")
    fitting = dict(_fitting_columns(head.table))
    movements = _named_columns(fitting, Columns(head.table.columns).names)
    movements.remarks.append(f"Unsure: the columns of {path.name} are chosen by their headings.")
    found = {key: names[0] for key, names in fitting.items()}
    if "id" in found:
        _question_repeats(head.table[found["id"]].drop_nulls(), movements)
    if "quantity" in found:
        _question_gross(found["quantity"], movements)
    if "quantity" in found and "unit" not in found:
        _settle_quantity_unit(found["quantity"], head, movements)
    if "density" in found and (unit := _stated_unit(found["density"], head, "density")):
        movements.put("density_unit", unit)
    dated = found.get("start") or found.get("end")
    if dated and (read_times(head.table[dated], layout).kinds == TimeKind.NEEDS_ORDER).any():
        _settle_date_order(path, layout.model_copy(update={"time": dated}), readings, movements)
    return movements


def _fitting_columns(table: pl.DataFrame) -> Iterator[tuple[str, list[str]]]:
    """For each key that has any. The first is taken, and the others fit as well."""
    free = [name for name in Columns(table.columns).names if table[name].count()]
    for key, cues in _CUES.items():
        for words in cues.words:
            named = (name for name in free if mentions(name, words) and not mentions(name, cues.unless))
            if names := [name for name in named if cues.holds(table[name].drop_nulls())]:
                if key == "id":
                    names.sort(key=lambda name: -table[name].n_unique())
                free.remove(names[0])
                yield key, names
                break


def _named_columns(fitting: dict[str, list[str]], columns: list[str]) -> Section:
    movements, needed = Section(), MovementSettings().columns()
    for key in needed | fitting:
        if key in fitting:
            name, *others = fitting[key]
            movements.put(key, name, f"Unsure: {listed(others)} could be meant too." * bool(others))
        elif key in ("start", "end") and (only := fitting.get("start") or fitting.get("end")):
            movements.put(key, only[0], _NO_SPAN)
        else:
            movements.put(key, needed[key], f"Unsure: which column is this? The file has {listed(columns)}.")
    return movements


def _question_repeats(numbers: pl.Series, movements: Section) -> None:
    if repeats := len(numbers) - numbers.n_unique():
        doubt = (
            f"Unsure: the number is an earlier row's in {counted(repeats, 'row')}. Each replaces that row."
        )
        movements.put("id", numbers.name, doubt)


def _question_gross(quantity: str, movements: Section) -> None:
    if mentions(quantity, "gross gov obs* ambient") and not mentions(quantity, _STANDARD):
        doubt = "Unsure: this must be the product's mass, or its volume at the `reference` temperature."
        movements.put("quantity", quantity, doubt)


def _stated_unit(column: str, head: Decoded, *quantities: str) -> str | None:
    unit = likely_unit(head.units.get(column, "").strip("[]()- ") or unit_in(column) or column)
    return unit if QUANTITY_OF.get(unit or "") in quantities else None


def _settle_quantity_unit(quantity: str, head: Decoded, movements: Section) -> None:
    if unit := _stated_unit(quantity, head, "volume", "mass"):
        movements.put("quantity_unit", unit, "Unsure: taken for US gallons." * (unit == "US_gal"))
        return
    units = filter(None, map(likely_unit, re.findall(r"[^\W_]+", quantity)))
    unit = next((unit for unit in units if QUANTITY_OF[unit] in ("volume", "mass")), "m3")
    movements.put("quantity_unit", unit, "Unsure: write the unit: m3, L, bbl, US_gal, t, kg or lb.")


def _settle_date_order(
    path: Path, layout: ReadingsSettings, readings: ReadingsSettings, movements: Section
) -> None:
    """Tickets come from another system than the readings, so their own dates have the first word."""
    try:
        order, reason = proven_date_order(path, layout), "No other order makes dates of them all."
    except UserError:
        if not readings.date_order:
            raise
        order, reason = readings.date_order, "Unsure: the dates can be read in more than one way."
    movements.put("readings", {"date_order": order}, reason)
