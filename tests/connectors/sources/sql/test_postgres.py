import psycopg
import pytest

from connectors.errors import Unavailable
from connectors.formats.times import moments
from connectors.sources.sql.settings import SqlSettings
from tests.connectors.sources.polling import Poller
from tests.servers.postgres import PASSWORD

HOUR = "timestamptz '2024-10-20 00:00Z' + n * interval '1 hour'"


def run(url, statement):
    with psycopg.connect(url) as db:
        db.execute(statement)


def poller(url, **keys):
    return Poller(SqlSettings(type="sql", url=url, **keys))


@pytest.mark.parametrize("look_back", [None, "30d"])
@pytest.mark.parametrize(
    "time",
    [HOUR, f"({HOUR}) AT TIME ZONE 'UTC'", f"extract(epoch FROM {HOUR})", f"({HOUR})::text"],
    ids=["zoned", "plain", "numeric", "text"],
)
def test_each_type_of_time_through_a_clock_change_with_a_row_committed_late(postgres, time, look_back):
    run(postgres, f"ALTER DATABASE {postgres.rpartition('/')[2]} SET timezone = 'Europe/Berlin'")
    rows = f"SELECT {time} AS \"Time\", 'T1' AS tank, n FROM generate_series"
    run(postgres, f'CREATE SCHEMA "Plant"; CREATE TABLE "Plant"."a %s" AS {rows}(299, 0, -1) n')
    source = poller(postgres, table="Plant.a %s", look_back=look_back)
    with psycopg.connect(postgres) as slow:
        slow.execute(f'INSERT INTO "Plant"."a %s" {rows}(-9, -9) n')
        assert source.column("n") == list(range(300))
        times = moments(source.batches[0].table["Time"], source.layout)
        assert times.to_list() == [(1_729_382_400 + 3600 * n) * 10**6 for n in range(300)]
    assert source.column("n") == [-9]
    assert source.poll() == []


@pytest.mark.parametrize("kind", ["timestamp", "timestamptz", "date"])
def test_times_that_python_lacks_hide_nothing(postgres, kind):
    run(postgres, f"CREATE TABLE r (time {kind}, tank text, n int)")
    odd = ["'infinity'", "'-infinity'", "'20245-01-01'", "'0001-01-01'", "'9999-12-31'", "NULL"]
    run(postgres, f"INSERT INTO r VALUES {', '.join(f'({time}, 0, 0)' for time in odd)}")
    source = poller(postgres, table="r")
    assert source.column("n") == [0] * len(odd)
    run(postgres, "INSERT INTO r VALUES ('2024-01-01', 'T1', 1)")
    assert source.column("n") == [1]


@pytest.mark.parametrize("kind", ["float8", "numeric", "text", "jsonb"])
def test_an_update_and_a_filled_null_are_seen_and_a_row_written_anew_is_not(postgres, kind):
    rows = f"SELECT {HOUR} AS time, tank, NULL::{kind} AS v FROM generate_series(0, 9) n"
    run(postgres, f"CREATE TABLE r AS {rows}, unnest(ARRAY['T1', 'T2']) tank")
    source = poller(postgres, table="r")
    source.poll()
    for value in ("1.5", "2.5"):
        run(postgres, f"UPDATE r SET v = '{value}' WHERE tank = 'T1' AND time = '2024-10-20 03:00Z'")
        assert set(map(str, source.column("v"))) == {"None", value}
    run(postgres, "UPDATE r SET v = v WHERE tank = 'T2'")
    assert source.poll() == []


def test_a_table_is_found_under_the_name_that_made_it(postgres):
    names = ["PLANT.READINGS", 'plant."Readings"', "History"]
    run(postgres, "CREATE SCHEMA PLANT")
    for n, name in enumerate(names):
        run(postgres, f"CREATE VIEW {name} AS SELECT date '2024-01-01' AS TIME, 'T1' AS TANK, {n} AS n")
    assert [poller(postgres, table=name).column("n") for name in names] == [[0], [1], [2]]


def test_a_query_with_casts_and_percent_signs_works_but_cannot_write(postgres):
    run(postgres, "CREATE SEQUENCE s")
    query = "SELECT '2024-01-01 10:00'::timestamp AS time, 'T%1 :x'::text AS tank, {} AS n"
    assert poller(postgres, query=query.format("7 % 4")).poll() == [
        {"time": "2024-01-01 10:00:00", "tank": "T%1 :x", "n": 3}
    ]
    with pytest.raises(Unavailable, match="read-only transaction"):
        poller(postgres, query=query.format("nextval('s')")).poll()


def test_a_query_that_stamps_present_values_gives_a_reading_at_each_poll(postgres):
    source = poller(postgres, query="SELECT now() AS time, 'T1' AS tank")
    assert len({time for _ in range(3) for time in source.column("time")}) == 3


def test_a_lock_a_wrong_password_and_a_restart(postgres, postgres_server):
    run(postgres, "CREATE TABLE r AS SELECT timestamp '2024-01-01' AS time, 'T1' AS tank")
    with psycopg.connect(postgres) as other:
        other.execute("LOCK TABLE r")
        with pytest.raises(Unavailable, match="no answer within"):
            poller(postgres, table="r", timeout="300ms").poll()
    with pytest.raises(Unavailable, match="password authentication failed") as raised:
        poller(postgres.replace(PASSWORD, "s3cret"), table="r").poll()
    assert "s3cret" not in str(raised.value)
    source = poller(postgres, table="r")
    postgres_server.stop()
    with pytest.raises(Unavailable, match="cannot read postgresql") as raised:
        source.poll()
    assert PASSWORD not in str(raised.value)
    postgres_server.start()
    assert source.column("tank") == ["T1"]
