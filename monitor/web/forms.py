"""The pages' actions. Each ends on the page that shows its result."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile
from fastapi.responses import RedirectResponse

from monitor.operations import past_events
from monitor.operations.operator import Operator, ReportedEvent, check_event
from monitor.operations.times import entered
from monitor.web.rendering import TheStore, link, operator_of

Text = Annotated[str, Form()]
router = APIRouter()


def _operator(request: Request, who: Text = "") -> Operator:
    return operator_of(request, who, "console")


Acting = Annotated[Operator, Depends(_operator)]


def _to(path: str, **query: object) -> Response:
    return RedirectResponse(link(path, **query), 303)


@router.post("/incidents/{key}")
def act(
    store: TheStore,
    operator: Acting,
    key: str,
    do: Annotated[Literal["acknowledge", "shelve", "unshelve", "accept", "real", "false"], Form()],
    note: Text = "",
    until: Text = "",
) -> Response:
    match do:
        case "acknowledge":
            operator.acknowledge([key], note)
        case "shelve":
            operator.shelve(key, entered(until, store.site), note)
        case "unshelve":
            operator.unshelve(key, note)
        case "accept":
            operator.accept(key, note)
        case "real" | "false":
            operator.mark(key, do == "real", note)
    return _to(f"/incidents/{key}")


@router.post("/incidents")
def acknowledge_chosen(
    request: Request, operator: Acting, chosen: Annotated[list[str], Form(default_factory=list)]
) -> Response:
    operator.acknowledge(chosen)
    return _to("/incidents", **{key: request.query_params.get(key) for key in ("show", "asset", "kind")})


@router.post("/asset")
def judge_window(
    store: TheStore,
    operator: Acting,
    name: str,
    start: Text,
    end: Text,
    real: Annotated[bool, Form()],
    note: Text = "",
) -> Response:
    event = ReportedEvent(name, entered(start, store.site), entered(end, store.site), real, note)
    operator.report([check_event(store, event)])
    return _to("/asset", name=name)


@router.post("/verdicts")
def withdraw(operator: Acting, verdict: Annotated[int, Form()]) -> Response:
    operator.withdraw(verdict)
    return _to("/verdicts")


@router.post("/verdicts/import")
def import_events(
    store: TheStore,
    operator: Acting,
    file: UploadFile,
    date_order: Annotated[Literal["dmy", "mdy"] | None, Form()] = None,
) -> Response:
    operator.report(past_events.read_events(store, file.file, file.filename or "the file", date_order))
    return _to("/verdicts")
