"""`tankwatch movements` and `replay --movements`."""

import csv
import json
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from typer.testing import CliRunner

from connectors.errors import UserError
from monitor.cli.app import app
from monitor.clock import HOUR, from_datetime
from monitor.config.loader import load_site
from monitor.daemon.jobs.settling import settle
from monitor.daemon.judging.pipeline import Pipeline
from monitor.operations.movements.entry import sent
from monitor.operations.movements.listing import held_up_tickets, list_movements
from monitor.operations.operator import Operator
from monitor.reporting.reconciliation.periods import Period
from monitor.reporting.reconciliation.reconcile import reconcile
from monitor.store.store import open_store
from tests.daemon.conftest import store_url
from tests.operations.depot import (
    EXPECTED,
    HOURS,
    ODD,
    START,
    TICKETS,
    as_csv,
    at,
    depot,
    depot_store,
    figures,
    fill,
    paper,
    write_depot,
)

__all__ = ["depot", "depot_store", "store_url"]


def command(config, *words, status=0):
    result = CliRunner().invoke(app, [*map(str, words), "-c", str(config)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout) if "json" in words else result.stdout


def options(ticket):
    number, *others = ticket.items()
    return [number[1], *(word for key, value in others for word in (f"--{key}", value))]


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


def test_the_list_as_json_csv_and_text(depot):
    words = (depot.config, "movements", "list")
    assert figures(command(*words, "--format", "json")) == EXPECTED[::-1]
    assert figures(rows_of(command(*words, "--format", "csv"))) == EXPECTED
    assert figures(command(*words, "--asset", "T1", "--format", "json")) == [EXPECTED[4], EXPECTED[0]]
    _, line = command(*words, "--state", "pending").splitlines()
    assert line.startswith("T3") and line.endswith("waits for its ticket")


def test_tickets_that_wait_for_a_silent_tank_are_shown_and_its_report_does_not_pass(
    store_url, tmp_path, time_machine
):
    with open_store(load_site(config := write_depot(tmp_path, store=store_url))) as store:
        fill(store, tmp_path)
        settle(Pipeline(store))
        assert held_up_tickets(store) == []
        time_machine.move_to(START + timedelta(hours=HOURS + 30))
        corrected = paper("B1", 100, "Ship", "T3", 300) | {"posted": at(HOURS + 29)}
        Operator(store, "clerk", "cli").enter_tickets(
            sent(store.site, [corrected, paper("B3", 230, "T3", "Ship", 90)])
        )
        settle(Pipeline(store))
        watch = command(config, "show", "shift", "--format", "json")["left"]["watch"]
        assert watch["held_up"] == [{"asset": "T3", "tickets": ["B1", "B3"]}]
        day = Period.at("daily", from_datetime(START) + 100 * HOUR + HOUR // 2, store.site.zone)
        tank = next(one for one in reconcile(store, day).tanks if one.asset == "T3")
        assert tank.conclusion == "inconclusive" and "B1 (not judged until readings of T3" in tank.reason


def test_the_time_before_a_first_reading_is_no_warm_up_and_a_warm_up_is_not_judged(depot):
    settle(Pipeline(depot.store))
    noon = ZoneInfo(f"Etc/GMT{START.hour - 12:+d}")
    tank = reconcile(depot.store, Period.at("daily", from_datetime(START), noon)).tanks[0]
    assert (tank.account.judged_time, tank.lapse.length) == (0, 12 * HOUR)
    assert "Only 0%" in tank.reason and "Its first reading came at" in tank.reason


def test_the_list_is_the_same_on_postgresql(postgres, tmp_path):
    with open_store(load_site(config := write_depot(tmp_path, store=postgres))) as store:
        fill(store, tmp_path)
    assert figures(command(config, "movements", "list", "--format", "json")) == EXPECTED[::-1]


@pytest.mark.parametrize("hour", [81, 100.5, 121, 200])
def test_periods_add_up(depot, hour):
    first = from_datetime(START)
    cut = first + int(hour * HOUR)
    parts = list_movements(depot.store, None, cut), list_movements(depot.store, None, first, cut)
    found = [(one.asset, one.state) for part in parts for one in part.movements]
    assert found == [row[:2] for row in EXPECTED[::-1]]


def test_totals_by_counterparty(depot):
    totals = command(depot.config, "movements", "totals", "--format", "json")
    assert [(t["party"], t["movements"], t["quantity_m3"], round(t["difference_m3"])) for t in totals] == [
        ("Ship", 2, 400, -10),
        (ODD, 1, 30, 0),
        ("Haulier", 1, 35, 35),
    ]
    assert "-2.5" in command(depot.config, "movements", "totals").splitlines()[1]


def test_tickets_are_added_corrected_and_cancelled_and_every_version_stays(depot):
    def run(*words):
        return command(depot.config, "movements", *words)

    corrected = options(paper("B2", 120, "Ship", "T3", "190000L"))
    with pytest.raises(UserError, match="there is a ticket B2 already"):
        run("add", *corrected)
    run("add", *corrected, "--correct", "--by", "anna", "--note", "outturn")
    run("add", *options(paper("A3", 140, "T2", "Haulier", 25)))
    run("add", *options(paper("P1", 230, "T3", "Line", 40)))
    run("cancel", "A2", "--by", "ben")
    assert [one["state"] for one in run("list", "--format", "json")] == ["matched"] * 5
    versions = run("ticket", "B2", "--format", "json") + run("ticket", "A2", "--format", "json")
    assert [(v["volume_m3"], v["who"], v["in_force"]) for v in versions] == [
        (200, "clerk", False),
        (190, "anna", True),
        (35, "clerk", False),
        (0, "ben", True),
    ]
    assert "B2: outturn" in command(depot.config, "show", "audit")


BAD = [
    paper("X1", 140, "t-2", "Haulier", 25),
    paper("X2", 140, "T2", "Haulier", ""),
    paper("X3", 140, "T2", "Haulier", 25) | {"end": TICKETS[0]["end"]},
]


def test_an_import_takes_the_sound_rows_and_lists_the_others(depot, tmp_path):
    (file := tmp_path / "more.csv").write_text(as_csv([*BAD, TICKETS[0], paper("A3", 140, "T2", "H", 25)]))
    first, *reasons = command(depot.config, "movements", "import", file, status=1).splitlines()
    assert first == "1 ticket entered, 1 unchanged, 3 rejected."
    for reason, words in zip(reasons, ("quantity", "before it starts", "did you mean T2?"), strict=True):
        assert words in reason


def test_a_replay_writes_the_movements_the_totals_and_the_rejected(tmp_path):
    config, out = write_depot(tmp_path), tmp_path / "out"
    (file := tmp_path / "tickets.csv").write_text(as_csv(TICKETS + BAD))
    said = command(config, "replay", tmp_path / "readings.csv", "-o", out, "--movements", file)
    assert "6 movements: 2 matched, 1 pending, 1 undocumented, 2 out of tolerance." in said
    assert "3 tickets rejected" in said
    movements = rows_of((out / "movements.csv").read_text())
    assert (figures(movements), movements[0]["parties"]) == (EXPECTED, f"'{ODD}")
    assert rows_of((out / "counterparties.csv").read_text())[0]["party"] == "Ship"
    assert len(rows_of((out / "rejected_tickets.csv").read_text())) == 3
    report = (out / "report.html").read_text(encoding="utf-8")
    assert "Out of tolerance" in report and "Haulier" in report and ODD not in report
    assert ("T3", "transfer_mismatch") in {
        (row["asset"], row["kind"]) for row in rows_of((out / "alerts.csv").read_text())
    }


def test_a_replay_without_its_tickets_says_so(tmp_path):
    said = command(write_depot(tmp_path), "replay", tmp_path / "readings.csv", "-o", tmp_path / "out")
    assert "give the tickets with --movements" in said
    assert not (tmp_path / "out" / "movements.csv").exists()


def test_a_replay_never_overwrites_its_tickets(tmp_path):
    config, file = write_depot(tmp_path), tmp_path / "movements.csv"
    file.write_text(as_csv(TICKETS))
    with pytest.raises(UserError, match="would overwrite"):
        command(config, "replay", tmp_path / "readings.csv", "-o", tmp_path, "--movements", file)
    assert file.read_text() == as_csv(TICKETS)
