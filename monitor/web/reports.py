"""Reconciliation reports, made on demand from the store, and the books of closed months."""

from datetime import date
from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Path, Query, Request, Response

from connectors.errors import UserError
from monitor.config.notifications import PeriodKind
from monitor.operations.books import RevisionView, close_month, list_revisions, one_revision
from monitor.operations.rights import require
from monitor.reporting.reconciliation.closing import draft_of, obstacle_to
from monitor.reporting.reconciliation.completeness import reported_tanks
from monitor.reporting.reconciliation.delivery import file_stem
from monitor.reporting.reconciliation.formats import as_csv, page_values
from monitor.reporting.reconciliation.on_demand import report_on
from monitor.reporting.reconciliation.periods import Period, month_named
from monitor.reporting.reconciliation.revising import stored_statement
from monitor.reporting.reconciliation.statement import Statement
from monitor.reporting.reconciliation.workbook import as_xlsx
from monitor.store.database import now
from monitor.store.store import Store
from monitor.web.downloads import BomQuery, csv_download, download
from monitor.web.parameters import UNSIGNED, Acting, Signed, Text, TheStore, operator_of, role_of
from monitor.web.rendering import done, link, page

router = APIRouter()
api_router = APIRouter()
DayQuery = Annotated[
    date | None, Query(description="Any day of the period; by default the last complete one.")
]
RevisionQuery = Annotated[
    int | None, Query(description="This revision of a closed month, in place of the figures as they stand.")
]
Month = Annotated[str, Path(description="Such as 2025-03.")]
_LISTED = 12
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


class CsvResponse(Response):
    media_type = "text/csv"


@router.get("/reports")
def recent(request: Request, store: TheStore) -> Response:
    tanks = reported_tanks(store)
    last = max((tank.last_time for tank in tanks), default=now())
    firsts = (store.series(tank.name, limit=1).readings.times.tolist() for tank in tanks[:_LISTED])
    first = min((time for times in firsts for time in times), default=last)
    periods: dict[PeriodKind, list[Period]] = {}
    for kind in get_args(PeriodKind) if tanks else ():
        periods[kind] = listed = [Period.at(kind, last, store.site.zone)]
        while len(listed) < _LISTED and listed[-1].start > first:
            listed.append(listed[-1].previous())
    latest = {revision.month: revision for revision in list_revisions(store)}
    return page(request, "reports.html", periods=periods, last=last, closed=latest)


def _statement(store: Store, kind: PeriodKind, day: date | None, revision: int | None) -> Statement:
    if revision is None:
        return report_on(store, kind, day)
    if kind != "monthly" or day is None:
        raise UserError("a revision belongs to a month; give period=monthly and a day in it")
    return stored_statement(
        store, one_revision(store, Period.holding(kind, day, store.site.zone).label, revision)
    )


@router.get("/report")
def as_page(
    request: Request,
    store: TheStore,
    period: PeriodKind,
    day: DayQuery = None,
    revision: RevisionQuery = None,
) -> Response:
    statement = _statement(store, period, day, revision)
    start, end = statement.period.start, statement.period.end
    tanks = {tank for line in statement.lines for tank in line["tanks"]}
    length = "7 days" if period == "daily" else "30 days"
    revisions = list_revisions(store, statement.period.label)
    return page(
        request,
        "period.html",
        **page_values(statement),
        frame="layout.html",
        asset_url=lambda name: store.site.console.root + link("/asset", name=name, length=length, end=end),
        has_earlier=any(len(store.before(tank, start)) for tank in tanks),
        has_later=any(asset.last_time > end for asset in store.assets() if asset.name in tanks),
        revisions=revisions,
        obstacle=obstacle_to(store, statement) if period == "monthly" and not revisions else None,
    )


@router.post("/books/{month}/close")
def close_on_page(store: TheStore, operator: Acting, month: str, note: Text = "") -> Response:
    require(operator.role, "close_month")
    day = month_named(month)
    revision = close_month(operator, draft_of(store, day), note)
    books = link("/report", period="monthly", day=day, revision=revision.number)
    return done(f"{month} is closed, and its books are revision {revision.number}.", books)


@api_router.get(
    "/report",
    response_class=CsvResponse,
    responses={200: {"content": {_XLSX: {"schema": {"type": "string", "format": "binary"}}}}},
)
def reconciliation_report(
    store: TheStore,
    period: PeriodKind,
    day: DayQuery = None,
    revision: RevisionQuery = None,
    form: Annotated[Literal["csv", "xlsx"], Query(alias="format")] = "csv",
    bom: BomQuery = False,
) -> Response:
    """Every tank's stock, reconciled over a day or a month, as CSV or as a workbook."""
    statement = _statement(store, period, day, revision)
    stem = file_stem(statement.period, statement.revision)
    if form == "xlsx":
        return download(as_xlsx(statement), f"{stem}.xlsx", _XLSX)
    return csv_download(as_csv(statement), stem, bom)


@api_router.get("/books")
def revisions_of_closed_months(store: TheStore) -> list[RevisionView]:
    """Every revision of every closed month, oldest first. `/report` gives the figures of each."""
    return [RevisionView.model_validate(revision) for revision in list_revisions(store)]


@api_router.post("/books/{month}/close")
def close_books(request: Request, store: TheStore, month: Month, body: Signed = UNSIGNED) -> RevisionView:
    """Close a month that is over and settled. This stores revision 1, and cannot be undone."""
    require(role_of(request), "close_month")
    operator = operator_of(request, body.who, "api")
    return RevisionView.model_validate(close_month(operator, draft_of(store, month_named(month)), body.note))
