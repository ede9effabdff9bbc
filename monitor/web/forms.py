"""The pages' actions. Each ends on the page that shows its result."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response, UploadFile

from connectors.words import counted
from monitor.operations import incidents, past_events
from monitor.operations.operator import ReportedEvent, check_event
from monitor.operations.times import entered, shown
from monitor.web.parameters import Acting, Text, TheStore, name_of
from monitor.web.rendering import done, link

router = APIRouter()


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
            said = "Acknowledged."
        case "shelve":
            operator.shelve(key, end := entered(until, store.site), note)
            said = f"Shelved until {shown(end, store.site)}."
        case "unshelve":
            operator.unshelve(key, note)
            said = "Taken off the shelf."
        case "accept":
            said = "Accepted as the new normal."
            if operator.accept(key, note) == "take_out_of_service":
                asset = incidents.one_incident(store, key).asset
                said = f"{asset} is out of service until its next reading. Undo that under Maintenance."
        case "real" | "false":
            operator.mark(key, do == "real", note)
            said = f"Marked as {do}."
    return done(said, f"/incidents/{key}")


@router.post("/incidents")
def acknowledge_chosen(
    request: Request, operator: Acting, chosen: Annotated[list[str], Form(default_factory=list)]
) -> Response:
    operator.acknowledge(chosen)
    filters = {key: request.query_params.get(key) for key in ("show", "asset", "search", "kind")}
    return done(f"Acknowledged {counted(len(set(chosen)), 'incident')}.", link("/incidents", **filters))


@router.post("/asset")
def report_event(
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
    return done(f"The event is saved as {'real' if real else 'harmless'}.", link("/asset", name=name))


@router.post("/verdicts")
def withdraw(operator: Acting, verdict: Annotated[int, Form()]) -> Response:
    return done(f"The verdict on {operator.withdraw(verdict).asset} is withdrawn.", "/verdicts")


@router.post("/verdicts/import")
def import_events(
    operator: Acting,
    file: UploadFile,
    date_order: Annotated[Literal["dmy", "mdy"] | None, Form()] = None,
) -> Response:
    imported = past_events.import_events(operator, file.file, name_of(file), date_order)
    return done(imported.in_words(), "/verdicts")
