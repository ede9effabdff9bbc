import json
import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from connectors.errors import Unavailable, UserError
from connectors.formats.times import moments
from connectors.layout import ReadingsSettings
from connectors.sources.registry import open_source
from connectors.sources.sql import reader, survey
from connectors.sources.sql.settings import SqlSettings
from connectors.sources.sql.table import PlantTable
from tests.connectors.sources.polling import Poller

START = datetime(2024, 12, 20, tzinfo=UTC)
SPELLINGS = {
    "iso": lambda time: time.strftime("%Y-%m-%dT%H:%M:%SZ"),
    "space": lambda time: time.strftime("%Y-%m-%d %H:%M:%S.000000"),
    "day first": lambda time: time.strftime("%d.%m.%Y %H:%M"),
    "month name": lambda time: time.strftime("%b %d, %Y %I:%M %p"),
    "seconds": lambda time: int(time.timestamp()),
    "milliseconds": lambda time: time.timestamp() * 1000,
    "mixed": lambda time: list(SPELLINGS.values())[time.hour % 6](time),
}


class Plant:
    def __init__(self, path):
        self.path, self.spell = path, SPELLINGS["iso"]
        self.run("CREATE TABLE readings (Time, tank, n)")

    def run(self, statement, rows=((),)):
        with closing(sqlite3.connect(self.path, timeout=0)) as db, db:
            db.executemany(statement, rows)

    def add(self, hours, tank="T1"):
        rows = [(self.spell(START + timedelta(hours=hour)), tank, hour) for hour in hours]
        self.run("INSERT INTO readings VALUES (?, ?, ?)", rows)

    def poller(self, layout=(), **keys):
        keys = keys if "query" in keys else {"table": "readings", **keys}
        settings = SqlSettings(type="sql", url=f"sqlite:///{self.path}", **keys)
        return Poller(settings, **{"date_order": "dmy", **dict(layout)})


@pytest.fixture
def plant(tmp_path):
    return Plant(tmp_path / "the plant #1.db")


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(reader, "BATCH_ROWS", 50)
    monkeypatch.setattr(survey, "SURVEY_TIMES", 70)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_history_comes_oldest_first_in_bounded_batches_and_then_only_what_is_new(
    plant, small_batches, spelling
):
    plant.spell = SPELLINGS[spelling]
    plant.add(random.Random(0).sample(range(400), 400))
    poller = plant.poller()
    assert poller.column("n") == list(range(400))
    assert max(batch.table.height for batch in poller.batches) == 50
    assert [batch.backlog for batch in poller.batches] == [True] * (len(poller.batches) - 1) + [False]
    assert poller.column("n") == []
    plant.add([400, 401])
    assert poller.column("n") == [400, 401]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_late_rows_are_found_however_old(plant, spelling):
    plant.spell = SPELLINGS[spelling]
    plant.add(range(2000))
    poller = plant.poller()
    poller.poll()
    plant.add([-500, 3, 1500.5, 1999], "late")
    rows = poller.poll()
    assert [row["n"] for row in rows if row["tank"] == "late"] == [-500, 3, 1500.5, 1999]
    assert len(rows) < 2000 / 10
    assert poller.poll() == []


def test_broken_and_far_future_times_come_once_and_hide_nothing(plant):
    plant.add(range(50))
    odd = ["2099-01-01T00:00:00Z", "9999-12-31 23:59:59", "zzz", "", None, 1e300, -5, b"\xff\x00"]
    plant.run("INSERT INTO readings VALUES (?, 'odd', -1)", [(time,) for time in odd])
    for poller in (plant.poller(), plant.poller(look_back="1d")):
        assert poller.column("n")[-len(odd) :] == [-1] * len(odd)
        plant.add([50], str(poller))
        assert set(poller.column("n")) == {50}


def test_a_new_row_without_a_time_does_not_bring_back_the_earlier_ones(plant):
    poller = plant.poller()
    for n in range(3):
        plant.run("INSERT INTO readings VALUES (?, 'odd', ?)", [(None, n), ("0000-00-00 00:00:00", n)])
        assert poller.column("n") == [n, n]
    assert poller.poll() == []


