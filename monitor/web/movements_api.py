"""Movements and tickets under `/api/v1`."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from monitor.inventory.matching.movements import MovementState
from monitor.inventory.matching.parties import totals_by_party
from monitor.operations.movements import entry
from monitor.operations.movements.listing import Listing, list_movements
from monitor.operations.times import entered
from monitor.operations.views.movements import CounterpartyView, EnteredView, MatchView, TicketVersionView
from monitor.reporting.results.movements_table import movements_csv, totals_csv
from monitor.web.downloads import BomQuery, csv_download
from monitor.web.parameters import NOBODY, LimitQuery, Offset, Signed, TheStore, name_of, operator_of

api_router = APIRouter()
Format = Annotated[Literal["json", "csv"], Query(alias="format")]


class SentTicket(BaseModel):
    """One that lacks something is rejected with its reason, and the others go on."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, coerce_numbers_to_str=True)

    id: str | None = None
    """The same one again is a correction."""
    start: str | None = None
    end: str | None = None
    origin: str | None = Field(None, alias="from")
    to: str | None = None
    quantity: str | float | None = None
    """At the tank's reference temperature. Zero cancels the ticket, and then only `id` is needed."""
    unit: str | None = None
    """Of volume or mass. Left out, m3."""
    density: str | float | None = None
    """Of a quantity by mass, in `movements.density_unit`. Left out, the tank's own."""
    party: str | None = None
    posted: str | None = None
    """Left out, it counts from now."""


class SentTickets(Signed):
    tickets: list[SentTicket]


def _listing(
    store: TheStore, asset: str | None = None, start: datetime | None = None, end: datetime | None = None
) -> Listing:
    first, last = (None if moment is None else entered(moment, store.site) for moment in (start, end))
    return list_movements(store, asset, first, last)


Listed = Annotated[Listing, Depends(_listing)]


@api_router.get("/movements", response_model=list[MatchView])
def movements_with_their_tickets(
    listing: Listed,
    state: MovementState | None = None,
    limit: LimitQuery = 1000,
    offset: Offset = 0,
    form: Format = "json",
    bom: BomQuery = False,
) -> object:
    """Those that ended from `start` and before `end`, newest first; by default of the last 31 days or fewer.

    The CSV file has them all, oldest first.
    """
    found = listing.in_state(state)
    if form == "csv":
        return csv_download(movements_csv(found[::-1]), "movements", bom)
    return list(map(MatchView.model_validate, found[offset : offset + limit]))


@api_router.get("/counterparties", response_model=list[CounterpartyView])
def differences_by_counterparty(listing: Listed, form: Format = "json", bom: BomQuery = False) -> object:
    """The differences of those same movements, added up."""
    totals = totals_by_party(listing.movements)
    if form == "csv":
        return csv_download(totals_csv(totals), "counterparties", bom)
    return list(map(CounterpartyView.model_validate, totals))


@api_router.get("/ticket")
def ticket_versions(store: TheStore, id: str) -> list[TicketVersionView]:
    """Every version of a ticket, in the order of arrival."""
    return entry.ticket_versions(store, id)


@api_router.post("/tickets")
def enter_tickets(request: Request, store: TheStore, body: SentTickets) -> EnteredView:
    """Enter, correct or cancel one or many. The request is refused only if all of them are rejected."""
    batch = entry.sent(store.site, [ticket.model_dump(by_alias=True) for ticket in body.tickets])
    return entry.unless_all_rejected(operator_of(request, body.who, "api").enter_tickets(batch, body.note))


@api_router.post("/tickets/import")
def import_tickets(request: Request, store: TheStore, file: UploadFile, who: str = NOBODY) -> EnteredView:
    """The same from a CSV file or a workbook, with the columns that the config's `movements` names."""
    name = name_of(file)
    batch = entry.uploaded(store.site, file.file, name)
    return entry.unless_all_rejected(operator_of(request, who, "api").enter_tickets(batch, name))
