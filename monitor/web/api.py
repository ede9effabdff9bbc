"""The console's data and actions.

Times are ISO 8601: in UTC when returned, and in the site's zone when given without one.
Where the site has `console.users`, send a token as Bearer, or log in by HTTP Basic.
Within `/api/v1`, nothing is renamed or removed.
"""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response, UploadFile
from pydantic import Field

from monitor.alerts.registry import KindName
from monitor.operations import assets, health, incidents, past_events, records, tanks
from monitor.operations.operator import ReportedEvent, check_event
from monitor.operations.times import entered
from monitor.operations.views.assets import AssetView, ReadingView
from monitor.operations.views.incidents import IncidentView, VerdictView
from monitor.operations.views.system import SystemView
from monitor.operations.views.tanks import TankView
from monitor.store.operators.handling import Selection
from monitor.web.parameters import (
    NOBODY,
    UNSIGNED,
    LimitQuery,
    Offset,
    Signed,
    TheStore,
    name_of,
    operator_of,
)


class Chosen(Signed):
    ids: Annotated[list[str], Field(max_length=1000)]


class Shelving(Signed):
    until: datetime


class Judgement(Signed):
    real: bool


class Window(Signed):
    asset: str
    start: datetime
    end: datetime
    real: bool = True


api_router = APIRouter()


@api_router.get("/assets")
def list_assets(store: TheStore, name: str | None = None) -> list[AssetView]:
    """Every asset that is not on probation, worst first, or the one with this name."""
    return assets.list_assets(store) if name is None else [assets.one_asset(store, name)]


@api_router.get("/tank")
def get_tank(store: TheStore, name: str) -> TankView:
    """What a tank's balance has learned, and the recent movements that someone should confirm."""
    return tanks.one_tank(store, assets.stored_asset(store, name))


@api_router.get("/readings")
def list_readings(
    store: TheStore,
    asset: str,
    start: datetime | None = None,
    end: datetime | None = None,
    limit: LimitQuery = 1000,
) -> list[ReadingView]:
    """Oldest first: the first `limit` from `start` on, or without `start` the last ones before `end`."""
    first, last = (None if moment is None else entered(moment, store.site) for moment in (start, end))
    return assets.list_readings(store, asset, first, last, limit)


@api_router.get("/incidents")
def list_incidents(
    store: TheStore,
    show: Selection = "on_show",
    asset: str | None = None,
    kind: KindName | None = None,
    search: Annotated[str, Query(description="Part of the asset's name, in any case.")] = "",
    limit: LimitQuery = 1000,
    offset: Offset = 0,
) -> list[IncidentView]:
    """Those on show come worst first, and any other selection newest first."""
    return incidents.list_incidents(
        store, show, asset=asset, kind=kind, search=search, limit=limit, offset=offset
    )


@api_router.get("/incidents/{id}")
def get_incident(store: TheStore, id: str) -> IncidentView:
    """One incident, open or cleared."""
    return incidents.one_incident(store, id)


@api_router.post("/incidents/acknowledge", status_code=204)
def acknowledge_many(request: Request, body: Chosen) -> None:
    """Acknowledge all of these, or none if one is unknown."""
    operator_of(request, body.who, "api").acknowledge(body.ids, body.note)


@api_router.post("/incidents/{id}/acknowledge")
def acknowledge(request: Request, store: TheStore, id: str, body: Signed = UNSIGNED) -> IncidentView:
    """Say that someone has seen it. A cleared loss then leaves the overview."""
    operator_of(request, body.who, "api").acknowledge([id], body.note)
    return incidents.one_incident(store, id)


@api_router.post("/incidents/{id}/shelve")
def shelve(request: Request, store: TheStore, id: str, body: Shelving) -> IncidentView:
    """Set an open incident aside, for 31 days at most."""
    operator_of(request, body.who, "api").shelve(id, entered(body.until, store.site), body.note)
    return incidents.one_incident(store, id)


@api_router.post("/incidents/{id}/unshelve")
def unshelve(request: Request, store: TheStore, id: str, body: Signed = UNSIGNED) -> IncidentView:
    """End the shelving early."""
    operator_of(request, body.who, "api").unshelve(id, body.note)
    return incidents.one_incident(store, id)


@api_router.post("/incidents/{id}/accept")
def accept(request: Request, store: TheStore, id: str, body: Signed = UNSIGNED) -> IncidentView:
    """Make an open `setting_change`, `unusual_state` or `outlier` the new normal.

    On an asset's `silence`, it takes the asset out of service until its next reading.
    """
    operator_of(request, body.who, "api").accept(id, body.note)
    return incidents.one_incident(store, id)


@api_router.post("/incidents/{id}/verdict")
def judge_incident(request: Request, store: TheStore, id: str, body: Judgement) -> IncidentView:
    """Mark it as real or false, in place of any earlier verdict."""
    operator_of(request, body.who, "api").mark(id, body.real, body.note)
    return incidents.one_incident(store, id)


@api_router.get("/verdicts")
def list_verdicts(store: TheStore, asset: str | None = None) -> list[VerdictView]:
    """The verdicts in force, newest first."""
    return records.list_verdicts(store, asset)


@api_router.post("/verdicts")
def judge_window(request: Request, store: TheStore, body: Window) -> VerdictView:
    """Give a verdict on any window of an asset, such as an event that raised no incident."""
    start, end = entered(body.start, store.site), entered(body.end, store.site)
    event = check_event(store, ReportedEvent(body.asset, start, end, body.real, body.note))
    return operator_of(request, body.who, "api").report([event])[0]


@api_router.post("/verdicts/import")
def import_verdicts(
    request: Request,
    response: Response,
    file: UploadFile,
    date_order: Literal["dmy", "mdy"] | None = None,
    who: str = NOBODY,
) -> list[VerdictView]:
    """Take every row or none, from a table of `asset`, `start`, `end`, `verdict` and `note`.

    The answer has the verdicts now in force on its windows. What was withdrawn or replaced is not brought
    back. The header `Import-Counts` reads `new=2, changed=0, unchanged=5, left_withdrawn=1, left_changed=0`.
    """
    operator = operator_of(request, who, "api")
    imported = past_events.import_events(operator, file.file, name_of(file), date_order)
    response.headers["Import-Counts"] = ", ".join(f"{key}={n}" for key, n in imported.counts.items())
    return imported.verdicts


@api_router.post("/verdicts/{id}/withdraw")
def withdraw_verdict(request: Request, id: int, body: Signed = UNSIGNED) -> VerdictView:
    """Take a verdict back. The audit trail keeps it."""
    return operator_of(request, body.who, "api").withdraw(id, body.note)


@api_router.get("/system")
def system(store: TheStore) -> SystemView:
    """Sources, the outbox, what was wrong with the readings, and whether the learner acts on verdicts."""
    return health.system(store)
