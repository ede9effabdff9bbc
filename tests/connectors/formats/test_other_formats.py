import json
from datetime import UTC, date, datetime, time
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter

from connectors.errors import UserError
from connectors.formats.messages import MAX_MESSAGE_BYTES, decode_messages
from connectors.formats.rows import table_of
from monitor.ingest.history import History
from monitor.ingest.intake import Intake
from tests.ingest.making import read, rows_of, site_of

A, B = "2025-03-04T12:00:00Z", "2025-03-04T14:00:00Z"
OBJECTS = [
    {"time": A, "tank": "T1", "level": 1.5, "temp": 20},
    {"time": B, "tank": "T1", "level": 2, "temp": None},
]
ROWS = [(A, "T1", 1.5, 20), (B, "T1", 2, None)]
LINES = "".join(json.dumps(row) + "\n" for row in OBJECTS)
TEXTS = {
    "lines.jsonl": ("json", LINES),
    "list.json": ("json", json.dumps(OBJECTS)),
    "indented.json": ("json", json.dumps(OBJECTS, indent=2)),
    "points.lp": (
        "line_protocol",
        "# made today\nm,tank=T1 level=1.5,temp=20i 1741089600\nm,tank=T1 level=2 1741096800\n",
    ),
    "table.tsv": ("csv", f"time\ttank\tlevel\ttemp\n{A}\tT1\t1.5\t20\n{B}\tT1\t2\t\n"),
}


def received(values, site):
    decoded = decode_messages([(f"message {n}", value) for n, value in enumerate(values)], site.readings)
    taken = Intake(site, site.readings).take(decoded.table, None)
    return rows_of(taken.readings), {row.where: row.reason for row in [*decoded.unreadable, *taken.rejected]}


@pytest.mark.parametrize("name", TEXTS)
def test_files_and_messages_share_their_decoders(tmp_path, name):
    format, content = TEXTS[name]
    assert read(tmp_path, content, name=name) == (ROWS, "")
    assert received([content.encode()], site_of(readings={"format": format})) == (ROWS, {})


def test_nested_paths_and_a_list_of_rows(tmp_path):
    tanks = [{"id": 101, "gauge": {"level": 1.5}, "probes": [19, 20]}]
    site = site_of(
        readings={"records": "data.tanks", "time": "data.at", "asset": "id"},
        fields={"level": {"column": "gauge.level"}, "temp": {"column": "probes.1"}},
    )
    assert read(tmp_path, json.dumps({"data": {"at": A, "tanks": tanks}}), site, "a.json")[0] == [
        (A, "101", 1.5, 20)
    ]


def test_a_bad_message_costs_only_itself():
    bad = {
        b"{": "not valid JSON",
        b"[" * 100_000: "not valid JSON",
        b"12": "not a JSON object",
        b"\xff\xfe": "readings.encoding",
        b"{}": "no time",
        b'{"time": {"a": 1}, "tank": "T1"}': "no time",
        b'{"time": 1' + b"0" * 400 + b', "tank": "T1"}': "cannot be read",
        b'{"time": true, "tank": "T1"}': "cannot be read",
        b" " * (MAX_MESSAGE_BYTES + 1): "limit",
    }
    rows, reasons = received([*bad, None, *LINES.encode().splitlines()], site_of())
    assert rows == ROWS and len(reasons) == len(bad)
    for number, reason in enumerate(bad.values()):
        assert reason in reasons[f"message {number}"]


def test_messages_may_each_spell_a_key_their_own_way():
    second = {key.title(): value for key, value in OBJECTS[1].items()}
    assert received([json.dumps(row).encode() for row in (OBJECTS[0], second)], site_of()) == (ROWS, {})


def test_rows_of_mixed_types():
    site = site_of()
    rows = [
        {"time": datetime(2025, 3, 4, 12, tzinfo=UTC), "tank": 7, "level": Decimal("1.5"), "temp": b"20"},
        {"time": 1741096800, "tank": 7.0, "level": 2**70, "temp": True},
    ]
    taken = Intake(site, site.readings).take(table_of(rows), None)
    assert rows_of(taken.readings) == [(A, "7", 1.5, 20), (B, "7", 2**70, 1)]


def test_parquet_keeps_its_types_and_nesting(tmp_path):
    table = pl.DataFrame(OBJECTS).select(
        pl.col("time").str.to_datetime(time_zone="UTC").dt.convert_time_zone("Asia/Tokyo"),
        pl.col("tank").cast(pl.Categorical),
        pl.col("level").cast(pl.Decimal(5, 2)),
        probe=pl.struct("temp"),
        unused=pl.concat_list("temp"),
    )
    table.write_parquet(path := tmp_path / "a[1].parquet")
    assert rows_of(*History(path, site_of(fields={"temp": {"column": "probe.temp"}}))) == ROWS


def test_a_workbook_with_notes_first_dates_and_times_apart_and_tiny_numbers(tmp_path):
    with xlsxwriter.Workbook(
        path := tmp_path / "a.xlsx", {"default_date_format": "yyyy-mm-dd hh:mm"}
    ) as book:
        book.add_worksheet("Notes").write_row(0, 0, ["Read", "me"])
        sheet = book.add_worksheet("Data")
        sheet.write_row(2, 1, ["day", "time", "tank", "level", "temp"])
        sheet.write_row(3, 1, [date(2025, 3, 4), time(12), "0101", 1.25e-11, 20])
        sheet.write_row(5, 1, ["Total", None, None, 1])
    history = History(path, site_of(readings={"date": "day"}))
    assert rows_of(*history) == [(A, "0101", 1.25e-11, 20)]
    assert "line 6" in history.notes()[0]
    with pytest.raises(UserError, match="Notes, Data"):
        list(History(path, site_of(readings={"sheet": "Other"})))


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.json", "a.lp"])
def test_a_file_that_is_not_what_its_name_says(tmp_path, name):
    with pytest.raises(UserError, match=r"not a whole|not valid"):
        read(tmp_path, "some text\n" * 5, name=name)
