"""Late and corrected readings end as clean ones would, or are shown to be left out."""

import numpy as np
import pytest

from connectors.errors import Unavailable
from monitor.clock import DAY
from monitor.daemon import commit
from monitor.daemon.jobs.pruning import prune
from monitor.daemon.judging import models
from monitor.daemon.judging.pipeline import Pipeline
from monitor.ingest.readings import Readings
from monitor.operations.corrections.actions import strike_readings
from monitor.operations.operator import Operator
from monitor.store import incidents
from monitor.store.amending import amendments, checkpoints, versions
from monitor.store.incidents import request_acceptance
from tests.daemon.bench import feed, judge_anew, paged, store_at
from tests.daemon.plant import READINGS, TERMINAL, queued
from tests.daemon.test_commit import contents, failing_after

FIELDS = TERMINAL.site().field_names
STOCK = [FIELDS.index(name) for name in ("level_m", "volume_m3", "mass_t") if name in FIELDS]
# It is robbed on day 22, and is healthy otherwise.
TANK = READINGS[READINGS.assets == "T101"]


def days(start, end, readings=TANK):
    return readings[np.arange(round(12 * start), round(12 * end))]


def short(readings, share=0.05):
    wrong = readings[np.arange(len(readings))]
    wrong.numbers[:, STOCK] *= 1 - share
    return wrong


def settled(store, *deliveries):
    for readings in deliveries:
        judge_anew(feed(store, readings))
    return store


def standing(store):
    found = store.incidents()
    with store.reading() as connection:
        withdrawn = incidents.withdrawn(connection, [one.id for one in found])
    return [one for one in found if one.id not in withdrawn]


def tallies(store):
    with store.reading() as connection:
        return {(one.cause, one.stage): one.readings for one in amendments.tallies(connection)}


def levels_at(store, time):
    with store.reading() as connection:
        history = versions.histories(connection, store.shape, "T101", [int(time)])[time]
    return [version.cells["level_m"] for version in history]


def assert_as_if_clean(store, tmp_path, readings):
    with store_at(f"sqlite:///{tmp_path}/clean.db") as clean:
        feed(clean, readings)
        ours, theirs = store.series("T101"), clean.series("T101")
        np.testing.assert_array_equal(ours.readings.numbers, theirs.readings.numbers)
        np.testing.assert_array_equal(ours.scores.score, theirs.scores.score)
        assert ours.scores.ledger.tobytes() == theirs.scores.ledger.tobytes()
        assert not ours.late.any()
        assert store.refits("T101") == clean.refits("T101")
        ours, theirs = store.asset("T101"), clean.asset("T101")
        assert (ours.readings, ours.last_day, ours.coverage) == (
            theirs.readings,
            theirs.last_day,
            theirs.coverage,
        )
        assert [gist(one) for one in standing(store)] == [gist(one) for one in clean.incidents()]


def gist(incident):
    return incident.kind, incident.onset, incident.cleared, incident.lost_m3


def told(store):
    return [(event["kind"], event["state"], event["withdrawn"]) for event in paged(store)]


def test_late_readings_are_judged_and_their_silence_is_withdrawn(store_url, tmp_path):
    with store_at(store_url) as store:
        settled(store, days(0, 30), days(33, 34))
        assert "silence" in {one.kind for one in standing(store)}
        assert store.asset("T101").coverage.blind
        before = told(store)
        settled(store, days(30, 33))
        assert_as_if_clean(store, tmp_path, days(0, 34))
        assert (tallies(store), told(store)) == ({("late", "done"): 36}, before)
        points = "\n".join(queued(store, "influxdb"))
        assert all(f" {time}" in points for time in days(30, 33).times)


def test_a_theft_that_only_late_readings_show_is_paged(store_url, tmp_path):
    blind = days(21, 25)
    blind.numbers[:, STOCK] = np.nan
    with store_at(store_url) as store:
        settled(store, days(0, 21), blind)
        assert not any(one.lost_m3 for one in store.incidents())
        settled(store, days(21, 25))
        assert_as_if_clean(store, tmp_path, days(0, 25))
        assert ("sudden_loss", "raised", False) in told(store)


