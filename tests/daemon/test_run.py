"""The daemon as a process: its schedule, its signals and its endpoints."""

import json
import signal
import socket
from types import SimpleNamespace

import pytest

from monitor.config.loader import load_site
from monitor.daemon import logs
from monitor.daemon.service.process import run_forever
from monitor.store.store import open_store
from monitor.web import server
from tests.daemon.forked import tankwatch
from tests.daemon.plant import (
    ROWS,
    delivered,
    influx_output,
    insert,
    kafka_source,
    row_of_day,
    sql_source,
    stored,
    write_config,
)
from tests.servers.process import wait_until

pytestmark = pytest.mark.long


def test_a_fault_appended_to_a_table_reaches_influxdb_once(tmp_path, daemons, influxdb, reference):
    config = write_config(tmp_path, sources=[sql_source()], outputs=influx_output(influxdb))
    insert(tmp_path, ROWS[: row_of_day(20)])
    daemon = daemons.start(config)
    daemon.wait_to_say("history read")
    insert(tmp_path, ROWS[row_of_day(20) :])
    daemon.wait_until(lambda: delivered(config, len(ROWS)), "every reading")
    reference.assert_in_influxdb(influxdb)
    assert "T105" in {
        point["asset"] for point in influxdb.query("SELECT * FROM tankwatch_alert WHERE kind = 'slow_loss'")
    }
    (point,) = influxdb.query("SELECT * FROM tankwatch_score ORDER BY time DESC LIMIT 1")
    assert all(point[key] is not None for key in ("outlier", "factor_live", "book_error_m3", "level_m"))

    assert daemon.get("/healthz").status_code == daemon.get("/readyz").status_code == 200
    metrics = daemon.get("/metrics").text
    assert f'tankwatch_readings_total{{source="sql"}} {len(ROWS)}.0' in metrics
    assert all(
        f"\ntankwatch_{name}" in metrics for name in ("outbox_depth", "last_poll", "refits", "rejected")
    )
    second = tankwatch("run", "-c", config, "--once")
    assert (second.returncode, "already running" in second.stderr) == (2, True)
    assert tankwatch("backup", tmp_path / "copy.db", "-c", config).returncode == 0
    daemon.stop()

    assert tankwatch("run", "-c", config, "--once").returncode == 0
    reference.assert_in_influxdb(influxdb)
    assert influxdb.query("SELECT last(assets) FROM tankwatch_health GROUP BY worker")[0]["last"] == 6
    with open_store(load_site(write_config(tmp_path, store="sqlite:///copy.db"))) as copy:
        reference.assert_stored(copy)


def test_sighup_takes_a_good_config_and_leaves_the_old_one_in_force_otherwise(tmp_path, daemons, reference):
    settings = {"daemon": {"log_format": "json"}, "sources": [sql_source(table="not_yet")]}
    config = write_config(tmp_path, **settings)
    insert(tmp_path, ROWS[:2000])
    daemon = daemons.start(config)
    daemon.wait_to_say("not_yet")
    assert daemon.get("/readyz").json()["waiting_for"] == ["source:sql"]
    assert daemon.get("/healthz").status_code == 200

    settings["sources"] = [sql_source()]
    write_config(tmp_path, **settings)
    daemon.send(signal.SIGHUP)
    daemon.wait_to_say("history read")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        bad = [{"modle": {}}, {"store": "sqlite:///other.db"}, {"console": {"port": taken.getsockname()[1]}}]
        for attempt, change in enumerate(bad, 1):
            write_config(tmp_path, **settings | change)
            daemon.send(signal.SIGHUP)
            daemon.wait_to_say("the old one stays in force", attempt)
    write_config(tmp_path, **settings)
    insert(tmp_path, ROWS[2000:])
    daemon.wait_until(lambda: stored(config) == len(ROWS), "every reading")
    assert daemon.get("/readyz").status_code == 200
    daemon.stop()
    events = [json.loads(line) for line in daemon.log.splitlines()]
    assert sum("not_yet" in event["message"] for event in events) == 1
    with open_store(load_site(config)) as store:
        reference.assert_stored(store)


def test_a_usual_port_that_is_taken_is_only_a_warning(tmp_path, monkeypatch, caplog):
    config = write_config(tmp_path, sources=[sql_source()], console={})
    insert(tmp_path, ROWS[:18])

    def run_until_stored():
        wait_until(lambda: stored(config), "the first poll")
        return False

    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setattr(server, "USUAL_PORT", taken.getsockname()[1])
        monkeypatch.setattr(logs, "configure", lambda _: None)
        run_forever(config, SimpleNamespace(wait_for_reload=run_until_stored))
    assert "is taken, so another was chosen" in caplog.text


def test_sigterm_does_not_wait_for_a_source_that_hangs(tmp_path, daemons):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        source = {"type": "http", "url": f"http://127.0.0.1:{mute.getsockname()[1]}/", "timeout": "10min"}
        daemon = daemons.start(write_config(tmp_path, sources=[source]))
        mute.settimeout(120)
        with mute.accept()[0]:
            daemon.stop()
    assert "stopped by force" in daemon.log


def test_a_stream_and_a_table_share_a_daemon_that_outlasts_its_store(
    tmp_path, daemons, kafka, postgres, postgres_server, reference
):
    topic, polled = kafka.new_topic(), {"T101", "T102"}
    config = write_config(tmp_path, store=postgres, sources=[sql_source(), kafka_source(kafka, topic)])

    def report(rows):
        insert(tmp_path, [row for row in rows if row["tank"] in polled])
        kafka.produce(topic, [row for row in rows if row["tank"] not in polled])

    report(ROWS[:2400])
    daemon = daemons.start(config)
    daemon.wait_to_say("history read", 2)
    postgres_server.stop()
    report(ROWS[2400:])
    daemon.wait_to_say("part=source:kafka")
    assert "store" in daemon.get("/readyz").json()["waiting_for"]
    postgres_server.start()
    daemon.wait_until(lambda: stored(config) == len(ROWS), "every reading")
    daemon.stop()
    assert kafka.committed(topic, topic) == len(ROWS) * 4 // 6
    with open_store(load_site(config)) as store:
        reference.assert_stored(store)
