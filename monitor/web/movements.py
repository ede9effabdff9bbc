"""The page of movements, a ticket's page, and their forms."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile

from monitor.clock import DAY, to_datetime
from monitor.config.site import Site
from monitor.config.units import from_metric
from monitor.inventory.matching.movements import MovementState, count_states
from monitor.inventory.matching.parties import totals_by_party
from monitor.operations.movements import entry
from monitor.operations.movements.listing import list_movements, places_of, settings_of
from monitor.operations.rights import require
from monitor.operations.times import entered
from monitor.operations.views.movements import TicketVersionView
from monitor.operations.wording import ACTION_NAMES
from monitor.store.operators.audit import Action
from monitor.web.parameters import ROWS_PER_PAGE, Acting, Start, Text, TheStore, name_of
from monitor.web.rendering import done, link, page

router = APIRouter()
_MOST_PARTIES, _MOST_REJECTED = 100, 1000
# A ticket is looked for in the movements that end this soon after it.
_REACH = 31 * DAY
_ACTIONS: dict[str, Action] = {"add": "enter_ticket", "correct": "correct_ticket", "cancel": "cancel_ticket"}


@router.get("/movements")
def movement_list(
    request: Request,
    store: TheStore,
    asset: str = "",
    state: MovementState | Literal[""] = "",
    start: str = "",
    end: str = "",
    first: Start = 0,
) -> Response:
    period = (entered(text, store.site) if text else None for text in (start, end))
    listing = list_movements(store, asset or None, *period)
    found, sources = listing.in_state(state or None), {source.name for source in store.site.ticket_sources}
    return page(
        request,
        "movements.html",
        listing=listing,
        movements=found[first : first + ROWS_PER_PAGE],
        paging=(first, ROWS_PER_PAGE, len(found) > first + ROWS_PER_PAGE),
        states=count_states(listing.movements),
        totals=totals_by_party(listing.movements)[:_MOST_PARTIES],
        chosen={"asset": asset, "state": state, "start": start, "end": end},
        places=places_of(store),
        rejected=[row for row in store.rejected() if row.source in sources],
    )


@router.get("/tickets")
def new_ticket(request: Request, store: TheStore) -> Response:
    site = store.site
    return page(
        request,
        "tickets.html",
        columns=list(settings_of(site).columns().values()),
        places=places_of(store),
        largest=entry.LARGEST_UPLOAD >> 20,
    )


@router.get("/ticket")
def ticket(request: Request, store: TheStore, id: str) -> Response:
    versions = entry.ticket_versions(store, id)
    current = next((version for version in versions if version.in_force), versions[-1])
    places = places_of(store)
    ends = [place for place in (current.origin, current.destination) if place in places]
    found = {
        (movement.asset, movement.start): movement
        for place in ends
        for movement in list_movements(store, place, current.end, current.end + _REACH).movements
        if id in movement.tickets
    }
    return page(
        request,
        "ticket.html",
        versions=versions,
        current=current,
        typed=_as_typed(current, store.site),
        places=places,
        movements=list(found.values()),
    )


def _as_typed(version: TicketVersionView, site: Site) -> dict[str, str]:
    """What gives the same ticket again."""

    def on_the_clock(time: int) -> str:
        moment = to_datetime(time).astimezone(site.zone)
        is_repeated = moment.utcoffset() != moment.replace(fold=1 - moment.fold).utcoffset()
        return moment.isoformat(" ") if is_repeated else f"{moment:%Y-%m-%d %H:%M:%S}".removesuffix(":00")

    amount, unit = version.volume_m3 or 0.0, str(site.units.volume_unit)
    density = ""
    if version.mass_t:
        amount, unit = version.mass_t, site.units.mass_unit
        density = f"{1000 * amount / version.volume_m3:.6g} kg/m3" if version.volume_m3 else ""
    times = {"start": on_the_clock(version.start), "end": on_the_clock(version.end)}
    ends = {"from": version.origin, "to": version.destination, "party": version.party}
    return times | ends | {"quantity": f"{from_metric(amount, unit):.10g}", "unit": unit, "density": density}


def _typed(
    id: Text = "",
    start: Text = "",
    end: Text = "",
    origin: Annotated[str, Form(alias="from")] = "",
    to: Text = "",
    quantity: Text = "",
    unit: Text = "",
    density: Text = "",
    party: Text = "",
) -> dict[str, str]:
    where = {"id": id, "start": start, "end": end, "from": origin, "to": to, "party": party}
    return where | {"quantity": quantity, "unit": unit, "density": density}


@router.post("/tickets")
def save_ticket(
    store: TheStore,
    operator: Acting,
    values: Annotated[dict[str, str], Depends(_typed)],
    do: Annotated[Literal["add", "correct", "cancel"], Form()],
    note: Text = "",
) -> Response:
    require(operator.role, _ACTIONS[do])
    batch = entry.typed(store.site, {"id": values["id"], "quantity": "0"} if do == "cancel" else values)
    outcome = entry.unless_all_rejected(operator.enter_tickets(batch, note, only_new=do == "add"))
    number = batch.tickets[0].id
    what = "Ticket unchanged" if outcome.unchanged else ACTION_NAMES[_ACTIONS[do]]
    return done(f"{what}: {number}.", link("/ticket", id=number))


@router.post("/tickets/import")
def upload_tickets(request: Request, store: TheStore, operator: Acting, file: UploadFile) -> Response:
    name = name_of(file)
    outcome = operator.enter_tickets(entry.uploaded(store.site, file.file, name), name)
    return page(request, "uploaded.html", name=name, outcome=outcome, most=_MOST_REJECTED)
