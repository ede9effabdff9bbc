"""Issue, list and revoke the tokens that programs log in with."""

import hashlib
import re
import secrets
from dataclasses import asdict

from connectors.errors import UserError
from monitor.config.console import Role
from monitor.operations.errors import NotApplicable, NotFound
from monitor.operations.operator import Operator
from monitor.operations.times import shown
from monitor.operations.views.base import Time, View
from monitor.store.access import tokens
from monitor.store.access.tokens import Token
from monitor.store.database import now, storable
from monitor.store.operators.audit import record
from monitor.store.store import Store

_LONGEST_NAME = 64


class TokenView(View):
    name: str
    role: Role
    who: str
    """Who issued it."""
    issued: Time
    expires: Time | None
    expired: bool


class IssuedTokenView(TokenView):
    token: str
    """For the header `Authorization: Bearer`. It is never shown again."""


def digest_of(secret: str) -> str:
    """A secret of 256 random bits cannot be guessed, so it needs no slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()


def issue_token(
    operator: Operator, name: str, role: Role, expires: int | None = None, note: str = ""
) -> IssuedTokenView:
    store, name = operator.store, name.strip()
    entry = operator.entry("issue_token", "", f"{name}, as {role}", note, end=expires)
    if not store.site.console.users:
        raise NotApplicable("the console has no login, so a token would limit nothing; add console.users")
    if not re.fullmatch(r"\w[\w .-]*", name) or len(name) > _LONGEST_NAME:
        raise UserError(
            f"name the token with up to {_LONGEST_NAME} letters, digits, spaces, dots and hyphens"
        )
    if expires is not None and expires <= now():
        raise UserError(f"{shown(expires, store.site)} has passed; let the token expire later, or never")
    # The prefix lets people and scanners recognise one that has strayed.
    secret = f"tankwatch_{secrets.token_urlsafe(32)}"
    token = Token(digest_of(secret), name, role, operator.who, entry.time, expires)
    with store.transaction() as connection:
        if not tokens.add(connection, token):
            raise NotApplicable(f"there is a token {name!r} already; revoke that one, or give another name")
        record(connection, entry)
    return IssuedTokenView(**dict(_view(token)), token=secret)


def revoke_token(operator: Operator, name: str, note: str = "") -> TokenView:
    entry = operator.entry("revoke_token", "", name, note)
    with operator.store.transaction() as connection:
        if not (token := tokens.remove(connection, storable(name))):
            raise NotFound(f"there is no token {name[:300]!r}; spell it as in the list of tokens")
        record(connection, entry)
    return _view(token)


def list_tokens(store: Store) -> list[TokenView]:
    """By name."""
    with store.reading() as connection:
        return [_view(token) for token in tokens.listed(connection)]


def _view(token: Token) -> TokenView:
    return TokenView.model_validate(asdict(token) | {"expired": token.has_expired(now())})
