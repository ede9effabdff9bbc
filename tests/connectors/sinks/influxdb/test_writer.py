import base64
import json
import math
import random
import time
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from pydantic import ValidationError

from connectors.errors import Unavailable
from connectors.sinks.influxdb.points import line, lines
from connectors.sinks.influxdb.settings import InfluxSettings
from connectors.sinks.influxdb.writer import InfluxWriter
from tests.servers.process import self_signed
from tests.servers.web import WebServer

T0 = 1_700_000_000_123_456


def v1(influxdb, **more):
    return InfluxWriter(
        InfluxSettings(**{"url": influxdb.url, "api": "v1", "database": influxdb.database, **more})
    )


def v2(server, **more):
    return InfluxWriter(
        InfluxSettings(url=server.url, org="the plant", bucket="tanks&co", token="s3cret", **more)
    )


def points(count, start=T0):
    return [line("m", {"asset": "T1"}, {"x": index}, start + index) for index in range(count)]


def problem(text):
    return json.dumps({"code": "invalid", "message": text}).encode()


def test_a_line_has_sorted_tags_floats_for_all_numbers_and_nanoseconds():
    fields = {
        "a": 1,
        "b": np.float64(0.5),
        "c": True,
        "d": 'say "hi"',
        "e": None,
        "f": math.nan,
        "g": math.inf,
    }
    assert (
        line("m", {"z": "1", "a": "x y", "empty": ""}, fields, np.int64(7))
        == r'm,a=x\ y,z=1 a=1.0,b=0.5,c=true,d="say \"hi\"" 7000'
    )
    assert line("m", {}, {"a": math.nan}, 1) == ""


def test_points_made_together_are_those_made_one_by_one(influxdb):
    names, times = ["a,b=c d", "end\\", "罐", "罐"], [T0, T0, T0, T0 + 1]
    fields = {
        "x y": [1e-7, 1e22, math.nan, 0.1 + 0.2],
        "^n.*$": [-math.inf, 5e-324, -3.0, 1e15],
        "flag": [1] * 4,
    }
    apart = [
        line("apart", {"asset": name}, dict(zip(fields, values, strict=True)), time)
        for name, time, *values in zip(names, times, *fields.values(), strict=True)
    ]
    together = lines("together", "asset", names, fields, times)
    assert v1(influxdb).write(apart + together) == []
    assert len(found := influxdb.query("SELECT * FROM together")) == 4
    assert found == influxdb.query("SELECT * FROM apart")


def test_a_time_that_influxdb_cannot_hold_is_refused_and_never_stored_as_another(influxdb):
    year_1601 = -11_644_473_600 * 10**6
    too_old, *held = lines("m", "asset", ["a"] * 3, {"x": [1, 2, 3]}, [year_1601, 0, T0])
    assert [point for point, _ in v1(influxdb).write([too_old, *held])] == [too_old]
    assert [row["time"] for row in influxdb.query("SELECT * FROM m")] == [0, T0]


def test_points_arrive_to_the_microsecond_and_a_second_write_adds_none(influxdb):
    sink = v1(influxdb)
    assert influxdb.database in sink.check()
    for _ in range(2):
        assert sink.write([*points(6000), ""]) == []
    rows = influxdb.query("SELECT * FROM m")
    assert [(row["time"], row["x"]) for row in rows] == [(T0 + index, index) for index in range(6000)]


@pytest.mark.parametrize(
    ("name", "stored"),
    [(name, name) for name in ['a "b', "it's", "a,b=c d", r"a\b", "<script>", "=1+1", "#x", "罐 1", " x "]]
    + [("end\\", "end＼"), ("a\\,b", "a＼,b"), ("x\nm y=1", "x␊m y=1"), ("a\tb", "a␉b")],
)
def test_names_stay_text(influxdb, name, stored):
    assert v1(influxdb).write([line("m", {"asset": name}, {name: 1, "note": name}, T0)]) == []
    note = name.replace("\n", "␊").replace("\t", "␉")
    assert influxdb.query("SELECT * FROM m") == [{"time": T0, "asset": stored, stored: 1, "note": note}]


