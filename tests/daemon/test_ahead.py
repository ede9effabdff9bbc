"""What the daemon works out ahead spares the pages their work, and is never shown once it is out of date."""

import shutil
import time
from collections import Counter
from contextlib import contextmanager
from datetime import timedelta

import numpy as np
import pytest
from fastapi.testclient import TestClient
from sqlalchemy import delete, event, insert, select, update

from monitor.clock import DAY, MINUTE, from_datetime
from monitor.config.loader import load_site
from monitor.daemon.embedded import ingest
from monitor.daemon.jobs import ahead
from monitor.daemon.jobs.chores import AHEAD
from monitor.daemon.jobs.settling import settle
from monitor.daemon.judging.pipeline import Pipeline
from monitor.daemon.work import Delivery
from monitor.ingest.history import History
from monitor.ingest.readings import Readings
from monitor.ingest.tickets.ticket import Ticket
from monitor.operations.corrections.actions import correct_reading
from monitor.operations.inventory.ahead import Held, keep_holdings
from monitor.operations.inventory.site import inventory
from monitor.operations.movements import ahead as movements_ahead
from monitor.operations.movements.listing import keep_movements, list_movements, pending_movements
from monitor.operations.operator import Operator
from monitor.operations.registrar import Order, carry_out
from monitor.reporting.reconciliation import reconcile
from monitor.reporting.reconciliation.ahead import keep_report
from monitor.reporting.reconciliation.on_demand import report_on
from monitor.reporting.reconciliation.periods import Period
from monitor.store.ahead import values
from monitor.store.ahead.schema import worked_out
from monitor.store.database import now
from monitor.store.maintenance import windows
from monitor.store.schema import incidents
from monitor.store.settlement import tickets
from monitor.store.store import open_store
from monitor.web.app import create_app
from tests.daemon.bench import judge_anew
from tests.operations.depot import FLOWS, HOURS, START, fill, write_depot
from tests.operations.test_inventory import stocked

# T3 takes a cargo that is 10 m³ short at hour 120.
DAY_OF_CARGO = (START + timedelta(hours=120.5)).date()


def hour(number):
    return from_datetime(START + timedelta(hours=number))


def keep_all(store):
    """What was out of date: tanks' holdings, pools' movements, and lines of the report."""
    period = Period.holding("daily", DAY_OF_CARGO, store.site.zone)
    return [sorted(job) for job in (keep_holdings(store), keep_movements(store), keep_report(store, period))]


def shown(store):
    """As text, in which NaN is equal to itself."""
    report = report_on(store, "daily", DAY_OF_CARGO)
    movements = list_movements(store).movements, pending_movements(store)
    return repr([inventory(store).model_dump(), movements, report.lines, report.totals, report.uncounted])


def shown_afresh(store):
    with store.transaction() as connection:
        connection.execute(delete(worked_out))
    return shown(store)


@pytest.fixture(scope="module")
def kept_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ahead")
    with open_store(load_site(write_depot(folder))) as store:
        fill(store, folder)
        settle(Pipeline(store))
        assert keep_all(store) == [["T1", "T2", "T3"], ["RACK", "T3"], ["RACK", "T3"]]
    return folder / "tankwatch.db"


@pytest.fixture
def store(kept_file, tmp_path):
    shutil.copy(kept_file, tmp_path)
    with open_store(load_site(write_depot(tmp_path))) as opened:
        yield opened


def enter(store, number, at, origin, destination, volume, posted=None):
    ticket = Ticket(number, hour(at + 0.3), hour(at + 0.7), origin, destination, volume, posted=posted)
    with store.transaction() as connection:
        tickets.add(connection, [ticket], by="clerk")


def new_reading(store, after=1):
    numbers = np.array([[{"level": 9.0}.get(name, 0.0) for name in store.site.field_names]])
    ingest(store, Readings(np.array([hour(HOURS - 1 + after)]), np.array(["T3"], object), numbers))


def ticket_corrected(store):
    enter(store, "B2", 120, "Ship", "T3", 190)


def ticket_corrected_and_settled(store):
    ticket_corrected(store)
    keep_all(store)
    settle(Pipeline(store))


def ticket_moved_to_another_tank_and_day(store):
    enter(store, "B2", 200, "Ship", "RACK", 200)


def stray_ticket(store):
    enter(store, "S1", 120, "Ship", "Tank 3", 10)