def test_the_check_gives_the_newest_time_and_fails_when_none_can_be_read(plant):
    check = plant.poller().source.check
    assert check().summary == "no rows in readings yet"
    plant.run("INSERT INTO readings VALUES (2460000.5, 'T1', 0)")
    with pytest.raises(UserError, match=r"no time in the column Time can be read, such as 2460000\.5"):
        check()
    plant.add([5, 2])
    assert check().summary == "3 rows in readings, up to 2024-12-20T05:00:00Z; 1 without a readable time"


@pytest.mark.parametrize("seed", range(4))
def test_no_row_is_missed_whatever_is_added_or_interrupted(plant, small_batches, seed):
    chance, seen, written = random.Random(seed), set(), set()
    plant.spell = chance.choice(list(SPELLINGS.values()))
    poller = plant.poller()
    for step in range(12):
        hours = {chance.randrange(30 * step + 30) for _ in range(chance.randrange(60))}
        plant.add(hours, f"T{step}")
        written |= {(f"T{step}", hour) for hour in hours}
        seen |= {(row["tank"], row["n"]) for row in poller.poll(most=chance.choice([1, 2, None]))}
    seen |= {(row["tank"], row["n"]) for row in poller.poll()}
    assert seen == written


def test_the_position_stays_small(plant):
    plant.add(range(20_000, 0, -1))
    poller = plant.poller()
    poller.poll()
    assert len(json.dumps(poller.position)) < 25_000


def test_deleting_old_rows_rereads_nothing_and_masks_no_insertion(plant):
    plant.add(range(1000))
    poller = plant.poller()
    poller.poll()
    plant.run("DELETE FROM readings WHERE n < 101")
    assert poller.poll() == []
    plant.run("DELETE FROM readings WHERE n = 500")
    plant.add([500.5])
    assert 500.5 in poller.column("n")


@pytest.mark.parametrize("spelling", ["iso", "mixed"])
@pytest.mark.parametrize(("hour", "value"), [(1999, -1), (1840, None), (3, "text")])
def test_an_update_brings_its_row_and_few_others_once(plant, spelling, hour, value):
    plant.spell = SPELLINGS[spelling]
    plant.add(range(2000))
    poller = plant.poller()
    poller.poll()
    for cell in (value, 0.5):
        plant.run("UPDATE readings SET n = ? WHERE rowid = ?", [(cell, hour + 1)])
        values = poller.column("n")
        assert cell in values
        assert len(values) <= 1 + (2000 - hour) / 16
        assert poller.poll() == []


def test_values_that_change_places_are_seen(plant):
    plant.run("INSERT INTO readings VALUES ('2025-01-01', ?, ?)", [("T1", 1), ("T2", 2)])
    poller = plant.poller()
    poller.poll()
    plant.run("UPDATE readings SET n = 3 - n")
    assert poller.column("n") == [2, 1]


@pytest.mark.parametrize("indexed", [False, True])
def test_an_appended_correction_comes_after_the_row_that_it_corrects(plant, indexed):
    if indexed:
        plant.run("CREATE INDEX by_time ON readings (time)")
    plant.add(range(5))
    poller = plant.poller()
    poller.poll()
    plant.run("INSERT INTO readings SELECT time, tank, ? FROM readings WHERE n = 2", [(9,), (-9,)])
    assert poller.column("n") == [2, 9, -9]


def test_a_large_table_is_compared_in_turns_and_its_window_at_each_poll(plant, monkeypatch):
    monkeypatch.setattr(reader, "OLD_ROWS", 200)
    plant.add(range(2000))
    poller = plant.poller()
    poller.poll()
    plant.run("UPDATE readings SET tank = 'edited' WHERE n % 100 = 0")
    compared, digests = [], PlantTable.digests
    monkeypatch.setattr(
        PlantTable, "digests", lambda self, db, stamps: compared.extend(stamps) or digests(self, db, stamps)
    )
    polls = [{row["n"] for row in poller.poll() if row["tank"] == "edited"} for _ in range(10)]
    assert 1900 in polls[0]
    assert len(polls[0]) < 10
    assert len(compared) < 10 * (200 + 200)
    for _ in range(20):
        polls.append({row["n"] for row in poller.poll() if row["tank"] == "edited"})
    assert set().union(*polls) == set(range(0, 2000, 100))


