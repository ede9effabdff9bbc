"""Propose `movements` from the headings of a file of tickets."""

from pathlib import Path

import polars as pl

from connectors.errors import UserError
from connectors.formats.decoded import Decoded
from connectors.formats.files import encoding_of, read_file
from connectors.formats.names import Columns, listed
from connectors.formats.times import TimeKind, read_times
from connectors.layout import ReadingsSettings
from monitor.config.movements import LOCAL_CUSTOM, MovementSettings
from monitor.config.units import QUANTITY_OF
from monitor.ingest.proposal.cues import likely_unit, mentions, unit_in
from monitor.ingest.proposal.draft import Section
from monitor.ingest.survey import proven_date_order

# The words that a key's heading may have, the surest first. A column goes to the first key that takes it.
_TIME_CUES = {
    "posted": ["posted booked entered"],
    "start": ["start* begin* began commenced opened from", "date time*"],
    "end": ["end ended finish* stop* completed closed to until"],
}
_OTHER_CUES = {
    "from": ["from source origin"],
    "to": ["to dest*"],
    "density": ["density"],
    "unit": ["unit units uom"],
    "quantity": [
        "net nsv",
        "gsv standard std",
        "quantity qty volume vol mass weight",
        "lit* gal* bbl* tonnes",
    ],
    "id": ["ticket bol bl docket", "id no nr number ref*"],
    "party": ["party counterparty carrier customer haulier"],
}


def propose_movements(path: Path, readings: ReadingsSettings) -> Section:
    layout = ReadingsSettings(**{key: getattr(readings, key) for key in LOCAL_CUSTOM})
    layout = layout.model_copy(update={"encoding": encoding_of(path, layout)})
    head = next((part for part in read_file(path, layout) if part.table.height), None)
    if head is None:
        raise UserError(f"{path} holds no tickets; give --movements a file with a header and some rows")
    names = Columns(head.table.columns).names
    timed = [name for name in names if _holds_times(head.table[name], layout)]
    found = _taken(_TIME_CUES, timed) | _taken(_OTHER_CUES, [name for name in names if name not in timed])
    movements = Section(remarks=[f"Unsure: the columns of {path.name} are chosen by their headings."])
    for key, default in MovementSettings().columns().items():
        if key in found:
            movements.put(key, found[key])
        elif key == "end" and "start" in found:
            movements.put(key, found["start"], "No column gives the end. A date alone spans its day.")
        else:
            movements.put(key, default, f"Unsure: which column is this? The file has {listed(names)}.")
    movements.keys |= found
    if "quantity" in found and "unit" not in found:
        _settle_unit(found["quantity"], head, movements)
    if (
        "start" in found
        and (read_times(head.table[found["start"]], layout).kinds == TimeKind.NEEDS_ORDER).any()
    ):
        _settle_date_order(path, layout.model_copy(update={"time": found["start"]}), movements)
    return movements


def _holds_times(column: pl.Series, layout: ReadingsSettings) -> bool:
    cells = column.drop_nulls()
    # A ticket's number or quantity could pass for a spreadsheet's day number.
    if cells.cast(pl.String).str.contains(r"(?i)^[\d\s]*[.,]?\d*(e[-+]?\d+)?$").all():
        return False
    return bool((read_times(cells, layout).kinds != TimeKind.BROKEN).mean() > 0.5)


def _taken(cues: dict[str, list[str]], names: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for key, choices in cues.items():
        free = [name for name in names if name not in found.values()]
        if name := next((name for words in choices for name in free if mentions(name, words)), None):
            found[key] = name
    return found


def _settle_unit(quantity: str, head: Decoded, movements: Section) -> None:
    stated = head.units.get(quantity, "").strip("[]()- ") or unit_in(quantity) or quantity
    if QUANTITY_OF.get(unit := likely_unit(stated) or "") in ("volume", "mass"):
        movements.put("quantity_unit", unit, "Unsure: taken for US gallons." * (unit == "US_gal"))
    else:
        movements.put("quantity_unit", "m3", "Unsure: write the unit: m3, L, bbl, US_gal, t, kg or lb.")


def _settle_date_order(path: Path, layout: ReadingsSettings, movements: Section) -> None:
    try:
        order, reason = proven_date_order(path, layout), "No other order makes dates of them all."
    except UserError:
        order, reason = "dmy", "Unsure: the dates can be read in more than one way. Write dmy, mdy or ymd."
    movements.put("readings", {"date_order": order}, reason)