def reading_corrected(store):
    correct_reading(Operator(store, "anna", "cli"), "T3", hour(121), {"level": 12.0}, "dipped")


def reading_corrected_and_judged(store):
    reading_corrected(store)
    keep_all(store)
    judge_anew(Pipeline(store))


def taken_out_of_service(store):
    with store.transaction() as connection:
        windows.add(connection, ["T3"], hour(119), hour(122), out_of_service=True, reason="wash", who="ben")


@pytest.mark.parametrize(
    "change",
    [
        new_reading,
        ticket_corrected,
        ticket_corrected_and_settled,
        ticket_moved_to_another_tank_and_day,
        stray_ticket,
        reading_corrected,
        reading_corrected_and_judged,
        taken_out_of_service,
    ],
)
def test_a_change_shows_before_the_daemon_has_caught_up(store, change):
    before = shown(store)
    change(store)
    assert before != (after := shown(store))
    keep_all(store)
    assert after == shown(store) == shown_afresh(store)


@pytest.mark.parametrize("posted_later", [False, True])
def test_time_alone_ends_a_wait_for_a_ticket(store, monkeypatch, posted_later):
    if posted_later:
        enter(store, "B3", 230, "T3", "Barge", 40, posted=now() + 10 * MINUTE)
        keep_all(store)
    assert list_movements(store).movements[0].state == "pending"
    clock, wait = time.time_ns, 11 * MINUTE if posted_later else DAY
    monkeypatch.setattr(time, "time_ns", lambda: clock() + 1000 * wait)
    assert list_movements(store).movements[0].state == ("matched" if posted_later else "undocumented")


def test_a_report_follows_the_settlement_and_a_ticket_that_is_posted_later(store):
    """The correction comes early, and counts only once the readings are five days further."""
    enter(store, "B2", 120, "Ship", "T3", 190, posted=hour(HOURS + 5))
    settle(Pipeline(store))
    days, seen = [DAY_OF_CARGO, (START + timedelta(hours=HOURS - 26)).date()], set()
    for after in (1, 12, 40):
        for day in days:
            list(keep_report(store, Period.holding("daily", day, store.site.zone)))
        new_reading(store, after)
        settle(Pipeline(store))
        reports = [report_on(store, "daily", day).lines for day in days]
        assert reports == [report_on(store, "daily", day, anew=True).lines for day in days]
        seen |= {line["movements_in_doubt"] for line in reports[0] if line["asset"] == "T3"}
    assert seen == {0, 1}


def test_other_settings_use_nothing_that_is_stored(store, tmp_path):
    before = shown(store)
    with open_store(load_site(write_depot(tmp_path, movements={"due": "2h"}))) as other:
        assert before != shown(other) == shown_afresh(other)


def test_a_verdict_on_an_incident_changes_the_report(store):
    before = shown(store)
    (loss,) = (one for one in store.incidents("T3") if one.lost_m3)
    Operator(store, "anna", "cli").mark(loss.id, real=False)
    assert keep_all(store)[2] == ["T3"] and before != shown(store)


def test_an_open_incident_changes_a_past_report_only_by_its_sign_its_rank_or_its_end(store):
    def changed(kind, **figures):
        """The report's accounts that were out of date, and what it then says of T3."""
        with store.transaction() as connection:
            connection.execute(update(incidents).where(incidents.c.kind == kind).values(figures))
        lines = report_on(store, "daily", DAY_OF_CARGO).lines
        assert lines == report_on(store, "daily", DAY_OF_CARGO, anew=True).lines
        return keep_all(store)[2], next(line["reason"] for line in lines if line["asset"] == "T3")

    (loss,) = (one for one in store.incidents("T3") if one.lost_m3)
    with store.transaction() as connection:
        row = connection.execute(select(incidents).where(incidents.c.id == loss.id)).one()._asdict()
        connection.execute(delete(incidents))
        for kind in ("slow_loss", "sudden_loss"):
            going_on = {"onset": hour(100), "raised": hour(101), "cleared": None, "lost_m3": 5.0}
            connection.execute(insert(incidents).values(row | going_on | {"id": kind, "kind": kind}))
    _, slow = changed("slow_loss", lost_m3=6.0)
    assert changed("slow_loss", lost_m3=7.0, message="It has grown.") == ([], slow)
    assert changed("sudden_loss", lost_m3=8.0)[1] != slow
    assert changed("sudden_loss", lost_m3=-8.0)[0] == ["T3"]
    changed("slow_loss", lost_m3=0.0)
    changed("sudden_loss", onset=hour(120.1), lost_m3=8.0, cleared=hour(200))
    _, within = changed("sudden_loss", cleared=hour(121))
    assert changed("sudden_loss", lost_m3=9.0)[1] != within


