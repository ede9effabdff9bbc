"""What late and corrected tickets do to a closed month, through the daemon."""

from datetime import timedelta

import fastexcel
import httpx
import pytest

from connectors.errors import UserError
from monitor.clock import to_datetime
from monitor.config.console import ConsoleSettings
from monitor.operations.books import list_revisions
from monitor.web.app import create_app
from monitor.web.server import serving
from tests.daemon.receiver import Receiver
from tests.reporting.reconciliation.yard import TICKETS, Yard, at

CARGO = TICKETS["A8"]
MISTYPED = CARGO._replace(quantity=893.574)
CORRECTED = CARGO._replace(posted=CARGO.posted + timedelta(days=5))
CLOSE = ("books", "close", "2025-04", "--by", "anna")


def revisions(yard):
    with yard.store() as store:
        return [(revision.month, revision.number) for revision in list_revisions(store)]


def exported(yard, number):
    yard.tankwatch("books", "export", "2025-04", "--revision", number, "-o", yard.folder / "again")
    return {
        ending: (yard.folder / f"again/books-2025-04-r{number}.{ending}").read_bytes()
        for ending in ("csv", "html")
    }


def sheet(yard, number, name):
    book = fastexcel.read_excel(yard.folder / f"reports/books-2025-04-r{number}.xlsx")
    return book.load_sheet(name).to_polars().rows()


@pytest.fixture(scope="module")
def april_closed(tmp_path_factory):
    yard = Yard(tmp_path_factory.mktemp("yard"))
    yard.run_until("05-03 00:00")
    yard.tankwatch(*CLOSE)
    return yard


@pytest.fixture
def yard(april_closed, tmp_path):
    return april_closed.copied_to(tmp_path)


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_cargo_typed_a_tenth_high_and_corrected_five_days_later(tmp_path, request, database):
    store = {"store": request.getfixturevalue("postgres")} if database == "postgres" else {}
    with Receiver() as receiver:
        papers = [*(TICKETS | {"A8": MISTYPED}).values(), CORRECTED]
        yard = Yard(tmp_path, papers, notifications=receiver.settings, **store)
        yard.run_until("04-27 00:00")
        yard.run_until("05-03 00:00")
        (raised,) = yard.incidents()
        assert (raised.asset, raised.kind) == ("A", "transfer_mismatch")
        assert raised.lost_m3 == pytest.approx(81.234, abs=1)
        yard.tankwatch(*CLOSE)
        first, as_closed = yard.filed("books-2025-04-r1"), exported(yard, 1)
        assert (first["A"]["received_m3"], first["A"]["verdict"]) == ("893.574", "fail")

        for day in ("05-04 00:00", "05-12 00:00"):
            yard.run_until(day)
    (ended,) = yard.incidents()
    assert (ended.id, ended.kind, ended.lost_m3, ended.lost_t) == (raised.id, "transfer_mismatch", None, None)
    assert ended.cleared
    assert "A8" in ended.message
    told = [event for event in receiver.events if event["kind"] != "silence"]
    assert (told[0]["state"], {event["id"] for event in told}) == ("raised", {raised.id})
    assert "Explained by ticket A8" in told[-1]["message"]

    assert revisions(yard) == [("2025-04", 1), ("2025-04", 2)]
    assert (yard.filed("books-2025-04-r1"), exported(yard, 1)) == (first, as_closed)
    second = yard.filed("books-2025-04-r2")
    assert [second["A"][name] for name in ("received_m3", "loss_m3", "verdict")] == [
        "812.34",
        "0.352",
        "pass",
    ]
    assert [second[tank] | {"revision": "1"} for tank in "BC"] == [first[tank] for tank in "BC"]
    ((ticket, before, after),) = sheet(yard, 2, "Tickets")
    assert (ticket, before.split()[0], after.split()[0]) == ("A8", "893.574", "812.340")
    assert ("A", "Received, m³", "893.574", "812.34") in sheet(yard, 2, "Changes")


def test_nothing_is_revised_while_no_ticket_changes(yard):
    yard.unposted.append(CARGO._replace(posted=at("05-04 09:00")))
    yard.configure(reports={"prices": {"diesel": 1, "petrol": 2}})
    yard.run_until("05-12 00:00")
    assert revisions(yard) == [("2025-04", 1)]


def test_a_corrected_transfer_revises_both_tanks_at_the_prices_of_the_closing(yard):
    yard.unposted.append(TICKETS["A4"]._replace(quantity=250.776, posted=at("05-04 09:00")))
    yard.configure(reports={"prices": {"diesel": 1, "petrol": 2}})
    yard.run_until("05-05 00:00")
    second = yard.filed("books-2025-04-r2")
    assert (second["A"]["shipped_m3"], second["B"]["received_m3"]) == ("555.894", "250.776")
    assert (second["A"]["loss_m3"], second["A"]["loss_value"]) == ("0.351", "245.7")
    assert yard.tankwatch("books", "list").splitlines()[1].endswith("for 1 ticket: A4.")