@pytest.mark.parametrize("cause", ["an earlier release", "a new column"])
def test_without_digests_only_the_window_is_read_again(plant, cause):
    plant.add(range(2000))
    poller = plant.poller()
    poller.poll()
    if cause == "a new column":
        plant.run("ALTER TABLE readings ADD COLUMN remark")
    else:
        poller.position = {"spans": [span[:4] for span in poller.position["spans"]], "settled": True}
    assert set(range(1831, 2000)) <= set(poller.column("n")) < set(range(1800, 2000))
    assert poller.poll() == []
    plant.run("UPDATE readings SET n = -1 WHERE n = 3")
    assert -1 in poller.column("n")


def test_a_table_that_keeps_less_than_the_window_costs_little_and_hides_no_update(plant):
    plant.add(n / 20 for n in range(2000))
    poller = plant.poller()
    poller.poll()
    rows = 0
    for n in range(1, 11):
        plant.run("DELETE FROM readings WHERE rowid = ?", [(n,)])
        plant.run("UPDATE readings SET n = ? WHERE rowid = ?", [(-n, n + 1)])
        values = poller.column("n")
        assert -n in values
        rows += len(values)
    assert rows < 20


@pytest.mark.parametrize(
    "change", ["UPDATE readings SET n = -1 WHERE n = 98.5", "INSERT INTO readings VALUES (:time, 'T1', -1)"]
)
def test_a_tag_comes_with_the_newer_values_of_its_slot_in_one_batch(plant, monkeypatch, change):
    plant.add(n / 2 for n in range(210))
    poller = plant.poller({"asset": None, "tag": "tank", "value": "n", "every": "2h"})
    poller.poll()
    monkeypatch.setattr(reader, "BATCH_ROWS", 1)
    plant.run(change, [{"time": plant.spell(START + timedelta(hours=98.6))}])
    assert poller.column("n") == [-1, 99, 99.5, 100]
    assert len(poller.batches) == 1
    plant.add([105])
    assert poller.column("n") == [105]


@pytest.mark.parametrize(
    ("spelling", "filtered"), [("iso", True), ("seconds", True), ("milliseconds", True), ("day first", False)]
)
def test_a_look_back_bounds_the_search_but_not_the_history(
    plant, small_batches, monkeypatch, spelling, filtered
):
    plant.spell = SPELLINGS[spelling]
    plant.add(range(600))
    poller = plant.poller(look_back="1d")
    assert len(poller.poll(most=2) + poller.poll()) == 600
    plant.add([10, 580, 600], "late")
    counted, times = [], PlantTable._times
    monkeypatch.setattr(
        PlantTable, "_times", lambda self, cells: counted.append(len(cells)) or times(self, cells)
    )
    assert [row["n"] for row in poller.poll() if row["tank"] == "late"] == [580, 600]
    assert (max(counted) < 150) == filtered


