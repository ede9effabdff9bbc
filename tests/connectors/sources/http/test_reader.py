import base64
import gzip
import json
import logging
import threading
from datetime import UTC, datetime

import pytest

from connectors.errors import Unavailable
from connectors.formats.text import WEB_PAGE
from connectors.sources.http import reader
from connectors.sources.http.settings import HttpSettings
from monitor.config.loader import load_site
from monitor.daemon.metrics import Metrics
from monitor.daemon.service.worker import Worker
from monitor.store.store import open_store
from tests.connectors.sources.polling import Poller
from tests.servers.process import self_signed
from tests.servers.web import WebServer


def poller(url, layout=(), **keys):
    return Poller(HttpSettings(type="http", url=url, **keys), **dict(layout))


def document(value):
    return 200, json.dumps(value).encode()


def test_nested_records_keep_their_own_times_and_assets():
    tanks = [{"Tank": name, "Time": "2024-01-01T00:00Z", "gauge": {"level": 1.5}} for name in ("A", "B")]
    with WebServer(lambda _: document({"data": tanks})) as server:
        source = poller(server.url, {"records": "data"}, username="u", password="p", headers={"X-Key": "k\n"})
        assert source.source.check().summary == "2 rows read"
        rows = source.poll()
    assert [(row["Tank"], row["Time"], row["gauge.level"]) for row in rows] == [
        (name, "2024-01-01T00:00Z", 1.5) for name in "AB"
    ]
    assert "time" not in rows[0]
    request = server.requests[0]
    assert (request.method, request.headers["X-Key"]) == ("GET", "k")
    assert request.headers["Authorization"] == f"Basic {base64.b64encode(b'u:p').decode()}"


def test_one_template_asks_for_seventy_tanks_at_once_and_labels_the_answers():
    everyone = threading.Barrier(71, timeout=60)

    def answer(request):
        everyone.wait()
        return document({"path": request.path})

    before = datetime.now(UTC)
    with WebServer(answer) as server:
        rows = poller(server.url + "/tanks/{asset}", assets=["T101..T170", "a/b?c #"]).poll()
    assert [(row["tank"], row["path"]) for row in rows] == [
        *((f"T{number}", f"/tanks/T{number}") for number in range(101, 171)),
        ("a/b?c #", "/tanks/a%2Fb%3Fc%20%23"),
    ]
    assert before <= rows[0]["time"] <= datetime.now(UTC)


def test_a_device_that_hangs_drips_or_fails_costs_only_its_own_reading(caplog):
    caplog.set_level(logging.INFO)
    over = threading.Event()

    def drip():
        while not over.wait(0.05):
            yield b" "

    def answer(request):
        name = request.path[1:].partition("?")[0]
        if name == "hangs":
            over.wait()
        faults = {"drips": (200, drip()), "locked": (401, b""), "page": (200, b"<html>")}
        return document({"level": 1}) if over.is_set() else faults.get(name, document({"level": 1}))

    with WebServer(answer) as server:
        assets = ["hangs", "drips", "locked", "page", "well"]
        source = poller(server.url + "/{asset}?key=s3cret", assets=assets, timeout="2s")
        assert source.column("tank") == ["well"]
        assert [problem.replace(server.url, "") for problem in source.problems] == [
            "hangs at /hangs: no whole answer within 2 s",
            "drips at /drips: no whole answer within 2 s",
            "locked at /locked: answered 401; check the headers, or username and password",
            f"page at /page: {WEB_PAGE}",
        ]
        assert source.batches[0].outage.startswith(f"hangs at {server.url}/hangs and 1 more: no whole answer")
        over.set()
        assert source.column("tank") == assets
        assert source.batches[0].outage is None
    assert "s3cret" not in caplog.text


def test_a_lasting_fault_is_listed_only_when_it_begins():
    dead, listed = set(), []
    with WebServer(lambda request: (500, b"") if request.path[1:] in dead else document({"n": 1})) as server:
        source = poller(server.url + "/{asset}", assets=["A", "B", "C"])
        for names in ("A", "A", "AB", "", "A"):
            dead = set(names)
            source.poll()
            listed.append("".join(problem[0] for problem in source.problems))
            assert bool(source.batches[0].outage) == bool(dead)
    assert listed == ["A", "", "B", "", "A"]


