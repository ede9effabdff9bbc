"""Strike or correct a reading, and see its versions."""

from datetime import datetime
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from pydantic import Field, StrictFloat

from connectors.words import counted
from monitor.clock import iso
from monitor.operations.assets import list_readings, stored_asset
from monitor.operations.corrections import actions as corrections
from monitor.operations.corrections import wording
from monitor.operations.times import entered
from monitor.operations.views.corrections import AmendedView, CorrectionsView, ReadingVersionView
from monitor.store.store import Store
from monitor.web.parameters import Acting, LimitQuery, Signed, Text, TheStore, operator_of
from monitor.web.rendering import done, link, page

router = APIRouter()
api_router = APIRouter()
Texts = Annotated[list[str], Form(default_factory=list)]
_READINGS_LISTED, _CORRECTIONS_LISTED = 24, 100


def page_values(store: Store, asset: str, limit: int) -> dict[str, Any]:
    """For amended.html."""
    return {
        "corrections": corrections.corrections_of(store, asset, limit),
        "reading_url": lambda *at: store.site.console.root + _reading_url(asset, *at),
        "value_in_words": partial(wording.value_in_words, store.site, asset),
        "change_in_words": partial(wording.change_in_words, store.site, asset),
        "why_unjudged": partial(wording.unjudged_in_words, store.site),
        "author": wording.author,
    }


def _reading_url(asset: str, time: int, path: str = "/reading") -> str:
    return link(path, asset=asset, time=iso(time))


@router.get("/readings")
def readings_page(request: Request, store: TheStore, asset: str, time: str = "") -> Response:
    """Those up to `time`, or the latest."""
    record = stored_asset(store, asset)
    end = min(entered(time, store.site), record.last_time) if time else record.last_time
    return page(
        request,
        "readings.html",
        **page_values(store, record.name, _CORRECTIONS_LISTED),
        asset=record,
        end=end,
        fields=store.site.field_names,
        readings=list_readings(store, record.name, None, end + 1, _READINGS_LISTED),
        later=list_readings(store, record.name, end + 1, None, _READINGS_LISTED),
    )


@router.get("/reading")
def reading_page(request: Request, store: TheStore, asset: str, time: str) -> Response:
    record = stored_asset(store, asset)
    versions = corrections.reading_versions(store, record.name, entered(time, store.site))
    at = versions[-1].time
    return page(
        request,
        "reading.html",
        **page_values(store, record.name, 0),
        asset=record,
        versions=versions,
        beside=corrections.readings_beside(store, record.name, at),
        why_too_old=corrections.is_too_old(store, record, at) and corrections.why_too_old(store.site, record),
    )


@router.post("/reading")
def correct_on_page(
    store: TheStore, operator: Acting, asset: str, time: str, field: Texts, value: Texts, note: Text = ""
) -> Response:
    at = entered(time, store.site)
    values = {name: text for name, text in zip(field, value, strict=False) if text.strip()}
    corrections.correct_reading(operator, asset, at, values, note)
    return done("Reading corrected.", _reading_url(asset, at))


@router.post("/reading/restore")
def restore_on_page(
    store: TheStore, operator: Acting, asset: str, time: str, version: Annotated[int, Form()], note: Text = ""
) -> Response:
    at = entered(time, store.site)
    corrections.restore_version(operator, asset, at, version, note)
    return done(f"Version {version} restored.", _reading_url(asset, at))


@router.post("/reading/strike")
def strike_on_page(
    store: TheStore, operator: Acting, asset: str, time: str, field: Texts, until: Text = "", note: Text = ""
) -> Response:
    start, end = entered(time, store.site), entered(until, store.site) if until.strip() else None
    struck = corrections.strike_readings(operator, asset, start, end, field, note)
    return done(f"{counted(len(struck.versions), 'reading')} struck.", _reading_url(asset, start))


class _OnReading(Signed):
    asset: str
    time: datetime
    note: str = Field(min_length=1)
    """Why, for the audit trail."""


class Correction(_OnReading):
    values: dict[str, StrictFloat | str]
    """A number is in m, °C, m³ or t, as the API gives it. Text is as typed in the console: `"5400 mm"`."""


class Restoring(_OnReading):
    version: int


class Striking(_OnReading):
    until: datetime | None = None
    """Also the readings up to and including this time."""
    fields: list[str] = Field([])
    """By default all."""


@api_router.get("/reading")
def versions_of_reading(store: TheStore, asset: str, time: datetime) -> list[ReadingVersionView]:
    """Every version of a reading, with who entered it, when and why. The last is in force."""
    return corrections.reading_versions(store, asset, entered(time, store.site))


@api_router.get("/corrections")
def list_corrections(store: TheStore, asset: str, limit: LimitQuery = 1000) -> CorrectionsView:
    """An asset's corrected readings, and the late or corrected ones that are waiting or left out."""
    return corrections.corrections_of(store, asset, limit)


@api_router.post("/reading/correct")
def correct_reading(request: Request, store: TheStore, body: Correction) -> AmendedView:
    """Give some fields of a reading new values. The old ones are kept."""
    operator, time = operator_of(request, body.who, "api"), entered(body.time, store.site)
    return corrections.correct_reading(operator, body.asset, time, body.values, body.note)


@api_router.post("/reading/restore")
def restore_reading(request: Request, store: TheStore, body: Restoring) -> AmendedView:
    """Put an earlier version of a reading in force again."""
    operator, time = operator_of(request, body.who, "api"), entered(body.time, store.site)
    return corrections.restore_version(operator, body.asset, time, body.version, body.note)


@api_router.post("/reading/strike")
def strike_readings(request: Request, store: TheStore, body: Striking) -> AmendedView:
    """Empty a reading, or a range of them, as if nothing had been measured. The old values are kept."""
    operator, start = operator_of(request, body.who, "api"), entered(body.time, store.site)
    end = None if body.until is None else entered(body.until, store.site)
    return corrections.strike_readings(operator, body.asset, start, end, body.fields, body.note)
