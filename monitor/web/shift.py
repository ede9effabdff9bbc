"""The shift summary and the alarm figures, as pages and in the API."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from monitor.clock import iso
from monitor.operations.shift import wording as shift_wording
from monitor.operations.shift.alarms import alarm_figures
from monitor.operations.shift.summary import shift_summary
from monitor.operations.spans import MOST_SHIFTS_BACK
from monitor.operations.views.alarms import AlarmFiguresView
from monitor.operations.views.shift import ShiftView
from monitor.web.parameters import LimitQuery, TheStore
from monitor.web.rendering import page

router = APIRouter()
api_router = APIRouter()
Back = Annotated[int, Query(ge=0, le=MOST_SHIFTS_BACK)]
_MOST_ROWS = 200


@router.get("/shift")
def shift_page(request: Request, store: TheStore, back: Back = 0, start: str = "", end: str = "") -> Response:
    shift = shift_summary(store, back, start, end, _MOST_ROWS)
    steps = None if start or end else back
    return page(request, "shift.html", shift=shift, back=steps, words=shift_wording, site=store.site, iso=iso)


@router.get("/alarms")
def alarms_page(request: Request, store: TheStore, start: str = "", end: str = "") -> Response:
    found = alarm_figures(store, start, end)
    return page(request, "alarms.html", alarms=found, words=shift_wording, site=store.site)


@api_router.get("/shift")
def get_shift(
    store: TheStore,
    back: Back = 0,
    start: datetime | None = None,
    end: datetime | None = None,
    limit: LimitQuery = 1000,
) -> ShiftView:
    """What was raised, done and left: in the present shift, in the one `back` before it, or in any span."""
    return shift_summary(store, back, start, end, limit)


@api_router.get("/alarms")
def get_alarm_figures(
    store: TheStore, start: datetime | None = None, end: datetime | None = None
) -> AlarmFiguresView:
    """The alarm figures of ISA-18.2, by default of the last 30 days."""
    return alarm_figures(store, start, end)