def test_a_correction_withdraws_the_alert_that_the_wrong_value_raised(store_url, tmp_path):
    with store_at(store_url) as store:
        settled(store, days(0, 30), short(days(30, 31)))
        false = store.incidents()[-1]
        assert false.lost_m3 > 10
        settled(store, days(30, 31))
        assert_as_if_clean(store, tmp_path, days(0, 31))
        assert store.incident(false.id).message.startswith("Explained by 12 corrected readings of T101 from")
        assert (paged(store)[-1]["id"], paged(store)[-1]["withdrawn"]) == (false.id, True)

        # Both are kept, and neither is news any more.
        before = contents(store)
        settled(store, short(days(30, 31)), days(30, 31))
        assert contents(store) == before
        level = days(30, 31).numbers[0, STOCK[0]]
        assert levels_at(store, days(30, 31).times[0]) == [level * 0.95, level]


def test_a_loss_that_was_withdrawn_by_mistake_is_paged_again(store_url):
    theft = days(22, 24)
    with store_at(store_url) as store:
        settled(store, days(0, 22), theft)
        (loss,) = standing(store)
        strike_readings(
            Operator(store, "day shift", "cli"),
            "T101",
            *theft.times[[0, -1]].tolist(),
            [FIELDS[at] for at in STOCK],
            "Gauge off",
        )
        judge_anew(Pipeline(store))
        assert loss.id not in {one.id for one in standing(store)}
        theft.numbers[:, STOCK] += 1e-9
        settled(store, theft)
        assert [(one.id, round(one.lost_m3, 2)) for one in standing(store)] == [
            (loss.id, round(loss.lost_m3, 2))
        ]
        assert told(store).count(("sudden_loss", "raised", False)) == 2


def test_a_correction_that_comes_with_the_next_reading_pages_nobody(store_url):
    with store_at(store_url) as store:
        settled(store, days(0, 30))
        feed(store, short(TANK[360:361], 0.001))
        before = told(store)
        feed(store, Readings.join([short(TANK[363:364]), TANK[360:366]]))
        assert told(store) == before
        assert len(levels_at(store, TANK.times[363])) == 2


def test_an_open_loss_stays_the_same_incident(store_url, tmp_path):
    leaking = READINGS[READINGS.assets == "T105"]
    with store_at(store_url) as store:
        settled(store, leaking[np.delete(np.arange(12 * 60), [12 * 54, 12 * 55])])
        (leak,), before = store.incidents(only_open=True), told(store)
        settled(store, leaking[[12 * 54, 12 * 55]], days(60, 62, leaking))
        (now,) = store.incidents(only_open=True)
        assert (now.id, told(store)) == (leak.id, before)
        assert now.lost_m3 > leak.lost_m3


def test_a_change_of_the_model_is_not_put_down_to_a_late_reading(store_url):
    with store_at(store_url) as store:
        settled(store, TANK[np.delete(np.arange(12 * 25), 12 * 20)])
        (theft,) = standing(store)
    with store_at(store_url, model={"warmup": 12 * 26}) as store:
        settled(store, TANK[[12 * 20]])
        assert [(one.id, one.lost_m3, one.cleared) for one in standing(store)] == [
            (theft.id, theft.lost_m3, None)
        ]


def test_what_an_operator_has_accepted_stays_accepted(store_url):
    changed = READINGS[READINGS.assets == "T106"]
    with store_at(store_url) as store:
        pipeline = feed(store, changed[np.delete(np.arange(12 * 64), 12 * 61)])
        (change,) = store.incidents(only_open=True)
        with store.transaction() as connection:
            request_acceptance(connection, change)
        pipeline.take_acceptances()
        before = told(store)
        settled(store, days(64, 65, changed), changed[[12 * 61]])
        assert (store.incidents(only_open=True), told(store)) == ([], before)


def test_a_broken_export_erases_nothing_and_withdraws_no_loss(store_url, tmp_path):
    broken = days(20, 24)
    broken.numbers[:, STOCK] = np.nan
    with store_at(store_url) as store:
        settled(store, days(0, 24), broken)
        assert_as_if_clean(store, tmp_path, days(0, 24))
        assert tallies(store) == {}


def test_what_is_too_old_is_kept_counted_and_taken_up_by_a_longer_window(store_url, tmp_path):
    with store_at(store_url) as store:
        settled(store, days(0, 30), short(TANK[360:361]), TANK[362 : 12 * 40])
        scores = store.series("T101").scores.score
        settled(store, TANK[360:362])
        assert tallies(store) == {("late", "left_out"): 1, ("corrected", "left_out"): 1}
        series = store.series("T101")
        np.testing.assert_array_equal(series.scores.score[~series.late], scores)
        assert series.readings.numbers[360, STOCK[0]] == levels_at(store, TANK.times[360])[0]
    with store_at(store_url, readings=TERMINAL.config["readings"] | {"window": "14d"}) as store:
        judge_anew(Pipeline(store))
        assert_as_if_clean(store, tmp_path, days(0, 40))


