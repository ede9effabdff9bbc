from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import yaml
from pydantic import ValidationError

import monitor
from connectors.errors import Unavailable
from connectors.sources import devices
from connectors.sources.veeder_root.settings import VeederRootSettings
from monitor.config.loader import load_site
from monitor.daemon.metrics import Metrics
from monitor.daemon.service.worker import Worker
from monitor.store.store import open_store
from tests.connectors.sources.polling import Poller
from tests.servers.ports import HOST, free_port
from tests.servers.veeder_root import GaugeConsole, framed, record

METRIC = (5000, 4975, 3000, 1250, 20, 15.5, 12)
TANK = record(1, *METRIC)
ROW = {"volume_m3": 5, "tc_volume_m3": 4.975, "ullage_m3": 3, "level_m": 1.25, "water_m": 0.02}
ROW |= {"temperature_c": 15.5, "water_volume_m3": 0.012, "delivering": 0, "leak_test": 0}


def poller(*consoles, timeout="30s"):
    return Poller(VeederRootSettings(type="veeder_root", consoles=consoles, timeout=timeout))


def values(source):
    return {row["tank"]: {name: row[name] for name in ROW} for row in source.poll()}


def in_gallons(litres_each):
    volume, corrected, ullage, level, water, temperature, bottom = METRIC
    gallons = (one / litres_each for one in (volume, corrected, ullage))
    return record(1, *gallons, level / 25.4, water / 25.4, temperature * 1.8 + 32, bottom / litres_each)


def test_a_reply_worked_out_by_hand_is_read_and_timed_by_our_own_clock():
    reply = b"\x01i201002503140930011000107459C4000459B7800453B8000424200003F400000428E000041400000&&EF4B\x03"
    with GaugeConsole("", units="1") as console:
        console.line = lambda own: [reply if b"i201" in own else own]
        before = datetime.now(UTC)
        (row,) = poller(console.entry()).poll()
    assert row["time"] >= before
    assert [row[name] for name in ("volume_m3", "level_m", "temperature_c", "delivering")] == pytest.approx(
        [18.92705892, 1.2319, 21.666667, 1]
    )


@pytest.mark.parametrize("reply", ["", "1", "0102", "1 METRIC"])
def test_units_and_labels_that_are_laid_out_otherwise_are_not_guessed_at(reply):
    with GaugeConsole(TANK) as console:
        console.data |= {"i51700": reply, "i60200": f"0101{'DIESEL':20}"}
        with pytest.raises(Unavailable, match="set units"):
            poller(console.entry()).poll()
        source = poller(console.entry(units="metric"))
        assert values(source) == {"T1": ROW}
        assert source.source.check().summary.endswith("names cannot be read")


def test_a_record_of_zeros_is_no_reading():
    with GaugeConsole(record(1, *[0] * 7)) as console, pytest.raises(Unavailable, match="inactive"):
        poller(console.entry()).poll()


def test_a_change_of_units_on_the_console_changes_no_value():
    with GaugeConsole(TANK) as console:
        source = poller(console.entry())
        assert values(source) == {"T1": ROW}
        for code, litres in (("101", 3.785411784), ("301", 4.54609)):
            console.data |= {"i51700": code, "i20100": in_gallons(litres)}
            assert values(source)["T1"] == pytest.approx(ROW, rel=1e-6)
        with pytest.raises(Unavailable, match="are imperial, not us"):
            poller(console.entry(units="us")).poll()
        console.data["i51700"] = iter(["201", "101"]).__next__
        with pytest.raises(Unavailable, match="units changed while it was read"):
            source.poll()


def test_units_from_the_config_are_doubted_when_the_capacity_jumps_even_after_a_restart():
    with GaugeConsole(TANK, units=None) as console:
        with pytest.raises(Unavailable, match="in a known way; set units"):
            poller(console.entry()).poll()
        first, second, mended = (poller(console.entry(units=one)) for one in ("metric", "metric", "us"))
        first.poll()
        console.data["i20100"] = record(1, 1000, 995, 7000, 400, 20, 15.5, 12)
        assert first.column("volume_m3") == [1]
        second.position = mended.position = first.position
        console.data["i20100"] = in_gallons(3.785411784)
        for _ in range(2):
            with pytest.raises(Unavailable, match="units seem to be metric no more"):
                second.poll()
        assert mended.column("volume_m3") == pytest.approx([5])


def test_each_kind_of_record_and_each_tank_that_is_not_watched():
    records = [
        record(1, *METRIC, 1, 2, 3, 4, status="0003", product="&"),
        record(2, *METRIC[:4], None, float("nan")),
        record(3, *METRIC, status="0004"),
        record(4, *[None] * 7, status="????", product="?"),
        "05 " + "?" * 62,
        *(record(number, *METRIC) for number in (7, 8)),
        record(9, *[None] * 7),
    ]
    with GaugeConsole("".join(records)) as console:
        source = poller(console.entry({number: f"T{number}" for number in range(1, 7)} | {8: None}))
        assert values(source) == {
            "T1": ROW | {"delivering": 1, "leak_test": 1},
            "T2": ROW | dict.fromkeys(["water_m", "temperature_c", "water_volume_m3"]),
            "T3": ROW | dict.fromkeys(["level_m", "volume_m3", "tc_volume_m3", "ullage_m3"]),
        }
    assert [problem.partition(" tank ")[2].partition(";")[0] for problem in source.problems] == [
        "3: the console has no valid height",
        "4: the console has no values",
        "5: the console has no values",
        "6: the console has no such tank",
        "7: not watched",
    ]