def test_the_daemon_says_once_that_a_device_is_dead_and_does_not_ask_the_others_early(tmp_path, caplog):
    dead = {"/A"}
    with WebServer(lambda request: (500, b"") if request.path in dead else document({"n": 1})) as server:
        site = {
            "readings": {"time": "time", "asset": "tank"},
            "instances": {"live": {"kind": "measurement", "fields": ["n"]}},
            "sources": [{"type": "http", "url": server.url + "/{asset}", "assets": ["A", "B"]}],
        }
        (tmp_path / "site.yaml").write_text(json.dumps(site))
        with open_store(load_site(tmp_path / "site.yaml")) as store:
            worker = Worker(store, Metrics())
            (feed,) = worker.feeds
            feed.poll()
            feed.poll()
            assert [trouble.part for trouble in worker.failing()] == ["assets:http"]
            assert (feed.trouble.error, feed.trouble.wait) == (None, 0)
            assert [record.message for record in caplog.records if record.levelname == "ERROR"] == [
                f"A at {server.url}/A: answered 500"
            ]
            dead.clear()
            feed.poll()
            assert worker.failing() == []


def test_the_check_fails_when_no_answer_names_its_asset():
    with (
        WebServer(lambda _: document({"tanks": "A"})) as server,
        pytest.raises(Unavailable, match="mean tanks"),
    ):
        poller(server.url).source.check()


def test_a_restart():
    with WebServer(lambda _: document({"tank": "A"})) as server:
        source = poller(server.url)
        source.poll()
        server.stop()
        with pytest.raises(Unavailable, match="refused"):
            source.poll()
        server.start()
        assert source.column("tank") == ["A"]


def test_an_empty_list_is_no_failure_but_an_endless_answer_and_a_redirect_are(monkeypatch):
    monkeypatch.setattr(reader, "MAX_MESSAGE_BYTES", 2**20)
    answers = {
        "/empty": document([]),
        "/endless": (200, iter(lambda: b" " * 65_536, None)),
        "/moved": (301, b"", {"Location": "/empty"}),
    }
    with WebServer(lambda request: answers[request.path]) as server:
        assert poller(f"{server.url}/empty").poll() == []
        for path, words in [("endless", "over the limit of 1 MB"), ("moved", "a redirect")]:
            with pytest.raises(Unavailable, match=words):
                poller(f"{server.url}/{path}").poll()


def test_a_certificate_is_checked_against_the_given_authority(tmp_path):
    certificate, key = self_signed(tmp_path)
    with WebServer(lambda _: document({"tank": "A"}), (certificate, key)) as server:
        assert poller(server.url, tls={"ca": certificate}).column("tank") == ["A"]
        with pytest.raises(Unavailable, match="certificate verify failed"):
            poller(server.url).poll()


@pytest.mark.parametrize(
    ("format", "body", "words"),
    [
        ("json", b" \n", "the answer is empty"),
        ("csv", b"<!DOCTYPE html><title>Log in</title>", "an HTML page"),
        ("csv", b"Service unavailable", "neither rows nor the header"),
        ("json", b'{"error": "no session"}', "no column tank"),
        ("json", b'{"tank": "A", "time": "soon"}', "no row has a time"),
    ],
)
def test_an_answer_that_can_give_no_reading_is_a_failure(format, body, words):
    with WebServer(lambda _: (200, body)) as server:
        source = poller(server.url, {"format": format})
        for ask in (source.poll, source.source.check):
            with pytest.raises(Unavailable, match=words):
                ask()


@pytest.mark.parametrize("answer", [document([]), (204, b"")])
def test_no_rows_are_a_failure_once_they_are_overdue(answer):
    with WebServer(lambda _: answer) as server:
        source = poller(server.url)
        for _ in range(2):
            assert source.poll() == []
            source.position["fed"] -= 3 * 3600
        with pytest.raises(Unavailable, match="overdue"):
            source.poll()


def test_an_answer_may_be_packed_once_but_not_twice():
    once = gzip.compress(b'{"tank": "A"}')
    answers = {"/1": (once, "gzip"), "/2": (gzip.compress(once), "gzip, gzip")}
    with WebServer(lambda r: (200, answers[r.path][0], {"Content-Encoding": answers[r.path][1]})) as server:
        assert poller(f"{server.url}/1").column("tank") == ["A"]
        with pytest.raises(Unavailable, match="packed as gzip, gzip"):
            poller(f"{server.url}/2").poll()
