"""From a table, a file or a form to tickets. A row that is none is listed with its reason."""

import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from connectors.errors import UserError
from connectors.formats.decoded import Decoded
from connectors.formats.files import Origin
from connectors.formats.listing import listing_in
from connectors.formats.names import Columns, fold
from connectors.formats.rows import table_of
from connectors.formats.times import NEEDS_ORDER, OTHER_ORDER
from connectors.formats.unreadable import EXCERPT, Unreadable
from connectors.layout import ReadingsSettings
from monitor.clock import iso
from monitor.config.movements import MovementSettings
from monitor.config.site import Site
from monitor.config.units import unit_named
from monitor.ingest.cells import Cells
from monitor.ingest.survey import proven_date_order
from monitor.ingest.tickets.cells import Refusal
from monitor.ingest.tickets.rows import KEYS, rows_of
from monitor.ingest.tickets.ticket import Ticket


@dataclass
class TicketBatch:
    tickets: list[Ticket] = field(default_factory=list)
    rejected: list[Unreadable] = field(default_factory=list)

    def needs_date_order(self) -> bool:
        """A date or two in another spelling are set aside; more are the way in which all are written."""
        return sum(row.reason.endswith(NEEDS_ORDER) for row in self.rejected) > min(2, len(self.tickets))

    def check_date_order(self, origin: object) -> None:
        """Where more than a few dates do not fit it, those that do have had their day and month swapped."""
        if sum(row.reason.endswith(OTHER_ORDER) for row in self.rejected) > max(len(self.tickets) / 20, 1):
            raise UserError(f"{origin}: {OTHER_ORDER}; set movements.readings.date_order")


def settings_of(site: Site) -> MovementSettings:
    if site.movements is None:
        raise UserError("the config has no `movements` section; add one that names the columns of a ticket")
    return site.movements


def usual_unit(site: Site) -> str:
    """Of a quantity in a table that does not say."""
    return settings_of(site).stated_unit() or site.units.volume_unit


def tickets_of(
    table: pl.DataFrame, site: Site, now: int, layout: ReadingsSettings | None = None
) -> TicketBatch:
    """`layout` is a source's own, from `Site.ticket_layout`. The serials are left to the store."""
    names, batch = settings_of(site), TicketBatch()
    if table.is_empty():
        return batch
    cells, refused, unit = Cells(table), dict[str, list[int]](), usual_unit(site)
    read, last = list(rows_of(cells, names.columns(), layout or site.ticket_layout())), {}
    for at, row in enumerate(read):
        try:
            batch.tickets.append(ticket := row.ticket(unit, names.density_unit, now))
            last[ticket.id] = at, ticket
        except Refusal as refusal:
            refused.setdefault(str(refusal), []).append(at)
    by_row = {
        at: item
        for reason, rows in refused.items()
        for at, item in zip(rows, cells.set_aside(np.array(rows), reason), strict=True)
    }
    for at in sorted(by_row):
        meant = read[at].refused(by_row[at])
        valid = last.get(meant.id)
        is_mended = valid and meant.is_mended_by(valid[1], came_later=valid[0] > at)
        batch.rejected.append(by_row[at] if is_mended else meant)
    return batch


def ticket_of(values: Mapping[str, str], site: Site, now: int) -> Ticket:
    """One that is typed, under the keys of `movements`. A quantity without a unit is in `units.volume`."""
    layout = site.ticket_layout().model_copy(update={"time_format": None})
    cells = Cells(table_of([{key: values.get(key, "") for key in KEYS}]))
    [row] = rows_of(cells, {key: key for key in KEYS}, layout)
    try:
        return row.ticket(site.units.volume_unit, settings_of(site).density_unit, now)
    except Refusal as refusal:
        raise UserError(str(refusal)) from None


def read_tickets(path: Origin, site: Site) -> TicketBatch:
    """Every version in the file, with serials from 1 in the file's order."""
    layout = site.ticket_layout()
    batch = _read(path, site, layout)
    if isinstance(path, Path) and not path.stat().st_size:
        raise UserError(f"{path} is empty; a file without tickets still has its header")
    if batch.needs_date_order():
        batch = _read(path, site, layout.model_copy(update={"date_order": proven_date_order(path, layout)}))
    batch.check_date_order(path)
    latest: dict[str, Ticket] = {}
    for at, version in enumerate(batch.tickets):
        version = replace(version.following(latest.get(version.id)), serial=at + 1)
        batch.tickets[at] = latest[version.id] = version
    return batch


def _read(path: Origin, site: Site, layout: ReadingsSettings) -> TicketBatch:
    rows = listing_in(path, layout, settings_of(site).columns())
    check_row_of_units(rows, site, str(path))
    batch = tickets_of(rows.table, site, time.time_ns() // 1000, layout)
    return TicketBatch(batch.tickets, [*rows.unreadable, *batch.rejected])


def check_row_of_units(rows: Decoded, site: Site, origin: str) -> None:
    for column in Columns(rows.table.columns).called(settings_of(site).quantity):
        written = unit_named(rows.units.get(column, "").strip("[]()"))
        if written and written != usual_unit(site):
            raise UserError(f"{origin} gives {column} in {written}; set movements.quantity_unit to that")


def known_places(site: Site, with_readings: Iterable[str]) -> set[str]:
    """The tanks and groups that a ticket may name."""
    assets = {*site.assets, *with_readings}.union(*site.groups.values())
    return {*site.groups, *filter(site.pool_of, assets)}


def marking_transfers(tickets: Iterable[Ticket], places: Collection[str]) -> list[Ticket]:
    """The site's own tank is no counterparty, so such a ticket's party is the transfer itself."""
    return [
        replace(one, party=one.party or f"Transfer from {one.origin} to {one.destination}")
        if one.origin in places and one.destination in places
        else one
        for one in tickets
    ]


def naming_no_tank(tickets: Iterable[Ticket], places: Collection[str]) -> list[Unreadable]:
    """Those with neither end at a tank or group.

    Only whoever has the readings can tell, and a tank's first reading may be yet to come. So they are kept.
    """
    known, by_spelling = set(places), {fold(place): place for place in places}

    @cache
    def close_to(place: str) -> list[str]:
        return [by_spelling[name] for name in get_close_matches(fold(place), by_spelling, n=1, cutoff=0.7)]

    strays = []
    for ticket in tickets:
        if not (ticket.is_cancelled or {ticket.origin, ticket.destination} & known):
            close = close_to(ticket.origin) + close_to(ticket.destination)
            hint = f"; did you mean {close[0]}?" if close else ""
            text = f"{ticket.id}, {iso(ticket.start)}, from {ticket.origin}, to {ticket.destination}"
            strays.append(
                Unreadable(f"ticket {ticket.id}", f"names no known tank or group{hint}", text[:EXCERPT])
            )
    return strays
