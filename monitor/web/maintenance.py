"""The pages and routes of maintenance."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BaseModel, ConfigDict

from monitor.clock import HOUR
from monitor.operations import assets, incidents, maintenance
from monitor.operations.times import entered
from monitor.operations.views.incidents import MaintenanceView
from monitor.operations.windows import list_windows, one_window
from monitor.operations.wording import window_outcome
from monitor.store.database import now
from monitor.web.parameters import NOBODY, UNSIGNED, Acting, Signed, Text, TheStore, operator_of
from monitor.web.rendering import done, link, page

router = APIRouter()
api_router = APIRouter()
_USUAL_LENGTH, _MOST_ROWS = 8 * HOUR, 50


class MaintenancePlan(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    asset: str
    """An asset or a group."""
    start: datetime | None = None
    """By default now, and never in the past."""
    end: datetime
    """At most 31 days after the start, or 366 if it is out of service."""
    reason: str
    out_of_service: bool = False
    """Its stock is not judged meanwhile, and its books start anew afterwards."""
    who: str = NOBODY
    """The name for the audit trail. A login overrides it."""


@api_router.get("/maintenance")
def list_maintenance(
    store: TheStore, asset: str | None = None, limit: Annotated[int, Query(ge=0, le=10_000)] = 100
) -> list[MaintenanceView]:
    """All active and planned windows by their start, then the latest `limit` of those that are over."""
    return list_windows(store, asset, limit)


@api_router.post("/maintenance")
def plan_maintenance(request: Request, store: TheStore, body: MaintenancePlan) -> MaintenanceView:
    """Suppress what is raised on an asset or a group for a time, or take it out of service."""
    start, end = entered(body.start, store.site) if body.start else None, entered(body.end, store.site)
    operator = operator_of(request, body.who, "api")
    return maintenance.plan(operator, body.asset, start, end, body.reason, out_of_service=body.out_of_service)


@api_router.post("/maintenance/{id}/end")
def end_maintenance(request: Request, id: int, body: Signed = UNSIGNED) -> MaintenanceView:
    """End an active window now, which returns its assets to service, or cancel a planned one."""
    return maintenance.end(operator_of(request, body.who, "api"), id, body.note)


@router.get("/maintenance")
def windows(request: Request, store: TheStore, asset: str = "") -> Response:
    found = list_windows(store, asset or None, _MOST_ROWS)
    if asset:
        suppressed = assets.incidents_on(store, asset, "suppressed", _MOST_ROWS)
    else:
        suppressed = incidents.list_incidents(store, "suppressed", limit=_MOST_ROWS)
    return page(
        request,
        "maintenance.html",
        asset=asset,
        names=[*store.site.groups, *(one.name for one in store.assets() if one.retired is None)],
        usual_end=now() + _USUAL_LENGTH,
        current=[one for one in found if one.state in ("active", "planned")],
        past=[one for one in found if one.state in ("ended", "cancelled")],
        suppressed=suppressed,
    )


@router.get("/maintenance/{number}")
def window(request: Request, store: TheStore, number: int) -> Response:
    view = one_window(store, number)
    return page(request, "maintenance_window.html", window=view, raised=incidents.raised_in(store, number))


@router.post("/maintenance")
def plan(
    store: TheStore,
    operator: Acting,
    asset: Text,
    end: Text,
    start: Text = "",
    reason: Text = "",
    out_of_service: Annotated[bool, Form()] = False,
    shown: str = "",
) -> Response:
    first, last = entered(start, store.site) if start else None, entered(end, store.site)
    planned = maintenance.plan(operator, asset, first, last, reason, out_of_service=out_of_service)
    return done(window_outcome(planned, store.site), link("/maintenance", asset=shown))


@router.post("/maintenance/{number}")
def end(store: TheStore, operator: Acting, number: int, note: Text = "") -> Response:
    return done(window_outcome(maintenance.end(operator, number, note), store.site), f"/maintenance/{number}")