@pytest.mark.parametrize(
    "line",
    [
        lambda reply: [bytes([byte]) for byte in reply],
        lambda reply: [bytes(byte | byte.bit_count() % 2 << 7 for byte in reply)],
        lambda reply: [reply[:-1] + b"\r\n"],
        lambda reply: [reply[:7], reply],
        lambda reply: [framed("i20100", record(1, 1, 1, 1, 1)) * (b"i517" in reply) + reply],
    ],
    ids=["in pieces", "with parity", "another ending", "an echo", "a stale reply"],
)
def test_what_a_serial_line_does_to_a_reply(line):
    with GaugeConsole(TANK) as console:
        console.line = line
        assert values(poller(console.entry())) == {"T1": ROW}


@pytest.mark.parametrize(
    ("inventory", "line", "words"),
    [
        (TANK, lambda reply: [reply.replace(b"459C", b"459D")], "checksum is wrong"),
        (TANK, lambda reply: [reply[:12], None], "hung up"),
        (TANK, lambda reply: [reply[:12]], "no whole reply within 1 s"),
        (TANK, lambda _: [b"x" * 200_000], "has no end"),
        (None, None, "9999FF1B"),
        (TANK[:-8], None, "not laid out"),
        (TANK * 2, None, "not laid out"),
    ],
    ids=["garbled", "hung up", "cut short", "endless", "unknown", "short record", "a tank twice"],
)
def test_a_bad_reply_gives_no_reading(inventory, line, words):
    with GaugeConsole(inventory) as console, pytest.raises(Unavailable, match=words):
        console.line = line or console.line
        poller(console.entry(), timeout="1s").poll()


def test_only_inquiries_are_sent_with_the_security_code():
    with GaugeConsole(TANK, code="012345") as console:
        summary = poller(console.entry(security_code="012345")).source.check().summary
        assert summary.endswith("has units: metric, T1 holds DIESEL")
        assert set(console.heard) == {"012345i20100", "012345i51700", "012345i60200"}
        with pytest.raises(Unavailable, match="check security_code") as refusal:
            poller(console.entry(security_code="999999"), timeout="200ms").poll()
        assert "999999" not in str(refusal.value)
    for code in ("S00100", "s60201", "\x01s0010", "12345"):
        with pytest.raises(ValidationError, match="security_code"):
            poller(console.entry(security_code=code))


def test_a_console_that_is_away_costs_only_its_own_tanks_until_it_is_back():
    with GaugeConsole(TANK) as console:
        source = poller(console.entry(), {"host": HOST, "port": free_port(), "tanks": {1: "B1"}})
        assert source.column("tank") == ["T1"]
        assert "B1" in source.batches[0].outage
        console.stop()
        with pytest.raises(Unavailable, match="check host and port"):
            source.poll()
        console.start()
        assert source.column("tank") == ["T1"]


def test_the_daemon_ends_with_the_incidents_of_replay_though_the_units_change(tmp_path, monkeypatch):
    litres = 20_000 + np.random.default_rng(1).normal(0, 2, 90).round() - 900 * (np.arange(90) >= 80)
    times = [datetime.now(UTC).replace(microsecond=0) - timedelta(hours=2 * ago) for ago in range(90)][::-1]
    clock = iter(times)
    monkeypatch.setattr(devices, "datetime", SimpleNamespace(now=lambda _: next(clock)))
    with GaugeConsole("") as console:
        site = {
            "readings": {"time": "time", "asset": "tank", "every": "2h"},
            "instances": {"live": {"kind": "measurement", "fields": ["volume_m3"]}},
            "inventory": {"volume": "volume_m3", "static": True},
            "model": {"warmup": 60},
            "sources": [{"type": "veeder_root", "consoles": [console.entry()]}],
        }
        (config := tmp_path / "site.yaml").write_text(yaml.safe_dump(site))
        with open_store(load_site(config)) as store:
            (feed,) = Worker(store, Metrics()).feeds
            for at, volume in enumerate(litres):
                code, each = ("201", 1) if at < 70 else ("101", 3.785411784)
                console.data |= {"i51700": code, "i20100": record(1, volume / each)}
                feed.poll()
            found = [(one.id, one.kind) for one in store.incidents() if one.kind != "silence"]
    frame = pl.DataFrame({"time": times, "tank": "T1", "volume_m3": litres / 1000})
    assert found == monitor.replay(frame, config).alerts.select("id", "kind").rows()
    assert [kind for _, kind in found] == ["sudden_loss"]
