"""The register of assets, from the console, the API and the command line."""

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from connectors.errors import UserError
from monitor.cli.app import app
from monitor.operations.records import audit_trail
from tests.daemon.bench import feed
from tests.daemon.test_admission import JUNK, named
from tests.operations.plant import ODD


def names(plant):
    return [asset.name for asset in plant.store.assets()]


def test_the_api_says_what_it_would_do_until_it_is_confirmed(plant, web):
    planned = web.post("/api/v1/assets/delete", json={"pattern": "T10[23]"}).json()
    assert (planned["assets"], planned["open_incidents"], planned["done"]) == (2, 1, False)
    assert len(names(plant)) == 4
    body = {"pattern": "T10?", "confirm": True, "seal": planned["seal"]}
    assert web.post("/api/v1/assets/delete", json=body).status_code == 409
    assert web.post("/api/v1/assets/delete", json=body | {"pattern": "T10[23]"}).json()["done"]
    assert names(plant) == [ODD, "T104"]
    assert [(one.action, one.asset) for one in audit_trail(plant.store)] == [
        ("delete_asset", "T103"),
        ("delete_asset", "T102"),
    ]


@pytest.mark.parametrize("sections", [{"assets": {"T104": {}}}])
def test_a_change_that_cannot_be_made_names_the_remedy_and_changes_nothing(plant, web):
    refusals = [
        ("delete", {}, 422, "say what to delete"),
        ("delete", {"names": ["T102", "T999"]}, 404, "no asset 'T999'"),
        ("delete", {"names": ["T1\0"]}, 422, "a character"),
        ("retire", {"pattern": "X*"}, 404, "no such asset"),
        ("reinstate", {"names": ["T102"]}, 409, "not retired"),
        ("rename", {"pairs": [["T102", "A"], ["T103", "T104"]]}, 409, "merge them"),
        ("rename", {"pairs": [["T102", "A"], ["T103", "A"]]}, 422, "more than once"),
        ("rename", {"pairs": [["T102", " "]]}, 422, "cannot name an asset"),
        ("rename", {"pairs": [["T104", "A"]]}, 409, "in the config first"),
        ("merge", {"pairs": [["T102", "T102"]]}, 422, "more than once"),
        ("merge", {"pairs": [["T102", "A"]]}, 404, "rename instead"),
    ]
    for verb, body, status, words in refusals:
        answer = web.post(f"/api/v1/assets/{verb}", json=body | {"confirm": True})
        assert (answer.status_code, words in answer.json()["detail"]) == (status, True), answer.text
    assert (len(names(plant)), audit_trail(plant.store)) == (4, [])


def test_a_former_name_can_be_taken_back_or_freed(plant, web):
    def post(verb, **body):
        web.post(f"/api/v1/assets/{verb}", json=body | {"confirm": True}).raise_for_status()
        return web.get("/api/v1/register").json()["former_names"]

    post("rename", pairs=[["T102", "A"]])
    assert post("rename", pairs=[["A", "B"]]) == {"A": "B", "T102": "B"}
    assert post("rename", pairs=[["B", "T102"]]) == {"A": "T102", "B": "T102"}
    assert post("delete", names=["A"]) == {"B": "T102"}
    assert "T102" in names(plant)


def test_the_console_clears_out_junk_and_renames_after_asking(plant, url, page):
    feed(plant.store, named([*JUNK, "<b>junk</b>"], 0))
    page.goto(url)
    page.get_by_role("link", name="31 new names on probation").click()
    expect(page.get_by_role("link", name="<b>junk</b>")).to_be_visible()
    page.get_by_role("link", name="Delete all on probation").click()
    page.get_by_label("Your name").fill("anna")
    page.get_by_role("button", name="Delete 31 names").click()
    expect(page.get_by_text("On probation: 0 names")).to_be_visible()

    page.get_by_label("Assets, one a line").last.fill(f"{ODD}\nT102")
    page.get_by_label("New names").fill("T101\nTank 2")
    page.get_by_role("button", name="Rename").click()
    page.get_by_label("Your name").fill("anna")
    assert ODD in names(plant)
    page.get_by_role("button", name="Rename 2 names").click()
    expect(page.get_by_text("Former names")).to_be_visible()
    assert names(plant) == ["T101", "T103", "T104", "Tank 2"]
    page.goto(f"{url}/audit")
    expect(page.get_by_text("31 names on probation")).to_be_visible()


def test_the_command_asks_first_and_closes_what_was_open(plant):
    def run(*words, answer=None):
        return CliRunner().invoke(app, [*words, "-c", str(plant.config)], input=answer)

    for answer in ("n\n", ""):
        declined = run("asset", "retire", ODD, answer=answer)
        assert "1 open incident will be closed" in declined.output
        assert isinstance(declined.exception, UserError)
    assert plant.store.incident(plant.leak).cleared is None
    assert run("asset", "retire", ODD, answer="y\n").exit_code == 0
    assert plant.store.incident(plant.leak).cleared is not None
    feed(plant.store, named(JUNK, 0))
    shown = run("show", "assets").output
    assert "Retired" in shown
    assert ("30 names on probation" in shown, JUNK[0] in shown) == (True, False)
    assert "And 25 more" in run("show", "register", "--limit", "5").output
