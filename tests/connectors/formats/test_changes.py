"""The events are written from Debezium's documentation; no connector runs here."""

import base64
import json

import pytest

from connectors.formats.decoded import WHERE
from connectors.formats.doubts import BASE64, Deleted
from connectors.formats.messages import decode_messages
from connectors.layout import ReadingsSettings
from connectors.sources.file.settings import FileSettings
from connectors.sources.kafka.stretch import Message, Stretch
from monitor.config.loader import load_site
from monitor.ingest.history import History
from monitor.ingest.tickets.table import read_tickets
from monitor.ingest.tickets.ticket import Refused, in_force
from monitor.store.store import open_store
from tests.connectors.sources.polling import Poller
from tests.daemon.bench import run_once

# 2024-07-01 10:00 on the plant's clock, which is 08:00 in UTC.
MS, HOUR = 1_719_828_000_000, 3_600_000
CONNECT, TIME = "org.apache.kafka.connect.data.", "io.debezium.time."
PLACEHOLDER = "__debezium_unavailable_value"
SITE = """
readings: {time: time, asset: tank, every: 1h, timezone: Europe/Berlin}
instances: {live: {kind: measurement, fields: [level]}}
inventory: {level: level, area: 100}
movements: {id: ticket, quantity: quantity_m3, posted: posted}
"""


def event(op, before=None, after=None, **types):
    source = {"version": "3.0.5.Final", "connector": "postgresql", "ts_ms": MS, "snapshot": op == "r"}
    payload = {"before": before, "after": after, "source": source, "op": op, "ts_ms": MS}
    if not types:
        return payload
    fields = [{"field": name, **kind} for name, kind in types.items()]
    parts = [{"type": "struct", "fields": fields, "field": part} for part in ("before", "after")]
    return {"schema": {"type": "struct", "fields": parts, "name": "plant.Envelope"}, "payload": payload}


def decimal(scale):
    return {"type": "bytes", "name": f"{CONNECT}Decimal", "parameters": {"scale": str(scale)}}


def reading(hours, level=1.5):
    return {"time": MS + hours * HOUR, "tank": "T1", "level": level}


def decoded(*events, **layout):
    messages = [(f"offset {at}", json.dumps(one).encode()) for at, one in enumerate(events)]
    return decode_messages(messages, ReadingsSettings(**{"time": "time", "asset": "tank", **layout}))


def written(folder, *events, name="events.jsonl"):
    (folder / name).write_text("".join(json.dumps(one) + "\n" for one in events))
    return folder / name


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site.yaml").write_text(SITE)
    return load_site(tmp_path / "site.yaml")


@pytest.mark.parametrize(
    ("kind", "value", "cell"),
    [
        (f"{TIME}Timestamp", 1529476623000, "2018-06-20T06:37:03"),
        (f"{TIME}MicroTimestamp", 1529507596945104, "2018-06-20T15:13:16.945104"),
        (f"{TIME}NanoTimestamp", 1529507596945104999, "2018-06-20T15:13:16.945104"),
        (f"{TIME}ZonedTimestamp", "2018-06-20T13:37:03Z", "2018-06-20T13:37:03Z"),
        (f"{TIME}IsoTimestamp", "2018-06-20T13:37:03Z", "2018-06-20T13:37:03"),
        (f"{TIME}Date", 17702, "2018-06-20"),
        (f"{TIME}MicroTime", 37_800_000_000, "10:30:00"),
        (f"{TIME}MicroTimestamp", 9223372036825200000, 9223372036825200000),
        (f"{CONNECT}Timestamp", 1529476623000, "2018-06-20T06:37:03"),
        (f"{CONNECT}Date", 17702, "2018-06-20"),
        (decimal(2), "BNI=", 12.34),
        (decimal(2), "+y4=", -12.34),
        (decimal(3), "1234", -2658.824),
        (decimal(-2), "DA==", 1200),
        (decimal(0), "IAAAAAAAAQ==", 2**53 + 1),
        (decimal(2), 12.34, 12.34),
        (decimal(2), base64.b64encode(PLACEHOLDER.encode()).decode(), None),
        ("io.debezium.data.VariableScaleDecimal", {"scale": 1, "value": "BNI="}, 123.4),
        ("io.debezium.data.Bits", "AgE=", 258),
        (None, MS, MS),
        (None, "1234", "1234"),
    ],
)
def test_logical_types(kind, value, cell):
    schema = kind if isinstance(kind, dict) else {"name": kind}
    assert decoded(event("r", None, {"x": value}, x=schema)).table["x"].to_list() == [cell]