def test_a_new_capacity_table_shows_at_once(tmp_path):
    table = {"path": tmp_path / "{asset}.csv", "level_unit": "m", "volume_unit": "m3"}
    (tmp_path / "T1.csv").write_text("level,volume\n0,0\n15,1500\n")
    url, tanks = f"sqlite:///{tmp_path}/store.db", {"T1": [8, 9, 10]}
    with stocked(url, tanks, inventory={"level": "level", "table": table}) as store:
        fresh = inventory(store)
        assert list(keep_holdings(store)) == ["T1"]
        assert fresh.tanks[0].reaches and inventory(store) == fresh
        (tmp_path / "T1.csv").write_text("level,volume\n0,0\n15,15000\n")
        assert inventory(store).tanks[0].standard_m3 == pytest.approx(10_000)


def test_only_what_has_changed_is_worked_out_again(store):
    assert keep_all(store) == [[], [], []]
    new_reading(store)
    settle(Pipeline(store))
    assert keep_all(store) == [["T3"], ["T3"], []]
    enter(store, "B3", 230, "T3", "Barge", 40)
    settle(Pipeline(store))
    assert keep_all(store) == [[], ["T3"], []]


def test_a_late_correction_leaves_alone_what_lies_before_it(store, monkeypatch):
    correct_reading(Operator(store, "anna", "cli"), "T3", hour(231), {"level": 11.3}, "dipped")
    judge_anew(Pipeline(store))
    starts, around = [], movements_ahead.movements_around
    monkeypatch.setattr(movements_ahead, "movements_around", lambda *a: starts.append(a[2]) or around(*a))
    assert keep_all(store)[1:] == [["T3"], []]
    assert min(starts) > hour(141)
    assert shown(store) == shown_afresh(store)


@contextmanager
def statements(store):
    found = []

    def note(_connection, _cursor, statement, *_):
        found.append(statement)

    event.listen(engine := store.database._engine, "before_cursor_execute", note)
    yield found
    event.remove(engine, "before_cursor_execute", note)


@pytest.mark.parametrize(
    "page", ["/", "/inventory", "/shift", "/movements", f"/report?period=daily&day={DAY_OF_CARGO}"]
)
def test_a_page_makes_no_query_for_each_tank(store, page):
    web = TestClient(create_app(store.site, store), base_url="http://localhost")
    with statements(store) as asked:
        assert web.get(page).status_code == 200
    of_history = Counter(one for one in asked if "readings.asset = ?" in one or "entries.pool = ?" in one)
    # The report's page asks one tank whether there is an earlier period.
    assert of_history.total() <= page.startswith("/report")


def test_a_job_looks_at_nothing_until_the_store_changes(store, monkeypatch):
    monkeypatch.setattr(ahead, "_REST", 0)
    monkeypatch.setattr(ahead, "now", lambda: 0)
    ahead.movements_ahead(pipeline := Pipeline(store))
    with statements(store) as asked:
        ahead.movements_ahead(pipeline)
    assert not any("worked_out" in one for one in asked)
    new_reading(store)
    ahead.movements_ahead(pipeline)
    assert not list(keep_movements(store))


def test_a_job_waits_for_a_backlog_and_then_goes_on(store, monkeypatch):
    def keep_amid_backlogs(store):
        for name in keep_holdings(store):
            assert not pipeline.behind
            pipeline.behind.add("plant")
            yield name

    with store.transaction() as connection:
        connection.execute(delete(worked_out))
    pipeline = Pipeline(store)
    monkeypatch.setattr(pipeline.stopping, "wait", lambda _: pipeline.behind.clear())
    monkeypatch.setattr(ahead, "keep_holdings", keep_amid_backlogs)
    ahead.holdings_ahead(pipeline)
    assert not list(keep_holdings(store))


