"""An amendment ends, shrinks or delays no loss on account of a rebuild, retention or a short window."""

import numpy as np
import pytest
from sqlalchemy import delete

from monitor.daemon.jobs.pruning import prune
from monitor.daemon.judging import models
from monitor.daemon.judging.pipeline import Pipeline
from monitor.operations.corrections.actions import strike_readings
from monitor.operations.operator import Operator
from monitor.store.amending.schema import model_checkpoints
from tests.daemon.bench import feed, judge_anew, paged, run_once, store_at
from tests.daemon.depot import Plant, at
from tests.daemon.plant import READINGS, TERMINAL
from tests.daemon.test_amending import days, settled, tallies
from tests.daemon.test_handover import Upgraded, earlier, store, tank_with  # noqa: F401 (a fixture)

# ruff: noqa: F811 (that fixture)
LEAKING = READINGS[READINGS.assets == "T105"]


def nudge(site, row):
    reading = site.store.series("A").readings[[row]]
    reading.numbers[0, site.store.site.field_names.index("level")] += 1e-7
    judge_anew(feed(site.store, reading))


@pytest.mark.parametrize("cleared", [None, 23.5])
def test_what_only_the_rebuilt_model_sees_is_not_put_down_to_a_correction(store, cleared):
    old = earlier("sudden_loss", onset=19.9, lost=35.0, cleared=cleared)
    site = Upgraded(store, tank_with(thefts={20: 20.0}), old)
    site.until(25.25)
    nudge(site, 12 * 19)
    assert [(one.id, one.lost_m3, one.cleared) for one in store.incidents()] == [(old.id, 35, old.cleared)]
    assert paged(store) == []


@pytest.mark.parametrize(
    ("tank", "old", "state", "day"),
    [
        (tank_with(leak=(16, 50, 3.0)), earlier("slow_loss", 16, 25.0, cleared=24.5), "raised", 27.5),
        (tank_with(), earlier("slow_loss", 20, 5.0), "cleared", 32.5),
    ],
    ids=["muted", "awaited"],
)
def test_steady_corrections_do_not_put_off_the_end_of_a_handover(store, tank, old, state, day):
    site = Upgraded(store, tank, old)
    for row in range(12 * 25 + 3, round(12 * day), 4):
        site.until(row / 12)
        nudge(site, row - 6)
    assert [event["state"] for event in paged(store)] == [state]


@pytest.mark.parametrize("upgraded", [False, True])
def test_no_model_is_warmed_up_anew_on_what_retention_has_left(tmp_path, monkeypatch, upgraded):
    monkeypatch.setattr(models, "SNAPSHOT_EVERY", 5)
    url, keep, late = f"sqlite:///{tmp_path}/a.db", {"keep_readings": "20d"}, 12 * (66 if upgraded else 52)
    with store_at(url, daemon=keep) as store:
        pipeline = Pipeline(store)
        for rows in np.array_split(np.delete(np.arange(12 * 68), late), 34):
            feed(store, LEAKING[rows], pipeline)
        prune(pipeline)
        (leak,) = store.incidents(only_open=True)
        with store.transaction() as connection:
            connection.execute(delete(model_checkpoints).where(upgraded))
        settled(store, LEAKING[[late]])
    with store_at(url, daemon=keep, readings=TERMINAL.config["readings"] | {"window": "18d"}) as store:
        settled(store, days(68, 69, LEAKING))
        assert store.incident(leak.id).lost_m3 > leak.lost_m3
        assert tallies(store) == {("late", "left_out"): 1}


def test_a_reading_from_before_the_settlements_window_is_left_out_of_its_books(tmp_path):
    plant = Plant(tmp_path)
    movements, readings = plant.settings["movements"] | {"window": "2d"}, plant.settings["readings"]
    plant.configure(movements=movements, readings=readings | {"window": "9d"})
    plant.run_until(35.5)
    before = plant.incidents()
    with plant.store() as store:
        time = int(store.series("T203", at(27.2)).readings.times[0])
        strike_readings(Operator(store, "day shift", "cli"), "T203", time, None, [], "Gauge serviced")
    assert run_once(plant.config) == {}
    with plant.store() as store:
        assert tallies(store) == {("corrected", "left_out"): 1}
    assert [one.id for one in plant.incidents() if one.lost_m3] == [one.id for one in before if one.lost_m3]
