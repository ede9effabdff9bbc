"""Logins: a signed cookie for people, and HTTP Basic for programs."""

import base64
import hashlib
import hmac
import secrets
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from itsdangerous import BadSignature, Signer
from pydantic import SecretStr
from starlette.exceptions import HTTPException

from monitor.clock import HOUR, MINUTE, SECOND
from monitor.store import memos
from monitor.store.database import now
from monitor.store.store import Store
from monitor.web.guard import Next
from monitor.web.rendering import is_for_programs, page, problem

COOKIE = "tankwatch"
# It is renewed while in use, so a wall display stays logged in.
SESSION = 12 * HOUR
GUESSES_PER_MINUTE = 10
_OPEN_TO_ALL = ("/healthz", "/readyz", "/login", "/logout")
_MEMO = "console:session_key"

router = APIRouter()


class Logins:
    def __init__(self, users: Mapping[str, SecretStr], store: Store) -> None:
        self._passwords = {name: password.get_secret_value().encode() for name, password in users.items()}
        self._failures: deque[tuple[int, str]] = deque(maxlen=1000)
        # Kept in the store, so that a session outlives a restart and holds on every worker.
        with store.transaction() as connection:
            key = memos.recall_locked(connection, _MEMO) or secrets.token_hex(32)
            memos.remember(connection, _MEMO, key)
        self._key = bytes.fromhex(key)

    def check(self, request: Request, name: str, password: str) -> bool:
        client, since = request.client.host if request.client else "", now() - MINUTE
        if sum(time > since and who == client for time, who in self._failures) >= GUESSES_PER_MINUTE:
            raise HTTPException(
                429, "Too many wrong passwords. Try again in a minute.", {"Retry-After": "60"}
            )
        is_right = hmac.compare_digest(password.encode(), self._passwords.get(name, self._key))
        if is_right and name in self._passwords:
            return True
        self._failures.append((now(), client))
        return False

    def begin_session(self, request: Request, response: Response, name: str) -> None:
        token = self._signer(name).sign(str(now() + SESSION)).decode()
        is_https = request.url.scheme == "https"
        response.set_cookie(COOKIE, token, SESSION // SECOND, httponly=True, secure=is_https, samesite="lax")

    def session(self, token: str) -> tuple[str | None, int]:
        """Whose session this is, if anyone's, and the time that it has left."""
        for name in self._passwords:
            with suppress(BadSignature):
                if (left := int(self._signer(name).unsign(token)) - now()) > 0:
                    return name, left
        return None, 0

    def _signer(self, name: str) -> Signer:
        # With the password in the salt, changing that ends the user's sessions.
        # No TimestampSigner: it refuses the cookie of a worker whose clock is ahead.
        salt = f"{name}:".encode() + self._passwords[name]
        return Signer(self._key, salt, key_derivation="hmac", digest_method=hashlib.sha256)


async def require_login(request: Request, proceed: Next) -> Response:
    logins: Logins | None = request.app.state.logins
    path = request.scope["path"]
    if logins is None or path in _OPEN_TO_ALL or path.startswith("/static/"):
        return await proceed(request)
    in_session, left = logins.session(request.cookies.get(COOKIE, ""))
    try:
        request.state.user = in_session or _basic_user(request, logins)
    except HTTPException as error:
        return problem(request, error.status_code, error.detail, error.headers)
    if request.state.user:
        response = await proceed(request)
        if in_session and left < SESSION // 2:
            logins.begin_session(request, response, in_session)
        return response
    if is_for_programs(request):
        challenge = {"WWW-Authenticate": 'Basic realm="tankwatch", charset="UTF-8"'}
        return problem(request, 401, "Give a name and password from console.users, by HTTP Basic.", challenge)
    here = f"{request.url.path}?{request.url.query}".removesuffix("?")
    return page(request, "login.html", 401, then=here if request.method == "GET" else "/", refused=False)


def _basic_user(request: Request, logins: Logins) -> str | None:
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    try:
        name, _, password = base64.b64decode(encoded).decode().partition(":")
    except ValueError:
        return None
    return name if scheme.lower() == "basic" and logins.check(request, name, password) else None


@router.get("/login")
def ask(request: Request) -> Response:
    return page(request, "login.html", then="/", refused=False) if request.app.state.logins else _to("/")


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
        if not logins.check(request, name.strip(), password):
            return page(request, "login.html", 401, then=then, refused=True)
        logins.begin_session(request, response, name.strip())
    return response


@router.post("/logout")
def log_out() -> Response:
    response = _to("/")
    response.delete_cookie(COOKIE)
    return response


def _to(path: str) -> Response:
    return RedirectResponse(path, 303)
