"""`run --once`, `alerts` and `check` on a SQL table."""

import sqlite3
from contextlib import closing
from functools import partial
from resource import RLIMIT_FSIZE, setrlimit

import numpy as np
import polars as pl
import pytest

from connectors.sinks.influxdb.points import line
from connectors.sinks.influxdb.writer import InfluxWriter
from connectors.sources.base import Batch
from connectors.sources.sql.reader import SqlSource
from monitor.clock import DAY, iso
from monitor.config.loader import load_site
from monitor.daemon.feeds import feed, polled
from monitor.operations.register import register_of
from monitor.store import packing
from monitor.store.database import now
from monitor.store.store import open_store
from tests.daemon.bench import run_once
from tests.daemon.forked import tankwatch
from tests.daemon.plant import (
    READINGS,
    ROWS,
    TERMINAL,
    influx_output,
    insert,
    queued,
    row_of_day,
    sql_source,
    write_config,
)


def test_history_pages_nobody_and_what_is_still_open_is_told_once(tmp_path, receiver, reference):
    config = write_config(tmp_path, sources=[sql_source()], notifications=receiver.settings)
    insert(tmp_path, ROWS[: row_of_day(39)])
    assert run_once(config) == run_once(config) == {}
    then = ROWS[row_of_day(39) - 1]["time"]
    still_open = [
        row["id"] for row in reference.alerts if row["raised"] <= then < (row["cleared"] or "never")
    ]
    over = [row["id"] for row in reference.alerts if (row["cleared"] or "never") <= then]
    assert still_open and over
    assert receiver.told() == sorted((key, "raised") for key in still_open)
    insert(tmp_path, ROWS[row_of_day(39) :])
    assert run_once(config) == {}
    assert receiver.told() == [(key, state) for key, state in reference.changes if key not in over]
    with open_store(load_site(config)) as store:
        reference.assert_stored(store)
        assert queued(store, "influxdb") == []


def test_people_are_told_before_old_readings_are_packed(tmp_path, receiver, monkeypatch):
    told_by_then = []
    monkeypatch.setattr(packing, "pack_some", lambda *_: told_by_then.append(receiver.told()) or 0)
    insert(tmp_path, ROWS)
    assert run_once(write_config(tmp_path, sources=[sql_source()], notifications=receiver.settings)) == {}
    assert told_by_then[0] == receiver.told() != []


def test_bad_rows_and_cells_are_stored_with_their_reasons(tmp_path, store_url):
    config = write_config(tmp_path, store=store_url, sources=[sql_source()])
    odd = [
        ROWS[0] | {"time": "not\0a time"},
        ROWS[0] | {"time": "2999-01-01T00:00:00Z"},
        ROWS[0] | {"tank": "new\0'; DROP TABLE assets", "level_m": "n\0a"},
        ROWS[1] | {"tank": "0101", "level_m": float("inf")},
    ]
    insert(tmp_path, [*ROWS[:60], *odd])
    assert run_once(config) == run_once(config) == {}
    with open_store(load_site(config)) as store:
        names = [*store.assets(), *register_of(store, 10).probationers]
        assert sum(asset.readings for asset in names) + len(store.rejected()) == 64
        assert all(row.reason and row.text for row in store.rejected())
        assert any("2999" in row.text for row in store.rejected())
        assert "0101" in {asset.name for asset in names}
        assert {cells.field for cells in store.bad_cells()} == {"level_m"}


def test_a_reading_whose_tags_come_in_two_runs_is_one_reading(tmp_path, reference):
    layout = {"asset": None, "tag": "tag", "value": "value", "tags": "{asset}.{field}", "wait": "3h"}
    config = write_config(tmp_path, sources=[sql_source(readings=layout)])
    samples = [(row["time"], f"{row['tank']}.{name}", row[name]) for row in ROWS for name in list(row)[2:]]
    with closing(sqlite3.connect(tmp_path / "plant.db")) as plant:
        plant.execute("CREATE TABLE readings (time, tag, value)")
        for part in (samples[:-4], samples[-4:]):
            plant.executemany("INSERT INTO readings VALUES (?, ?, ?)", part)
            plant.commit()
            with pytest.MonkeyPatch.context() as patch:
                # The wait for the last slot is not over in the first run, and is over in the second.
                later = int(READINGS.times[-1]) + (DAY if len(part) == 4 else 0)
                patch.setattr(polled, "now", lambda later=later: later)
                patch.setattr(feed, "now", lambda later=later: later)
                assert run_once(config) == {}
    with open_store(load_site(config)) as store:
        reference.assert_stored(store)
        np.testing.assert_array_equal(store.latest().readings.numbers, READINGS.numbers[-6:])


