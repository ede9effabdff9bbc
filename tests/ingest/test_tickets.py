"""From files and forms to tickets."""

import json
from datetime import date, datetime

import polars as pl
import pytest
import xlsxwriter
from pydantic import ValidationError

from connectors.errors import UserError
from connectors.formats import listing
from monitor.clock import DAY, HOUR, from_datetime, iso
from monitor.ingest.tickets.table import naming_no_tank, read_tickets, ticket_of, tickets_of
from monitor.ingest.tickets.ticket import Ticket, in_force
from tests.ingest.making import site_of

NOW = from_datetime(datetime.fromisoformat("2025-12-01T00:00Z"))
TYPED = {
    "id": "B1",
    "start": "2025-03-04 10:00",
    "end": "2025-03-04 11:00",
    "from": "T1",
    "to": "Truck",
    "quantity": "30",
}
HEADER = "id,start,end,from,to,quantity\n"


def site(movements=None, readings=None, **sections):
    inventory = {"level": "level", "area": 100}
    return site_of(readings=readings, inventory=inventory, movements=movements or {}, **sections)


BERLIN = site(readings={"timezone": "Europe/Berlin"})


def typed(changes, at=BERLIN):
    return ticket_of(TYPED | changes, at, NOW)


def read(folder, text, at=BERLIN, name="tickets.csv"):
    (folder / name).write_text(text)
    return read_tickets(folder / name, at)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"id": " "}, "no ticket number"),
        ({"id": "x" * 257}, "limit of 256"),
        ({"start": ""}, "no start"),
        ({"end": ""}, "no end"),
        ({"end": "soon"}, "end: the time cannot be read"),
        ({"end": "2025-03-04 09:59"}, "ends before it starts"),
        ({"start": "2025-03-04", "end": "2025-03-03"}, "ends before it starts"),
        ({"end": "2025-06-04 11:00"}, "spans more than 62 days"),
        ({"start": "2025-03-30 02:30", "end": "2025-03-30 04:00"}, "skipped this time"),
        ({"start": "03/04/2025 10:00"}, "order of day and month"),
        ({"from": "", "to": ""}, "names no tank"),
        ({"to": "T1"}, "same place at both ends"),
        ({"quantity": ""}, "no quantity"),
        ({"quantity": "-3"}, "negative"),
        ({"quantity": "nan"}, "not a number"),
        ({"quantity": "inf"}, "more than any tank holds"),
        ({"quantity": "1,234"}, "decimals or thousands"),
        ({"quantity": "30 gal"}, "the unit is none of"),
        ({"unit": "mm"}, "the unit is none of"),
        ({"quantity": "30 t", "unit": "m3"}, "different units"),
        ({"unit": "t", "density": "0.84"}, "no liquid has this density in kg/m3"),
        ({"unit": "t", "density": "-131.5 API"}, "no liquid has this density"),
        ({"posted": "2025-12-02T00:01Z"}, "more than a day in the future"),
    ],
)
def test_what_is_no_ticket_is_refused_with_its_reason(changes, reason):
    with pytest.raises(UserError, match=reason):
        typed(changes)


@pytest.mark.parametrize(
    ("changes", "volume", "mass"),
    [
        ({"quantity": "12,5"}, 12.5, None),
        ({"quantity": "1,234.5 L"}, 1.2345, None),
        ({"quantity": "100", "unit": "Barrels"}, 15.8987294928, None),
        ({"quantity": "25 MT"}, None, 25),
        ({"quantity": "21000", "unit": "kg", "density": "840"}, 25, 21),
        ({"quantity": "21 t", "density": "0.84 kg/l"}, 25, 21),
        ({"density": "not measured"}, 30, None),
    ],
)
def test_a_quantity_is_a_volume_or_a_mass(changes, volume, mass):
    ticket = typed(changes)
    assert (ticket.volume_m3, ticket.mass_t) == pytest.approx((volume, mass))


