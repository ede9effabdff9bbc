import asyncio
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from argon2 import PasswordHasher
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from connectors.errors import UserError
from monitor.cli.app import app as command_line
from monitor.clock import MINUTE
from monitor.config.loader import load_site
from monitor.operations.operator import Operator
from monitor.operations.tokens import issue_token
from monitor.store.access import sessions as stored_sessions
from monitor.store.database import StoreFull, now
from monitor.web.access import guesses, login, sessions
from monitor.web.access.guesses import ATTACK, GUESSES_PER_MINUTE, MOST_KEPT, Guesses, address_of
from monitor.web.app import create_app
from tests.daemon.bench import store_at
from tests.daemon.conftest import store_url

__all__ = ["store_url"]

ANNA, BEN = ("anna", "a pässword of some length"), ("ben", "another long password")
_CHEAP = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)
USERS = {"anna": ANNA[1], "ben": {"password_hash": _CHEAP.hash(BEN[1]), "role": "operator"}}


@pytest.fixture
def sections():
    return {"console": {"users": USERS}}


def client_of(app, address="192.0.2.1"):
    """In this process, so no packet goes to any address."""
    return TestClient(app, "http://127.0.0.1", follow_redirects=False, client=(address, 1))


@contextmanager
def worker(store_url, users=USERS):
    with store_at(store_url, console={"users": users}) as store:
        yield client_of(create_app(store.site, store))


def with_cookie(console, secret, path="/api/v1/audit", method="GET"):
    console.cookies.clear()
    return console.request(method, path, headers={"Cookie": f"{login.COOKIE}={secret}"})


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


def test_a_session_lasts_while_in_use_and_is_pruned_afterwards(store_url, monkeypatch):
    with worker(store_url) as console:
        secret, start = log_in(console).cookies[login.COOKIE], now()
        # The first is a worker whose clock is behind.
        for share, status in ((-0.01, 200), (0.75, 200), (1.5, 200), (3, 401)):
            monkeypatch.setattr(sessions, "now", lambda share=share: start + int(share * sessions.SESSION))
            assert with_cookie(console, secret).status_code == status
        secret = log_in(console, *BEN).cookies[login.COOKIE]
        with console.app.state.store.reading() as connection:
            (kept,) = stored_sessions.listed(connection)
    assert kept.who == "ben" and secret not in repr(kept)


def test_a_damaged_cookie_asks_for_a_login(web):
    good = log_in(web).cookies[login.COOKIE]
    web.cookies.clear()
    for cookie, status in ((f"{good}; tankwatch=x", 200), ("", 401), ("ä.ö", 401), (good[:-1], 401)):
        assert web.get("/system", headers={"Cookie": f"tankwatch={cookie}".encode()}).status_code == status


def test_logging_out_ends_that_session_on_every_worker(store_url):
    with worker(store_url) as one, worker(store_url) as other:
        secret, elsewhere = (log_in(console).cookies[login.COOKIE] for console in (one, other))
        assert with_cookie(other, secret).status_code == 200
        store = other.app.state.store
        with store.reading() as connection:
            renewals = stored_sessions.listed(connection)
        with_cookie(one, secret, "/logout", "POST")
        with store.transaction() as connection:
            for under_way in renewals:
                stored_sessions.save(connection, under_way)
        assert [with_cookie(console, secret).status_code for console in (one, other)] == [401, 401]
        assert with_cookie(one, elsewhere).status_code == 200


def test_a_session_outlives_a_restart_and_follows_the_config(store_url):
    with worker(store_url) as console:
        anna = log_in(console).cookies[login.COOKIE]
        console.cookies.clear()
        ben = log_in(console, *BEN).cookies[login.COOKIE]
        assert with_cookie(console, ben, "/api/v1/tokens").status_code == 403
    with worker(store_url, USERS | {"ben": USERS["ben"] | {"role": "supervisor"}}) as console:
        assert [with_cookie(console, one, "/api/v1/tokens").status_code for one in (anna, ben)] == [200, 200]
    with worker(store_url, {"anna": "a new long password"}) as console:
        assert with_cookie(console, anna).status_code == 401
    with worker(store_url) as console:
        assert [with_cookie(console, one).status_code for one in (anna, ben)] == [401, 401]


def test_only_those_logged_in_are_told_why_the_store_is_away(postgres, postgres_server):
    with worker(postgres) as console:
        state = console.app.state
        secret = log_in(console).cookies[login.COOKIE]
        bearer = {
            "Authorization": f"Bearer {issue_token(Operator(state.store, 'x', 'cli'), 'p', 'viewer').token}"
        }
        assert console.get("/openapi.json", headers=bearer).status_code == 200
        state.store_trouble = SimpleNamespace(error="the store is away")
        postgres_server.stop()
        try:
            assert "No tank is being watched" in with_cookie(console, secret, "/").text
            stranger = with_cookie(console, "made up", "/")
            assert (stranger.status_code, "watched" in stranger.text) == (503, False)
            assert "cannot be checked" in with_cookie(console, secret, "/api/v1/tokens", "POST").text
            assert console.get("/openapi.json", headers=bearer).status_code == 200
            with_cookie(console, secret, "/logout", "POST")
            assert with_cookie(console, secret).status_code == 401
        finally:
            postgres_server.start()
        assert with_cookie(console, secret).status_code == 401
        with worker(postgres) as other:
            assert with_cookie(other, secret).status_code == 401


