"""Tickets that people enter: typed, sent to the API, or in a file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import polars as pl

from connectors.errors import UserError
from connectors.formats.decoded import WHERE
from connectors.formats.files import SUFFIXES
from connectors.formats.unreadable import Unreadable
from monitor.config.movements import MovementSettings
from monitor.config.site import Site
from monitor.ingest.tickets.rows import KEYS
from monitor.ingest.tickets.table import TicketBatch, naming_no_tank, read_tickets, ticket_of, tickets_of
from monitor.ingest.tickets.ticket import Ticket, with_postings
from monitor.operations.errors import NotFound
from monitor.operations.movements.listing import places_of, settings_of
from monitor.operations.views.movements import EnteredView, TicketVersionView
from monitor.store.database import now
from monitor.store.settlement import refusals, tickets
from monitor.store.store import Store

# They are stored in one transaction, which holds up the daemon's.
MOST_TICKETS, LARGEST_UPLOAD = 50_000, 4 * 2**20
_SHOWN_REASONS = 10


def typed(site: Site, values: Mapping[str, str]) -> TicketBatch:
    settings_of(site)
    return TicketBatch([ticket_of(values, site, now())])


def sent(site: Site, rows: Sequence[Mapping[str, object]]) -> TicketBatch:
    """By a program: under the keys of `movements`, whatever the site's columns are called, and in m³."""
    own = {key: key for key in ("posted", "unit", "density", "party")}
    names = MovementSettings.model_validate(
        own | {"quantity_unit": "m3", "density_unit": settings_of(site).density_unit}
    )
    cells = {key: ["" if row.get(key) is None else str(row[key]) for row in rows] for key in KEYS}
    table = pl.DataFrame(cells | {WHERE: [f"item {n + 1}" for n in range(len(rows))]})
    return tickets_of(table, site.model_copy(update={"movements": names}), now())


def uploaded(site: Site, file: BinaryIO, name: str) -> TicketBatch:
    settings_of(site)
    if len(data := file.read(LARGEST_UPLOAD + 1)) > LARGEST_UPLOAD:
        raise UserError(f"{name} is larger than {LARGEST_UPLOAD >> 20} MB; upload it in parts")
    suffix = Path(name).suffix.lower()
    with TemporaryDirectory() as folder:
        path = Path(folder, "upload").with_suffix(suffix if suffix in SUFFIXES else ".csv")
        path.write_bytes(data)
        try:
            return read_tickets(path, site)
        except UserError as error:
            raise UserError(str(error).replace(str(path), name)) from None


def screened(store: Store, batch: TicketBatch) -> TicketBatch:
    """Someone is there to mend it, so a ticket that could count for no tank is handed back."""
    if not (count := len(batch.tickets) + len(batch.rejected)):
        raise UserError("there are no tickets in it")
    if count > MOST_TICKETS:
        raise UserError(f"these are more than {MOST_TICKETS:,} tickets; enter them in parts")
    places = set(places_of(store))
    with store.reading() as connection:
        known = set(tickets.histories(connection, {one.id for one in batch.tickets if one.is_cancelled}))
        known |= set(refusals.standing(connection))
    kept: list[Ticket] = []
    strays, void = [], []
    for one in batch.tickets:
        if one.is_cancelled and one.id not in known:
            reason = "its quantity is zero, and there is no such ticket to cancel"
            void.append(Unreadable(f"ticket {one.id}", reason, ""))
        elif one.is_cancelled or {one.origin, one.destination} & places:
            kept.append(one)
            known.add(one.id)
        else:
            strays.append(one)
    return TicketBatch(kept, [*batch.rejected, *naming_no_tank(strays, places), *void])


def unless_all_rejected(outcome: EnteredView) -> EnteredView:
    if outcome.entered or outcome.corrected or outcome.unchanged:
        return outcome
    reasons = [f"{row.where}: {row.reason}" for row in outcome.rejected]
    more = ["and more"] * (len(reasons) > _SHOWN_REASONS)
    raise UserError("\n  ".join(["nothing was entered", *reasons[:_SHOWN_REASONS], *more]))


def ticket_versions(store: Store, number: str) -> list[TicketVersionView]:
    """In the order of arrival."""
    settings_of(store.site)
    with store.reading() as connection:
        versions = tickets.versions_of(connection, number)
    if not versions:
        raise NotFound(f"there is no ticket {number[:300]!r}")
    counting = [one.serial for posted, one in with_postings(v.ticket for v in versions) if posted <= now()]
    return [
        TicketVersionView.model_validate(
            vars(version.ticket)
            | {"version": place, "in_force": [version.ticket.serial] == counting[-1:]}
            | {"cancelled": version.ticket.is_cancelled, "entered": version.entered}
            | {"source": version.source or None, "who": version.entered_by or None}
        )
        for place, version in enumerate(versions, 1)
    ]
