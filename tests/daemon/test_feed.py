"""Odd rows on their way from a table or a file to the store."""

import json
import sqlite3
from contextlib import closing, contextmanager

import numpy as np
import polars as pl
import pytest

from monitor.clock import DAY, iso
from monitor.config.loader import load_site
from monitor.ingest.bad_cell_counts import MOST_COUNTS
from monitor.ingest.bad_cells import BadCells
from monitor.store import quality
from monitor.store.database import now
from monitor.store.store import open_store
from tests.daemon.bench import run_once, store_at
from tests.daemon.plant import READINGS, ROWS, insert, row_of_day, sql_source, write_config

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


def test_a_row_twenty_days_ahead_costs_no_other(tmp_path, store_url):
    config = write_config(tmp_path, store=store_url, sources=[sql_source(look_back="30d")])
    insert(tmp_path, [*ROWS[:60], ROWS[59] | {"time": iso(int(READINGS.times[59]) + 20 * DAY)}])
    assert run_once(config) == {}
    insert(tmp_path, ROWS[60:120])
    with polled(config) as store:
        assert_clean(store, 120)
        assert {"far ahead" in row.reason for row in store.rejected()} == {True}


def test_a_value_that_is_set_to_null_is_kept(tmp_path):
    config = write_config(tmp_path, sources=[sql_source()])
    insert(tmp_path, ROWS[:60])
    assert run_once(config) == {}
    execute(tmp_path, "UPDATE readings SET level_m = NULL WHERE time = ?", [(ROWS[54]["time"],)])
    with polled(config) as store:
        assert_clean(store, 60)


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_what_a_file_does_not_speak_of_is_not_erased(tmp_path, suffix):
    config = write_config(tmp_path, sources=[{"type": "file", "path": f"*.{suffix}"}])
    keys, names = ["time", "tank"], list(ROWS[0])[2:]
    parts = [
        [{name: row[name] for name in keys + own} for row in ROWS[:60]] for own in (names[:3], names[3:])
    ]
    if suffix == "json":
        (tmp_path / "all.json").write_text("".join(f"{json.dumps(row)}\n" for part in parts for row in part))
    else:
        for number, part in enumerate(parts):
            pl.DataFrame(part).write_csv(tmp_path / f"{number}.csv")
    with polled(config) as store:
        assert_clean(store, 60)


def test_a_bad_cell_is_stored_with_its_file_and_line(tmp_path):
    config = write_config(tmp_path, sources=[{"type": "file", "path": "day.csv"}])
    rows = [{name: str(cell) for name, cell in row.items()} for row in ROWS[:12]]
    rows[6]["level_m"] = "Bad Input"
    pl.DataFrame(rows).write_csv(tmp_path / "day.csv")
    with polled(config) as store:
        found = [(one.asset, one.place, one.text) for one in store.bad_cells()]
    assert found == [(TANK, "day.csv, line 8", "Bad Input")]


def test_bad_cells_are_bounded_and_forgotten(store_url):
    with store_at(store_url) as store:
        for batch in range(3):
            counts = [BadCells(f"{batch}/{n}", "level_m", "not a number", 2) for n in range(MOST_COUNTS - 1)]
            seen = now()
            with store.transaction() as connection:
                quality.count_bad_cells(connection, "plant", counts)
        assert len(store.bad_cells()) == MOST_COUNTS + 1
        assert sum(one.cells for one in store.bad_cells()) == 6 * (MOST_COUNTS - 1)
        with store.transaction() as connection:
            quality.forget_bad_cells(connection, seen)
        assert [one.asset for one in store.bad_cells()] == [""]