@pytest.mark.parametrize("flowing", [False, True])
def test_a_job_rests_after_each_step_only_while_readings_flow(store, monkeypatch, flowing):
    pipeline, rests = Pipeline(store), []
    monkeypatch.setattr("monitor.daemon.judging.pipeline._FLOW_SECONDS", 3600)
    if flowing:
        pipeline.take(Delivery("plant", Readings.empty(len(store.site.field_names))))
    monkeypatch.setattr(pipeline.stopping, "wait", rests.append)
    monkeypatch.setattr(ahead, "keep_holdings", lambda _: iter(["T1", "T2", "T3"]))
    ahead.holdings_ahead(pipeline)
    assert len(rests) == 3 * flowing


def test_a_tank_whose_holding_fails_spares_the_others(store, monkeypatch):
    def of(store, asset, *more, sound=Held.of):
        return 1 / 0 if asset == "T1" else sound(store, asset, *more)

    with store.transaction() as connection:
        connection.execute(delete(worked_out))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Held, "of", of)
        list(keep_holdings(store))
    assert list(keep_holdings(store)) == ["T1"]


def test_an_account_whose_report_fails_spares_the_others(store, monkeypatch):
    def history_of(store, asset, *more, sound=reconcile.history_of, **named):
        return 1 / 0 if asset.name == "T3" else sound(store, asset, *more, **named)

    period = Period.holding("daily", DAY_OF_CARGO, store.site.zone)
    with store.transaction() as connection:
        connection.execute(delete(worked_out))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(reconcile, "history_of", history_of)
        list(keep_report(store, period))
    assert list(keep_report(store, period)) == ["T3"]


def test_a_period_that_fails_spares_the_others_and_the_job_goes_on_failing(store, monkeypatch):
    def keep(_store, period):
        tried.append(period)
        yield 1 / 0 if period == periods[0] else "T3"

    tried, periods, pipeline = [], ahead.periods_to_keep(store), Pipeline(store)
    monkeypatch.setattr(ahead, "keep_report", keep)
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            ahead.reports_ahead(pipeline)
    assert set(tried) == set(periods[:7])


def test_the_jobs_keep_what_pages_show_on_postgresql(postgres, tmp_path):
    with open_store(load_site(write_depot(tmp_path, store=postgres))) as store:
        fill(store, tmp_path)
        settle(pipeline := Pipeline(store))
        with store.transaction() as connection:
            values.keep(connection, "report daily 2001-01-01", {"T3": {}})
        for job in AHEAD:
            job.run(pipeline)
        with store.reading() as connection:
            assert "report daily 2001-01-01" not in values.kinds(connection)
        yesterday = Period.at("daily", hour(HOURS - 1), store.site.zone).previous()
        assert [*keep_all(store)[:2], list(keep_report(store, yesterday))] == [[], [], []]
        reading_corrected_and_judged(store)
        ticket_corrected_and_settled(store)
        assert shown(store) == shown_afresh(store)


def test_a_member_that_is_deleted_and_imported_anew(tmp_path, monkeypatch):
    with open_store(load_site(write_depot(tmp_path))) as store:
        fill(store, tmp_path)
        list(keep_movements(store))
        carry_out(store, Operator(store, "anna", "cli"), Order("delete", ["T2"]))
        monkeypatch.setitem(FLOWS, "T2", {140: -90})
        write_depot(tmp_path)
        anew = Readings.join(list(History(tmp_path / "readings.csv", store.site)))
        ingest(store, anew[anew.assets == "T2"])
        assert [round(one.gauge_m3) for one in list_movements(store, "T2").movements if not one.tickets] == [
            -90
        ]


def test_a_report_follows_a_new_capacity_table(tmp_path):
    (path := tmp_path / "table.csv").write_text("level,volume\n0,0\n15,1500\n")
    table = {"path": str(path), "level_unit": "m", "volume_unit": "m3"}
    config = write_depot(tmp_path, inventory={"level": "level", "table": table}, groups={}, movements=None)
    with open_store(load_site(config)) as store:
        ingest(store, Readings.join(list(History(tmp_path / "readings.csv", store.site))))
        day = (START + timedelta(hours=23)).date()
        list(keep_report(store, Period.holding("daily", day, store.site.zone)))
        path.write_text("level,volume\n0,0\n15,3000\n")
        assert report_on(store, "daily", day).lines == report_on(store, "daily", day, anew=True).lines
