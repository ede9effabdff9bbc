"""One figure says how much of the last day each tank was really judged, and it is the same everywhere."""

import numpy as np
import pytest
from fastapi.testclient import TestClient
from prometheus_client import generate_latest

from monitor.cli.text import system as text
from monitor.clock import DAY, HOUR, MINUTE
from monitor.config.loader import load_site
from monitor.daemon.judging.pipeline import Pipeline
from monitor.daemon.metrics import Metrics
from monitor.daemon.reconfiguring import start_afresh, watch_removed_sources
from monitor.engine.coverage import Coverage
from monitor.operations import coverage, health
from monitor.operations.assets import one_asset
from monitor.operations.coverage import coverage_by_asset
from monitor.store.store import open_store
from monitor.web.app import create_app
from tests.daemon.bench import feed, judge_anew, run_once, store_at
from tests.daemon.plant import READINGS, ROWS, TERMINAL, influx_output, insert, sql_source, write_config
from tests.daemon.test_amending import STOCK, TANK

END = int(TANK.times[-1])


@pytest.fixture
def clock(monkeypatch):
    def set_to(time):
        monkeypatch.setattr(coverage, "now", lambda: time)

    set_to(END)
    return set_to


def test_it_is_on_the_overview_in_show_system_the_metrics_and_influxdb(tmp_path, influxdb, clock):
    config = write_config(tmp_path, sources=[sql_source()], outputs=influx_output(influxdb))
    lost = {row["time"] for row in ROWS[-6 * 8 : -6 * 2]}
    insert(tmp_path, [row for row in ROWS[-6 * 240 :] if row["tank"] != "T102" or row["time"] not in lost])
    assert run_once(config) == {}
    points = influxdb.query("SELECT share, asset FROM tankwatch_coverage")
    with open_store(load_site(config)) as store:
        expected = coverage_by_asset(store)
        assert (expected["T101"], expected["T102"]) == (1, 0.5)
        assert {point["asset"]: point["share"] for point in points} == expected
        assert any(line.split() == ["T102", "50%"] for line in text.system(health.system(store), store.site))
        (metrics := Metrics()).refresh(store)
        assert b'tankwatch_coverage_ratio{asset="T102"} 0.5' in generate_latest(metrics.registry)
        with TestClient(create_app(store.site, store), base_url="http://127.0.0.1") as web:
            assert "50% of 24 h judged" in web.get("/").text
            assert web.get("/api/v1/assets", params={"name": "T102"}).json()[0]["coverage"] == 0.5


def test_it_falls_while_nothing_is_stored_whatever_the_cause(store_url, clock):
    """As with an emptied file, a removed source, a full disk, or a daemon that is not running."""
    with store_at(store_url) as store:
        feed(store, TANK)
        for hours, share in ((6, 1), (12, 0.5), (30, 0)):
            clock(END + hours * HOUR)
            assert coverage_by_asset(store) == {"T101": share}


@pytest.mark.parametrize(
    ("sources", "only_listed", "share"),
    [(["plant"], False, 1), (["plant"], True, 0.75), ([], False, 0.75), (["renamed"], False, 1)],
)
def test_it_falls_at_once_where_no_reading_can_come(store_url, clock, sources, only_listed, share):
    with store_at(store_url) as store:
        feed(store, TANK)
    sources = [{"type": "file", "name": name, "path": "unread.csv"} for name in sources]
    sections = {"sources": sources, "assets": {"T999": {}}, "daemon": {"only_listed_assets": only_listed}}
    with store_at(store_url, **sections) as store:
        start_afresh(store)
        watch_removed_sources(Pipeline(store))
        clock(END + 6 * HOUR)
        assert coverage_by_asset(store)["T101"] == one_asset(store, "T101").coverage == share


@pytest.mark.parametrize(("window", "share"), [("7d", 1), ("1h", 0.5)])
def test_late_readings_bring_it_back_unless_they_are_too_old(store_url, clock, window, share):
    with store_at(store_url, readings=TERMINAL.config["readings"] | {"window": window}) as store:
        feed(store, TANK[np.r_[: len(TANK) - 8, -2, -1]])
        assert coverage_by_asset(store) == {"T101": 0.5}
        judge_anew(feed(store, TANK[-8:-2]))
        assert coverage_by_asset(store) == {"T101": share}


def test_a_tank_without_its_gauge_is_not_judged_though_it_is_scored(store_url, clock):
    readings = TANK[np.arange(len(TANK))]
    readings.numbers[-3:, STOCK] = np.nan
    with store_at(store_url) as store:
        feed(store, readings)
        assert np.isfinite(store.latest().scores.score[0])
        assert coverage_by_asset(store) == {"T101": 0.75}


def test_a_warm_up_and_a_listed_asset_that_never_reports_have_none(store_url, clock):
    with store_at(store_url, assets={"T999": {}}) as store:
        feed(store, READINGS[READINGS.assets == "T101"][-20:])
        assert coverage_by_asset(store) == {"T101": 0, "T999": 0}


@pytest.mark.parametrize("seed", range(3))
def test_its_record_stays_small_and_true_however_it_is_cut(seed):
    random = np.random.default_rng(seed)
    times, judged = np.arange(3 * 1440) * MINUTE, random.random(3 * 1440) < 0.7
    record, since = Coverage(), None
    for rows in np.split(np.arange(len(times)), np.unique(random.integers(1, len(times), 40))):
        record, since = record.after(since, times[rows], judged[rows], MINUTE, 0), int(times[rows[-1]])
    assert len(record.blind) <= 48
    assert record.share(since, MINUTE, since) == pytest.approx(judged[-DAY // MINUTE :].mean(), abs=0.03)
