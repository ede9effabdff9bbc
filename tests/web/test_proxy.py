"""The console under a sub-path, behind a real nginx."""

import re
import ssl
from html.parser import HTMLParser
from urllib.parse import urljoin

import httpx
import pytest
from playwright.sync_api import expect
from pydantic import ValidationError

from monitor.config.console import ConsoleSettings
from monitor.web.access.guesses import GUESSES_PER_MINUTE
from monitor.web.app import create_app
from monitor.web.server import serving
from tests.operations.depot import HOURS, at, depot_store, write_depot
from tests.servers.missing import missing
from tests.servers.nginx import NginxServer
from tests.web.test_login import ANNA, BEN, USERS, client_of, log_in
from tests.web.test_rights import routes_of, store_like

__all__ = ["depot_store"]
VERA = ("vera", "a password to look with")
_USERS = USERS | {"vera": {"password": VERA[1]}}


@pytest.fixture(scope="module")
def nginx(tmp_path_factory):
    if not NginxServer.installed():
        missing("nginx is missing; install it with apt install nginx")
    server = NginxServer(tmp_path_factory.mktemp("proxy"))
    server.start()
    yield server
    server.stop()


@pytest.fixture
def side():
    return "main"


@pytest.fixture
def public(nginx, side):
    return f"https://127.0.0.1:{nginx.ports[side]}/tankwatch"


@pytest.fixture
def app(nginx, public, depot_store, tmp_path):
    console = {"url": public, "port": nginx.ports["console"], "users": _USERS}
    with store_like(depot_store, write_depot(tmp_path, console=console)) as store:
        made = create_app(store.site, store)
        with serving(made, store.site.console):
            yield made


def visitor(nginx, public, address="127.0.0.1"):
    trust = ssl.create_default_context(cafile=nginx.folder / "certificate.pem")
    transport = httpx.HTTPTransport(verify=trust, local_address=address)
    return httpx.Client(base_url=public, transport=transport, timeout=60, trust_env=False)


@pytest.fixture
def web(app, nginx, public):
    with visitor(nginx, public) as client:
        yield client


