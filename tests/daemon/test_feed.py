"""Odd rows on their way from a table or a file to the store."""

import sqlite3
from contextlib import closing, contextmanager

import numpy as np

from monitor.config.loader import load_site
from monitor.store.store import open_store
from tests.daemon.bench import run_once
from tests.daemon.plant import READINGS, ROWS, row_of_day, sql_source, write_config

LONG = {"asset": None, "tag": "tag", "value": "value", "tags": "{asset}.{field}"}
TANK = ROWS[0]["tank"]


def execute(folder, statement, rows=((),)):
    with closing(sqlite3.connect(folder / "plant.db")) as plant, plant:
        plant.executemany(statement, rows)


@contextmanager
def polled(config):
    assert run_once(config) == {}
    with open_store(load_site(config)) as store:
        yield store


def assert_clean(store, rows):
    clean = READINGS[:rows]
    for asset in set(clean.assets):
        stored, own = store.series(asset).readings, clean[clean.assets == asset]
        np.testing.assert_array_equal(stored.times, own.times)
        np.testing.assert_array_equal(stored.numbers, own.numbers)


def test_a_lagging_tank_and_a_corrected_tag_in_the_long_layout(tmp_path, store_url):
    config = write_config(tmp_path, store=store_url, sources=[sql_source(readings=LONG)])
    rows = row_of_day(3)
    values = [(r["time"], f"{r['tank']}.{name}", r[name]) for r in ROWS[:rows] for name in list(r)[2:]]
    lagging = [value for value in values[-len(values) // 3 :] if value[1].startswith(TANK)]
    right = values.pop(len(values) // 2)
    first = [value for value in values if value not in lagging]
    execute(tmp_path, "CREATE TABLE readings (time, tag, value)")
    execute(tmp_path, "INSERT INTO readings VALUES (?, ?, ?)", [*first, (*right[:2], 0.25)])
    assert run_once(config) == {}
    execute(tmp_path, "INSERT INTO readings VALUES (?, ?, ?)", [*lagging, right])
    with polled(config) as store:
        assert not store.rejected()
        assert_clean(store, rows)
