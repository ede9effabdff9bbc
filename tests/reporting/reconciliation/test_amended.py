"""What late and corrected readings do to reports and closed months. Day 0 is 1 April 2025."""

import csv
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from typer.testing import CliRunner

from connectors.errors import UserError
from monitor.cli.app import app
from monitor.clock import DAY, HOUR
from monitor.daemon.embedded import ingest
from monitor.daemon.jobs.settling import settle
from monitor.daemon.judging.pipeline import Pipeline
from monitor.operations.books import close_month, list_revisions
from monitor.operations.corrections.actions import correct_reading, strike_readings
from monitor.operations.operator import Operator
from monitor.operations.times import entered
from monitor.reporting.reconciliation.closing import draft_of
from monitor.reporting.reconciliation.on_demand import report_on
from monitor.reporting.reconciliation.revising import stored_statement
from monitor.reporting.reconciliation.schedule import write_due_reports
from monitor.reporting.reconciliation.wording import issue
from monitor.simulator.terminal import PlannedFault, simulate
from monitor.store import retention, schema
from monitor.store.amending import amendments
from monitor.store.database import now
from monitor.store.store import open_store
from tests.daemon.bench import judge_anew
from tests.reporting.reconciliation.test_delivery import INFLUX, START, points, written
from tests.reporting.reconciliation.yard import TICKETS, Yard, at

TERMINAL = simulate(2, 33)
READINGS = TERMINAL.readings()
APRIL, MONTHLY = date(2025, 4, 1), {"periods": ["monthly"]}


def until(days):
    return READINGS[READINGS.times <= START + days * DAY]


def strike(store, days, asset="T101"):
    strike_readings(Operator(store, "anna", "cli"), asset, START + int(days * DAY), None, (), "wrong")


def catch_up(store):
    pipeline = Pipeline(store)
    judge_anew(pipeline)
    settle(pipeline)
    write_due_reports(store.site, store, now())


def lines(store, day, kind="daily"):
    return {line["asset"]: line for line in report_on(store, kind, date(2025, 4, day)).lines}


def filed(store, name, asset="T101"):
    with (store.site.reports.folder / f"{name}.csv").open(encoding="utf-8") as file:
        return next(row for row in csv.DictReader(file) if row["asset"] == asset)


def change(store, asset, **columns):
    with store.transaction() as connection:
        connection.execute(schema.assets.update().where(schema.assets.c.name == asset).values(**columns))


def close(store):
    close_month(Operator(store, "anna", "cli"), draft_of(store, APRIL))


def books(store):
    return [stored_statement(store, revision) for revision in list_revisions(store)]


def with_window(store, window):
    readings = store.site.readings.model_copy(update={"window": window})
    return open_store(store.site.model_copy(update={"readings": readings}))


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return {"store": request.getfixturevalue("postgres")} if request.param == "postgres" else {}


def test_a_reading_left_out_puts_in_doubt_only_the_days_that_it_is_part_of(monitored):
    store = monitored(TERMINAL, until(14))
    strike(store, 2.5)
    strike(store, 5)
    counts = {day: lines(store, day)["T101"]["readings_left_out"] for day in range(2, 8)}
    assert counts == {2: 0, 3: 1, 4: 0, 5: 1, 6: 1, 7: 0}
    month = lines(store, 1, "monthly")
    assert month["T101"]["reason"].startswith("The figures lack 2 readings that came or changed too late.")
    assert month["T102"]["readings_left_out"] == 0


def test_a_written_pass_is_replaced_once_a_reading_is_left_out_and_again_once_it_is_taken_up(
    monitored, database
):
    store = monitored(TERMINAL, until(26), outputs=INFLUX, **database)
    catch_up(store)
    assert filed(store, "daily-2025-04-18")["verdict"] == "pass"
    before = len(points(store))
    strike(store, 17.5)
    for _ in range(2):
        catch_up(store)
    assert filed(store, "daily-2025-04-18")["verdict"] == "inconclusive"
    assert ['verdict="inconclusive"' in point for point in points(store)[before:]] == [True, False]
    with with_window(store, 3 * store.site.readings.window) as longer:
        catch_up(longer)
    assert filed(store, "daily-2025-04-18")["verdict"] == "pass"


