"""A fault in the core on one asset sets that asset aside. No input is known to cause one."""

import numpy as np
import pytest

from monitor.daemon.judging.pipeline import Pipeline
from monitor.engine.detector import Detector
from monitor.ingest.readings import Readings
from tests.daemon.bench import feed, judge_anew, paged, store_at
from tests.daemon.plant import READINGS, row_of_day
from tests.daemon.test_amending import STOCK

POISON = 6.66e6


def days(start, end):
    return READINGS[np.arange(row_of_day(start), row_of_day(end))]


@pytest.fixture
def brittle(monkeypatch):
    judge = Detector.judge

    def fails_on_poison(self, times, values, absences):
        if (values == POISON).any():
            raise ZeroDivisionError("planted")
        return judge(self, times, values, absences)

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


def test_a_model_that_cannot_be_loaded_is_tried_again_after_a_restart(store_url, reference):
    restore = Detector.restore

    def fails_on_one(subject, state):
        if subject.asset == "T102":
            raise KeyError("planted")
        return restore(subject, state)

    with store_at(store_url) as store:
        feed(store, days(0, 20))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Detector, "restore", fails_on_one)
            feed(store, days(20, 25))
        assert [one.name for one in store.assets() if one.set_aside] == ["T102"]
        judge_anew(feed(store, READINGS[row_of_day(25) :]))
        assert [one.cleared is not None for one in store.incidents() if one.kind == "set_aside"] == [True]
        np.testing.assert_array_equal(
            store.series("T102").scores.score, reference.scores.filter(asset="T102")["score"]
        )


def test_a_reading_that_an_earlier_release_could_judge_can_be_corrected(store_url, request):
    poisoned = days(20, 21)
    poisoned.numbers[0, STOCK[0]] = POISON
    with store_at(store_url) as store:
        feed(store, poisoned, feed(store, days(0, 20)))
        request.getfixturevalue("brittle")
        judge_anew(feed(store, days(21, 25)))
        assert store.asset("T101").set_aside
        judge_anew(feed(store, days(20, 21)[:1]))
        assert not store.asset("T101").set_aside
        assert store.incidents("T101", only_open=True)[0].kind == "sudden_loss"
