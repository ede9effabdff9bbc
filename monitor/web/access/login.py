"""Logins: a session's cookie for people, and a token or HTTP Basic for programs."""

import base64
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from monitor.clock import DAY, SECOND
from monitor.config.console import Role, User
from monitor.operations.errors import Forbidden
from monitor.operations.rights import require_to_act
from monitor.operations.tokens import digest_of
from monitor.store.access import tokens
from monitor.store.database import StoreError, now
from monitor.store.store import Store
from monitor.web.access.last_known import LastKnown
from monitor.web.access.passwords import Passwords
from monitor.web.access.sessions import Sessions
from monitor.web.guard import Next, only_reads
from monitor.web.parameters import store_of
from monitor.web.rendering import is_for_programs, page, problem

COOKIE = "tankwatch"
# The longest that browsers keep one. It is the session that expires.
_COOKIE_LIFE = 400 * DAY
_OPEN_TO_ALL = ("/healthz", "/readyz", "/login", "/logout")
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="tankwatch", charset="UTF-8"'}
# For anyone to read, so without the store's own words.
_STORE_AWAY = "The store does not answer, so your login cannot be checked, and nothing was done."

router = APIRouter()


class Logins:
    def __init__(self, users: Mapping[str, User], store: Store) -> None:
        self.passwords, self.sessions = Passwords(users), Sessions(users, store)
        self._users, self._tokens = users, LastKnown(store, tokens.find)

    async def identify(self, request: Request) -> tuple[str, Role] | None:
        """The name for the audit trail, and the role."""
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and (program := await self._program(request, given.strip())):
            return program
        name = None
        if secret := _cookie(request):
            name = await run_in_threadpool(self.sessions.whose, secret, from_memory=only_reads(request))
        if not name and scheme.lower() == "basic":
            name = await self._basic_user(request, given)
        return (name, self._users[name].role) if name else None

    async def _program(self, request: Request, secret: str) -> tuple[str, Role] | None:
        digest = digest_of(secret)
        token = await run_in_threadpool(self._tokens.look_up, digest, from_memory=only_reads(request))
        # No user's name has a colon, so a token cannot pass for a person.
        return (f"token:{token.name}", token.role) if token and not token.has_expired(now()) else None

    async def _basic_user(self, request: Request, encoded: str) -> str | None:
        try:
            name, _, password = base64.b64decode(encoded).decode().partition(":")
        except ValueError:
            return None
        return name if await self.passwords.check(_client(request), name, password) else None


async def require_login(request: Request, proceed: Next) -> Response:
    logins: Logins | None = request.app.state.logins
    if logins is None:
        return await proceed(request)
    path, request.state.role = request.scope["path"], "viewer"
    if path in _OPEN_TO_ALL or path.startswith("/static/"):
        return await proceed(request)
    try:
        if not (identity := await logins.identify(request)):
            return _ask_for_login(request, 401)
        request.state.user, request.state.role = identity
        if not only_reads(request):
            require_to_act(request.state.role)
    except StoreError:
        return _ask_for_login(request, 503, _STORE_AWAY)
    except Forbidden as error:
        return problem(request, 403, str(error))
    except HTTPException as error:
        return problem(request, error.status_code, error.detail, error.headers)
    return await proceed(request)


def _ask_for_login(request: Request, status: int, refusal: str = "") -> Response:
    if is_for_programs(request):
        usual = "Give a token that is in force as Bearer, or a name and password by HTTP Basic."
        return problem(request, status, refusal or usual, _CHALLENGE)
    here = f"{quote(request.scope['path'])}?{request.url.query}".removesuffix("?")
    return page(request, "login.html", status, then=here if request.method == "GET" else "/", refusal=refusal)


@router.get("/login")
def ask(request: Request) -> Response:
    return page(request, "login.html", then="/", refusal="") if request.app.state.logins else _to("/")


@router.post("/login")
async def log_in(
    request: Request,
    name: Annotated[str, Form()] = "",
    password: Annotated[str, Form()] = "",
    then: Annotated[str, Form()] = "/",
) -> Response:
    logins: Logins | None = request.app.state.logins
    response = _to(then if then.startswith("/") and not then.startswith("//") else "/")
    if logins:
        if not await logins.passwords.check(_client(request), name.strip(), password):
            return page(request, "login.html", 401, then=then, refusal="That name and password do not match.")
        if former := _cookie(request):
            with suppress(StoreError):
                await run_in_threadpool(logins.sessions.end, former)
        secret = await run_in_threadpool(logins.sessions.begin, name.strip())
        response.set_cookie(COOKIE, secret, _COOKIE_LIFE // SECOND, **_cookie_scope(request))
    return response


@router.post("/logout")
def log_out(request: Request) -> Response:
    logins: Logins | None = request.app.state.logins
    response = _to("/")
    if logins and (secret := _cookie(request)):
        try:
            logins.sessions.end(secret)
        except StoreError:
            response = problem(request, 503, "The store does not answer, so only this browser is logged out.")
    response.delete_cookie(COOKIE, **_cookie_scope(request))
    return response


def _cookie(request: Request) -> str:
    """A console further up on this host has one of the same name. Browsers send the nearest first."""
    pairs = (part.strip().partition("=") for part in request.headers.get("cookie", "").split(";"))
    return next((value for name, _, value in pairs if name == COOKIE), "")


def _cookie_scope(request: Request) -> dict[str, Any]:
    settings = store_of(request).site.console
    # Anyone may be believed who asks for a stricter cookie.
    schemes = (
        settings.origin.partition(":")[0],
        request.url.scheme,
        request.headers.get("x-forwarded-proto"),
    )
    return {"path": settings.root or "/", "secure": "https" in schemes, "httponly": True, "samesite": "lax"}


def _client(request: Request) -> str:
    return request.client.host if request.client else ""


def _to(path: str) -> Response:
    return RedirectResponse(path, 303)
