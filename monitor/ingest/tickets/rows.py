"""What makes a row a ticket."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from connectors.formats.doubts import DOUBTS
from connectors.formats.unreadable import Unreadable
from connectors.layout import ReadingsSettings
from monitor.clock import DAY
from monitor.config.units import QUANTITY_OF, to_metric
from monitor.ingest.cells import Cells
from monitor.ingest.tickets.cells import Moment, Refusal, amounts_of, moments_of, texts_of, unit_for
from monitor.ingest.tickets.ticket import LONGEST_TICKET, Refused, Ticket
from monitor.ingest.values import names_nothing

KEYS = ("id", "start", "end", "from", "to", "quantity", "posted", "unit", "density", "party")
_LONGEST_NAME = 256
# No-break and other spaces that look like a plain one.
_ODD_SPACES = re.compile(r"[^\S ]")
# In m³ or t: many times the largest tanker's cargo.
_MOST = 1e7
# In t/m³: from liquefied methane to bromine.
_LIGHTEST, _DENSEST = 0.4, 3.2


@dataclass(frozen=True)
class Row:
    # By the keys of `movements`. A cell that could not be read holds its `Refusal`.
    cells: Mapping[str, Any]
    columns: Mapping[str, str]
    # What the decoder says in place of the quantity.
    doubt: str | None = None

    def ticket(self, usual_unit: str, density_unit: str, now: int) -> Ticket:
        if self.doubt:
            raise Refusal(self.doubt)
        number, party = self._name("id"), self._name("party")
        if not number:
            raise Refusal(f"no ticket number in {self.columns['id']}")
        posted: Moment | None = self._cell("posted")
        if posted and posted.time > now + DAY:
            raise Refusal("posted more than a day in the future")
        counts_from = posted.time if posted else None
        amount, written_unit = self._needed("quantity")
        if amount == 0:
            with suppress(Refusal):
                return Ticket(number, *self._span(), *self._places(), 0.0, None, counts_from, party)
            # See `Ticket.following`.
            return Ticket(number, counts_from or now, counts_from or now, "", "", 0.0, None, counts_from)
        span, places = self._span(), self._places()
        unit = unit_for(written_unit or self._cell("unit") or usual_unit, "volume", "mass")
        if written_unit and self._cell("unit") and unit_for(self._cell("unit"), "volume", "mass") != unit:
            raise Refusal(f"{self.columns['quantity']} and {self.columns['unit']} give different units")
        return Ticket(number, *span, *places, *self._amounts(amount, unit, density_unit), counts_from, party)

    def refused(self, row: Unreadable) -> Refused:
        """One without a number is given one, by which a person can cancel it."""
        cells = self.cells
        number = "" if names_nothing(cells["id"]) else cells["id"][:_LONGEST_NAME]
        return Refused(
            row.where,
            row.reason,
            row.text,
            number or f"row-{sha256(ascii(row.text).encode()).hexdigest()[:8]}",
            [cells[key].time for key in ("start", "end") if isinstance(cells[key], Moment)],
            [cells[key][:_LONGEST_NAME] for key in ("from", "to")],
            cells["posted"].time if isinstance(cells["posted"], Moment) else None,
        )

    def _cell(self, key: str) -> Any:
        if isinstance(cell := self.cells[key], Refusal):
            raise Refusal(f"{self.columns[key]}: {cell}")
        return cell

    def _needed(self, key: str) -> Any:
        if (cell := self._cell(key)) is None:
            raise Refusal(f"no {key}" + (f" in {self.columns[key]}" if self.columns[key] != key else ""))
        return cell

    def _name(self, key: str) -> str:
        name: str = self._cell(key)
        if len(name) > _LONGEST_NAME:
            raise Refusal(f"{self.columns[key]} is over the limit of {_LONGEST_NAME} characters")
        return "" if names_nothing(name) else name

    def _span(self) -> tuple[int, int]:
        start: Moment = self._needed("start")
        end: Moment = (self._cell("end") or start) if start.is_bare else self._needed("end")
        last = end.time if end.time >= start.time else end.second_pass
        # A database writes a date as its midnight, and nothing moves in no time.
        if end.end_of_day and (end.is_date or end == start):
            last = end.end_of_day
        if last < start.time or (end.is_date and last == start.time):
            raise Refusal("ends before it starts")
        if last - start.time > LONGEST_TICKET:
            raise Refusal(f"spans more than {LONGEST_TICKET // DAY} days; check its dates")
        return start.time, last

    def _places(self) -> tuple[str, str]:
        origin, destination = self._name("from"), self._name("to")
        if not origin and not destination:
            raise Refusal(f"names no tank in {self.columns['from']} or {self.columns['to']}")
        if origin == destination:
            raise Refusal("has the same place at both ends")
        return origin, destination

    def _amounts(self, amount: float, unit: str, density_unit: str) -> tuple[float | None, float | None]:
        """The volume and the mass."""
        if amount < 0:
            raise Refusal("the quantity is negative; swap the two ends, or cancel the ticket with a zero")
        if (metric := to_metric(amount, unit)) > _MOST:
            raise Refusal("the quantity is more than any tank holds")
        if QUANTITY_OF[unit] == "volume":
            return metric, None
        if self._cell("density") is None:
            return None, metric
        number, written_unit = self._cell("density")
        density_unit = unit_for(written_unit or density_unit, "density")
        if not (number > -100 and _LIGHTEST <= (density := to_metric(number, density_unit)) <= _DENSEST):
            raise Refusal(
                f"no liquid has this density in {density_unit}; check it, and movements.density_unit"
            )
        return metric / density, metric


def rows_of(cells: Cells, columns: Mapping[str, str], layout: ReadingsSettings) -> Iterator[Row]:
    """`columns` are the table's, by the keys of `movements`."""
    read: dict[str, list[Any]] = {}
    for key in KEYS:
        column = cells.or_empty(columns.get(key))
        if key in ("start", "end", "posted"):
            read[key] = moments_of(column, layout)
        elif key in ("quantity", "density"):
            read[key] = amounts_of(column, layout.decimal)
        else:
            read[key] = [_ODD_SPACES.sub(" ", text) for text in texts_of(column)]
    doubts = map(DOUBTS.get, texts_of(cells.or_empty(columns["quantity"])))
    for doubt, *row in zip(doubts, *read.values(), strict=True):
        yield Row(dict(zip(KEYS, row, strict=True)), columns, doubt)
