"""A statement's figures, tickets and notes, as the page and the workbook word them."""

from typing import Any

from connectors.words import counted, some_of
from monitor.alerts.wording import UNKNOWN, when
from monitor.reporting.reconciliation.columns import COLUMNS
from monitor.reporting.reconciliation.figures import Line
from monitor.reporting.reconciliation.statement import Statement
from monitor.store.books.revisions import Plain

_CAUSES = {
    "late": "late",
    "corrected": "corrected",
    "set_aside": "set-aside",
    "merged": "merged",
    "damaged": "refused",
}
_CAUSES_NAMED = 10
NOTES = (
    "Opening + received − shipped + explained + unexplained = closing. Below zero, product is missing.",
    "What was received and shipped is documented by a meter or a ticket, or inferred from the gauge on "
    "evidence such as an open valve. A fall with no evidence is to be confirmed, and the period does not "
    "pass.",
    "Evaporation, meter bias, table error and temperature explain a difference, as learned for each tank.",
    "Where tickets are taken, a movement that has none is unexplained. Pending is the change of stock that "
    "the gauge shows after the closing figure, and that is still to be settled with its tickets.",
    "What a tank holds more or less on its return to service, beyond its meters and tickets, is unexplained, "
    "and also shown apart. It raises no alert, and the period does not pass.",
    "The loss is all that is missing, explained or not. Throughput is what was shipped, to another tank too.",
    "A dash or an empty cell is unknown, and so is a total of which one part is.",
    "Time at rest and time in transfers are tested apart, so a tank can fail on a small difference at rest "
    "and pass with a larger one across its meters.",
    "The calculated leak rate includes evaporation. The threshold is set for a tight tank to reach it in one "
    "period of 20, and one with the smallest detectable leak in 19. The conclusion has wider limits.",
    "tankwatch is advisory. This is not a certified leak test.",
)


def heading(statement: Statement, name: str) -> str:
    column = COLUMNS[name]
    symbol = column.symbol(statement.units, statement.currency)
    return f"{column.heading}, {symbol}" if symbol else column.heading


def figure(statement: Statement, name: str, value: Any) -> str:
    """Without its unit."""
    column = COLUMNS[name]
    if value is None:
        return UNKNOWN
    if column.kind == "names":
        return ", ".join(value) or "none"
    if column.kind == "text":
        return str(value)
    text = f"{column.shown(value, statement.units):z,.{column.decimals(statement.units)}f}"
    return (
        f"+{text}" if column.kind == "change" and value > 0 and text.strip("0.") else text.replace("-", "−")
    )


def total_name(total: Line) -> str:
    return str(total["product"] or "Site")


def ticket(statement: Statement, version: Plain | None) -> str:
    if version is None:
        return "none"
    units, zone = statement.units, statement.period.zone
    name, unit = ("volume_m3", units.volume) if version["volume_m3"] else ("mass_t", units.mass)
    amount = figure(statement, "shipped_m3" if version["volume_m3"] else "unexplained_t", version[name])
    way = f"from {version['origin'] or 'outside'} to {version['destination'] or 'outside'}"
    return f"{amount} {unit.symbol} {way}, {when(version['start'], zone)} to {when(version['end'], zone)}"


def issue(statement: Statement) -> str:
    """How a revision came about; empty for a report."""
    if not (revision := statement.revision):
        return ""
    time = when(revision.issued, statement.period.zone)
    if revision.who:
        return f"Closed by {revision.who} at {time}."
    causes = [_amended(statement, one) for one in statement.amended]
    if keys := [ticket["id"] for ticket in statement.tickets]:
        causes.insert(0, f"{counted(len(keys), 'ticket')}: {some_of(keys)}")
    if causes:
        return f"Issued at {time}, for {some_of(causes, _CAUSES_NAMED)}."
    changed = {change["column"] for change in statement.changes}
    if changed & {"readings_left_out", "readings_waiting"}:
        return f"Issued at {time}, as the late or corrected readings that it lacks have changed."
    if "tickets_in_doubt" in changed:
        return f"Issued at {time}, as the tickets in doubt changed."
    return f"Issued at {time}. No ticket changed, but the month was settled anew, as after new settings."


def _amended(statement: Statement, one: Plain) -> str:
    first, last = (when(one[end], statement.period.zone) for end in ("first", "last"))
    count = counted(one["readings"], f"{_CAUSES[one['cause']]} reading")
    return f"{count} of {one['asset']} " + (f"at {first}" if first == last else f"from {first} to {last}")
