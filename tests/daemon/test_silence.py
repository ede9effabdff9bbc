"""Silence by the data's clock and by the wall clock."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from monitor.alerts.rules.silence import source_silence
from monitor.clock import DAY, HOUR
from monitor.config.loader import load_site
from monitor.daemon.judging.pipeline import Pipeline
from monitor.daemon.reconfiguring import of_removed_sources
from monitor.daemon.work import Delivery
from monitor.engine.replay import Replay
from monitor.operations.assets import list_assets, one_asset
from monitor.operations.errors import NotApplicable
from monitor.operations.operator import Operator
from monitor.operations.records import audit_trail
from monitor.reporting.reconciliation.schedule import complete_until
from monitor.store import incident_writer, partitions, quality
from monitor.store.store import open_store
from tests.daemon.bench import fed_in_parts_and_replayed, feed, paged, run_once, store_at
from tests.daemon.plant import READINGS, ROWS, insert, sql_source, write_config

# All within the warm-up, so that silence is the only kind of incident.
EARLY = READINGS[:900]
HOURS = (EARLY.times - EARLY.times[0]) // HOUR
ZERO = int(EARLY.times[0])


@pytest.fixture
def store(store_url):
    with store_at(store_url) as opened:
        yield opened


def watch(store, hour):
    with store.transaction() as connection:
        claim = partitions.claim(connection, "plant", "", "test")
    Pipeline(store).watch_silence("plant", [claim], ZERO + hour * HOUR, True)


def silences(store):
    return [
        (item.asset, (item.onset - ZERO) // HOUR, item.cleared and (item.cleared - ZERO) // HOUR)
        for item in store.incidents()
    ]


@pytest.mark.parametrize("size", [4, 900])
def test_gaps_in_a_backlog_are_recorded_and_page_nobody(store, size):
    one_tank = (EARLY.assets == "T102") & (HOURS > 20) & (HOURS < 50)
    all_tanks = (HOURS > 100) & (HOURS < 140)
    readings, pipeline = EARLY[~one_tank & ~all_tanks], Pipeline(store)
    for start in range(0, len(readings), size):
        feed(store, readings[start : start + size], pipeline)
    assert silences(store) == [("T102", 20, 50), ("plant", 100, 140)]
    assert paged(store) == []


@pytest.mark.parametrize("seed", range(6))
def test_a_backlog_ends_with_the_silences_of_replay_however_it_is_cut(tmp_path, seed):
    rng, kept = np.random.default_rng(seed), (EARLY.assets != "T106") | (HOURS % 24 == 0)
    for tank in rng.choice(["T101", "T102", "T103", "all"], 10):
        start = rng.integers(10, 240)
        away = (start < HOURS) & (start + rng.integers(4, 40) > HOURS)
        kept &= ~(away & ((EARLY.assets == tank) | (tank == "all")))
    readings = EARLY[kept]
    readings.times[:] += seed % 2 * np.unique(readings.assets, return_inverse=True)[1] * (HOUR // 3)
    with store_at(f"sqlite:///{tmp_path}/tankwatch.db") as store:
        replay = fed_in_parts_and_replayed(store, readings, rng)
        assert store.incidents() == replay.incidents() != []


def test_an_asset_that_stops_is_told_once_and_cleared_by_its_next_reading(store):
    readings = EARLY[(EARLY.assets != "T102") | (HOURS <= 20) | (HOURS >= 50)]
    for hour in range(0, 60, 2):
        feed(store, readings[readings.times == ZERO + hour * HOUR])
        watch(store, hour)
        assert bool(store.incidents(only_open=True)) == (28 <= hour < 50)
    assert silences(store) == [("T102", 20, 50)]
    assert [event["state"] for event in paged(store)] == ["raised", "cleared"]


def test_a_whole_source_is_one_alert_even_when_its_assets_report_in_turn(store):
    readings = EARLY[(HOURS <= 20) | (HOURS >= 50)]
    readings.times[:] += np.arange(len(readings)) % 6 * (HOUR // 3)
    for hour in range(70):
        feed(store, readings[(readings.times - ZERO + HOUR - 1) // HOUR == hour])
        watch(store, hour)
    assert silences(store) == [("plant", 21, 50)]
    assert [event["state"] for event in paged(store)] == ["raised", "cleared"]


def test_an_asset_that_does_not_return_with_its_source_gets_its_own_alert(store):
    readings = EARLY[(HOURS <= 20) | ((HOURS >= 50) & (EARLY.assets != "T103"))]
    for hour in range(0, 70, 2):
        feed(store, readings[readings.times == ZERO + hour * HOUR])
        watch(store, hour)
    assert silences(store) == [("plant", 20, 50), ("T103", 20, None)]


def live(store, readings, hours):
    for hour in hours:
        feed(store, readings[readings.times == ZERO + hour * HOUR])
        watch(store, hour)


def tank_and_daily_asset(tank_until, daily_until):
    tank = (EARLY.assets == "T101") & (tank_until >= HOURS)
    return EARLY[tank | ((EARLY.assets == "T106") & (HOURS % 24 == 0) & (daily_until >= HOURS))]


def test_a_tank_that_stops_beside_a_daily_asset_is_named_without_waiting_for_it(store):
    feed(store, tank_and_daily_asset(50, 48))
    watch(store, 56)
    assert silences(store) == []
    watch(store, 58)
    assert silences(store) == [("T101", 50, None)]
    live(store, tank_and_daily_asset(50, 200), range(60, 200, 12))
    assert [(event["asset"], event["state"]) for event in paged(store)] == [("T101", "raised")]


def test_the_source_is_silent_too_once_the_daily_asset_is_overdue(store):
    feed(store, tank_and_daily_asset(50, 48))
    for hour in (58, 131):
        watch(store, hour)
        assert silences(store) == [("T101", 50, None)]
    watch(store, 133)
    assert silences(store) == [("T101", 50, None), ("plant", 50, None)]


def test_a_source_that_fails_is_silent_as_soon_as_one_asset_is_overdue(store_url):
    with store_at(store_url, sources=[sql_source(name="plant")]) as store:
        feed(store, tank_and_daily_asset(50, 48))
        with store.transaction() as connection:
            quality.note_source(connection, "plant", error="connection refused")
        watch(store, 58)
        assert silences(store) == [("plant", 50, None)]


def test_assets_of_a_similar_pace_that_stop_together_are_one_alert(store):
    slower = (EARLY.assets == "T102") & (HOURS % 4 == 0)
    feed(store, EARLY[((EARLY.assets == "T101") | slower) & (HOURS <= 50)])
    for hour in range(50, 70):
        watch(store, hour)
    assert silences(store) == [("plant", 50, None)]


def test_repeated_outages_do_not_hide_an_asset_that_never_returns(store):
    feed(store, EARLY[HOURS <= 20])
    live(store, EARLY[(EARLY.assets != "T103") & (HOURS % 16 <= 4)], range(22, 86, 2))
    assert [item for item in silences(store) if item[0] != "plant"] == [("T103", 20, None)]
    assert [event["asset"] for event in paged(store) if event["state"] == "raised"] == [
        *["plant"] * 4,
        "T103",
    ]


@pytest.mark.parametrize("size", [1, 7, 900])
@pytest.mark.parametrize("away", [["T102"], ["T101", "T102"]])
def test_the_first_gap_in_a_backlog_is_recorded_however_it_is_cut(store, size, away):
    kept = np.isin(EARLY.assets, ["T101", "T102"]) & (HOURS <= 20)
    readings = EARLY[kept & ~(np.isin(EARLY.assets, away) & (HOURS > 0) & (HOURS < 12))]
    pipeline, replay = Pipeline(store), Replay(store.site, "plant")
    for start in range(0, len(readings), size):
        feed(store, readings[start : start + size], pipeline)
    list(replay.run([readings]))
    assert silences(store) == [(asset, 0, 12) for asset in away]
    assert store.incidents() == replay.incidents()
    assert paged(store) == []


@pytest.mark.parametrize("named", ["T102", "plant"])
def test_a_first_gap_that_was_told_is_not_recorded_again(store, named):
    store.listed = frozenset({named})
    away = ((EARLY.assets == named) | (named == "plant")) & (HOURS > 0) & (HOURS < 12)
    live(store, EARLY[~away], range(0, 10, 2))
    if named == "T102":
        Operator(store, "shift", "cli").accept(store.incidents()[0].id)
        Pipeline(store).take_acceptances()
    live(store, EARLY[~away], [12])
    (told,) = store.incidents()
    live(store, EARLY[~away], [14, 16])
    assert store.incidents() == [told]
    assert [event["state"] for event in paged(store)] == ["raised", "cleared"]


def test_old_readings_that_trickle_in_do_not_make_the_alert_flap(store):
    for start in range(0, 300, 60):
        feed(store, EARLY[start : start + 60])
        watch(store, 1000 + start)
    assert silences(store) == [("plant", 18, None)]


def test_assets_that_report_less_often_than_the_config_says_are_not_silent(store):
    daily = EARLY[HOURS % 24 == 0]
    feed(store, daily[:18])
    for day in range(3, 10):
        watch(store, 24 * day - 1)
        feed(store, daily[daily.times == ZERO + day * DAY])
    assert silences(store) == []


def test_the_only_asset_of_a_source_is_named_itself(store):
    feed(store, EARLY[(EARLY.assets == "T101") & (HOURS <= 20)])
    watch(store, 30)
    assert silences(store) == [("T101", 20, None)]


def test_an_asset_accepted_as_out_of_service_rests_until_it_reports_again(store):
    readings = EARLY[(EARLY.assets != "T102") | (HOURS <= 20) | ((HOURS >= 50) & (HOURS <= 60))]
    for hour in range(0, 80, 2):
        feed(store, readings[readings.times == ZERO + hour * HOUR])
        watch(store, hour)
        if hour == 30:
            Operator(store, "shift", "cli").accept(store.incidents()[0].id)
            Pipeline(store).take_acceptances()
        assert bool(store.incidents(only_open=True)) == (hour == 28 or hour >= 68)
        if hour >= 30:
            asset = one_asset(store, "T102")
            assert (asset.out_of_service, asset.overdue) == (hour < 50, hour >= 50)
    assert [silence[:2] for silence in silences(store)] == [("T102", 20), ("T102", 60)]
    assert [event["state"] for event in paged(store)] == ["raised", "cleared", "raised"]
    assert paged(store)[1]["id"] == paged(store)[0]["id"]
    assert "out of service" in paged(store)[1]["message"]
    assert [entry.action for entry in audit_trail(store)] == ["take_out_of_service"]


def test_the_last_asset_in_service_is_named_itself_and_can_be_accepted_too(store):
    operator = Operator(store, "shift", "cli")
    feed(store, EARLY[(HOURS <= 20) | ((EARLY.assets == "T106") & (HOURS <= 40))])
    watch(store, 40)
    for incident in store.incidents():
        operator.accept(incident.id)
    Pipeline(store).take_acceptances()
    assert [asset.name for asset in list_assets(store)][:2] == ["T106", "T101"]
    watch(store, 50)
    (last,) = store.incidents(only_open=True)
    assert (last.asset, last.priority) == ("T106", "medium")
    operator.accept(last.id)
    Pipeline(store).take_acceptances()
    watch(store, 100)
    assert store.incidents(only_open=True) == []


def test_a_silent_source_clears_even_if_only_one_of_its_assets_is_still_in_service(store):
    feed(store, EARLY[(HOURS <= 20) | ((EARLY.assets == "T106") & (HOURS <= 40))])
    watch(store, 40)
    watch(store, 50)
    for incident in store.incidents():
        if incident.asset != "plant":
            Operator(store, "shift", "cli").accept(incident.id)
    Pipeline(store).take_acceptances()
    watch(store, 52)
    assert [incident.asset for incident in store.incidents(only_open=True)] == ["plant"]
    feed(store, EARLY[(EARLY.assets == "T106") & (HOURS == 54)])
    watch(store, 54)
    assert store.incidents(only_open=True) == []


def test_accepting_a_silence_that_a_reading_has_ended_changes_nothing(store):
    feed(store, EARLY[(EARLY.assets == "T101") & (HOURS <= 20)])
    watch(store, 30)
    Operator(store, "shift", "cli").accept(store.incidents()[0].id)
    feed(store, EARLY[(EARLY.assets == "T101") & (HOURS == 32)]).take_acceptances()
    assert silences(store) == [("T101", 20, 32)]
    assert not one_asset(store, "T101").out_of_service


@pytest.mark.parametrize("removed", [[], ["T102"]])
def test_a_source_that_fails_is_told_even_with_one_asset_in_service(tmp_path, monkeypatch, removed):
    monkeypatch.chdir(tmp_path)
    config = write_config(tmp_path, sources=[sql_source(name="plant")])
    given = ((EARLY.assets == "T101") & (HOURS <= 40)) | (np.isin(EARLY.assets, removed) & (HOURS <= 20))
    insert(tmp_path, [ROWS[row] for row in np.flatnonzero(given)])

    def open_after_a_poll(hour):
        monkeypatch.setattr("monitor.daemon.feeds.feed.now", lambda: ZERO + hour * HOUR)
        run_once(config)
        with open_store(load_site(config)) as store:
            return store.incidents(only_open=True)

    for incident in open_after_a_poll(40):
        with open_store(load_site(config)) as store:
            Operator(store, "shift", "cli").accept(incident.id)
    assert open_after_a_poll(41) == []
    with closing(sqlite3.connect(tmp_path / "plant.db")) as plant:
        plant.execute("DROP TABLE readings")
    assert open_after_a_poll(42) == []
    (outage,) = open_after_a_poll(50)
    assert (outage.asset, outage.priority) == ("plant", "high")
    assert outage.message.startswith("No reading from its only asset in service for 10 h")
    assert open_after_a_poll(60) == [outage]
    insert(tmp_path, [ROWS[row] for row in np.flatnonzero((EARLY.assets == "T101") & (HOURS == 62))])
    assert open_after_a_poll(62) == []


def test_a_worker_that_stalled_does_not_take_up_an_acceptance_again(store, monkeypatch):
    feed(store, EARLY[(HOURS <= 20) | ((EARLY.assets != "T102") & (HOURS <= 40))])
    watch(store, 40)
    Operator(store, "shift", "cli").accept(store.incidents()[0].id)
    stalled = Pipeline(store)
    resume = stalled._all_or_nothing

    def after_another_worker(names):
        Pipeline(store).take_acceptances()
        return resume(names)

    monkeypatch.setattr(stalled, "_all_or_nothing", after_another_worker)
    stalled.take_acceptances()
    watch(store, 41)
    assert one_asset(store, "T102").out_of_service
    assert store.incidents(only_open=True) == []


def test_reports_do_not_wait_for_assets_that_are_out_of_service(store):
    feed(store, EARLY[(EARLY.assets == "T101") & (HOURS <= 20)])
    watch(store, 30)
    Operator(store, "shift", "cli").accept(store.incidents()[0].id)
    Pipeline(store).take_acceptances()
    assert complete_until(store, ZERO + 280 * HOUR) == ZERO + 20 * HOUR
    Pipeline(store).take(Delivery("other", EARLY[(EARLY.assets != "T101") & (HOURS <= 280)]))
    assert complete_until(store, ZERO + 280 * HOUR) == ZERO + 280 * HOUR


def renamed(readings, name):
    return replace(readings, assets=np.where(readings.assets == "T101", name, readings.assets))


@pytest.mark.parametrize("first_asset", ["T101", "plant"])
def test_the_silence_of_a_whole_source_cannot_be_accepted(store, first_asset):
    feed(store, renamed(EARLY[HOURS <= 20], first_asset))
    watch(store, 30)
    with pytest.raises(NotApplicable, match="a whole source is silent"):
        Operator(store, "shift", "cli").accept(store.incidents()[0].id)


def test_an_asset_does_not_show_the_silence_of_a_source_of_the_same_name(store):
    feed(store, renamed(EARLY[HOURS <= 20], "plant"))
    watch(store, 30)
    assert silences(store) == [("plant", 20, None)]
    assert not any(asset.incidents for asset in [one_asset(store, "plant"), *list_assets(store)])


def test_removing_a_source_ends_its_own_silence_and_not_that_of_an_asset_of_the_same_name(store):
    feed(store, renamed(EARLY[(HOURS <= 20) | ((EARLY.assets != "T101") & (HOURS <= 40))], "old"))
    watch(store, 40)
    outage = source_silence("old", 6, ZERO, ZERO + 10 * HOUR)
    with store.transaction() as connection:
        quality.note_source(connection, "old", last_poll=ZERO)
        incident_writer.save(connection, [outage])
    assert [item.asset for item in store.incidents(only_open=True)] == ["old", "old"]
    with store.reading() as connection:
        assert of_removed_sources(connection, store.site) == [outage]
