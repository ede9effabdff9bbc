"""The daemon on a real broker ends with what `replay` makes of the same readings."""

import json
import uuid
from contextlib import closing, contextmanager
from datetime import datetime

import pytest

from connectors.sources.mqtt import reader
from monitor.cli.commands.preview import preview
from monitor.config.loader import load_site
from monitor.daemon.checkup.trials import check_all
from monitor.daemon.feeds import streamed
from monitor.daemon.feeds.kept_streams import KeptStreams
from monitor.daemon.metrics import Metrics
from monitor.daemon.service.worker import Worker
from monitor.store.store import open_store
from tests.connectors.sources.mqtt.edge import Edge
from tests.daemon.plant import ROWS, stored, write_config
from tests.daemon.process import Daemons
from tests.servers.process import wait_until


@pytest.fixture
def root():
    """A first level of topics, or a Sparkplug group, that no other test uses."""
    return uuid.uuid4().hex[:8]


def values_of(row):
    return {name: value for name, value in row.items() if name not in ("time", "tank")}


def as_rows(root, rows):
    return [(f"{root}/{row['tank']}", json.dumps(row)) for row in rows]


def as_values(root, rows):
    return [
        (f"{root}/{row['tank']}/{name}", json.dumps({"value": value, "time": row["time"]}))
        for row in rows
        for name, value in values_of(row).items()
    ]


def as_sparkplug(root, rows):
    edge, times = Edge(root), [1000 * int(datetime.fromisoformat(row["time"]).timestamp()) for row in rows]
    birth = edge.birth(times[0])
    return [birth, *(edge.report(r["tank"], t, **values_of(r)) for r, t in zip(rows, times, strict=True))]


@contextmanager
def running(config):
    with open_store(load_site(config)) as store, (worker := Worker(store, Metrics())).running():
        wait_until(lambda: worker.feeds[0].tried, "the source")
        yield store


def read_once(config):
    """As `run --once` does, without its chores."""
    with open_store(load_site(config)) as store, closing(Worker(store, Metrics()).feeds[0]) as feed:
        feed.poll()
    assert feed.trouble.error is None


def assert_as_replayed(config, reference):
    with open_store(load_site(config)) as store:
        reference.assert_stored(store)
        assert not store.rejected()


def test_rows_outlast_a_kill_and_a_restart_of_the_broker(tmp_path, mosquitto, root, reference):
    config, messages = write_config(tmp_path, sources=[mosquitto.source(f"{root}/#")]), as_rows(root, ROWS)
    with Daemons(tmp_path, forked=True) as daemons:
        first = daemons.start(config)
        first.wait_to_say("partitions assigned")
        mosquitto.publish(messages[:1500])
        first.wait_until(lambda: stored(config), "some readings")
        mosquitto.publish(messages[1500:3000])
        first.kill()
    mosquitto.publish(messages[3000:3500])
    with running(config):
        mosquitto.restart()
        mosquitto.publish(messages[3500:])
        wait_until(lambda: stored(config) == len(ROWS), "all readings")
    assert_as_replayed(config, reference)


def test_values_taken_by_single_runs(tmp_path, mosquitto, root, reference):
    config = write_config(tmp_path, sources=[mosquitto.source(f"{root}/#", payload="values")])
    read_once(config)
    # A message for each value of all 70 days would take long, so most come as one object for each tank.
    messages = as_values(root, ROWS[:90]) + as_rows(root, ROWS[90:])
    for part in (messages[:456], messages[456:]):
        mosquitto.publish(part)
        read_once(config)
    assert_as_replayed(config, reference)


def test_sparkplug_by_exception_and_then_a_death(tmp_path, mosquitto, root, reference):
    config = write_config(tmp_path, sources=[mosquitto.source(f"spBv1.0/{root}/#")])
    with running(config) as store:
        mosquitto.publish(as_sparkplug(root, ROWS), qos=0)
        wait_until(lambda: stored(config) == len(ROWS), "all readings")
        assert_as_replayed(config, reference)
        assert store.sources()[0].warning is None
        mosquitto.publish([Edge(root).death()])
        assert "Gateway: the node is offline" in wait_until(lambda: store.sources()[0].warning, "a warning")


def test_a_reload_keeps_what_the_births_said_unless_the_source_has_changed(tmp_path, mosquitto, root):
    messages = as_sparkplug(root, ROWS[:9])
    with closing(KeptStreams()) as kept:
        for timeout, sent, failing in (
            ("9s", [], "no Sparkplug node"),
            ("9s", messages[:4], None),
            ("9s", messages[4:], None),
            ("8s", [], "not connected"),
        ):
            source = mosquitto.source(f"spBv1.0/{root}/#", timeout=timeout)
            kept.keep_only(site := load_site(write_config(tmp_path, sources=[source])))
            mosquitto.publish(sent, qos=0)
            with open_store(site) as store, closing(Worker(store, Metrics(), kept=kept).feeds[0]) as feed:
                feed.poll()
            assert failing in feed.assets_trouble.error if failing else not feed.assets_trouble.error


def test_two_tanks_of_one_name_are_refused_and_fail_the_assets(tmp_path, mosquitto, root):
    config = write_config(tmp_path, sources=[mosquitto.source(f"{root}/#", payload="values")])
    read_once(config)
    mosquitto.publish(as_rows(f"{root}/south", ROWS[:1]) + as_rows(f"{root}/north", ROWS[:30]))
    with open_store(load_site(config)) as store, closing(Worker(store, Metrics()).feeds[0]) as feed:
        feed.poll()
        assert "readings.tags" in feed.assets_trouble.error and store.rejected()
        assert len(store.assets()) == len({row["tank"] for row in ROWS}) - 1


def test_a_second_worker_stands_by_and_takes_the_session_over(
    tmp_path, mosquitto, root, postgres, monkeypatch, caplog
):
    monkeypatch.setattr(streamed, "STANDBY_SECONDS", 0.1)
    config = write_config(tmp_path, store=postgres, sources=[mosquitto.source(f"{root}/#")])
    (first := running(config)).__enter__()
    with running(config) as store:
        try:
            mosquitto.publish(as_rows(root, ROWS[:30]))
            wait_until(lambda: stored(config) == 30, "the first readings")
        finally:
            first.__exit__(None, None, None)
        mosquitto.publish(as_rows(root, ROWS[30:60]))
        wait_until(lambda: stored(config) == 60, "the others")
        assert not store.rejected() and "connection was lost" not in caplog.text


@pytest.mark.parametrize(
    ("payload", "encode"), [("rows", as_rows), ("values", as_values), ("sparkplug", as_sparkplug)]
)
def test_check_and_preview(tmp_path, mosquitto, root, payload, encode, monkeypatch, capfd):
    messages, wait = encode(root, ROWS[:2]), reader.Connection.wait

    def while_listening(connection, *_):
        mosquitto.publish(messages)
        wait(connection, len(messages), 60)

    monkeypatch.setattr(reader.Connection, "wait", while_listening)
    topic = "spBv1.0/" * (payload == "sparkplug") + f"{root}/#"
    config = write_config(tmp_path, sources=[mosquitto.source(topic, payload=payload)])
    (result,) = [one for one in check_all(load_site(config)) if one.part == "source mqtt"]
    assert "2 readings" in result.text
    preview(config)
    lines = capfd.readouterr().out.splitlines()
    assert lines[1:] == [",".join(map(str, row.values())) for row in ROWS[:2]]