def test_the_cells_of_a_field_that_has_left_the_config_are_not_lost(store_url):
    gone = TERMINAL.config["instances"]["settings"]["fields"][-1]
    with store_at(store_url) as store:
        settled(store, TANK[np.delete(np.arange(120), 110)])
    instances = {"live": {"kind": "measurement", "fields": ["level_m"]}}
    with store_at(store_url, instances=instances, inventory={}, fields={}, assets={}) as store:
        settled(store, Readings(TANK.times[110:111], TANK.assets[:1], TANK.numbers[110:111, STOCK[:1]]))
        assert not store.series("T101").late.any()
    with store_at(store_url) as store:
        assert (
            store.series("T101").readings.cells()[115][FIELDS.index(gone)]
            == TANK.cells()[115][FIELDS.index(gone)]
        )


def test_checkpoints_are_few_and_retention_leaves_what_they_need(store_url, tmp_path, monkeypatch):
    monkeypatch.setattr(models, "SNAPSHOT_EVERY", 5)
    with store_at(store_url, daemon={"keep_readings": "1d"}) as store:
        pipeline = Pipeline(store)
        for day in range(50):
            feed(store, days(day, day + 1)[np.arange(12) != (3 if day == 43 else -1)], pipeline)
        prune(pipeline)
        assert len(contents(store)[0]["model_checkpoints"]) <= 5
        with store.reading() as connection:
            assert checkpoints.last_before(connection, "T101", TANK.times[12 * 50 - 1] - 7 * DAY)
        settled(store, TANK[[12 * 43 + 3]], TANK[:2])
        assert [row.place.split(" of ")[0] for row in store.rejected()] == ["2 readings"]
        with store_at(f"sqlite:///{tmp_path}/clean.db") as clean:
            feed(clean, days(0, 50))
            np.testing.assert_array_equal(*(one.series("T101").scores.score[-90:] for one in (store, clean)))


def test_a_failure_at_any_step_stores_nothing(store_url, tmp_path):
    steps = [(commit.readings, "rewrite"), (commit, "queue_notifications"), (commit.models, "record_refits")]
    with store_at(store_url) as store:
        pipeline = feed(settled(store, days(0, 30), short(days(30, 31))), days(30, 31))
        before = contents(store)
        for step in steps:
            with failing_after(*step), pytest.raises(Unavailable, match="cut short"):
                judge_anew(pipeline)
            assert contents(store) == before
        judge_anew(pipeline)
        assert_as_if_clean(store, tmp_path, days(0, 31))


def test_a_persons_strike_counts_from_the_next_batch_and_outlasts_a_correction_of_another_cell(store_url):
    wrong, names = short(TANK[360:361]), [FIELDS[at] for at in STOCK]
    with store_at(store_url) as store:
        settled(store, days(0, 30), wrong)
        strike_readings(
            Operator(store, "day shift", "cli"), "T101", int(wrong.times[0]), None, names, "Gauge off"
        )
        feed(store, TANK[361:363])
        assert tallies(store) == {("corrected", "done"): 1}
        wrong.numbers[:, FIELDS.index("temperature_c")] += 0.01
        for _ in range(2):
            feed(store, wrong)
        assert levels_at(store, wrong.times[0])[1:] == [None, None]
        settled(store, TANK[360:361])
        assert levels_at(store, wrong.times[0])[-1] == TANK.numbers[360, STOCK[0]]


def test_a_cleared_loss_that_proves_far_larger_is_paged_again(store_url):
    with store_at(store_url) as store:
        settled(store, days(0, 27))
        (loss,) = standing(store)
        assert loss.cleared
        larger = TANK[(TANK.times >= loss.raised) & (TANK.times <= days(0, 27).times[-1])]
        larger.numbers[:, STOCK] -= 0.03 * larger.numbers[0, STOCK]
        settled(store, larger)
        assert store.incident(loss.id).lost_m3 > 2 * loss.lost_m3
        assert [event["id"] for event in paged(store) if event["state"] == "raised"].count(loss.id) == 2
