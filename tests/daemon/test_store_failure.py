"""A store whose disk fills, or whose server stops."""

import shutil
import subprocess
from contextlib import contextmanager, suppress
from functools import partial
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from connectors.errors import Unavailable
from monitor.config.loader import load_site
from monitor.daemon.checkup.trials import check_all
from monitor.daemon.jobs.disk import watch_disk
from monitor.daemon.judging.pipeline import Pipeline
from monitor.daemon.metrics import Metrics
from monitor.daemon.service import process, store_watch
from monitor.daemon.service.endpoints import add_endpoints
from monitor.daemon.service.worker import Worker
from monitor.store.room import room_of
from monitor.store.store import open_store
from monitor.web.app import create_app
from tests.daemon.bench import paged, store_at
from tests.daemon.plant import ROWS, insert, sql_source, stored, write_config
from tests.servers.process import wait_until

NO_SIGNALS = SimpleNamespace(stopped=False, on_stop=lambda call: None)


@pytest.fixture(autouse=True)
def haste(monkeypatch):
    for name, seconds in (("BLIP_SECONDS", 0.3), ("CALM_SECONDS", 0.3), ("LOOK_SECONDS", 0.05)):
        monkeypatch.setattr(store_watch, name, seconds)
    monkeypatch.setattr(process.logs, "configure", lambda site: None)


def fill(disk):
    with suppress(OSError), (disk / "ballast").open("wb", buffering=0) as ballast:
        while True:
            ballast.write(bytes(2**16))


@pytest.fixture(params=["full disk", "postgres down"])
def outage(request, tmp_path):
    """The URL of a store, and how to `begin` and `end` its outage."""
    if request.param == "postgres down":
        url, server = request.getfixturevalue("postgres"), request.getfixturevalue("postgres_server")
        yield SimpleNamespace(url=url, begin=server.stop, end=server.start, words="cannot be used")
        server.start()
        return
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("a small disk cannot be mounted here")
    url, end = f"sqlite:///{disk}/tankwatch.db", (disk / "ballast").unlink
    yield SimpleNamespace(url=url, begin=partial(fill, disk), end=end, words="is full")
    subprocess.run(["umount", "--lazy", disk], check=True)


def site_file(folder, url, receiver):
    insert(folder, ROWS[:60])
    return write_config(folder, store=url, sources=[sql_source()], notifications=receiver.settings)


def heard(receiver):
    return [event["state"] for event in receiver.events if event["kind"] == "store_failure"]


@contextmanager
def running(config):
    with open_store(load_site(config)) as store:
        worker, app = Worker(store, Metrics()), create_app(store.site, store)
        add_endpoints(app, worker)
        with worker.running():
            yield worker, TestClient(app, base_url="http://127.0.0.1")


def test_a_daemon_shows_an_outage_everywhere_and_tells_of_it_once(tmp_path, outage, receiver):
    config = site_file(tmp_path, outage.url, receiver)
    with running(config) as (worker, console):
        wait_until(lambda: stored(config) == 60, "the first readings")
        assert "No tank is being watched" not in console.get("/audit").text
        assert ("tankwatch_store_free_bytes" in console.get("/metrics").text) == ("sqlite" in outage.url)
        receiver.stop()
        outage.begin()
        insert(tmp_path, ROWS[60:120])
        wait_until(lambda: "store alarm:webhook" in [one.part for one in worker.failing()], "a try to tell")
        receiver.start()
        wait_until(lambda: heard(receiver), "the alarm")
        assert "No tank is being watched" in console.get("/audit").text
        assert "store" in console.get("/readyz").json()["waiting_for"]
        assert 'tankwatch_failing{part="store"} 1' in console.get("/metrics").text
        (found,) = (line for line in check_all(load_site(config)) if line.part == "store")
        assert found.mark == "FAILED" and outage.words in found.text
        outage.end()
        wait_until(lambda: "cleared" in heard(receiver) and stored(config) == 120, "the recovery")
        assert "No tank is being watched" not in console.get("/audit").text
    assert heard(receiver) == ["raised", "cleared"]


def test_runs_that_cannot_use_the_store_tell_of_it_once_between_them(tmp_path, outage, receiver):
    config = site_file(tmp_path, outage.url, receiver)
    process.run_once(config, NO_SIGNALS)
    outage.begin()
    receiver.stop()
    for then in (receiver.start, lambda: None, outage.end):
        with pytest.raises(Unavailable, match=outage.words):
            process.run_once(config, NO_SIGNALS)
        then()
    assert heard(receiver) == ["raised"]
    for _ in range(2):
        process.run_once(config, NO_SIGNALS)
    assert heard(receiver) == ["raised", "cleared"]
    assert len({event["id"] for event in receiver.events if event["kind"] == "store_failure"}) == 1


def test_a_blip_pages_nobody(tmp_path, postgres, postgres_server, receiver, monkeypatch):
    monkeypatch.setattr(store_watch, "BLIP_SECONDS", 600)
    with running(site_file(tmp_path, postgres, receiver)) as (worker, _):
        postgres_server.stop()
        wait_until(lambda: worker.store_watch.trouble.wait > 2, "several failures")
        postgres_server.start()
        wait_until(lambda: not worker.store_watch.trouble.error, "the recovery")
    assert heard(receiver) == []


def test_low_space_is_one_incident_until_there_is_room_to_spare(tmp_path, monkeypatch):
    with store_at(f"sqlite:///{tmp_path}/tankwatch.db") as store:
        states = []
        for free_gb in (3, 1.2, 0.9, 1.2, 0.8, 2):
            monkeypatch.setattr(shutil, "disk_usage", lambda _, gb=free_gb: (500e9, 0, int(gb * 1e9)))
            watch_disk(Pipeline(store))
            states.append(len(store.incidents(only_open=True)))
        assert states == [0, 0, 1, 1, 1, 0]
        assert [(event["kind"], event["state"]) for event in paged(store)] == [
            ("disk_space", "raised"),
            ("disk_space", "cleared"),
        ]


def test_the_size_of_a_store_is_known(store_url):
    with store_at(store_url) as store:
        room = room_of(store.database)
    assert room.size > 10_000 and (room.free is None) == ("postgres" in store_url)