@pytest.mark.parametrize(
    ("movements", "volume"),
    [
        ({"quantity": "net"}, 0.03),
        ({"quantity": "net_m3"}, 30),
        ({"quantity": "Net (US gal)"}, 0.11356235352),
        ({"quantity": "net_m3", "quantity_unit": "barrels"}, 4.76961884784),
    ],
)
def test_the_unit_is_the_stated_one_or_the_columns_or_the_sites(movements, volume):
    litres = site(movements, units={"volume": "L"})
    (ticket,) = tickets_of(pl.DataFrame([TYPED | {movements["quantity"]: 30}]), litres, NOW).tickets
    assert ticket.volume_m3 == pytest.approx(volume)
    assert typed({}, litres).volume_m3 == 0.03


@pytest.mark.parametrize(
    ("start", "end", "first", "hours"),
    [
        ("2025-03-04 10:00", "2025-03-04T10:00Z", "2025-03-04T09:00:00Z", 1),
        ("2025-03-04", "", "2025-03-03T23:00:00Z", 24),
        ("4 Mar 2025", "5 Mar 2025", "2025-03-03T23:00:00Z", 48),
        ("2025-03-30", "2025-03-30", "2025-03-29T23:00:00Z", 23),
        ("2025-03-04 00:00", "2025-03-04 00:00", "2025-03-03T23:00:00Z", 24),
        ("2025-03-04 00:00", "2025-03-05 00:00", "2025-03-03T23:00:00Z", 24),
        ("2025-10-26 02:45", "2025-10-26 02:15", "2025-10-26T00:45:00Z", 0.5),
    ],
)
def test_times_are_local_and_a_date_spans_its_day(start, end, first, hours):
    ticket = typed({"start": start, "end": end})
    assert (iso(ticket.start), (ticket.end - ticket.start) / HOUR) == (first, hours)


def test_a_day_may_begin_without_a_midnight():
    ticket = typed({"start": "2025-09-07", "end": ""}, site(readings={"timezone": "America/Santiago"}))
    assert (iso(ticket.start), ticket.end - ticket.start) == ("2025-09-07T04:00:00Z", 23 * HOUR)


def test_bad_rows_are_listed_and_the_rest_go_on_in_the_files_order(tmp_path):
    rows = [
        "B2,2025-03-05,,T1,,30",
        "B1,2025-03-04,,,T2,20",
        "B3,2025-03-04,,T1,,",
        "B2,,,,,0",
        "B1,2025-03-02,,,T2,21",
    ]
    batch = read(tmp_path, HEADER + "\n".join(rows))
    assert [(one.id, one.serial) for one in batch.tickets] == [("B2", 1), ("B1", 2), ("B2", 3), ("B1", 4)]
    assert [(row.where, row.reason) for row in batch.rejected] == [("line 4", "no quantity")]
    assert [(one.id, one.volume_m3) for one in in_force(batch.tickets)] == [("B1", 21)]
    first, _, cancellation, _ = batch.tickets
    assert (cancellation.start, cancellation.origin) == (first.start, "T1")


def test_an_export_with_a_title_semicolons_and_days_first(tmp_path):
    rows = [f"1.00{day};1{day}.03.2025 10:00;1{day}.03.2025 11:00;T1;Ship;1.234,5" for day in (3, 4, 5)]
    batch = read(tmp_path, "Tickets of March\n\nID;Start;End;From;To;Quantity\n" + "\n".join(rows) + "\n")
    assert [(one.id, one.volume_m3) for one in batch.tickets] == [(f"1.00{n}", 1234.5) for n in (3, 4, 5)]
    assert iso(batch.tickets[0].start) == "2025-03-13T09:00:00Z"


def test_the_layout_of_the_readings_is_not_that_of_the_tickets(tmp_path):
    historian = {"time_format": "ms", "separator": "|", "header_row": 3, "timezone": "Asia/Tokyo"}
    text = HEADER + "B1,2025-03-04 10:00,2025-03-04 11:00,T1,,30\n"
    assert iso(read(tmp_path, text, site(readings=historian)).tickets[0].start) == "2025-03-04T01:00:00Z"
    own = site({"readings": {"timezone": "UTC"}}, historian)
    assert iso(read(tmp_path, text, own).tickets[0].start) == "2025-03-04T10:00:00Z"


def test_the_dates_of_a_workbook_span_their_days(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "tickets.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
        book.add_worksheet().write_row(0, 0, ["Notes", "none"])
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, list(TYPED))
        sheet.write_row(1, 0, [1001, date(2025, 3, 4), date(2025, 3, 5), "Ship", 101, 2500.25])
    (ticket,) = read_tickets(tmp_path / "tickets.xlsx", BERLIN).tickets
    assert (ticket.id, ticket.destination, ticket.volume_m3) == ("1001", "101", 2500.25)
    assert ticket.end - ticket.start == 2 * DAY