def test_any_mix_of_punctuation_makes_exactly_one_point(influxdb):
    chance = random.Random(0)
    names = ["".join(chance.choices('\\\\"", =\n\ta#', k=chance.randint(1, 6))) for _ in range(1500)]
    lines = [
        line(f"m{index % 30}", {"asset": name}, {name: 1, "note": name, "n": index}, T0 + index)
        for index, name in enumerate(names)
    ]
    assert v1(influxdb).write(lines) == []
    rows = influxdb.query("SELECT n, note FROM /m.*/")
    assert {row["n"]: row["note"] for row in rows} == {
        index: name.replace("\n", "␊").replace("\t", "␉") for index, name in enumerate(names)
    }


def test_refused_points_are_named_and_the_others_stored(influxdb):
    sink, good = v1(influxdb), points(40)
    sink.write(good[:1])
    clash = line("m", {"asset": "T1"}, {"x": "text"}, T0 + 99)
    refused = dict(sink.write([*good[:7], clash, *good[7:30], "not a point", *good[30:]]))
    assert list(refused) == [clash, "not a point"]
    assert "field type conflict" in refused[clash]
    assert len(influxdb.query("SELECT * FROM m")) == 40


def test_points_beyond_the_retention_are_refused_and_recent_ones_kept(influxdb):
    influxdb.query(f"CREATE RETENTION POLICY week ON {influxdb.database} DURATION 7d REPLICATION 1")
    refused = v1(influxdb, retention_policy="week").write(points(3000) + points(5, time.time_ns() // 1000))
    assert [point for point, _ in refused] == points(3000)
    assert "retention" in refused[0][1]
    assert len(influxdb.query("SELECT * FROM week.m")) == 5


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"database": "nowhere"}, "create the database nowhere"),
        ({"retention_policy": "never"}, "retention policy not found"),
        # The first cure is for Debian's 1.6, the second for 1.8.
        ({"api": "v2", "database": None, "bucket": "tanks"}, "set api: v1|create the bucket tanks"),
    ],
)
def test_a_wrong_target_keeps_the_points_and_names_the_cure(influxdb, change, words):
    sink = v1(influxdb, **change)
    for attempt in (sink.check, lambda: sink.write(points(2))):
        with pytest.raises(Unavailable, match=words):
            attempt()


def test_the_sink_outlives_a_stopped_and_a_frozen_server(influxdb):
    sink = v1(influxdb)
    sink.write(points(1))
    influxdb.stop()
    with pytest.raises(Unavailable, match="cannot reach InfluxDB"):
        sink.write(points(2))
    influxdb.start()
    with influxdb.frozen(), pytest.raises(Unavailable, match="cannot reach InfluxDB"):
        v1(influxdb, timeout="200ms").write(points(2))
    assert sink.write(points(3)) == []
    assert len(influxdb.query("SELECT * FROM m")) == 3


def test_what_each_api_sends():
    with WebServer(lambda _: (204, b"")) as server:
        v2(server).write(points(2))
        InfluxWriter(
            InfluxSettings(url=server.url, api="v1", database="d", username="u", password="p")
        ).write(points(1))
    new, old = server.requests
    assert urlsplit(new.path).path == "/api/v2/write"
    assert parse_qs(urlsplit(new.path).query) == {
        "org": ["the plant"],
        "bucket": ["tanks&co"],
        "precision": ["ns"],
    }
    assert (new.headers["Authorization"], new.body.decode()) == ("Token s3cret", "\n".join(points(2)))
    assert (old.path, old.headers["Authorization"]) == (
        "/write?db=d",
        f"Basic {base64.b64encode(b'u:p').decode()}",
    )


def test_https_trusts_only_the_given_authority(tmp_path):
    identity = self_signed(tmp_path)
    with WebServer(lambda _: (204, b""), identity) as server:
        assert v2(server, tls={"ca": identity[0]}).write(points(1)) == []
        with pytest.raises(Unavailable, match="certificate verify failed"):
            v2(server).write(points(1))


@pytest.mark.parametrize("status", [400, 422])
def test_a_server_that_drops_a_whole_request_for_one_point_still_gets_the_rest(status):
    taken = []

    def answer(request):
        lines = request.body.decode().splitlines()
        if len(lines) > 8:
            return 413, b"<html>too large</html>"
        if "bad" in lines:
            return status, problem("unable to parse")
        taken.extend(lines)
        return 204, b""

    with WebServer(answer) as server:
        assert v2(server).write([*points(20), "bad"]) == [("bad", "unable to parse")]
    assert taken == points(20)