def test_a_loss_that_a_correction_shows_fails_the_day_of_the_cargo_and_no_later_one(yard):
    yard.unposted.append(CARGO._replace(quantity=CARGO.quantity + 12, posted=at("05-04 09:00")))
    yard.run_until("05-08 00:00")
    (incident,) = yard.incidents()
    assert to_datetime(incident.raised).month == 5
    assert yard.filed("books-2025-04-r2")["A"]["reason"].startswith("Transfer mismatch alert: 12")
    verdicts = {}
    for day in ("04-27", "04-28", "05-04"):
        yard.tankwatch("report", "--date", f"2025-{day}")
        verdicts[day] = yard.filed(f"daily-2025-{day}")["A"]["verdict"]
    assert verdicts == {"04-27": "pass", "04-28": "fail", "05-04": "inconclusive"}


def test_a_cancelled_ticket_leaves_its_litres_unexplained_until_it_is_entered_again(yard):
    barge = TICKETS["A7"]
    yard.unposted += [
        barge._replace(quantity=0, posted=at("05-03 09:00")),
        barge._replace(posted=at("05-05 09:00")),
    ]
    for day in ("05-04 00:00", "05-06 00:00"):
        yard.run_until(day)
    first, second, third = (yard.filed(f"books-2025-04-r{number}")["C"] for number in (1, 2, 3))
    assert (second["shipped_m3"], second["verdict"]) == ("140.036", "fail")
    assert float(second["unexplained_m3"]) == pytest.approx(-barge.quantity, abs=1)
    assert sheet(yard, 2, "Tickets")[0][::2] == ("A7", "none")
    assert third | {"revision": "1"} == first


def test_a_correction_beyond_the_window_is_named_and_the_figures_stay(yard):
    yard.configure(movements={"window": "10d"})
    yard.unposted.append(TICKETS["A1"]._replace(quantity=300, posted=at("05-04 09:00")))
    yard.run_until("05-05 00:00")
    first, second = (yard.filed(f"books-2025-04-r{number}")["A"] for number in (1, 2))
    assert (second["tickets_left_out"], second["verdict"]) == ("A1", "inconclusive")
    assert second["shipped_m3"] == first["shipped_m3"]


def test_a_month_is_closed_and_reported_only_once_its_tickets_are_due(tmp_path):
    yard = Yard(tmp_path)
    yard.run_until("05-01 12:00")
    with pytest.raises(UserError, match="2025-04 cannot be closed: it is not settled for A, B"):
        yard.tankwatch(*CLOSE)
    assert revisions(yard) == []
    assert not list(tmp_path.glob("reports/*2025-04*"))
    said = yard.tankwatch("report", "--period", "monthly", "--date", "2025-04")
    assert "A: inconclusive. Pending: settled with its tickets up to 2025-04-30 00:00" in said
    yard.run_until("05-02 12:00")
    assert "2025-04: 3 pass." in yard.tankwatch(*CLOSE)


def test_a_group_is_one_account_in_which_a_transfer_loses_nothing(tmp_path, april_closed):
    yard = Yard(tmp_path, groups={"AB": ["A", "B"]})
    yard.run_until("05-03 00:00")
    yard.tankwatch(*CLOSE)
    group, alone = yard.filed("books-2025-04-r1")["AB"], april_closed.filed("books-2025-04-r1")
    for name in ("opening_m3", "closing_m3", "loss_m3"):
        assert float(group[name]) == pytest.approx(sum(float(alone[tank][name]) for tank in "AB"), abs=0.0021)
    assert sheet(yard, 1, "Groups") == [("AB", "A", 1194.31, 1450.405), ("AB", "B", 824.94, 754.656)]
    assert (group["received_m3"], group["shipped_m3"]) == ("812.34", "626.167")


def test_the_console_shows_what_changed_and_keeps_the_earlier_revision(yard):
    yard.unposted.append(MISTYPED._replace(posted=at("05-04 09:00")))
    yard.run_until("05-05 00:00")
    with (
        yard.store() as store,
        serving(create_app(store.site, store), ConsoleSettings(port=0)) as url,
        httpx.Client(base_url=url, timeout=60, trust_env=False) as web,
    ):
        april = "/report?period=monthly&day=2025-04-01"
        first, second = (web.get(f"{april}&revision={number}").text for number in (1, 2))
        assert "closed, revision 2" in web.get("/reports").text
        assert "its books are revision 2" in web.get(april).text
    assert "Revision 2 has replaced this one" in first
    assert "893.574" not in first
    assert "What changed since revision 1" in second
    assert "893.574 m³ from MT Tern to A" in second


@pytest.mark.parametrize(
    ("change", "left_out"),
    [
        (TICKETS["A6"]._replace(quantity=0), {"A": "", "B": "A6", "C": ""}),
        (TICKETS["A4"]._replace(quantity=251), {"A": "A4", "B": "A4", "C": ""}),
        (TICKETS["A6"]._replace(ticket="N", origin="R"), {"A": "N", "B": "N", "C": ""}),
    ],
)
def test_after_tanks_are_regrouped_a_change_of_ticket_is_named_on_the_closed_lines(yard, change, left_out):
    yard.configure(groups={"R": ["A", "B"]})
    yard.run_until("05-04 00:00")
    assert revisions(yard) == [("2025-04", 1)]
    yard.unposted.append(change._replace(posted=at("05-04 09:00")))
    for day in ("05-05 00:00", "05-06 00:00"):
        yard.run_until(day)
    assert revisions(yard) == [("2025-04", 1), ("2025-04", 2)]
    second = yard.filed("books-2025-04-r2")
    assert {tank: line["tickets_left_out"] for tank, line in second.items()} == left_out
    assert second["B"]["verdict"] == "inconclusive"
