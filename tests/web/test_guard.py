import pytest

from monitor.operations.records import audit_trail
from monitor.web.guard import LARGEST_BODY


@pytest.fixture
def sections():
    return {"console": {"names": ["Tanks.Example"]}}


def test_actions_from_other_sites_are_refused(plant, web):
    for headers in (
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        form = web.post(f"/incidents/{plant.leak}", data={"do": "acknowledge", "who": "x"}, headers=headers)
        call = web.post(f"/api/v1/incidents/{plant.leak}/acknowledge", headers=headers)
        assert (form.status_code, call.status_code) == (403, 403)
    assert not audit_trail(plant.store)


def test_our_own_pages_may_act_and_links_from_elsewhere_may_be_followed(plant, web, url):
    for headers in ({"Origin": url}, {"Sec-Fetch-Site": "same-origin", "Origin": "https://tanks.example"}):
        assert web.post(f"/api/v1/incidents/{plant.leak}/acknowledge", headers=headers).status_code == 200
    assert web.get(f"/incidents/{plant.leak}", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200


def test_only_known_host_names_are_answered(web):
    def status(host):
        return web.get("/api/v1/system", headers={"Host": host}).status_code

    assert set(map(status, ["localhost:1", "[::1]:8080", "192.0.2.7", "tanks.example:443"])) == {200}
    assert set(map(status, ["other.example", "127.0.0.1.other.example:80", "localhost:1@other.example"])) <= {
        400,
        421,
    }
    assert "console.names" in web.get("/", headers={"Host": "other.example"}).text


def test_bodies_are_bounded(web):
    announced = web.post("/api/v1/verdicts", content=b" " * (LARGEST_BODY + 1))
    assert (announced.status_code, web.post("/api/v1/verdicts", content=iter([b"{}"])).status_code) == (
        413,
        411,
    )


def test_every_answer_forbids_foreign_scripts_and_framing(web):
    for path in ("/", "/missing", "/api/v1/system", "/report?period=daily", "/static/chart.js"):
        policy = web.get(path).headers["content-security-policy"]
        assert "script-src 'self';" in policy
        assert "frame-ancestors 'none'" in policy
