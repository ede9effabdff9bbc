"""Reconciliation reports, made on demand from the store."""

from datetime import date
from typing import Annotated, get_args

from fastapi import APIRouter, Query, Request, Response

from monitor.config.notifications import PeriodKind
from monitor.reporting.reconciliation.delivery import file_stem
from monitor.reporting.reconciliation.formats import as_csv, page_values
from monitor.reporting.reconciliation.on_demand import report_on
from monitor.reporting.reconciliation.periods import Period
from monitor.store.database import now
from monitor.web.api import Problem
from monitor.web.rendering import TheStore, link, page

router = APIRouter()
api_router = APIRouter(prefix="/api/v1", responses={"4XX": {"model": Problem}})
DayQuery = Annotated[
    date | None, Query(description="Any day of the period; by default the last complete one.")
]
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
        periods[kind] = listed = [Period.at(kind, last, store.site.zone)]
        while len(listed) < _LISTED and listed[-1].start > first:
            listed.append(listed[-1].previous())
    return page(request, "reports.html", periods=periods, last=last)


@router.get("/report")
def as_page(request: Request, store: TheStore, period: PeriodKind, day: DayQuery = None) -> Response:
    report = report_on(store, period, day)
    start, end = report.period.start, report.period.end
    lasts = {asset.name: asset.last_time for asset in store.assets()}
    length = "7 days" if period == "daily" else "30 days"
    return page(
        request,
        "period.html",
        **page_values(report),
        frame="layout.html",
        asset_url=lambda name: link("/asset", name=name, length=length, end=end),
        has_earlier=any(len(store.before(tank.asset, start)) for tank in report.tanks),
        has_later=any(lasts[tank.asset] > end for tank in report.tanks),
    )


@api_router.get("/report", response_class=CsvResponse)
def reconciliation_report(store: TheStore, period: PeriodKind, day: DayQuery = None) -> Response:
    """Every tank's stock, reconciled over a day or a month, as CSV."""
    report = report_on(store, period, day)
    download = f'attachment; filename="{file_stem(report)}.csv"'
    return CsvResponse(as_csv(report), headers={"Content-Disposition": download})
