"""A fault in the core on one asset sets that asset aside. No input is known to cause one."""

import numpy as np
import pytest

from monitor.daemon.amending import judge_anew
from monitor.daemon.pipeline import Pipeline
from monitor.engine.detector import Detector
from monitor.ingest.readings import Readings
from tests.daemon.bench import feed, paged, store_at
from tests.daemon.plant import READINGS, row_of_day
from tests.daemon.test_amending import STOCK

POISON = 6.66e6


def days(start, end):
    return READINGS[np.arange(row_of_day(start), row_of_day(end))]


@pytest.fixture
def brittle(monkeypatch):
    judge = Detector.judge

    def fails_on_poison(self, times, values):
        if (values == POISON).any():
            raise ZeroDivisionError("planted")
        return judge(self, times, values)

    monkeypatch.setattr(Detector, "judge", fails_on_poison)


def test_the_others_go_on_and_it_catches_up_once_the_reading_is_corrected(store_url, reference, brittle):
    poisoned = days(20, 21)
    poisoned.numbers[0, STOCK[0]] = POISON
    with store_at(store_url) as store:
        pipeline = feed(store, days(0, 20))
        for readings in (poisoned, days(21, 25), days(25, 35)):
            judge_anew(feed(store, readings, pipeline))
        judge_anew(Pipeline(store))

        aside, *others = store.assets()
        assert (aside.set_aside, aside.readings, aside.last_time) == (True, 420, others[0].last_time)
        assert [one.coverage.share(one.last_time, 0, one.last_time) for one in store.assets()] == [
            0,
            1,
            1,
            1,
            1,
            1,
        ]
        assert np.isnan(store.series("T101").scores.score[240:]).all()
        (event,) = [event for event in paged(store) if event["asset"] == "T101"]
        assert (event["kind"], event["priority"]) == ("set_aside", "high")
        assert "ZeroDivisionError" in event["message"]

        # Twice as old as the window, which the waiting readings hold open.
        judge_anew(feed(store, Readings.join([days(20, 21)[:1], READINGS[row_of_day(35) :]]), pipeline))
        assert [(e["kind"], e["state"]) for e in paged(store) if e["asset"] == "T101"][1:] == [
            ("sudden_loss", "raised"),
            ("sudden_loss", "cleared"),
            ("set_aside", "cleared"),
        ]
        np.testing.assert_array_equal(
            store.series("T101").scores.score, reference.scores.filter(asset="T101")["score"]
        )


@pytest.mark.parametrize("restart", [False, True], ids=["at the end of the warm-up", "at a restart"])
def test_a_missing_capacity_table_stops_only_its_tank(store_url, tmp_path, restart):
    table = tmp_path / "T102.csv"
    own = {
        "T102": {
            "inventory": {
                "level": "level_m",
                "volume": None,
                "table": {"path": str(table), "level_unit": "m", "volume_unit": "m3"},
            }
        }
    }
    with store_at(store_url, assets=own) as store:
        if restart:
            table.write_text("level_m,volume_m3\n0,0\n20,4000\n")
            feed(store, days(0, 16))
            table.unlink()
    with store_at(store_url, assets=own) as store:
        judge_anew(feed(store, days(16 * restart, 18)))
        assert [one.name for one in store.assets() if one.set_aside] == ["T102"]
        assert "T102.csv" in store.incidents("T102")[-1].message
        table.write_text("level_m,volume_m3\n0,0\n20,4000\n")
        judge_anew(Pipeline(store))
        assert not store.asset("T102").set_aside
        assert not np.isnan(store.series("T102").scores.score[-24:]).any()
