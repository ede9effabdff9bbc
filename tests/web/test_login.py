import pytest

from monitor.clock import MINUTE
from monitor.config.console import ConsoleSettings
from monitor.store.database import now
from monitor.web import login
from monitor.web.app import create_app
from monitor.web.server import serving

ANNA = ("anna", "a pässword of some length")


@pytest.fixture
def sections():
    return {"console": {"users": dict([ANNA, ("ben", "another long password")])}}


def log_in(web, name=ANNA[0], password=ANNA[1], **more):
    return web.post("/login", data={"name": name, "password": password, **more})


def test_nothing_is_shown_or_done_without_a_login(plant, web):
    for path in (
        "/",
        "/asset?name=T102",
        "/report?period=daily",
        "/api/v1/assets",
        "/openapi.json",
        "/metrics",
    ):
        response = web.get(path)
        assert (response.status_code, "Sudden" in response.text) == (401, False)
    assert web.post(f"/incidents/{plant.leak}", data={"do": "acknowledge", "who": "x"}).status_code == 401
    assert web.get("/api/v1/assets").headers["www-authenticate"].startswith("Basic")
    assert web.get("/static/style.css").status_code == 200


def test_programs_use_basic_and_act_under_their_login(plant, web):
    address = f"/api/v1/incidents/{plant.leak}/acknowledge"
    for wrong in (("ben", ANNA[1]), ("nobody", ""), ("anna", "")):
        assert web.post(address, auth=wrong).status_code == 401
    assert web.post(address, headers={"Authorization": "Basic a"}).status_code == 401
    assert web.post(address, auth=ANNA, json={"who": "ben"}).json()["acknowledged_by"] == "anna"


def test_people_log_in_and_out(web):
    refused = log_in(web, password="not this one")
    assert (refused.status_code, "not this one" in refused.text) == (401, False)
    admitted = log_in(web, then="/asset?name=T102")
    assert admitted.headers["location"] == "/asset?name=T102"
    assert "HttpOnly" in admitted.headers["set-cookie"]
    assert "Log out anna" in web.get("/").text
    web.post("/logout")
    assert web.get("/").status_code == 401


def test_logging_in_never_leads_to_another_site(web):
    for then in ("https://other.example", "//other.example", "/\\other.example"):
        assert log_in(web, then=then).headers["location"] in ("/", "/%5Cother.example")


def test_a_session_lasts_while_in_use_and_cannot_be_stretched(web, monkeypatch):
    log_in(web)
    first, start = web.cookies[login.COOKIE], now()
    for share, status in ((0.75, 200), (1.5, 200), (3, 401)):
        monkeypatch.setattr(login, "now", lambda share=share: start + int(share * login.SESSION))
        assert web.get("/system").status_code == status
    web.cookies.clear()
    assert web.get("/system", headers={"Cookie": f"{login.COOKIE}=9{first}"}).status_code == 401


def test_a_session_holds_on_a_worker_whose_clock_is_behind(web, monkeypatch):
    log_in(web)
    monkeypatch.setattr(login, "now", lambda: now() - MINUTE)
    assert web.get("/system").status_code == 200


def test_a_damaged_cookie_asks_for_a_login(web):
    log_in(web)
    good = web.cookies[login.COOKIE]
    web.cookies.clear()
    assert web.get("/system", headers={"Cookie": f"{login.COOKIE}={good}"}).status_code == 200
    for damaged in ("", ".", "ä.ö", good[:-5], good.partition(".")[0]):
        assert web.get("/system", headers={"Cookie": f"{login.COOKIE}={damaged}".encode()}).status_code == 401


def test_a_session_outlives_a_restart_but_not_a_new_password(plant, web):
    log_in(web)

    def status(site):
        with serving(create_app(site, plant.store), ConsoleSettings(port=0)) as restarted:
            return web.get(f"{restarted}/system").status_code

    assert status(plant.store.site) == 200
    assert status(plant.terminal.site(console={"users": {"anna": "a new long password"}})) == 401


def test_guessing_is_slowed_down(web, monkeypatch):
    start = now()
    monkeypatch.setattr(login, "now", lambda: start)
    for guess in range(login.GUESSES_PER_MINUTE):
        assert log_in(web, password=str(guess)).status_code == 401
    assert (log_in(web).status_code, web.get("/api/v1/system", auth=ANNA).status_code) == (429, 429)
    monkeypatch.setattr(login, "now", lambda: start + MINUTE)
    assert log_in(web).status_code == 303
