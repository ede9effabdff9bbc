"""The page and routes of tokens."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Request, Response

from monitor.config.console import Role
from monitor.operations import tokens
from monitor.operations.rights import require
from monitor.operations.times import entered
from monitor.operations.tokens import IssuedTokenView, TokenView
from monitor.web.parameters import UNSIGNED, Acting, Signed, Text, TheStore, operator_of, role_of
from monitor.web.rendering import page


def _may_issue(request: Request) -> None:
    """Even the list is only for those who manage it."""
    require(role_of(request), "issue_token")


router = APIRouter(dependencies=[Depends(_may_issue)])
api_router = APIRouter(dependencies=[Depends(_may_issue)])


class NewToken(Signed):
    name: str
    role: Role = "viewer"
    expires: datetime | None = None
    """Left out, never."""


@router.get("/tokens")
def token_page(request: Request, store: TheStore) -> Response:
    return page(request, "tokens.html", tokens=tokens.list_tokens(store), issued=None, revoked=None)


@router.post("/tokens")
def change_tokens(
    request: Request,
    store: TheStore,
    operator: Acting,
    do: Annotated[Literal["issue", "revoke"], Form()],
    name: Text = "",
    role: Annotated[Role, Form()] = "viewer",
    expires: Text = "",
    note: Text = "",
) -> Response:
    """Answers with the page itself, as a redirect would put the token in the browser's history."""
    issued = revoked = None
    if do == "issue":
        end = entered(expires, store.site) if expires.strip() else None
        issued = tokens.issue_token(operator, name, role, end, note)
    else:
        revoked = tokens.revoke_token(operator, name, note)
    return page(request, "tokens.html", tokens=tokens.list_tokens(store), issued=issued, revoked=revoked)


@api_router.get("/tokens")
def list_tokens(store: TheStore) -> list[TokenView]:
    """Those that have not been revoked, by name."""
    return tokens.list_tokens(store)


@api_router.post("/tokens")
def issue_token(request: Request, store: TheStore, body: NewToken) -> IssuedTokenView:
    """Make a token for a program. Only this answer holds it."""
    end = None if body.expires is None else entered(body.expires, store.site)
    return tokens.issue_token(operator_of(request, body.who, "api"), body.name, body.role, end, body.note)


@api_router.post("/tokens/{name}/revoke")
def revoke_token(request: Request, name: str, body: Signed = UNSIGNED) -> TokenView:
    """It stops working at once, on every worker."""
    return tokens.revoke_token(operator_of(request, body.who, "api"), name, body.note)