class _Addresses(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.base, self.links, self.forms, self._form = str(response.url), [], [], {}
        self.feed(response.text)

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        keys = given.keys() & {"href", "src", "data-refresh"}
        self.links += [urljoin(self.base, given[key]) for key in sorted(keys)]
        if tag == "form":
            self._form = given
        elif tag == "button" and given.get("type") != "button":
            address = urljoin(self.base, given.get("formaction") or self._form.get("action", ""))
            self.forms.append((self._form.get("method", "get"), address))


def _kind(address):
    """Addresses that differ only in ids and values lead to the same template."""
    url = httpx.URL(address)
    return re.sub(r"/[0-9a-f-]+(?=/|$)", "/ID", url.path), frozenset(url.params)


def crawl(web, public, starts):
    """Gives the paths that were reached, and the addresses of the forms that act."""
    waiting, seen, acting = [public + start for start in starts], set(), set()
    while waiting:
        if (kind := _kind(address := waiting.pop())) in seen:
            continue
        seen.add(kind)
        response = web.get(address)
        assert response.status_code in (200, 303), address
        links, forms = [], []
        if response.is_redirect:
            links = [urljoin(address, response.headers["location"])]
        elif "html" in response.headers["content-type"]:
            links, forms = (found := _Addresses(response)).links, found.forms
        assert [to for to in links + [to for _, to in forms] if not to.startswith(f"{public}/")] == [], (
            address
        )
        waiting += links
        acting |= {to for method, to in forms if method == "post"}
    return {path.removeprefix("/tankwatch") for path, _ in seen}, acting


_UNLINKED = ("/", "/login", "/asset?name=RACK", "/register", "/register/change?do=retire&names=T3")


def test_every_link_form_and_file_stays_under_the_sub_path(app, web, public):
    log_in(web)
    end = at(HOURS + 5)
    assert web.post("/maintenance", data={"asset": "T3", "end": end, "reason": "paint"}).is_redirect
    reached, acting = crawl(web, public, _UNLINKED)
    pages = {path for method, path in routes_of(app) if method == "GET" and not re.search("api|{", path)}
    assert pages - reached == set() and "/static/console.js" in reached
    for address in {_kind(one): one for one in acting - {f"{public}/logout"}}.values():
        response = web.post(address)
        assert response.status_code in (303, 401, 409, 422), address
        assert response.headers.get("location", "/tankwatch/").startswith("/tankwatch/")


def test_a_viewer_is_offered_no_action(web, public):
    log_in(web, *VERA)
    assert crawl(web, public, ("/", "/register", "/tickets"))[1] == {f"{public}/logout"}


@pytest.mark.parametrize("side", ["main", "stripping"])
def test_logins_redirects_and_the_api(web, public):
    assert 'name="then" value="/asset?name=T3"' in web.get("/asset?name=T3").text
    admitted = log_in(web, then="/asset?name=T3")
    assert admitted.headers["location"] == "/tankwatch/asset?name=T3"
    assert {"Secure", "HttpOnly", "Path=/tankwatch"} <= set(admitted.headers["set-cookie"].split("; "))
    assert web.get("/incidents/?show=all").headers["location"] == "/tankwatch/incidents?show=all"
    assert web.get("/openapi.json").json()["servers"] == [{"url": "/tankwatch"}]
    for origin, status in (("https://other.example", 403), (public.removesuffix("/tankwatch"), 200)):
        assert (
            web.post("/api/v1/tokens", json={"name": "a"}, headers={"Origin": origin}).status_code == status
        )
    assert web.post("/logout").headers["location"] == "/tankwatch/"
    assert not web.cookies and web.get("/api/v1/assets").json()["detail"]


def test_clients_are_told_apart_and_cannot_choose_their_address(app, nginx, public, web):
    with visitor(nginx, public, "127.0.0.2") as stranger:
        for direct in (client_of(app), stranger):
            for number in range(GUESSES_PER_MINUTE + 1):
                claim = {"X-Forwarded-For": f"198.51.100.{number}"}
                last = direct.get("/api/v1/system", auth=(BEN[0], "a guess"), headers=claim)
            assert last.status_code == 429
    assert log_in(web, *BEN).status_code == 303


def test_a_login_and_a_token_in_a_browser(app, browser, public):
    with browser.new_context(ignore_https_errors=True) as context:
        page, answers = context.new_page(), []
        page.on("response", lambda response: answers.append((response.status, response.url)))
        page.goto(f"{public}/tokens")
        page.get_by_label("Name").fill(ANNA[0])
        page.get_by_label("Password").fill(ANNA[1])
        page.get_by_role("button", name="Log in").click()
        page.get_by_label("Name of the program").fill("historian")
        page.get_by_role("button", name="Issue").click()
        expect(page.locator("#token")).to_contain_text("tankwatch_")
        page.get_by_label("Choose historian").check()
        page.get_by_role("button", name="Revoke").click()
        expect(page.get_by_role("status")).to_contain_text("Revoked historian")
        page.get_by_role("button", name="Log out").click()
        expect(page.get_by_label("Password")).to_be_visible()
        assert not context.cookies()
    assert all(url.startswith(f"{public}/") and status != 404 for status, url in answers)


@pytest.mark.parametrize("root", ["", "/api", "/system", "/incidents", "/site/a"])
def test_any_root_will_do_and_the_urls_host_is_answered(depot_store, tmp_path, root):
    console = {"url": f"HTTP://Plant.Example:80{root}/", "users": _USERS}
    with store_like(depot_store, write_depot(tmp_path, console=console)) as store:
        web = client_of(create_app(store.site, store))
        web.auth, web.headers["Host"] = ANNA, "plant.example"
        for prefix in ("", root):
            assert "<title>System" in web.get(f"{prefix}/system").text
            assert web.get(f"{prefix}/api/v1/audit").status_code == 200
        assert store.site.console.origin == "http://plant.example"


@pytest.mark.parametrize(
    "url",
    [
        "plant.example",
        "ftp://a",
        "https://",
        "https://a:99999",
        "https://u:p@a",
        "https://a/b?c",
        "https://a/../b",
        "https://a//b",
    ],
)
def test_a_wrong_url_is_refused(url):
    with pytest.raises(ValidationError, match="url"):
        ConsoleSettings(url=url, users=USERS)


def test_a_url_needs_users():
    with pytest.raises(ValidationError, match="add `users`"):
        ConsoleSettings(url="https://plant.example")