def test_both_passes_of_a_repeated_hour_keep_their_own_values(plant):
    poller, seen = plant.poller({"timezone": "Europe/Berlin"}), {}
    for n, clock in enumerate(["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]):
        plant.run("INSERT INTO readings VALUES (?, ?, ?)", [(f"2024-10-27 {clock}", t, n) for t in "AB"])
        poller.poll()
        table = poller.batches[-1].table
        seen |= dict.fromkeys(zip(moments(table["Time"], poller.layout), table["n"], strict=True))
    first = int(datetime(2024, 10, 26, 23, 30, tzinfo=UTC).timestamp() * 1e6)
    assert list(seen) == [(first + n * 1800 * 10**6, n) for n in range(6)]
    assert plant.poller({"timezone": "Europe/Berlin"}).column("n") == sorted([*range(6)] * 2)


@pytest.mark.parametrize("name", ["select", 'a"; DROP TABLE readings; --', "a.b", "100% :x ?", "罐区"])
def test_names_stay_text(plant, name):
    quoted = '"' + name.replace('"', '""') + '"'
    plant.run(f"CREATE TABLE {quoted} AS SELECT '2024-01-01 00:00' AS {quoted}, 'T1' AS tank, 7 AS n")
    assert plant.poller({"time": name}, table=name).column("n") == [7]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM readings WHERE tank LIKE 'T%' AND time > '2024-12-20T00:30:00' AND ' :x' != '';\n",
        "WITH late AS (SELECT * FROM readings WHERE n > 0) SELECT * FROM late ORDER BY n DESC -- all of it",
    ],
)
def test_a_query_is_taken_as_written(plant, query):
    plant.add(range(3))
    assert plant.poller(query=query).column("n") == [1, 2]


def test_nothing_is_written_and_no_lock_is_held_between_batches(plant, small_batches):
    plant.add(range(100))
    with pytest.raises(Unavailable):
        plant.poller(query="DELETE FROM readings RETURNING *").poll()
    poller = plant.poller()
    assert poller.source.check().summary.startswith("100 rows in readings")
    for _ in poller.source.read(None):
        plant.run("UPDATE readings SET n = n + 1")


@pytest.mark.parametrize("name", ["READINGS", '"readings"', "[main].[readings]", "`readings`"])
def test_a_table_may_be_named_as_in_sql(plant, name):
    plant.add([7])
    assert plant.poller(table=name).column("n") == [7]


def test_a_locked_file_is_called_locked_and_read_once_it_is_free(plant):
    plant.add([7])
    poller = plant.poller(timeout="6s")
    with closing(sqlite3.connect(plant.path)) as collector:
        collector.execute("BEGIN EXCLUSIVE")
        with pytest.raises(Unavailable, match="database is locked"):
            poller.poll()
    assert poller.column("n") == [7]


def test_a_missing_file_is_not_created(plant):
    plant.path.unlink()
    with pytest.raises(Unavailable, match="there is no SQLite file"):
        plant.poller().poll()
    assert not plant.path.exists()


def test_an_endless_query_meets_its_deadline(plant):
    endless = "WITH RECURSIVE c(time) AS (SELECT 1 UNION ALL SELECT 1 FROM c) SELECT *, 1 AS tank FROM c"
    with pytest.raises(Unavailable, match=r"no answer within 0\.3 s"):
        plant.poller(query=endless, timeout="300ms").poll()


@pytest.mark.parametrize(
    ("layout", "keys", "error", "words"),
    [
        ({}, {"table": "nothing"}, Unavailable, "no such table: nothing"),
        ({"time": "times"}, {}, UserError, "did you mean Time"),
        ({"time": None}, {}, UserError, "set readings.time"),
        ({"date": "day"}, {}, UserError, "join them in a query"),
        ({"date_order": None}, {}, UserError, "set readings.date_order"),
    ],
)
def test_a_wrong_config_names_the_cure(plant, layout, keys, error, words):
    plant.spell = SPELLINGS["day first"]
    plant.add(range(3))
    with pytest.raises(error, match=words):
        plant.poller(layout, **keys).source.check()
    with pytest.raises(error, match=words):
        plant.poller(layout, **keys).poll()


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("nonsense://me:s3cret@localhost/db", "knows no database"),
        ("postgresql://me:s3cret@localhost:port/db", "not a database URL"),
        ("postgresql://me:pa@s3cret@localhost/db", "write @ as %40"),
        ("oracle+cx_oracle://me:s3cret@localhost/db", "needs the driver cx_Oracle"),
    ],
)
def test_a_wrong_url_is_refused_without_its_password(url, words):
    with pytest.raises(UserError, match=words) as raised:
        open_source(SqlSettings(type="sql", url=url, table="t"), ReadingsSettings(time="time"))
    assert "s3cret" not in str(raised.value)
