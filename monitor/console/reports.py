"""Reconciliation reports, made on demand from the store."""

from datetime import date
from typing import Annotated, get_args
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from monitor.config.notifications import PeriodKind
from monitor.console.api import Problem
from monitor.console.rendering import TheStore, page
from monitor.reports.formats import as_csv, as_html
from monitor.reports.on_demand import report_on
from monitor.reports.periods import Period
from monitor.store.database import now

router = APIRouter()
api_router = APIRouter(prefix="/api/v1", responses={"4XX": {"model": Problem}})
Day = Annotated[date | None, Query(description="Any day of the period; by default the last complete one.")]
_LISTED = 12


class CsvResponse(Response):
    media_type = "text/csv"


@router.get("/reports")
def recent(request: Request, store: TheStore) -> Response:
    tanks = [asset for asset in store.assets() if store.site.inventory_of(asset.name)]
    last = max((tank.last_time for tank in tanks), default=now())
    firsts = (store.series(tank.name, limit=1).readings.times.tolist() for tank in tanks[:_LISTED])
    first = min((time for times in firsts for time in times), default=last)
    periods: dict[PeriodKind, list[Period]] = {}
    for kind in get_args(PeriodKind) if tanks else ():
        periods[kind] = listed = [Period.at(kind, last, ZoneInfo(store.site.readings.timezone))]
        while len(listed) < _LISTED and listed[-1].start > first:
            listed.append(listed[-1].previous())
    return page(request, "reports.html", periods=periods, last=last)


@router.get("/report")
def as_page(store: TheStore, period: PeriodKind, day: Day = None) -> Response:
    return HTMLResponse(as_html(report_on(store, period, day)))


@api_router.get("/report", response_class=CsvResponse)
def reconciliation_report(store: TheStore, period: PeriodKind, day: Day = None) -> Response:
    """Every tank's stock, reconciled over a day or a month, as CSV."""
    report = report_on(store, period, day)
    download = f'attachment; filename="{period}-{report.period.label}.csv"'
    return CsvResponse(as_csv(report), headers={"Content-Disposition": download})
