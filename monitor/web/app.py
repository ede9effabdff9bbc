"""Put the console together."""

import gc
from functools import cache
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware

from connectors.errors import Unavailable, UserError
from monitor.config.site import Site
from monitor.operations.errors import Forbidden, NotApplicable, NotFound
from monitor.reporting.charts.pages import STATIC, plotly_script
from monitor.store.store import Store
from monitor.web import (
    api,
    audit,
    corrections,
    forms,
    guard,
    inventory,
    maintenance,
    movements,
    movements_api,
    pages,
    proxy,
    register,
    reports,
    shift,
    tokens,
)
from monitor.web.access import login
from monitor.web.rendering import problem, templates

_OWN = Path(__file__).with_name("static")
_STATUS: dict[type[Exception], int] = {
    Forbidden: 403,
    NotFound: 404,
    NotApplicable: 409,
    UserError: 422,
    Unavailable: 503,
}


class Problem(BaseModel):
    """401 no login, 403 wrong role, 404 not found, 409 not in this state, 422 bad input, 503 no store."""

    detail: str


def create_app(site: Site, store: Store, label: str = "") -> FastAPI:
    """`label` stands on every page. Routes that are added later stand behind the same checks and login."""
    app = FastAPI(
        title="tankwatch",
        version=version("tankwatch"),
        description=api.__doc__ or "",
        generate_unique_id_function=lambda route: route.name,
        # Both pages load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
    )
    app.state.store, app.state.templates = store, templates(site, label)
    app.state.logins = login.Logins(site.console.users, store) if site.console.users else None
    subjects = (audit, corrections, inventory, maintenance, register, reports, shift, tokens)
    for module in (api, movements_api, *subjects):
        app.include_router(module.api_router, prefix="/api/v1", responses={"4XX": {"model": Problem}})
    for module in (pages, forms, movements, login, *subjects):
        app.include_router(module.router, include_in_schema=False)
    files = {file.name: file for file in (*STATIC.iterdir(), *_OWN.iterdir(), plotly_script())}

    @app.get("/static/{name}", include_in_schema=False)
    def static(name: str) -> FileResponse:
        if name not in files:
            raise HTTPException(404)
        # Pages ask for these with the release's number, so an upgrade is seen at once.
        return FileResponse(files[name], headers={"Cache-Control": "max-age=86400"})

    for kind in (*_STATUS, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    app.middleware("http")(login.require_login)
    app.middleware("http")(guard.protect)
    app.add_middleware(GZipMiddleware, compresslevel=1)
    proxy.stand_behind(app, site.console)
    _spare_modules_from_collection()
    return app


@cache
def _spare_modules_from_collection() -> None:
    """Once. Looking through the libraries' objects for garbage would stall a long page for 0.3 s."""
    gc.collect()
    gc.freeze()


def _key(location: tuple[str | int, ...]) -> str:
    """A location may end in a position, which means nothing by itself."""
    return next(step for step in reversed(location) if isinstance(step, str))


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        faults = (f"{_key(fault['loc'])}: {fault['msg']}" for fault in error.errors())
        return problem(request, 422, "; ".join(faults)[:1000])
    if isinstance(error, HTTPException):
        return problem(request, error.status_code, error.detail, error.headers)
    return problem(
        request, next(code for kind, code in _STATUS.items() if isinstance(error, kind)), str(error)
    )
