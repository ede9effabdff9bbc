"""Junk names: on probation, set aside, or refused at the limit, while the real tanks are watched."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import Engine, event

from monitor.clock import HOUR
from monitor.daemon.checkup.config import check_changes
from monitor.daemon.jobs import name_upkeep
from monitor.daemon.jobs.name_upkeep import tend_names
from monitor.daemon.judging import admission
from monitor.daemon.judging.admission import admit
from monitor.daemon.judging.pipeline import Pipeline
from monitor.daemon.judging.silence import by_the_clock
from monitor.daemon.work import Delivery
from monitor.ingest.readings import Readings
from monitor.operations.assets import list_assets, one_asset
from monitor.operations.operator import Operator
from monitor.operations.register import register_of
from monitor.operations.registrar import Order, carry_out
from monitor.store import assets
from tests.daemon.bench import fed_in_parts_and_replayed, feed, paged, store_at
from tests.daemon.test_silence import EARLY, HOURS, ZERO, silences, store, watch

__all__ = ["store"]
TANKS = [f"T10{number}" for number in range(1, 7)]
JUNK = [f"junk {number:02}" for number in range(30)]


def named(names, *hours):
    """A reading under each name at each hour."""
    times = ZERO + np.repeat(np.array(hours) * HOUR, len(names)).astype(np.int64)
    return replace(EARLY[np.zeros(len(times), int)], times=times, assets=np.array(names * len(hours), object))


def on_probation(store):
    return sorted(one.name for one in register_of(store, 1000).probationers)


@contextmanager
def queries():
    seen = []

    def note(_connection, _cursor, statement, *_):
        seen.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        yield seen
    finally:
        event.remove(Engine, "before_cursor_execute", note)


def test_names_seen_once_or_twice_are_listed_and_never_paged(store):
    feed(store, Readings.join([EARLY[HOURS <= 40], named(JUNK, 2), named(["twice"], 2, 20)]))
    watch(store, 41)
    assert (store.incidents(), paged(store)) == ([], [])
    assert [asset.name for asset in list_assets(store)] == TANKS
    register = register_of(store, 3)
    assert (register.on_probation, [one.name for one in register.probationers]) == (31, ["twice", *JUNK[:2]])
    assert (one_asset(store, "twice").on_probation, one_asset(store, "twice").overdue) == (True, False)
    with store.reading() as connection:
        assert assets.count(connection) == 6


def test_a_new_tank_is_watched_from_its_third_reading(store):
    for hour in (2, 4, 6):
        feed(store, named(["new"], hour))
    feed(store, EARLY[HOURS <= 40])
    watch(store, 41)
    assert (silences(store), on_probation(store)) == ([("new", 6, None)], [])


def test_a_listed_name_is_never_on_probation_and_shows_before_it_reports(store_url):
    with store_at(store_url, assets={"once": {}, "never": {}}) as store:
        feed(store, Readings.join([EARLY[HOURS <= 40], named(["once", "junk"], 2)]))
        watch(store, 41)
        assert (silences(store), on_probation(store)) == ([("once", 2, None)], ["junk"])
        assert register_of(store, 1).never_reported == ["never"]
        assert one_asset(store, "once") in list_assets(store)


def test_junk_that_goes_on_does_not_hide_an_outage(store):
    feed(store, EARLY[HOURS <= 20])
    for hour in range(22, 40, 2):
        feed(store, named([f"junk {hour}"], hour))
        watch(store, hour)
    assert silences(store) == [("plant", 20, None)]
    assert "any of its 6 assets" in store.incidents()[0].message


def test_a_source_that_stops_while_all_its_names_are_on_probation_is_told(store):
    feed(store, named(JUNK, 2))
    watch(store, 8)
    assert silences(store) == []
    watch(store, 10)
    watch(store, 11)
    assert "only names on probation" in store.incidents()[0].message
    feed(store, named(["other"], 12))
    watch(store, 12)
    assert silences(store) == [("plant", 2, 12)]
    assert [one["state"] for one in paged(store)] == ["raised", "cleared"]


@pytest.mark.parametrize("seed", range(4))
def test_replay_and_the_daemon_agree_on_newcomers_however_a_backlog_is_cut(tmp_path, seed):
    rng = np.random.default_rng(seed)
    tanks = EARLY[(HOURS <= 120) & ((HOURS < 30) | (HOURS > 60)) & (EARLY.assets < "T103")]
    others = [named([f"new {n}"], *np.sort(rng.choice(120, 1 + n % 4, replace=False))) for n in range(8)]
    lasting = named([f"new {n}" for n in range(8) if n % 4 > 1], 120)
    readings = Readings.join([tanks, *others, lasting])
    readings = readings[np.argsort(readings.times, kind="stable")]
    with store_at(f"sqlite:///{tmp_path}/tankwatch.db") as store:
        replay = fed_in_parts_and_replayed(store, readings, rng)
        assert store.incidents() == replay.incidents() != []
        assert sorted(replay.tanks()) == [asset.name for asset in store.assets()]
        assert "and 1 more: on probation" in replay.warnings()[0]


def test_silence_takes_as_many_queries_for_many_assets_as_for_few(store):
    counts = []
    for source, size in (("few", 12), ("many", 60)):
        names = [f"{source} {number}" for number in range(size)]
        readings = Readings.join([named(names, 0, 2, 4), named([source], *range(0, 42, 2))])
        Pipeline(store).take(Delivery(source, readings))
        with queries() as seen:
            assert len(by_the_clock(store, source, ZERO + 41 * HOUR, [""], True)) == size
        counts.append(len(seen))
    assert counts[0] == counts[1]


def test_known_names_cost_one_query(store):
    feed(store, EARLY[:6])
    delivery = Delivery("plant", EARLY[6:60])
    with queries() as seen:
        assert admit(store, delivery) is delivery
    assert len(seen) == 1


def test_a_site_can_have_unlisted_names_set_aside(store_url):
    sections = {"assets": {"T101": {}}, "daemon": {"only_listed_assets": True}}
    with store_at(store_url, **sections) as store:
        feed(store, named(["T101", "T1O1"], 0, 2, 4))
        assert ([asset.name for asset in store.assets()], on_probation(store)) == (["T101"], [])
        assert [row.place for row in store.rejected()] == ["T1O1"] * 3
        assert "add it under `assets`" in store.rejected()[0].reason


def test_a_watched_tank_that_the_list_leaves_out_is_named_by_check_the_log_and_the_overview(
    store_url, caplog
):
    with store_at(store_url) as store:
        feed(store, Readings.join([named(["T101"], *range(0, 42, 2)), named(["T102"], 0, 2, 4)]))
        watch(store, 41)
    with store_at(store_url, assets={"T101": {}}, daemon={"only_listed_assets": True}) as store:
        said = {one.part: one.text for one in check_changes(store.site)}
        assert said["assets"].startswith("T102, with 1 open incident, will not be watched")
        assert "silence on T102: will stand still until its asset is listed" in said["incidents"]
        for hour in (42, 44):
            Pipeline(store).take(Delivery(store_url, named(["T101", "T102"], hour)))
        assert [one.assets for one in caplog.records if one.msg == "readings set aside"] == ["T102"]
        assert [one.name for one in list_assets(store) if one.unjudged.code == "not_listed"] == ["T102"]


def test_the_limit_refuses_only_newcomers_and_junk_gives_way(store_url, monkeypatch):
    monkeypatch.setattr(admission, "MAX_ASSETS", 20)
    monkeypatch.setattr(name_upkeep, "MAX_ASSETS", 20)
    with store_at(store_url, assets={"listed": {}}) as store:
        feed(store, Readings.join([named(JUNK, 0), EARLY[HOURS <= 4]]))
        assert (len(store.assets()), len(on_probation(store)), len(store.rejected())) == (6, 14, 16)
        feed(store, Readings.join([named(["listed", "new", *TANKS], 6), named(["backlog"], 2, 4, 6)]))
        assert [asset.name for asset in store.assets()] == [*TANKS, "backlog", "listed"]
        assert (store.asset("T101").readings, store.asset("new")) == (4, None)
        for hour in (8, 10, 12):
            tend_names(store)
            feed(store, named(["new", f"junk at {hour}"], hour))
        assert store.asset("new").readings == 3
        assert [(one["kind"], one["state"]) for one in paged(store)] == [("asset_limit", "raised")]
        carry_out(store, Operator(store, "anna", "cli"), Order("delete", on_probation=True))
        tend_names(store)
        assert store.incidents(only_open=True) == []
