"""How a route answers: with a page, with the confirmation of an action, or with a problem."""

from collections.abc import Mapping
from datetime import datetime
from functools import partial
from importlib.metadata import version
from urllib.parse import quote, unquote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from jinja2 import Environment

from monitor.alerts.wording import evidence_unit, reference_of
from monitor.clock import in_words, to_datetime
from monitor.config.site import Site
from monitor.operations.health import failing_sources, stuck_channels
from monitor.operations.incidents import newest_alarms
from monitor.operations.operator import LONGEST_NAME, LONGEST_NOTE
from monitor.operations.rights import may
from monitor.operations.wording import (
    ACTION_NAMES,
    amended_in_words,
    condition,
    entered_in_words,
    outlook,
    quantity_in_words,
    room_in_words,
    share_in_words,
    state_in_words,
    unjudged_in_words,
)
from monitor.reporting.charts.pages import environment
from monitor.store.database import now
from monitor.store.room import room_of
from monitor.web.parameters import role_of, store_of, user_of

_FOR_PROGRAMS = ("/api/", "/openapi.json", "/metrics")
# A confirmation travels in a cookie, as anyone could write one into a link. A cookie holds 4,096 bytes,
# and a character takes up to 12.
_CONFIRMATION, _LONGEST_CONFIRMATION, _CONFIRM_WITHIN_S = "tankwatch_done", 300, 60
_ALARMS_NAMED = 4


def link(path: str, **query: object) -> str:
    given = {key: value for key, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def templates(site: Site, label: str) -> Environment:
    zone = site.zone

    def wall_clock(time: int) -> datetime:
        return to_datetime(time).astimezone(zone)

    pages = environment(zone, site.units, "monitor.web", "monitor.reporting.reconciliation")
    pages.filters.update(
        ago=lambda time: f"{in_words(max(now() - time, 0))} ago",
        wall_clock=wall_clock,
        state_in_words=state_in_words,
        condition=condition,
        outlook=outlook,
        entered_in_words=entered_in_words,
        quantity_in_words=partial(quantity_in_words, units=site.units),
        unjudged_in_words=unjudged_in_words,
        amended_in_words=amended_in_words,
        room_in_words=room_in_words,
        share_in_words=share_in_words,
    )
    pages.globals.update(
        root=site.console.root,
        link=lambda path, **query: site.console.root + link(path, **query),
        label=label,
        site_name=site.name,
        takes_tickets=site.movements is not None,
        groups=site.groups,
        pool_of=site.pool_of,
        unit_of=site.unit_of,
        evidence_unit=partial(evidence_unit, site),
        reference_of=partial(reference_of, site),
        version=version("tankwatch"),
        action_names=ACTION_NAMES,
        longest={"name": LONGEST_NAME, "note": LONGEST_NOTE},
    )
    return pages


def _store_warning(request: Request) -> str | None:
    """Needs no query, so that it shows when the store does not answer. Only a daemon tries to write."""
    state, database = request.app.state, store_of(request).database
    if (writing := getattr(state, "store_trouble", None)) and writing.error:
        return f"No tank is being watched: {writing.error}"
    return room_of(database).problem if database.file else None


def page(request: Request, template: str, status: int = 200, **values: object) -> HTMLResponse:
    found, role = request.app.state.templates.get_template(template), role_of(request)
    # Nobody would see it in what console.js fetches, perhaps for another tab.
    confirmation = "" if "x-requested-with" in request.headers else request.cookies.get(_CONFIRMATION, "")
    if user_of(request) or not request.app.state.logins:
        values["store_warning"] = _store_warning(request)
        # A refusal must not wait for the store, which may be its cause.
        if status == 200:
            store = store_of(request)
            values["alarm_line"] = newest_alarms(store, _ALARMS_NAMED)
            values |= {"failing": failing_sources(store), "stuck": stuck_channels(store)}
    values |= {"request": request, "user": user_of(request)}
    values |= {"own_role": role, "may": partial(may, role), "confirmation": unquote(confirmation)}
    response = HTMLResponse(found.render(now=now(), **values), status)
    if confirmation:
        response.delete_cookie(_CONFIRMATION)
    return response


def done(confirmation: str, address: str) -> Response:
    """How an action ends: on the page at `address`, which says once what was done."""
    if len(confirmation) > _LONGEST_CONFIRMATION:
        confirmation = confirmation[: _LONGEST_CONFIRMATION - 1] + "…"
    response = RedirectResponse(address, 303)
    text = quote(confirmation, safe="", errors="replace")
    response.set_cookie(_CONFIRMATION, text, _CONFIRM_WITHIN_S, httponly=True, samesite="strict")
    return response


def is_for_programs(request: Request) -> bool:
    return str(request.scope["path"]).startswith(_FOR_PROGRAMS)


def problem(
    request: Request, status: int, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    if is_for_programs(request):
        return JSONResponse({"detail": message}, status, headers)
    response = page(request, "problem.html", status, message=message)
    response.headers.update(headers or {})
    return response