def test_a_failing_source_does_not_hold_up_another(tmp_path, reference):
    config = write_config(tmp_path, sources=[sql_source(name="gone", table="nowhere"), sql_source()])
    insert(tmp_path, ROWS)
    done = tankwatch("run", "-c", config, "--once")
    assert done.returncode == 1
    assert "error: source:gone failed" in done.stderr
    with open_store(load_site(config)) as store:
        gone, working = store.sources()
        assert "nowhere" in gone.error
        assert (gone.last_poll, working.error) == (None, None)
    listed = tankwatch("alerts", "-c", config, "--format", "csv").stdout
    assert listed == (reference.folder / "out/alerts.csv").read_text()
    assert "T105  slow_loss  high" in tankwatch("alerts", "-c", config, "--open").stdout


def test_a_folder_with_one_unreadable_file_still_tells_of_open_alerts(tmp_path, receiver, reference):
    (tmp_path / "in").mkdir()
    TERMINAL.write(tmp_path / "in")
    (tmp_path / "in/other.csv").write_text("a,b\n1,2\n")
    config = write_config(
        tmp_path, sources=[{"type": "file", "path": "in/*.csv"}], notifications=receiver.settings
    )
    assert "other.csv" in run_once(config)["source:file"]
    assert receiver.told() == sorted((row["id"], "raised") for row in reference.alerts if not row["cleared"])


def test_next_week_in_a_backlog_makes_no_reading_late(tmp_path, monkeypatch, reference):
    config = write_config(tmp_path, sources=[sql_source()])
    next_week = ROWS[0] | {"time": iso(now() + 7 * DAY)}
    tables = [[*ROWS[:-60], next_week], ROWS[-60:]]
    batches = [Batch(pl.DataFrame(rows), 1, backlog=rows is tables[0]) for rows in tables]
    monkeypatch.setattr(SqlSource, "read", lambda *_: batches)
    assert run_once(config) == {}
    with open_store(load_site(config)) as store:
        reference.assert_stored(store)
        assert ["in the future" in row.reason for row in store.rejected()] == [True]


def test_a_source_that_fails_is_one_alert_until_it_leaves_the_config(tmp_path, receiver, monkeypatch):
    config = write_config(tmp_path, sources=[sql_source()], notifications=receiver.settings)
    insert(tmp_path, ROWS[-600:])
    assert run_once(config) == {}
    assert receiver.events == []
    monkeypatch.setattr(feed, "now", lambda: now() + DAY)
    write_config(tmp_path, sources=[sql_source(table="gone")], notifications=receiver.settings)
    assert list(run_once(config)) == list(run_once(config)) == ["source:sql"]
    write_config(tmp_path, sources=[sql_source(name="new", table="gone")], notifications=receiver.settings)
    run_once(config)
    told = [(event["asset"], event["kind"], event["state"]) for event in receiver.events]
    assert told == [("sql", "silence", "raised"), ("sql", "silence", "cleared")]


def test_points_wait_for_influxdb_and_refused_ones_block_nothing(tmp_path, influxdb, reference):
    config = write_config(tmp_path, sources=[sql_source()], outputs=influx_output(influxdb))
    with closing(InfluxWriter(load_site(config).outputs.influxdb)) as sink:
        sink.write([line("tankwatch_health", {"worker": "another"}, {"assets": "text"}, now())])
    insert(tmp_path, ROWS)
    influxdb.stop()
    assert list(run_once(config)) == ["influxdb"]
    influxdb.start()
    assert run_once(config) == {}
    reference.assert_in_influxdb(influxdb)
    with open_store(load_site(config)) as store:
        assert {(row.source, row.text.split(",")[0]) for row in store.rejected()} == {
            ("influxdb", "tankwatch_health")
        }
        assert queued(store, "influxdb") == []


def test_check_tries_everything_and_makes_nothing(tmp_path, influxdb, receiver):
    sources = [sql_source(), sql_source(name="gone", table="nowhere")]
    config = write_config(
        tmp_path, sources=sources, outputs=influx_output(influxdb), notifications=receiver.settings
    )
    insert(tmp_path, ROWS[:6])
    done = tankwatch("check", "-c", config)
    assert done.returncode == 1
    assert [said.split()[0] for said in done.stdout.splitlines()] == ["ok", "ok", "ok", "FAILED", "ok", "ok"]
    assert tankwatch("alerts", "-c", config, "--format", "csv").stdout.count("\n") == 1
    assert receiver.events == []
    assert not list(tmp_path.glob("tankwatch.db*"))


def test_a_full_disk_is_a_clear_error_and_loses_nothing(tmp_path, reference):
    config = write_config(tmp_path, sources=[sql_source()])
    insert(tmp_path, ROWS[:1200])
    assert run_once(config) == {}
    insert(tmp_path, ROWS[1200:])
    room = (tmp_path / "tankwatch.db").stat().st_size + 50_000
    done = tankwatch("run", "-c", config, "--once", prepare=partial(setrlimit, RLIMIT_FSIZE, (room, room)))
    assert done.returncode == 1
    assert "disk is full" in done.stderr
    assert "traceback" not in done.stderr.lower()
    assert run_once(config) == {}
    with open_store(load_site(config)) as store:
        reference.assert_stored(store)
