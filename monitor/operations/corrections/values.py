"""From what a person types for a field to the value that is stored."""

import math
from collections.abc import Collection

from connectors.errors import UserError
from connectors.words import some_of
from monitor.alerts.wording import measured
from monitor.config.display import DisplayUnit
from monitor.config.site import Site
from monitor.config.units import QUANTITY_OF, read_quantity, to_metric
from monitor.ingest.cells import number_in
from monitor.ingest.readings import Cell
from monitor.store.database import storable

_FIELDS_NAMED, _LONGEST_WORD = 20, 256


def check_fields(site: Site, names: Collection[str]) -> None:
    if unknown := [name for name in names if name not in site.field_names]:
        known = some_of(site.field_names, _FIELDS_NAMED)
        raise UserError(f"there is no field {unknown[0]!r:.300}; a reading has {known}")


def with_derived(site: Site, asset: str, names: Collection[str]) -> set[str]:
    """A field is missing whenever one that it is calculated from is."""
    found = {name for name in site.field_names if set(site.field(name, asset).derived_from) & set(names)}
    return set(names) if found <= set(names) else with_derived(site, asset, {*names, *found})


def cell_of(site: Site, asset: str, name: str, given: float | str, usual: Cell) -> Cell:
    """Text is as the console shows it, and a number as it is stored. `usual` is a value of that field."""
    cell = _read(site, asset, name, given.strip(), usual) if isinstance(given, str) else given
    if isinstance(cell, str):
        return cell
    if not math.isfinite(cell):
        raise UserError(f"{name}: {given!r:.60} is not a number that can be measured")
    if (limits := site.field(name, asset).range) and not limits[0] <= cell <= limits[1]:
        value, lowest, highest = (measured(one, site.unit_of(name, asset), 7) for one in (cell, *limits))
        raise UserError(f"{name}: {value} is outside its range of {lowest} to {highest}; check the unit")
    return cell


def _read(site: Site, asset: str, name: str, text: str, usual: Cell) -> float | str:
    field, shown = site.field(name, asset), site.unit_of(name, asset)
    if not text:
        raise UserError(f"{name}: give a value, or strike the field to empty it")
    if shown and shown.unit in QUANTITY_OF:
        return _quantity(name, text, shown, field.unit, usual)
    if (number := number_in(text.replace("−", "-"))) is not None:
        return number
    is_measured = field.range or field.states or name in site.inventory_fields or isinstance(usual, float)
    if field.type == "number" or (field.type is None and is_measured):
        raise UserError(f"{name}: {text!r:.60} is not a number; write one, with a point for decimals")
    return storable(text[:_LONGEST_WORD])


def _quantity(name: str, text: str, shown: DisplayUnit, in_data: str | None, usual: Cell) -> float:
    try:
        number, unit = read_quantity(text, QUANTITY_OF[shown.unit])
    except ValueError as error:
        raise UserError(f"{name}: cannot read {text!r:.60}; {error}") from None
    value = float(to_metric(number, unit or shown.unit))
    # The console shows a field called level_mm in metres, and people copy numbers from the plant's data.
    as_in_data = to_metric(number, unit or in_data or shown.unit)
    if isinstance(usual, float) and abs(as_in_data - usual) < abs(value - usual):
        either = f"{text}{in_data} or {text}{shown.unit}"
        raise UserError(f"{name} is shown in {shown.symbol}; write the unit that you mean: {either}")
    return value