def test_a_full_disk_keeps_nobody_out(tmp_path, monkeypatch):
    def full():
        raise StoreFull("full")

    url = f"sqlite:///{tmp_path}/tankwatch.db"
    with worker(url) as console, worker(url) as other:
        with monkeypatch.context() as patch:
            patch.setattr(console.app.state.store, "transaction", full)
            secret = log_in(console).cookies[login.COOKIE]
            assert with_cookie(console, secret).status_code == 200
        assert [with_cookie(one, secret).status_code for one in (other, console, other)] == [401, 200, 200]


def test_a_hash_is_paid_once_when_right_and_for_any_name_when_wrong(plant, monkeypatch):
    threads, verify = [], PasswordHasher.verify
    monkeypatch.setattr(
        PasswordHasher, "verify", lambda *given: threads.append(threading.current_thread()) or verify(*given)
    )
    passwords = create_app(plant.store.site, plant.store).state.logins.passwords

    async def together(logins):
        return await asyncio.gather(*(passwords.check("", *one) for one in logins), return_exceptions=True)

    assert (asyncio.run(together([BEN] * 20)), len(threads)) == ([True] * 20, 1)
    wrong = [("ben", ANNA[1]), ("anna", BEN[1]), ("nobody", BEN[1]), ("ben", USERS["ben"]["password_hash"])]
    assert (asyncio.run(together(wrong)), len(threads)) == ([False] * 4, 5)
    assert threading.current_thread() not in threads
    *_, last = asyncio.run(together([("ben", "a guess")] * GUESSES_PER_MINUTE + [BEN]))
    assert last.status_code == 429


def test_wrong_passwords_bar_one_name_at_one_address_for_a_minute(plant, monkeypatch):
    app, start = create_app(plant.store.site, plant.store), now()
    here, elsewhere = client_of(app), client_of(app, "192.0.2.2")
    monkeypatch.setattr(guesses, "now", lambda: start)
    for name in ("anna", "nobody"):
        statuses = [
            here.get("/metrics", auth=(name, str(n))).status_code for n in range(GUESSES_PER_MINUTE + 1)
        ]
        assert statuses == [401] * GUESSES_PER_MINUTE + [429]
    assert [log_in(here).status_code, log_in(here, *BEN).status_code, log_in(elsewhere).status_code] == [
        429,
        303,
        303,
    ]
    monkeypatch.setattr(guesses, "now", lambda: start + MINUTE)
    assert log_in(here).status_code == 303


def test_in_an_attack_there_is_one_try_and_made_up_names_erase_nothing(monkeypatch):
    monkeypatch.setattr(guesses, "now", lambda: 0)
    counted = Guesses(USERS)
    for number in range(ATTACK):
        counted.count(f"address {number}", "anna")
    counted.count("office", "ben")
    assert not counted.is_barred("office", "ben")
    for number in range(MOST_KEPT + 1):
        counted.count("office", f"name {number}")
    assert counted.is_barred("address 0", "anna") and counted.is_barred("office", "ben")
    assert not counted.is_barred("office", "anna") and not counted.is_barred("office", "name 0")
    assert address_of("2001:db8::1") == address_of("2001:db8::2") != address_of("2001:db8:1::1")
    assert address_of("::ffff:192.0.2.1") == "192.0.2.1"


def test_without_a_url_a_proxy_on_this_machine_is_believed(web):
    def guess(address):
        return web.get("/metrics", auth=("anna", "no"), headers={"X-Forwarded-For": address}).status_code

    for _ in range(GUESSES_PER_MINUTE):
        guess("192.0.2.1")
    assert [guess("192.0.2.1"), guess("192.0.2.2")] == [429, 401]


def site_with(tmp_path, console):
    path = tmp_path / "own.yaml"
    path.write_text(f"instances: {{live: {{kind: measurement, fields: [x]}}}}\nconsole: {console}", "utf-8")
    return load_site(path)


def test_the_commands_hash_logs_in_from_the_config_or_a_variable(plant, tmp_path, monkeypatch):
    made = CliRunner().invoke(command_line, ["password"], input=f"{ANNA[1]}\r\n").stdout.strip()
    monkeypatch.setenv("HASH", made)
    site = site_with(
        tmp_path, f"{{users: {{a: {{password_hash: '{made}'}}, b: {{password_hash: '${{HASH}}'}}}}}}"
    )
    assert {(user.credential, user.role) for user in site.console.users.values()} == {(made, "viewer")}
    assert log_in(client_of(create_app(site, plant.store)), "a").status_code == 303
    assert "at least 12" in str(CliRunner().invoke(command_line, ["password"], input="short").exception)


@pytest.mark.parametrize(
    ("user", "remedy"),
    [
        ("{password_hash: HASH}", "put it in quotes"),
        ("'HASH'", "give it as `password_hash`"),
        ("{password_hash: 'HASH.'}", "no whole hash"),
        ("{role: viewer}", "give either"),
        ("{password_hash: 'HASH', role: admin}", "'operator'"),
        ("{password_hash: 'HASH', rol: viewer}", "did you mean role"),
    ],
)
def test_a_wrong_user_is_explained_without_the_hash(tmp_path, user, remedy):
    made = USERS["ben"]["password_hash"]
    with pytest.raises(UserError, match=f"console.users.anna.*{remedy}") as refusal:
        site_with(tmp_path, f"{{users: {{anna: {user.replace('HASH', made)}}}}}")
    assert made[-20:] not in str(refusal.value)
