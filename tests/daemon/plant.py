"""A simulated terminal whose last reading is at the present, and what `replay` makes of it."""

import csv
import io
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import yaml

from monitor.config.loader import load_site
from monitor.reporting.results.alerts_table import alerts_csv
from monitor.reporting.results.of_replay import replay_file
from monitor.simulator.terminal import PlannedFault, simulate
from monitor.spreadsheet import plain_signs
from monitor.store import outbox
from monitor.store.store import NoStore, open_store

DAYS = 70
_NOW = datetime.now(UTC)
# On an even hour, as the slots are in which tags are put together.
START = _NOW.replace(hour=_NOW.hour // 2 * 2, minute=0, second=0, microsecond=0) - timedelta(days=DAYS)
FAULTS = (
    PlannedFault("theft", tank=0, day=22),
    PlannedFault("crossover", tank=1, day=30),
    PlannedFault("dead_gauge", tank=3, day=38, days=2),
    PlannedFault("slow_leak", tank=4, day=52, days=30),
    PlannedFault("setting_change", tank=5, day=62, days=30),
)
TERMINAL = simulate(tanks=6, days=DAYS, faults=FAULTS, start=START)
READINGS = TERMINAL.readings()
ROWS = TERMINAL.table.with_columns(pl.col("time").dt.strftime("%Y-%m-%dT%H:%M:%SZ")).to_dicts()


def row_of_day(day):
    return 6 * 12 * day


# A month of daily reports would take half of each test's time, so those that need them ask for them.
QUICK_START = {"console": {"port": 0}, "reports": {"periods": ["monthly"]}}
DAILY_REPORTS = {"reports": {"periods": ["daily", "monthly"]}}


def write_config(folder, **sections):
    path = folder / "site.yaml"
    path.write_text(yaml.safe_dump(TERMINAL.config | QUICK_START | sections, sort_keys=False))
    return path


def sql_source(every="200ms", **more):
    return {"type": "sql", "url": "sqlite:///plant.db", "table": "readings", "every": every, **more}


def kafka_source(kafka, topic):
    return {
        "type": "kafka",
        "servers": kafka.servers,
        "topic": topic,
        "group": topic,
        "options": kafka.options,
    }


def influx_output(influxdb):
    return {"influxdb": {"url": influxdb.url, "api": "v1", "database": influxdb.database}}


def insert(folder, rows):
    """As the plant's collector would."""
    with closing(sqlite3.connect(folder / "plant.db", timeout=60)) as plant, plant:
        plant.execute(f"CREATE TABLE IF NOT EXISTS readings ({', '.join(ROWS[0])})")
        plant.executemany(f"INSERT INTO readings VALUES ({', '.join(f':{name}' for name in ROWS[0])})", rows)


def stored(config):
    """The number of readings that the models have seen."""
    try:
        with open_store(load_site(config), create=False) as store:
            return sum(asset.readings for asset in store.assets())
    except NoStore:
        return 0


def delivered(config, readings):
    if stored(config) < readings:
        return False
    with open_store(load_site(config)) as store, store.reading() as connection:
        return not outbox.depths(connection)


def queued(store, channel):
    with store.reading() as connection:
        return [message.body for message in outbox.waiting(connection, channel)]


def _alerts(text):
    return [row for row in csv.DictReader(io.StringIO(text)) if row["kind"] != "silence"]


class Reference:
    def __init__(self, folder):
        self.folder = folder
        readings, config = TERMINAL.write(folder)
        replay_file(readings, load_site(config), folder / "out")
        self.alerts = _alerts((folder / "out/alerts.csv").read_text())
        self.scores = pl.read_csv(folder / "out/scores.csv", try_parse_dates=True, infer_schema_length=None)
        self.scores = self.scores.with_columns(pl.col("time").dt.epoch("us"))
        self.changes = sorted(
            [(row["id"], "raised") for row in self.alerts]
            + [(row["id"], "cleared") for row in self.alerts if row["cleared"]]
        )
        assert {"sudden_loss", "slow_loss", "gain", "sensor_fault"} <= {row["kind"] for row in self.alerts}

    def assert_stored(self, store):
        assert [asset.name for asset in store.assets()] == sorted(self.scores["asset"].unique())
        for (asset,), expected in self.scores.group_by("asset"):
            series = store.series(asset)
            np.testing.assert_array_equal(series.readings.times, expected["time"])
            np.testing.assert_array_equal(series.scores.score, expected["score"])
            np.testing.assert_array_equal(series.scores.outlier, expected["outlier"])
            np.testing.assert_allclose(series.scores.factors, expected.select("^factor_.*$"), rtol=1e-6)
            explanations = [text and plain_signs(text) for text in series.scores.explanations]
            assert explanations == expected["explanation"].to_list()
        assert _alerts(alerts_csv(store.incidents())) == self.alerts

    def assert_in_influxdb(self, influxdb):
        points = influxdb.query("SELECT score, asset FROM tankwatch_score")
        scored = self.scores.drop_nulls("score").select("time", "asset", "score").rows()
        assert sorted((point["time"], point["asset"], point["score"]) for point in points) == sorted(scored)
        alerts = influxdb.query("SELECT id, state FROM tankwatch_alert WHERE kind != 'silence'")
        assert sorted((point["id"], point["state"]) for point in alerts) == self.changes

    def assert_queued(self, store):
        """Each point exactly once, before InfluxDB has had the chance to merge any."""
        lines = [line for body in queued(store, outbox.INFLUXDB) for line in body.split("\n")]
        assert len(lines) == len(set(lines)) == self.scores["score"].count() + len(self.changes)
