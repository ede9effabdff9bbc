"""Closing a month of metered tanks, by command and in the console. Day 0 is 1 April 2025."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import fastexcel
import httpx
import pytest
from sqlalchemy import update
from typer.testing import CliRunner

from connectors.errors import UserError
from monitor.cli.app import app
from monitor.clock import DAY
from monitor.config.console import ConsoleSettings
from monitor.daemon.embedded import ingest
from monitor.daemon.jobs.packing import pack_readings
from monitor.daemon.judging.pipeline import Pipeline
from monitor.operations.books import close_month, list_revisions
from monitor.operations.errors import NotApplicable
from monitor.operations.operator import Operator
from monitor.reporting.reconciliation.closing import draft_of
from monitor.reporting.reconciliation.formats import as_csv
from monitor.reporting.reconciliation.periods import Period
from monitor.reporting.reconciliation.reconcile import reconcile
from monitor.reporting.reconciliation.revising import stored_statement
from monitor.reporting.reconciliation.schedule import write_due_reports
from monitor.simulator.terminal import PlannedFault, simulate
from monitor.store import packing, readings, retention, schema
from monitor.store.database import now
from monitor.store.store import open_store
from monitor.web.app import create_app
from monitor.web.server import serving

TERMINAL = simulate(2, 40, faults=[PlannedFault("theft", 1, 20.1)])
APRIL = date(2025, 4, 1)
PAGE = "/report?period=monthly&day=2025-04-01"


@pytest.fixture
def store(monitored):
    return monitored(TERMINAL)


@pytest.fixture
def books(store, tmp_path):
    _, config = TERMINAL.write(tmp_path, store="sqlite:///store.db")

    def run(*arguments):
        return (
            CliRunner().invoke(app, ["books", *arguments, "-c", str(config)], catch_exceptions=False).output
        )

    return run


@pytest.fixture
def web(store):
    with (
        serving(create_app(store.site, store), ConsoleSettings(port=0)) as url,
        httpx.Client(base_url=url, timeout=60, trust_env=False, follow_redirects=True) as client,
    ):
        yield client


def close(store, day=APRIL, who="anna"):
    return close_month(Operator(store, who, "cli"), draft_of(store, day))


def prune(store):
    for asset in store.assets():
        assert retention.prune_readings(store.database, asset, 20 * DAY)


def test_the_commands_close_list_and_export(books, tmp_path):
    assert books("list") == "No month has been closed.\n"
    said = books("close", "2025-04", "--by", "anna", "--note", "=Agreed")
    assert "Closed as revision 1.\n2025-04: 1 fail, 1 pass.\nT102: fail." in said
    assert books("list").startswith("Books of 2025-04, revision 1. Closed by anna at")
    books("export", "2025-04", "-o", str(tmp_path / "again"))
    for name in ("books-2025-04-r1.csv", "books-2025-04-r1.html"):
        assert (tmp_path / "again" / name).read_bytes() == (tmp_path / "reports" / name).read_bytes()
    notes = fastexcel.read_excel(tmp_path / "again/books-2025-04-r1.xlsx").load_sheet("Notes")
    assert ("=Agreed",) in notes.to_polars().rows()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("close", "2025-04"), "2025-04 was closed by anna"),
        (("close", "2025-05"), "2025-05 cannot be closed: its readings are in only up to 2025-05-10"),
        (("close", "2025-07"), "there are no readings for 2025-07"),
        (("close", "2025-02"), "no readings from 2025-02"),
        (("close", "April"), "write it like 2025-03"),
        (("export", "2025-05"), "2025-05 has not been closed"),
        (("export", "2025-04", "--revision", "0"), "no revision 0; its latest is 1"),
    ],
)
def test_a_refusal_names_its_cause_and_stores_nothing(store, books, arguments, message):
    first = close(store)
    with pytest.raises(UserError, match=message):
        books(*arguments)
    assert list_revisions(store) == [first]


def test_this_month_is_not_over(monitored):
    today = datetime.now(UTC)
    store = monitored(simulate(1, 3, start=today - timedelta(days=3, hours=-2)))
    with pytest.raises(NotApplicable, match="it is not over until"):
        close(store, today.date())


def test_a_month_cannot_be_closed_once_its_readings_are_removed(store):
    prune(store)
    with pytest.raises(NotApplicable, match="readings have been removed"):
        close(store)


def test_closed_books_outlive_their_readings(store):
    revision = close(store)
    as_closed = as_csv(stored_statement(store, revision))
    prune(store)
    write_due_reports(store.site, store, now())
    assert len(list_revisions(store)) == 1
    assert (store.site.reports.folder / "books-2025-04-r1.csv").read_text(encoding="utf-8") == as_closed


def test_damage_casts_doubt_on_closed_books_and_takes_no_figure_from_them(store, monkeypatch):
    before = stored_statement(store, close(store)).lines
    monkeypatch.setattr(packing, "_DUE", 3)
    monkeypatch.setattr(readings, "RECENT_READINGS", 16)
    pack_readings(Pipeline(store))
    with store.transaction() as connection:
        connection.execute(update(schema.blocks).values(packed=b"noise"))
    with pytest.raises(UserError, match="damaged"):
        reconcile(store, Period("monthly", APRIL, store.site.zone))
    ingest(store, TERMINAL.readings()[500:502])
    write_due_reports(store.site, store, now())
    after = stored_statement(store, max(list_revisions(store), key=lambda one: one.number)).lines
    assert [line["verdict"] for line in after] == ["inconclusive"] * 2
    assert all("are damaged" in line["reason"] for line in after)
    assert {line["closing_m3"] for line in after} == {line["closing_m3"] for line in before}


def test_of_people_who_close_at_once_one_does(postgres):
    with open_store(TERMINAL.site(store=postgres)) as store, ThreadPoolExecutor(4) as threads:
        ingest(store, TERMINAL.readings())
        tries = [threads.submit(close, store, APRIL, who) for who in "abcd"]
        (first,) = (one.result() for one in tries if not one.exception())
        assert all(f"closed by {first.who}" in str(one.exception()) for one in tries if one.exception())
        assert list_revisions(store) == [first]


def test_a_month_is_closed_on_its_page(web):
    assert (
        "cannot be closed: its readings are in only" in web.get("/report?period=monthly&day=2025-05-01").text
    )
    assert 'action="/books/2025-04/close"' in web.get(PAGE).text
    assert "your name, for the audit trail" in web.post("/books/2025-04/close", data={"who": " "}).text
    closed = web.post("/books/2025-04/close", data={"who": "<i>anna", "note": "<b>agreed"})
    assert closed.url.params["revision"] == "1"
    assert "Closed by &lt;i&gt;anna" in closed.text
    assert "&lt;b&gt;agreed" in closed.text
    assert 'action="/books' not in web.get(PAGE).text
    assert [(entry["action"], entry["who"]) for entry in web.get("/api/v1/audit").json()] == [
        ("close_month", "<i>anna")
    ]


def test_the_api_closes_lists_and_gives_the_workbook(web):
    closed = web.post("/api/v1/books/2025-04/close", json={"who": "anna", "note": "Agreed"}).json()
    assert [closed[key] for key in ("month", "number", "who", "note")] == ["2025-04", 1, "anna", "Agreed"]
    assert web.post("/api/v1/books/2025-04/close", json={"who": "ben"}).status_code == 409
    assert web.get("/api/v1/books").json() == [closed]
    workbook = web.get(f"/api/v1{PAGE}&revision=1&format=xlsx")
    assert "books-2025-04-r1.xlsx" in workbook.headers["content-disposition"]
    assert fastexcel.read_excel(workbook.content).sheet_names == ["Books", "Totals", "Notes"]
    assert web.get(f"/api/v1{PAGE}&revision=2").status_code == 404
    assert "belongs to a month" in web.get("/api/v1/report?period=daily&revision=1").text
