"""The pages that operators look at."""

from collections import Counter
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from monitor.alerts.registry import ADOPTABLE, LOSSES, KindName, is_about_asset
from monitor.clock import HOUR
from monitor.operations import assets, health, incidents, records, tanks
from monitor.operations.movements.listing import held_up_tickets, movements_during, pending_movements
from monitor.operations.register import register_of
from monitor.operations.views.incidents import IncidentView
from monitor.store.database import now
from monitor.store.operators.handling import Selection
from monitor.web import corrections, plots
from monitor.web.glance import glances
from monitor.web.parameters import ROWS_PER_PAGE, Start, TheStore
from monitor.web.rendering import link, page

router = APIRouter()
TILES_PER_PAGE, _MOST_URGENT, _RECENT = 1000, 8, 20
_USUAL_SHELVING = 8 * HOUR


@router.get("/")
def overview(request: Request, store: TheStore, q: str = "", start: Start = 0) -> Response:
    on_show = incidents.list_incidents(store)
    every = [asset for asset in assets.list_assets(store, on_show) if asset.retired is None]
    found = [asset for asset in every if q.strip().casefold() in asset.name.casefold()]
    active = [incident for incident in on_show if incident.needs_attention]
    pending = pending_movements(store)
    return page(
        request,
        "overview.html",
        q=q,
        assets=every,
        register=register_of(store, _MOST_URGENT),
        tiles=glances(store, found[start : start + TILES_PER_PAGE]),
        paging=(start, TILES_PER_PAGE, len(found) > start + TILES_PER_PAGE),
        pending=pending,
        pending_on=Counter(tank for movement in pending for tank in movement.tanks),
        urgent=[one for place, one in enumerate(active) if place < _MOST_URGENT or _is_never_cut_off(one)],
        active=len(active),
        unseen=sum(incident.acknowledged is None for incident in active),
        shelved=sum(incident.state == "shelved" for incident in on_show),
        suppressed=sum(incident.suppressed for incident in on_show),
        held_up=held_up_tickets(store),
    )


@router.get("/line")
def line(request: Request) -> Response:
    return page(request, "line.html")


def _is_never_cut_off(incident: IncidentView) -> bool:
    """Acknowledging a leak does not stop it."""
    return incident.cleared is None and (incident.kind in LOSSES or incident.priority == "high")


@router.get("/asset")
def asset(
    request: Request,
    store: TheStore,
    name: str,
    length: str = "",
    end: Annotated[int | None, Query(gt=-(2**55), lt=2**55)] = None,
) -> Response:
    if name in store.site.groups:
        return RedirectResponse(link("/movements", asset=name), 303)
    record = assets.stored_asset(store, name)
    lengths, usual = plots.lengths_for(store.site, record)
    length = length if length in lengths else usual
    end = record.last_time if end is None else min(end, record.last_time)
    return page(
        request,
        "asset.html",
        tile=glances(store, [assets.one_asset(store, name)])[0],
        tank=tanks.one_tank(store, record) if store.site.inventory_of(name) else None,
        timed_warmup=not isinstance(store.site.model_of(name).warmup, int),
        plot=plots.plot_until(store, record, end, plots.LENGTHS[length]),
        window={"lengths": lengths, "length": length, "start": end - plots.LENGTHS[length], "end": end},
        incidents=assets.incidents_on(store, name, "cleared", _RECENT),
        pending=pending_movements(store, name),
        trail=records.audit_trail(store, asset=name, limit=_RECENT),
        **corrections.page_values(store, name, _RECENT),
    )


@router.get("/incidents")
def incident_list(
    request: Request,
    store: TheStore,
    show: Selection = "on_show",
    asset: str = "",
    search: str = "",
    kind: KindName | Literal[""] = "",
    start: Start = 0,
) -> Response:
    found = incidents.list_incidents(
        store,
        show,
        asset=asset or None,
        search=search,
        kind=kind or None,
        limit=ROWS_PER_PAGE + 1,
        offset=start,
    )
    return page(
        request,
        "incidents.html",
        incidents=found[:ROWS_PER_PAGE],
        chosen={"show": show, "asset": asset, "search": search, "kind": kind},
        paging=(start, ROWS_PER_PAGE, len(found) > ROWS_PER_PAGE),
    )


@router.get("/incidents/{key}")
def incident(request: Request, store: TheStore, key: str) -> Response:
    view = incidents.one_incident(store, key)
    stored = store.incident(key)
    record = store.asset(view.asset) if is_about_asset(view.kind, view.priority) else None
    key_readings = view.assessment.key_readings if view.assessment else []
    return page(
        request,
        "incident.html",
        incident=view,
        has_asset=record is not None,
        plot=record and stored and plots.plot_around(store, record, stored, key_readings),
        movements=movements_during(store, view)[:_RECENT],
        adoptable=view.kind in ADOPTABLE,
        shelve_until=now() + _USUAL_SHELVING,
        trail=records.audit_trail(store, incident=key),
    )


@router.get("/verdicts")
def verdicts(request: Request, store: TheStore, start: Start = 0) -> Response:
    given = records.list_verdicts(store)
    return page(
        request,
        "verdicts.html",
        verdicts=given[start : start + ROWS_PER_PAGE],
        real=sum(verdict.real for verdict in given),
        total=len(given),
        learning=records.learning(store),
        paging=(start, ROWS_PER_PAGE, len(given) > start + ROWS_PER_PAGE),
    )


@router.get("/system")
def system(request: Request, store: TheStore) -> Response:
    return page(request, "system.html", system=health.system(store), stuck_before=now() - health.STUCK)