def test_json_may_leave_out_what_is_empty(tmp_path):
    lines = "".join(json.dumps(row) + "\n" for row in (TYPED, {"id": "B1", "quantity": 0}))
    batch = read(tmp_path, lines, site({"party": "carrier"}), "tickets.jsonl")
    assert [one.is_cancelled for one in batch.tickets] == [False, True]


def test_a_file_that_would_be_misread_is_refused(tmp_path, monkeypatch):
    rows = "B1,2025-03-04,,T1,,30\n" * 3
    with pytest.raises(UserError, match=r"no column quantity, which movements\.quantity names; did you mean"):
        read(tmp_path, HEADER.replace("quantity", "quantiy") + rows)
    with pytest.raises(UserError, match=r"gives quantity in L; set movements\.quantity_unit"):
        read(tmp_path, HEADER + ",,,,,[L]\n" + rows)
    with pytest.raises(UserError, match="no `movements` section"):
        read(tmp_path, HEADER + rows, site_of())
    with pytest.raises(UserError, match="is empty"):
        read(tmp_path, "")
    monkeypatch.setattr(listing, "MAX_ROWS", 2)
    with pytest.raises(UserError, match="more than 2 tickets"):
        read(tmp_path, HEADER + rows)


def test_a_ticket_that_names_no_tank_is_shown_with_the_likely_one():
    ends = [("Ship", "T101"), ("RACK", ""), ("T1O1", "Truck"), ("Ship", "Truck")]
    tickets = [Ticket(f"B{at}", 0, 1, *pair, 30) for at, pair in enumerate(ends)]
    strays = naming_no_tank([*tickets, Ticket("B9", 0, 1, "Ship", "Truck", 0)], ["T101", "RACK"])
    assert [(row.where, row.reason) for row in strays] == [
        ("ticket B2", "names no known tank or group; did you mean T101?"),
        ("ticket B3", "names no known tank or group"),
    ]


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        (
            {"type": "opcua", "url": "opc.tcp://localhost", "assets": ["T1"], "nodes": {"level": "i=1"}},
            "only present",
        ),
        ({"type": "http", "url": "http://localhost/{asset}", "assets": ["T1"]}, "remove assets"),
        (
            {"type": "file", "path": "tickets", "readings": {"time": "start"}},
            "time does not apply to tickets",
        ),
    ],
)
def test_a_source_that_cannot_carry_tickets_is_refused(source, problem):
    with pytest.raises(ValidationError, match=problem):
        site(sources=[source | {"carries": "movements"}])


def test_a_source_of_tickets_needs_their_columns():
    with pytest.raises(ValidationError, match="add a `movements` section"):
        site_of(sources=[{"type": "file", "path": "tickets", "carries": "movements"}])


def test_readings_must_be_kept_as_long_as_a_correction_may_need_them():
    assert site(daemon={"keep_readings": "54d"})
    assert site({"window": "10d"}, daemon={"keep_readings": "19d"})
    with pytest.raises(ValidationError, match="keep_readings to at least 54d"):
        site(daemon={"keep_readings": "53d"})
    with pytest.raises(ValidationError, match="keep_readings to at least 739d"):
        site({"window": "730d"})


def test_a_no_break_space_in_a_name_is_a_space():
    ticket = typed({"id": "BL\u202f7", "from": "MT\u00a0Tern"})
    assert (ticket.id, ticket.origin) == ("BL 7", "MT Tern")


def test_a_file_whose_dates_are_in_the_other_order_is_refused_whole(tmp_path):
    rows = "".join(
        f"B{day},03/{day}/2025 10:00,03/{day}/2025 11:00,T1,Truck,30\n" for day in (11, 12, 13, 14)
    )
    with pytest.raises(UserError, match=r"set movements\.readings\.date_order"):
        read(tmp_path, HEADER + rows, site(readings={"date_order": "dmy"}))
    own_order = site({"readings": {"date_order": "mdy"}}, {"date_order": "dmy"})
    assert len(read(tmp_path, HEADER + rows, own_order).tickets) == 4
