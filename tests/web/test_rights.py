"""What each role may do, and tokens."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from fastapi import routing
from typer.testing import CliRunner

from monitor.cli.app import app as command_line
from monitor.clock import DAY, iso
from monitor.config.loader import load_site
from monitor.operations.corrections import actions as corrections
from monitor.operations.errors import Forbidden, NotApplicable
from monitor.operations.operator import Operator
from monitor.operations.records import audit_trail
from monitor.operations.registrar import Order, carry_out
from monitor.operations.tokens import issue_token, revoke_token
from monitor.store.database import now
from monitor.store.store import open_store
from monitor.web.access import login
from monitor.web.app import create_app
from tests.daemon.conftest import store_url
from tests.operations.depot import TICKETS, as_csv, at, depot_store, paper, write_depot
from tests.web.test_login import ANNA, BEN, USERS, client_of, worker

__all__ = ["depot_store", "store_url"]


def routes_of(app):
    # Newer releases of FastAPI keep an included router whole.
    routes = getattr(routing, "iter_route_contexts", iter)(app.routes)
    return {(method, route.path) for route in routes for method in route.methods}


def store_like(filled, config):
    shutil.copy(filled, config.parent)
    return open_store(load_site(config))


def contents(store):
    with closing(sqlite3.connect(store.database.file)) as connection:
        return list(connection.iterdump())


@pytest.fixture
def store(depot_store, tmp_path):
    users = USERS | {"vera": {"password": ANNA[1], "role": "viewer"}}
    with store_like(depot_store, write_depot(tmp_path, console={"users": users})) as opened:
        yield opened


@pytest.fixture
def web(store):
    return client_of(create_app(store.site, store))


def test_a_viewer_is_refused_on_every_route_that_acts(store, web):
    token = issue_token(Operator(store, "anna", "cli"), "wall", "viewer").token
    cookie = web.post("/login", data={"name": "vera", "password": ANNA[1]}).cookies[login.COOKIE]
    web.cookies.clear()
    acting = {(verb, path) for verb, path in routes_of(web.app) if verb not in ("GET", "HEAD")}
    assert {("POST", "/reading/strike"), ("POST", "/api/v1/tickets/import")} < acting
    before = contents(store)
    for verb, path in acting - {("POST", "/login"), ("POST", "/logout")}:
        for way in (
            {"auth": ("vera", ANNA[1])},
            {"headers": {"Authorization": f"Bearer {token}"}},
            {"headers": {"Cookie": f"{login.COOKIE}={cookie}"}},
        ):
            response = web.request(verb, re.sub(r"{\w+}", "1", path), **way)
            assert (response.status_code, "role is viewer" in response.text) == (403, True), path
    assert contents(store) == before


def test_an_operator_is_refused_what_needs_a_supervisor_before_anything_is_looked_at(store, web):
    web.auth, before = BEN, contents(store)
    reading = {"asset": "no such tank", "time": at(5), "note": "why"}
    changed = {"file": ("t.csv", as_csv([paper("N1", 9, "T3", "Ship", 1), TICKETS[1] | {"quantity": 5}]))}
    for path, request in (
        ("/api/v1/reading/correct", {"json": reading | {"values": {}}}),
        ("/api/v1/reading/strike", {"json": reading}),
        ("/api/v1/reading/restore", {"json": reading | {"version": 1}}),
        ("/api/v1/assets/delete", {"json": {"names": ["T3"]}}),
        ("/register/change?do=retire&names=T3", {"data": {"seal": "x"}}),
        ("/api/v1/books/2999-01/close", {}),
        ("/books/2999-01/close", {}),
        ("/tickets", {"data": TICKETS[1] | {"do": "correct"}}),
        ("/tickets/import", {"files": changed}),
        ("/api/v1/tickets", {"json": {"tickets": [{"id": "B1", "quantity": 0}]}}),
        ("/api/v1/tokens", {"json": {"name": "mine"}}),
        ("/tokens", {"data": {"do": "revoke", "name": "none"}}),
    ):
        response = web.post(path, **request)
        assert (response.status_code, "role supervisor" in response.text) == (403, True), path
    for path in ("/register/change?do=retire&names=T3", "/tokens", "/api/v1/tokens"):
        assert web.get(path).status_code == 403
    assert contents(store) == before
    assert web.post("/api/v1/tickets", json={"tickets": [paper("N1", 9, "T3", "Ship", 1)]}).json()["entered"]
    for path in ("/ticket?id=B1", f"/reading?asset=T3&time={at(5)}", "/register"):
        assert re.findall('method="post" action="(.*?)"', web.get(path).text) == ["/logout"]


def test_the_operations_refuse_by_themselves_even_with_nothing_to_record(store):
    viewer = Operator(store, "vera", "api", "viewer")
    for action in (
        lambda: viewer.report([]),
        lambda: corrections.strike_readings(viewer, "none", 0, None, [], "why"),
        lambda: carry_out(store, viewer, Order("delete", ["none"])),
        lambda: revoke_token(viewer, "none"),
    ):
        with pytest.raises(Forbidden):
            action()


def test_a_token_works_on_every_worker_until_it_expires_or_is_revoked(store_url, monkeypatch):
    with worker(store_url) as one, worker(store_url) as other:
        one.auth, end = ANNA, now() + DAY
        body = {"name": "erp 1", "role": "supervisor", "expires": iso(end)}
        secret = one.post("/api/v1/tokens", json=body).json()["token"]
        for wrong, status in (({}, 409), ({"name": "a/b"}, 422), ({"name": "b", "expires": iso(0)}, 422)):
            assert one.post("/api/v1/tokens", json=body | wrong).status_code == status
        assert other.get("/api/v1/audit", headers={"Authorization": f"Bearer {secret}x"}).status_code == 401
        other.headers["Authorization"] = f"Bearer {secret}"
        assert (
            other.post("/api/v1/tokens", json={"name": "wall", "who": "anna"}).json()["who"] == "token:erp 1"
        )
        assert secret not in one.get("/api/v1/tokens").text + one.get("/tokens").text + one.get("/audit").text
        with monkeypatch.context() as patch:
            patch.setattr(login, "now", lambda: end)
            assert other.get("/api/v1/audit").status_code == 401
        assert [one.post("/api/v1/tokens/erp 1/revoke").status_code for _ in range(2)] == [200, 404]
        assert other.get("/api/v1/audit").status_code == 401
        trail = [(entry.action, entry.note) for entry in audit_trail(one.app.state.store)]
    assert trail[::2] == [("revoke_token", "erp 1"), ("issue_token", "erp 1, as supervisor")]


def test_tokens_on_the_command_line(store, web, tmp_path):
    def run(*words):
        return (
            CliRunner()
            .invoke(command_line, [*words, "-c", tmp_path / "site.yaml"], catch_exceptions=False)
            .stdout
        )

    secret = run("token", "issue", "erp", "--role", "operator", "--expires", "2999-01-01").strip()
    assert secret not in "".join(contents(store))
    assert re.search("erp +operator .* 2999-01-01", run("show", "tokens"))
    assert (
        json.loads(run("show", "tokens", "--format", "json")) == web.get("/api/v1/tokens", auth=ANNA).json()
    )
    web.headers["Authorization"] = f"Bearer {secret}"
    assert web.get("/api/v1/audit").status_code == 200
    run("token", "revoke", "erp")
    assert web.get("/api/v1/audit").status_code == 401


def test_a_console_without_a_login_issues_no_token(plant):
    with pytest.raises(NotApplicable, match=r"console\.users"):
        issue_token(plant.anna, "erp", "viewer")
