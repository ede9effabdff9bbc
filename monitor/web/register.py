"""Retire, reinstate, delete, rename and merge assets."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from connectors.errors import UserError
from monitor.operations.register import register_of
from monitor.operations.registrar import ACTIONS, Order, carry_out, plan
from monitor.operations.rights import require
from monitor.operations.views.register import PlanView, RegisterView, Verb
from monitor.web.parameters import (
    ROWS_PER_PAGE,
    Acting,
    LimitQuery,
    Offset,
    Signed,
    Start,
    Text,
    TheStore,
    operator_of,
    role_of,
)
from monitor.web.rendering import done, page

router, api_router = APIRouter(), APIRouter()


class Change(Signed):
    names: tuple[str, ...] = ()
    pattern: str = ""
    """All that match, such as `TEST*`."""
    on_probation: bool = False
    """All that are on probation."""
    pairs: tuple[tuple[str, str], ...] = ()
    """To rename or merge: each asset, with the name that it goes to."""
    confirm: bool = False
    """Without it, nothing changes, and the answer says what would."""
    seal: str = ""
    """That of an earlier answer. The change is then refused if it has come to concern other assets."""


@api_router.get("/register")
def get_register(store: TheStore, limit: LimitQuery = 1000, offset: Offset = 0) -> RegisterView:
    """The names that are not watched: on probation, listed but never heard, retired, or former."""
    return register_of(store, limit, offset)


@api_router.post("/assets/{action}")
def change_assets(request: Request, store: TheStore, action: Verb, body: Change) -> PlanView:
    """Retire, reinstate, delete, rename or merge assets with their history: all of them, or none."""
    require(role_of(request), ACTIONS[action])
    order = Order(action, body.names, body.pattern, body.on_probation, body.pairs)
    if not body.confirm:
        return plan(store, order)
    return carry_out(store, operator_of(request, body.who, "api"), order, body.note, body.seal)


@router.get("/register")
def register(request: Request, store: TheStore, name: str = "", start: Start = 0) -> Response:
    found = register_of(store, ROWS_PER_PAGE, start)
    paging = (start, ROWS_PER_PAGE, found.on_probation > start + ROWS_PER_PAGE)
    return page(request, "register.html", register=found, paging=paging, name=name)


def _order(
    request: Request,
    do: Verb,
    chosen: Annotated[list[str], Query(default_factory=list)],
    names: str = "",
    new_names: str = "",
    pattern: str = "",
    on_probation: bool = False,
) -> Order:
    require(role_of(request), ACTIONS[do])
    olds, news = ([line.strip() for line in text.split("\n") if line.strip()] for text in (names, new_names))
    if do not in ("rename", "merge"):
        return Order(do, [*chosen, *olds], pattern.strip(), on_probation)
    if len(olds) != len(news):
        raise UserError("give as many new names as assets, each on the same line as its asset")
    return Order(do, pairs=list(zip(olds, news, strict=True)))


Ordered = Annotated[Order, Depends(_order)]


@router.get("/register/change")
def confirm_change(request: Request, store: TheStore, order: Ordered) -> Response:
    return page(request, "register_change.html", plan=plan(store, order))


@router.post("/register/change")
def make_change(store: TheStore, operator: Acting, order: Ordered, seal: Text, note: Text = "") -> Response:
    changed = carry_out(store, operator, order, note, seal)
    return done(f"Done. {changed.effects[0]}", "/register")
