"""A wrong value that the plant puts right, in each way that a table or a topic can."""

import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import numpy as np
import pytest

from monitor.config.loader import load_site
from monitor.store.amending import amendments, versions
from monitor.store.store import open_store
from tests.daemon.bench import feed, run_once, store_at
from tests.daemon.plant import READINGS, ROWS, TERMINAL, kafka_source, row_of_day, sql_source, write_config

END = row_of_day(18)
TANKS = ("T101", "T102")
CLEAN = [row for row in ROWS[:END] if row["tank"] in TANKS]
# Two days before the end, and after the warm-up.
AT = len(CLEAN) - 2 * 24
RIGHT = CLEAN[AT]
FIELDS = TERMINAL.site().field_names
LONG = TERMINAL.config["readings"] | {"tag": "tag", "value": "value"}


def wrong_at_first(level):
    return [*CLEAN[:AT], RIGHT | {"level_m": level}, *CLEAN[AT + 1 :]]


def as_tags(rows):
    return [
        {"time": row["time"], "tank": row["tank"], "tag": tag, "value": row[tag]}
        for row in rows
        for tag in FIELDS
        if tag in row
    ]


class Plant:
    def __init__(self, folder, layout, **sections):
        self.folder, self.long = folder, layout == "long"
        readings = LONG if self.long else TERMINAL.config["readings"]
        self.config = write_config(folder, readings=readings, sources=[sql_source()], **sections)

    def run(self, statement, rows=((),)):
        with closing(sqlite3.connect(self.folder / "plant.db")) as db, db:
            db.executemany(statement, rows)

    def add(self, rows):
        rows = as_tags(rows) if self.long else rows
        self.run(f"CREATE TABLE IF NOT EXISTS readings ({', '.join(rows[0])})")
        self.run(f"INSERT INTO readings VALUES ({', '.join(f':{name}' for name in rows[0])})", rows)

    def update(self, row):
        column, tag = ("value", "AND tag = 'level_m'") if self.long else ("level_m", "")
        self.run(f"UPDATE readings SET {column} = :level_m WHERE time = :time AND tank = :tank {tag}", [row])


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    with store_at(f"sqlite:///{tmp_path_factory.mktemp('clean')}/store.db") as store:
        feed(store, READINGS[:END][np.isin(READINGS[:END].assets, TANKS)])
        return {tank: store.series(tank) for tank in TANKS}


def outcome(config, clean=None):
    """After a poll: the amendments, and the levels that the reading has had. Nothing may be rejected."""
    assert run_once(config) == {}
    with open_store(load_site(config)) as store, store.reading() as connection:
        for tank, expected in (clean or {}).items():
            series = store.series(tank)
            np.testing.assert_array_equal(series.readings.numbers, expected.readings.numbers)
            np.testing.assert_array_equal(series.scores.score, expected.scores.score)
            assert series.scores.ledger.tobytes() == expected.scores.ledger.tobytes()
        assert not store.rejected()
        time = int(datetime.fromisoformat(RIGHT["time"]).timestamp()) * 10**6
        history = versions.histories(connection, store.shape, "T101", [time]).get(time, ())
        tallies = {(one.cause, one.stage): one.readings for one in amendments.tallies(connection)}
    return tallies, [version.cells["level_m"] for version in history]


@pytest.mark.parametrize("layout", ["wide", "long"])
@pytest.mark.parametrize(
    ("wrong", "appended"), [(1.0, False), (None, False), (1.0, True)], ids=["update", "null", "appended"]
)
def test_a_correction_in_a_table_counts_and_both_versions_are_kept(tmp_path, clean, layout, wrong, appended):
    plant = Plant(tmp_path, layout)
    plant.add(wrong_at_first(wrong))
    assert outcome(plant.config) == ({}, [wrong])
    if appended:
        plant.add([RIGHT])
    else:
        plant.update(RIGHT)
    assert outcome(plant.config, clean) == ({("corrected", "done"): 1}, [wrong, RIGHT["level_m"]])
    # Another row of that time brings both versions back, and the earlier one must not win for that.
    plant.add([CLEAN[AT + 1]])
    assert outcome(plant.config, clean) == ({("corrected", "done"): 1}, [wrong, RIGHT["level_m"]])


@pytest.mark.parametrize("layout", ["wide", "long"])
def test_an_update_before_the_window_is_counted_as_too_old(tmp_path, layout):
    plant = Plant(tmp_path, layout)
    plant.add(CLEAN)
    run_once(plant.config)
    plant.update(CLEAN[48] | {"level_m": 1.0})
    assert outcome(plant.config)[0] == {("corrected", "left_out"): 1}


def test_a_lagging_tank_in_the_long_layout_has_none_of_its_neighbours_rejected(tmp_path, clean):
    plant = Plant(tmp_path, "long")
    plant.add([*CLEAN[:AT], *CLEAN[AT + 1 :: 2]])
    run_once(plant.config)
    plant.add(CLEAN[AT::2])
    assert outcome(plant.config, clean)[0] == {}


def test_a_late_or_changed_value_does_not_displace_a_newer_one_of_its_slot(tmp_path, clean):
    plant = Plant(tmp_path, "long")
    plant.add(CLEAN)
    run_once(plant.config)
    earlier = datetime.fromisoformat(RIGHT["time"]) - timedelta(minutes=30)
    row = {"time": f"{earlier:%Y-%m-%dT%H:%M:%SZ}", "tank": "T101", "level_m": 1.0}
    plant.add([row])
    assert outcome(plant.config, clean) == ({}, [RIGHT["level_m"]])
    plant.update(row | {"level_m": 2.0})
    assert outcome(plant.config, clean) == ({}, [RIGHT["level_m"]])


def test_a_later_message_corrects_and_a_repeated_one_does_not(tmp_path, any_kafka, store_url, clean):
    topic, rows = any_kafka.new_topic(2), wrong_at_first(1.0)
    config = write_config(tmp_path, store=store_url, sources=[kafka_source(any_kafka, topic)])
    any_kafka.produce(topic, rows, key="tank")
    assert outcome(config) == ({}, [1.0])
    any_kafka.produce(topic, [RIGHT, rows[AT]], key="tank")
    assert outcome(config, clean) == ({("corrected", "done"): 1}, [1.0, RIGHT["level_m"]])
