"""Movements and tickets in the console and the API."""

import io

import httpx
import pytest
import xlsxwriter
from playwright.sync_api import expect
from typer.testing import CliRunner

from monitor.cli.app import app
from monitor.config.console import ConsoleSettings
from monitor.daemon.jobs.settling import settle
from monitor.daemon.judging.pipeline import Pipeline
from monitor.web.app import create_app
from monitor.web.server import serving
from tests.operations.depot import EXPECTED, HEADER, ODD, as_csv, at, depot, depot_store, figures, paper
from tests.web.test_tanks import words

__all__ = ["depot", "depot_store"]
MISSING = paper("A/3 ?", 140, "T2", "Haulier", 25)


@pytest.fixture
def url(depot):
    with serving(create_app(depot.store.site, depot.store), ConsoleSettings(port=0)) as address:
        yield address


def versions(web, number):
    found = web.get("/api/v1/ticket", params={"id": number}).json()
    return [(version["volume_m3"], version["who"]) for version in found]


def test_the_page_and_the_api_list_each_movement(web):
    assert figures(web.get("/api/v1/movements").json()) == EXPECTED[::-1]
    assert web.get("/api/v1/counterparties").json()[0]["percent"] == pytest.approx(-2.5, abs=0.05)
    response = web.get("/movements")
    assert "Matched 2 Pending 1 Undocumented 1 Out of tolerance 2 Unknown 0" in words(response)
    assert f"{ODD}: A1" in words(response) and ODD not in response.text
    assert "Ship" not in words(web.get("/movements", params={"asset": "RACK"}))


@pytest.mark.parametrize(
    ("path", "query", "status"),
    [
        ("/movements", {"asset": "T9"}, 404),
        ("/movements", {"start": "soon"}, 422),
        ("/api/v1/movements", {"start": at(100), "end": at(50)}, 422),
        ("/api/v1/movements", {"start": "0001-01-02T00:00Z", "end": "9999-01-01T00:00Z"}, 422),
        ("/ticket", {"id": "none\0"}, 404),
    ],
)
def test_odd_questions_get_a_plain_answer(web, path, query, status):
    assert web.get(path, params=query).status_code == status


def test_the_api_takes_the_sound_tickets_and_hands_back_the_rest(web):
    tickets = [MISSING, paper("B2", 120, "Ship", "T3", 190), paper("X", 1, "T9", "Ship", 5), {"id": "Y"}]
    outcome = web.post("/api/v1/tickets", json={"tickets": tickets, "who": "erp"}).json()
    assert (outcome["entered"], outcome["corrected"]) == (1, 1)
    assert [row["where"] for row in outcome["rejected"]] == ["item 4", "ticket X"]
    assert versions(web, "B2") == [(200, "clerk"), (190, "erp")]
    assert len(web.get("/api/v1/movements", params={"state": "matched"}).json()) == 4
    assert web.post("/api/v1/tickets", json={"tickets": tickets}).json()["unchanged"] == 2
    refused = web.post("/api/v1/tickets", json={"tickets": tickets[2:]})
    assert (refused.status_code, "names no known tank" in refused.json()["detail"]) == (422, True)


def as_workbook(tickets):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([HEADER.split(","), *(list(ticket.values()) for ticket in tickets)]):
            sheet.write_row(number, 0, row)
    return file.getvalue()


@pytest.mark.parametrize(("name", "write"), [("march.csv", as_csv), ("march.xlsx", as_workbook)])
def test_an_upload_lists_what_it_rejects(web, name, write):
    data = write([MISSING, paper("X", 150, "T1", "Haulier", "much")])
    data = data.encode() if isinstance(data, str) else data
    said = words(web.post("/tickets/import", data={"who": "anna"}, files={"file": (name, data)}))
    assert "1 ticket entered, 1 rejected" in said and "much" in said
    assert versions(web, MISSING["id"]) == [(25, "anna")]


@pytest.mark.parametrize("data", [b"", b"a,b\n1,2\n", b"PK\x03\x04broken", HEADER.encode()])
def test_a_file_without_tickets_is_refused(web, data):
    assert web.post("/api/v1/tickets/import", files={"file": ("march.xlsx", data)}).status_code == 422


def test_a_ticket_is_typed_corrected_and_cancelled_in_a_browser(url, web, page):
    page.goto(f"{url}/tickets")
    form = page.locator("form", has_text="A new ticket")
    for name, value in (MISSING | {"quantity": 52, "who": "anna"}).items():
        form.locator(f"[name={name}]").fill(
            value.replace(" ", "T") if name in ("start", "end") else str(value)
        )
    form.get_by_role("button").click()
    expect(page.locator(".movements")).to_contain_text("Out of tolerance")
    page.fill("[name=quantity]", "25")
    page.get_by_role("button", name="Save the correction").click()
    expect(page.locator(".movements")).to_contain_text("Matched")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Cancel the ticket").click()
    expect(page.locator("#versions")).to_contain_text("It is cancelled")
    assert versions(web, MISSING["id"]) == [(52, "anna"), (25, "anna"), (0, "anna")]


def test_the_overview_shows_what_is_pending_and_a_settlement_that_is_behind(depot, web):
    assert "3 tanks not judged , 1 movement pending" in words(web.get("/"))
    assert {a["unjudged"]["code"] for a in web.get("/api/v1/assets").json()} == {"settlement_behind"}
    settle(Pipeline(depot.store))
    assert all(a["settled_until"] and not a["unjudged"] for a in web.get("/api/v1/assets").json())
    assert "1 movement pending" in words(web.get("/asset", params={"name": "T3"}))


def test_an_incident_of_a_group_is_shown_and_handled_everywhere(depot, web):
    settle(Pipeline(depot.store))
    key = web.get("/api/v1/incidents", params={"asset": "RACK"}).json()[0]["id"]
    said = words(web.get(f"/incidents/{key}"))
    assert "RACK is a group" in said and "Movements of that time" in said
    assert key in web.get("/asset", params={"name": "T1"}).text
    for action in ("acknowledge", "verdict"):
        body = {"real": True} if action == "verdict" else {}
        assert web.post(f"/api/v1/incidents/{key}/{action}", json=body).is_success
    for path in ("/", "/incidents", "/verdicts", "/audit", "/system", "/asset?name=RACK"):
        assert "RACK" in words(web.get(path, follow_redirects=True)) or path == "/system"
    for asked in (["incident", key], ["incidents"], ["verdicts"], ["audit"]):
        result = CliRunner().invoke(app, ["show", *asked, "-c", str(depot.config)], catch_exceptions=False)
        assert "RACK" in result.stdout


def test_a_site_without_tickets_has_no_such_page(plant):
    with serving(create_app(plant.store.site, plant.store), ConsoleSettings(port=0)) as address:
        assert httpx.get(f"{address}/movements", trust_env=False).status_code == 404
        assert "/movements" not in httpx.get(address, trust_env=False).text