@pytest.mark.parametrize(
    ("value", "scale"), [("?", 2), ("BNI=", "x"), ("BNI=", 10**9), ("f///" * 200, 0), ("BNI=", -400)]
)
def test_a_value_that_does_not_fit_its_type_sets_only_its_event_aside(value, scale):
    whole = decoded(event("c", None, {"x": value}, x=decimal(scale)), event("c", None, reading(0)))
    assert [row.reason[:15] for row in whole.unreadable] == ["the column x is"]
    assert whole.table.height == 1


@pytest.mark.parametrize(
    ("value", "layout", "cell"),
    [
        *((MS * factor, {}, "2024-07-01T10:00:00") for factor in (1, 10**3, 10**6)),
        (19905, {}, "2024-07-01"),
        (MS // 1000, {}, MS // 1000),
        (MS, {"time_format": "ms"}, MS),
    ],
)
def test_without_a_schema_a_count_is_wall_clock_time_unless_it_is_said_to_be_an_instant(value, layout, cell):
    assert decoded(event("c", None, {"time": value}), **layout).table["time"].to_list() == [cell]


@pytest.mark.parametrize(
    ("row", "layout", "cell"),
    [
        *(({"x": text}, {}, BASE64) for text in ("BNI=", "AeJA", "1234", "+123", "12E4")),
        *(({"x": text}, {}, text) for text in ("12.5", "123", "open", "AUTO", "PumpOpen")),
        ({"x": "1234", "y": "0.5"}, {}, "1234"),
        ({"x": "1234"}, {"decimal": "point"}, "1234"),
        ({"x": "1234"}, {"asset": "x"}, "1234"),
        ({"x": {"scale": 2, "value": "BNI="}}, {}, 12.34),
    ],
)
def test_without_a_schema_base64_never_passes_for_a_number(row, layout, cell):
    assert decoded(event("c", None, row), **layout).table["x"].to_list() == [cell]


def test_what_is_no_change_of_a_row_gives_nothing():
    heartbeat = {"ts_ms": MS}
    whole = decoded(
        heartbeat,
        {"schema": {"name": "io.debezium.connector.common.Heartbeat"}, "payload": heartbeat},
        {"status": "BEGIN", "id": "571", "event_count": None},
        {"source": {}, "ddl": "DROP TABLE t"},
        event("m"),
        {"schema": None, "payload": None},
        None,
    )
    assert (whole.table.height, whole.unreadable) == (0, [])


def test_plain_rows_and_paths_into_the_envelope_are_read_as_before():
    plain = {"op": "fill", "source": {"id": 1}, "time": MS, "level": "AeJA"}
    assert decoded(plain).table.drop(WHERE).row(0) == ("fill", 1, MS, "AeJA")
    whole = decoded(event("c", None, reading(0)), time="after.time", asset="after.tank")
    assert whole.table["after.time"].to_list() == [MS]


def test_a_flattened_event_keeps_its_types_and_its_delete():
    schema = {"fields": [{"field": "level", **decimal(2)}]}
    row = {"schema": schema, "payload": {"tank": "T1", "level": "BNI="}}
    whole = decoded(row, row | {"payload": {"tank": "T1", "__deleted": "true"}})
    assert (whole.table["level"].to_list(), [one.rows for one in whole.unreadable]) == ([12.34], [1])


def test_replay_takes_corrections_keeps_deleted_readings_and_names_the_remedy(tmp_path, site):
    path = written(
        tmp_path,
        *(event("r", None, reading(hours)) for hours in range(3)),
        event("u", reading(1), reading(1, 2.5)),
        event("u", reading(2), reading(2, PLACEHOLDER)),
        event("c", None, reading(3, "BNI=")),
        *[event("d", reading(0)), None] * 100,
        event("t"),
    )
    (readings,) = history = History(path, site)
    assert readings.times.tolist() == [1000 * (MS + (hours - 2) * HOUR) for hours in range(4)]
    assert list(map(str, readings.numbers[:, 0])) == ["1.5", "2.5", "1.5", "nan"]
    said = "\n".join(history._tally.lines())
    for words in ("100 events", "deleted at the source", "truncated", "decimal.handling.mode=double"):
        assert words in said


def test_updates_in_a_file_keep_their_order_though_their_times_go_back(tmp_path):
    changes = (reading(5), reading(3, 1.0), reading(3, 2.0))
    path = written(tmp_path, *(event("u", None, row) for row in changes))
    assert Poller(FileSettings(type="file", path=path)).column("level") == [1.0, 2.0, 1.5]


def test_the_daemon_counts_a_purge_and_lists_none_of_it(tmp_path):
    rows = [reading(hours) for hours in range(50)]
    written(tmp_path, *(event("c", None, row) for row in rows), name="a.jsonl")
    written(tmp_path, *(event("d", row) for row in rows), name="b.jsonl")
    (config := tmp_path / "site.yaml").write_text(SITE + "sources: [{type: file, path: '*.jsonl'}]")
    run_once(config)
    with open_store(load_site(config)) as store:
        assert [asset.readings for asset in store.assets()] == [50]
        assert [(one.asset, one.cells) for one in store.bad_cells()] == [("T1", 50)]
        assert (store.rejected(), store.sources()[0].error) == ([], None)


def from_kafka(layout, *messages):
    as_bytes = ([part and json.dumps(part).encode() for part in message] for message in messages)
    listed = [Message(at, f"offset {at}", value, key) for at, (key, value) in enumerate(as_bytes)]
    return Stretch(listed, len(listed), layout).decoded


def test_a_tombstone_is_passed_over_only_after_its_delete():
    key = {"time": MS, "tank": "T1"}
    whole = from_kafka(
        ReadingsSettings(time="time", asset="tank"), (key, event("d", key)), *[(key, None)] * 2
    )
    bare, deleted = whole.unreadable
    assert (bare.where, bare.reason) == ("offset 2", "a tombstone, which holds no reading")
    assert (type(deleted), deleted.asset, deleted.rows) == (Deleted, "T1", 1)


def ticket(number, quantity=100.5, **more):
    times = {"start": MS, "end": MS + HOUR, "posted": MS + 2 * HOUR}
    return {"Ticket": number, **times, "from": "T101", "to": "SHIP", "Quantity_m3": quantity, **more}


def test_a_delete_cancels_a_ticket_and_a_tombstone_none(site):
    flattened = ticket("C", __deleted="true")
    messages = ({"ticket": "A"}, None), ({"id": 7}, event("d", ticket("B"))), ({"id": 8}, flattened)
    whole = from_kafka(site.ticket_layout(), *messages, ({"id": 7}, None))
    assert whole.table.select("Ticket", "Quantity_m3").rows() == [("B", 0), ("C", 0)]
    assert [(one.text, "cancels no ticket" in one.reason) for one in whole.unreadable] == [
        ('{"ticket": "A"}', True)
    ]


def test_a_whole_day_number_without_an_end_spans_its_day(tmp_path, site):
    rows = (ticket("A", start=45790.5, end=45790.6), ticket("B", start=45791, end=None))
    last = read_tickets(written(tmp_path, *rows), site).tickets[1]
    assert last.end - last.start == 24_000 * HOUR


def test_tickets_are_corrected_cancelled_renumbered_and_put_back(tmp_path, site):
    path = written(
        tmp_path,
        *(event("r", None, ticket(number)) for number in "ABCD"),
        event("u", ticket("A"), ticket("A", 90, to=PLACEHOLDER)),
        event("d", {"Ticket": "B", "start": 0, "from": "", "Quantity_m3": "AA=="}),
        event("u", ticket("C"), ticket("1234")),
        event("d", ticket("D")),
        event("c", None, ticket("D", 5)),
    )
    batch = read_tickets(path, site)
    standing = [(one.id, one.volume_m3, one.destination) for one in in_force(batch.tickets)]
    assert (standing, batch.rejected) == ([("1234", 100.5, "SHIP"), ("A", 90, "SHIP"), ("D", 5, "SHIP")], [])
    assert batch.tickets[0].start == 1000 * (MS - 2 * HOUR)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (event("d", {"id": 7, "Ticket": None}), "does not give its number"),
        (event("d", {"id": 7, "Ticket": 0}), "does not give its number"),
        (event("t"), "truncated"),
        (event("u", None, ticket("A", to=PLACEHOLDER)), "leaves out one of its values"),
        (event("u", None, ticket("A", "BNI=")), "decimal.handling.mode"),
        (event("u", None, ticket("A", "12m3")), "decimal.handling.mode"),
    ],
)
def test_an_event_with_too_little_to_go_on_needs_a_person(tmp_path, site, change, words):
    batch = read_tickets(written(tmp_path, event("c", None, ticket("A")), change), site)
    assert [(type(row), words in row.reason) for row in batch.rejected] == [(Refused, True)]
    assert [one.volume_m3 for one in in_force(batch.tickets)] == [100.5]
