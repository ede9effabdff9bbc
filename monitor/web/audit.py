"""The audit trail with its filters, as a page and in the API."""

from datetime import datetime
from typing import Literal

from fastapi import APIRouter, Request, Response

from monitor.operations import records
from monitor.operations.spans import entered_span
from monitor.operations.views.audit import AuditView
from monitor.store.operators.audit import Action
from monitor.web.parameters import ROWS_PER_PAGE, LimitQuery, Offset, Start, TheStore
from monitor.web.rendering import page

router = APIRouter()
api_router = APIRouter()


@router.get("/audit")
def audit(
    request: Request,
    store: TheStore,
    search: str = "",
    who: str = "",
    action: Action | Literal[""] = "",
    incident: str = "",
    start: str = "",
    end: str = "",
    offset: Start = 0,
) -> Response:
    trail = records.audit_trail(
        store,
        incident=incident,
        search=search,
        who=who,
        action=action or None,
        start=start,
        end=end,
        limit=ROWS_PER_PAGE + 1,
        offset=offset,
    )
    return page(
        request,
        "audit.html",
        trail=trail[:ROWS_PER_PAGE],
        span=dict(zip(("start", "end"), entered_span(start, end, store.site), strict=True)),
        people=records.people_in_trail(store),
        chosen={
            "search": search,
            "who": who,
            "action": action,
            "incident": incident,
            "start": start,
            "end": end,
        },
        paging=(offset, ROWS_PER_PAGE, len(trail) > ROWS_PER_PAGE),
    )


@api_router.get("/audit")
def audit_trail(
    store: TheStore,
    asset: str | None = None,
    incident: str | None = None,
    search: str = "",
    who: str = "",
    action: Action | None = None,
    start: datetime | None = None,
    end: datetime | None = None,
    limit: LimitQuery = 1000,
    offset: Offset = 0,
) -> list[AuditView]:
    """Who did what, newest first. `asset` is a whole name, and `search` a part of one in any case."""
    return records.audit_trail(
        store,
        asset=asset,
        incident=incident,
        search=search,
        who=who,
        action=action,
        start=start,
        end=end,
        limit=limit,
        offset=offset,
    )