def test_a_scheduled_report_waits_an_hour_for_an_amendment_and_is_written_again_after_it(monitored):
    store = monitored(TERMINAL, until(19))
    strike(store, 17.5)
    write_due_reports(store.site, store, now())
    assert written(store)[-1] == "daily-2025-04-17"
    write_due_reports(store.site, store, now() + 2 * HOUR)
    assert filed(store, "daily-2025-04-19")["reason"] == "Still to be judged: 1 late or corrected reading."
    catch_up(store)
    assert [filed(store, f"daily-2025-04-{day}")["verdict"] for day in (18, 19)] == ["pass", "pass"]


def test_a_month_is_not_closed_over_an_amendment_unless_its_asset_is_set_aside(monitored, tmp_path):
    store = monitored(TERMINAL, reports=MONTHLY | {"folder": tmp_path / "reports"})
    strike(store, 28.5)
    with pytest.raises(UserError, match="has yet to judge late or corrected readings of T101"):
        close(store)
    change(store, "T101", set_aside=True)
    close(store)
    write_due_reports(store.site, store, now())
    assert {filed(store, name)["verdict"] for name in ("books-2025-04-r1", "monthly-2025-04")} == {
        "inconclusive"
    }
    change(store, "T101", set_aside=False)
    catch_up(store)
    assert {filed(store, name)["verdict"] for name in ("books-2025-04-r2", "monthly-2025-04")} == {"pass"}


def test_a_closed_month_without_tickets_is_revised_only_when_it_changes(monitored, database, tmp_path):
    store = monitored(TERMINAL, reports=MONTHLY | {"folder": tmp_path / "reports"}, **database)
    close(store)
    strike(store, 31.5)
    catch_up(store)
    assert len(books(store)) == 1

    strike(store, 30)
    write_due_reports(store.site, store, now())
    assert len(books(store)) == 1
    catch_up(store)
    _, second = books(store)
    assert issue(second).endswith("for 1 corrected reading of T101 at 2025-05-01 00:00.")
    assert {one["asset"] for one in second.changes} == {"T101", None}

    with store.transaction() as connection:
        amendments.forget_done(connection, now())
    strike(store, 3.5, "T102")
    catch_up(store)
    *_, third = books(store)
    assert (third.revision.number, third.lines[0]["asset"]) == (3, "T102")
    assert [one["column"] for one in third.changes] == ["verdict", "readings_left_out"]


def test_a_closed_month_whose_readings_are_partly_gone_keeps_its_figures_and_lacks_the_change(
    monitored, tmp_path
):
    store = monitored(TERMINAL, reports=MONTHLY | {"folder": tmp_path / "reports"})
    close(store)
    assert retention.prune_readings(store.database, store.asset("T101"), 25 * DAY)
    strike(store, 20.5)
    catch_up(store)
    assert [(one["column"], one["after"]) for one in books(store)[1].changes] == [
        ("verdict", "inconclusive"),
        ("readings_left_out", 1),
    ]


def test_a_tank_that_is_merged_into_another_counts_once_in_the_revised_books(monitored, tmp_path):
    early = (READINGS.assets == "T101") & (READINGS.times < START + 10 * DAY)
    readings = replace(READINGS, assets=np.where(early, "old", READINGS.assets))
    store = monitored(TERMINAL, readings, reports=MONTHLY | {"folder": tmp_path / "reports"})
    close(store)
    _, config = TERMINAL.write(tmp_path, store="sqlite:///store.db")
    assert (
        CliRunner().invoke(app, ["asset", "merge", "old", "T101", "--yes", "-c", str(config)]).exit_code == 0
    )
    catch_up(store)
    assert [sorted(line["asset"] for line in one.lines) for one in books(store)] == [
        ["T101", "T102", "old"],
        ["T101", "T102"],
    ]


