import importlib.util
import re
import subprocess
import sys

import pytest
from pydantic import ValidationError

from connectors.errors import UserError
from connectors.layout import ReadingsSettings
from connectors.settings import Settings
from connectors.sources.registry import AnySource, open_source

DEVICE = {"host": "localhost", "assets": ["T1"]}
SOURCES = {
    "sql": {"url": "postgresql://me:s3cret@localhost/plant", "table": "readings"},
    "kafka": {"servers": "localhost:9092", "topic": "readings"},
    "http": {"url": "http://localhost/tanks", "headers": {"Authorization": "s3cret"}},
    "modbus": {"devices": [DEVICE], "registers": {"level": {"address": "0", "type": "int16"}}},
    "opcua": {"url": "opc.tcp://localhost", "assets": ["T1"], "nodes": {"level": "ns=2;s={asset}"}},
}
LAYOUT = ReadingsSettings(time="time")


class Section(Settings):
    source: AnySource


def source(kind, **changes):
    return Section(source={"type": kind, **SOURCES[kind], **changes}).source


@pytest.mark.parametrize("kind", SOURCES)
def test_the_name_defaults_to_the_type_and_secrets_are_not_shown(kind):
    assert source(kind).name == kind
    assert "s3cret" not in repr(source(kind))


def test_kafka_options_get_their_types_and_stay_hidden():
    options = {"api_version": ["2", "3"], "session_timeout_ms": "3000", "check_crcs": "false"}
    settings = source("kafka", servers="a:1, b:2", options=options | {"sasl_plain_password": "0123"})
    expected = {"api_version": (2, 3), "session_timeout_ms": 3000, "heartbeat_interval_ms": 1000}
    expected |= {"check_crcs": False, "sasl_plain_password": "0123", "bootstrap_servers": ["a:1", "b:2"]}
    assert {key: settings.consumer_config()[key] for key in expected} == expected
    assert "0123" not in repr(settings)


def test_ranges_keep_their_zeros_and_endings():
    assets = source("opcua", assets=["0099..0101", "TK-9a..TK-10a", "spare"]).assets
    assert assets == ["0099", "0100", "0101", "TK-9a", "TK-10a", "spare"]


@pytest.mark.parametrize(
    ("kind", "changes", "words"),
    [
        ("sql", {"query": "SELECT 1"}, "either table or query"),
        ("kafka", {"servers": "http://a:1"}, "host:port"),
        ("kafka", {"topic": "a b"}, "only letters"),
        ("kafka", {"options": {"sesion_timeout_ms": "1"}}, "did you mean session_timeout_ms"),
        ("kafka", {"options": {"session_timeout_ms": "s3cret"}}, "a whole number"),
        ("kafka", {"options": {"enable_auto_commit": "true"}}, "once they are stored"),
        ("kafka", {"options": {"group_id": "g"}}, "use the key group"),
        ("kafka", {"options": {"selector": "x"}}, "Python objects"),
        ("kafka", {"tls": {"key": "k.pem"}}, "needs its certificate"),
        ("http", {"url": "http://localhost/{asset}"}, "list the names"),
        ("http", {"assets": ["A", "B"]}, "put {asset} in the url"),
        ("http", {"headers": {"Key": "s3cret\nmore"}}, "on one line"),
        ("modbus", {"registers": {"x": {"address": 0, "type": "float32"}}}, "set word_order"),
        ("modbus", {"registers": {"x": {"address": 0}}}, "give either the type"),
        ("modbus", {"devices": [DEVICE | {"assets": ["T1..T2"]}]}, "the same registers"),
        ("modbus", {"devices": [DEVICE | {"assets": ["T1..T300"], "unit_step": 1}]}, "would be unit 300"),
        ("modbus", {"devices": [DEVICE | {"offset": 65_536}]}, "beyond address"),
        ("modbus", {"devices": [DEVICE, DEVICE]}, "T1 is listed twice"),
        ("modbus", {"devices": [DEVICE | {"host": "plc:502"}]}, "the port has a key of its own"),
        ("http", {"url": "http://gate..way/"}, "write an address"),
        ("opcua", {"assets": ["T1..70"]}, "not a range"),
        ("opcua", {"assets": ["T1..T999999999"]}, "at most 10,000"),
        ("opcua", {"nodes": {"level": "Tank.Level"}}, "write a node id"),
        ("opcua", {"url": "opc.tcp://me:s3cret@localhost"}, "take the login out"),
    ],
)
def test_wrong_settings_name_the_cure(kind, changes, words):
    with pytest.raises(ValidationError, match=words) as raised:
        source(kind, **changes)
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(("kind", "extra"), [("sql", "postgres"), ("modbus", "modbus"), ("opcua", "opcua")])
def test_a_missing_extra_gives_the_install_command(kind, extra, monkeypatch):
    settings = source(kind)
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    with pytest.raises(UserError, match=rf'pip install "\.\[{extra}\]"'):
        open_source(settings, LAYOUT)


@pytest.mark.parametrize(
    ("settings", "layout", "words"),
    [
        (source("opcua", assets=["A", "B"]), LAYOUT, "set readings.asset"),
        (source("modbus"), ReadingsSettings(), "set readings.time"),
        (source("modbus"), ReadingsSettings(time="t", tag="tag", value="v"), "readings: {tag: null}"),
        (source("kafka", tls={"ca": "absent.pem"}), LAYOUT, "cannot load the TLS files absent.pem"),
    ],
)
def test_what_only_opening_can_tell(settings, layout, words):
    with pytest.raises(UserError, match=words):
        open_source(settings, layout)


def test_the_settings_load_no_client_library():
    script = (
        "import sys, connectors.sources.registry, connectors.sinks.influxdb.settings; print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    heavy = {"kafka", "sqlalchemy", "httpx", "pymodbus", "asyncua", "influxdb_client", "polars", "numpy"}
    assert not heavy.intersection(loaded.stdout.split())
    assert not re.findall(r"connectors\S*\.(?:reader|writer)", loaded.stdout)
