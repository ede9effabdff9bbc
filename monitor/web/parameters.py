"""What routes take from a request: the store, who acts, and the parameters that several share."""

from typing import Annotated

from fastapi import Depends, Form, Query, Request, UploadFile
from pydantic import BaseModel, ConfigDict

from monitor.config.console import Role
from monitor.operations.operator import Operator
from monitor.store.operators.audit import Via
from monitor.store.store import Store

Text = Annotated[str, Form()]
# Of a long list: where a page begins, and how much the API gives from where.
Start = Annotated[int, Query(alias="from", ge=0, le=10**9)]
LimitQuery = Annotated[int, Query(ge=1, le=10_000)]
Offset = Annotated[int, Query(ge=0, le=10**9)]
ROWS_PER_PAGE = 100
NOBODY = "anonymous"


class Signed(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    who: str = NOBODY
    """The name for the audit trail. A login overrides it."""
    note: str = ""


UNSIGNED = Signed()


def store_of(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


TheStore = Annotated[Store, Depends(store_of)]


def user_of(request: Request) -> str | None:
    return getattr(request.state, "user", None)


def role_of(request: Request) -> Role:
    """Without logins, whoever reaches the console has every right."""
    return getattr(request.state, "role", "supervisor")


def operator_of(request: Request, claimed_name: str, via: Via) -> Operator:
    """Someone who has logged in cannot act under another name."""
    return Operator(store_of(request), user_of(request) or claimed_name, via, role_of(request))


def _operator(request: Request, who: Text = "") -> Operator:
    return operator_of(request, who, "console")


Acting = Annotated[Operator, Depends(_operator)]


def name_of(file: UploadFile) -> str:
    return (file.filename or "the file")[:200]