@pytest.mark.parametrize("ending", ["", " for database: tanks for retention policy: autogen"])
def test_points_that_are_all_too_old_are_not_tried_one_by_one(ending):
    def answer(request):
        if not request.body:
            return 400, problem("writing requires points")
        return 422, problem(f"partial write: too old dropped={len(request.body.splitlines())}{ending}")

    with WebServer(answer) as server:
        assert [line for line, _ in v2(server).write(points(50))] == points(50)
    assert len(server.requests) == 2


@pytest.mark.parametrize("status", [400, 403, 422])
@pytest.mark.parametrize("old", [5000, 3210, 1])
def test_old_points_that_are_refused_without_a_count_cost_few_requests(status, old):
    """As Cloud Serverless does: the whole request, for any point beyond the retention."""
    lines, taken = points(5000), set()
    expired = set(lines[:old])

    def answer(request):
        sent = request.body.decode().splitlines()
        if expired.intersection(sent):
            return status, problem("dml handler error: data in table m is outside of the retention period")
        taken.update(sent)
        return 204, b""

    random.Random(0).shuffle(lines)
    with WebServer(answer) as server:
        assert {line for line, _ in v2(server).write(lines)} == expired
    assert taken == set(lines) - expired
    assert len(server.requests) <= 16


@pytest.mark.parametrize(
    "empty", [b"incoming write was empty", problem("write buffer error: incoming write was empty")]
)
def test_influxdb_3_refuses_the_empty_probe_and_is_still_usable(empty):
    def answer(request):
        if b"bad" in request.body:
            why = {"line_number": 1, "error_message": "No fields were provided"}
            return 400, json.dumps({"error": "parsing failed for write_lp endpoint", "data": why}).encode()
        return (204, b"") if request.body else (400, empty)

    with WebServer(answer) as server:
        assert "takes points" in v2(server).check()
        ((point, reason),) = v2(server).write([*points(3), "bad"])
    assert (point, reason) == ("bad", "parsing failed for write_lp endpoint: No fields were provided")


@pytest.mark.parametrize(
    "said",
    [
        "write buffer error: error from wal: wal is shutdown and not accepting writes",
        "write buffer error: error from wal: wal buffer full with 100000 ops",
        "write buffer error: error from table buffer: no room",
        "write buffer error: catalog update error: object store error: cannot parse the reply",
        "write buffer error: cannot write to a read-only server",
        "a trouble that no version has had yet",
    ],
)
def test_a_400_for_the_servers_own_trouble_keeps_the_points(said):
    def answer(request):
        return 400, problem(said if request.body else "write buffer error: incoming write was empty")

    with WebServer(answer) as server, pytest.raises(Unavailable, match=said):
        v2(server).write(points(4))


def test_check_fails_on_any_other_400():
    with (
        WebServer(lambda _: (400, problem("invalid database name"))) as server,
        pytest.raises(Unavailable, match="invalid database name"),
    ):
        v2(server).check()


@pytest.mark.parametrize(
    ("answer", "words", "wait"),
    [
        ((401, problem("bad token s3cret")), "token may write", None),
        ((404, problem("bucket not found")), "create the bucket", None),
        ((429, problem("slow down"), {"Retry-After": "17"}), "slow down", 17),
        ((503, b"", {"Retry-After": "soon"}), "503", None),
        ((400, b"Client sent an HTTP request to an HTTPS server."), "check the url", None),
        ((400, problem("invalid database name")), "refuses every write: invalid database name", None),
        ((200, b"<html>Sign in</html>"), "does not answer as InfluxDB", None),
        ((302, b"", {"Location": "/login"}), "check the url", None),
    ],
)
def test_a_fault_of_the_server_is_never_blamed_on_the_points(answer, words, wait):
    with WebServer(lambda _: answer) as server, pytest.raises(Unavailable, match=words) as raised:
        v2(server).write(points(4))
    assert (raised.value.retry_after, sum(bool(one.body) for one in server.requests)) == (wait, 1)
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"database": "d"}, "set api: v1"),
        ({}, "needs the key bucket"),
        ({"bucket": "b", "url": "localhost:8086"}, "write an address"),
        ({"bucket": "b", "url": "http://me:s3cret@localhost"}, "take the login out"),
    ],
)
def test_wrong_settings_name_the_cure(keys, words):
    with pytest.raises(ValidationError, match=words) as raised:
        InfluxSettings(**{"url": "http://localhost", **keys})
    assert "s3cret" not in str(raised.value)