def test_a_withdrawn_incident_does_not_count(monitored):
    store = monitored(simulate(1, 24, faults=[PlannedFault("theft", 0, 20.1)]))
    assert "alert" in lines(store, 22)["T101"]["reason"]
    with store.transaction() as connection:
        connection.execute(schema.incidents.update().values(withdrawn=True))
    assert lines(store, 22)["T101"]["verdict"] == "pass"


def test_a_name_on_probation_is_in_no_report_and_holds_none_up(monitored):
    store = monitored(TERMINAL, until(3))
    once = until(2.9)[-1:]
    ingest(store, replace(once, assets=np.array(["junk"], object)))
    write_due_reports(store.site, store, now())
    assert written(store)[-1] == "daily-2025-04-03"
    assert sorted(lines(store, 3)) == ["T101", "T102"]


def test_a_retired_tank_is_only_in_the_periods_of_its_readings_and_holds_none_up(monitored):
    store = monitored(TERMINAL, until(2.9))
    change(store, "T102", retired=now())
    strike(store, 1.5, "T102")
    for days in (3, 4):
        ingest(store, until(days)[until(days).assets == "T101"])
        write_due_reports(store.site, store, now())
        assert written(store)[-1] == f"daily-2025-04-0{days}"
    assert (sorted(lines(store, 3)), sorted(lines(store, 4))) == (["T101", "T102"], ["T101"])


def test_a_written_pass_is_replaced_once_a_ticket_is_left_out(tmp_path):
    yard = Yard(tmp_path, movements={"window": "10d"})
    yard.unposted.append(TICKETS["A1"]._replace(quantity=300, posted=at("05-04 09:00")))
    verdicts = []
    for day in ("05-03 00:00", "05-05 00:00"):
        yard.run_until(day)
        verdicts.append(yard.filed("monthly-2025-04")["A"]["verdict"])
    assert verdicts == ["pass", "inconclusive"]


@pytest.mark.parametrize(
    ("database", "sections"),
    [("sqlite", {}), ("postgres", {"groups": {"AB": ["A", "B"]}})],
    indirect=["database"],
)
def test_wrong_levels_raise_a_loss_until_a_person_corrects_them_and_then_the_month_passes(
    tmp_path, database, sections
):
    yard = Yard(tmp_path, **database, **sections)
    yard.feed_until("05-03 00:00")
    wrong = "WHERE tank = 'B' AND time > '2025-04-30 21:00'"
    dips = yard.ask(f"SELECT time, level_mm FROM readings {wrong}")
    yard.ask(f"UPDATE readings SET level_mm = level_mm - 200 {wrong}")
    yard.run_until("05-03 00:00")
    (raised,) = yard.incidents()
    assert (raised.kind, raised.lost_m3) == ("sudden_loss", pytest.approx(30.8, abs=1))
    account = "AB" if sections else "B"
    assert f"{account}: fail" in yard.tankwatch("books", "close", "2025-04")

    with yard.store() as store:
        for time, level in dips:
            time = entered(time, store.site)
            correct_reading(Operator(store, "anna", "cli"), "B", time, {"level_mm": f"{level}mm"}, "dipped")
    yard.run_until("05-03 00:00")
    (ended,) = yard.incidents()
    assert (ended.id, ended.lost_m3, bool(ended.cleared)) == (raised.id, None, True)
    assert "corrected reading" in ended.message
    assert yard.filed("books-2025-04-r2")[account]["verdict"] == "pass"
    assert "for 2 corrected readings of B from 2025-04-30 22:00" in yard.tankwatch("books", "list")
    assert "inconclusive" not in yard.tankwatch("report", "--date", "2025-04-30")
    assert yard.filed("daily-2025-04-30")[account]["verdict"] == "pass"
