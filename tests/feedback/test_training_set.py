"""From verdicts to bags, and verdicts from which nothing can be learned."""

import numpy as np
import pytest

from monitor.clock import DAY
from monitor.feedback import bags, tasks
from monitor.feedback.cross_validation import assign_folds
from monitor.feedback.features import feature_names
from monitor.feedback.training_set import training_set_of
from monitor.operations.operator import ReportedEvent
from monitor.simulator.terminal import tank_name
from monitor.store import retention
from monitor.store.operators import verdicts
from tests.feedback import story
from tests.feedback.story import FALSE, NUISANCE, PRESENT, REAL, SOON, learner_status, mark, told, train


def lowers(plant):
    plant.run(SOON + 5)
    alert = plant.alert_of(NUISANCE)
    assert told(plant, "pager", alert) == ([] if alert.priority == "low" else [("raised", "medium")])
    return alert.priority == "low"


@pytest.mark.parametrize(
    ("false", "real", "message"),
    [
        ([], [], "no verdicts yet"),
        (FALSE, [], "only incidents marked false (15)"),
        ([], REAL, "only incidents marked real (10)"),
        (FALSE[:3], REAL[:2], "too few verdicts on incidents (3 false, 2 real)"),
        (FALSE[::2], FALSE[1::2], "Nothing is lowered. On verdicts that it had not seen"),
    ],
    ids=["none", "only false", "only real", "few", "alike but opposite"],
)
def test_poor_verdicts_give_a_message_and_leave_detection_as_it_was(plant, false, real, message):
    mark(plant, false, real=False)
    mark(plant, real, real=True)
    assert not lowers(plant)
    assert message in learner_status(plant)


def test_a_real_verdict_that_looks_like_the_nuisance_is_named_and_stops_the_lowering(trained):
    mark(trained, FALSE[:1], real=True)
    assert not lowers(trained)
    assert "so check them: verdict 26 (T101 at 2025-04-21" in learner_status(trained)


def test_contradictory_verdicts_are_named_and_left_out(plant):
    mark(plant, FALSE[:2], real=False)
    plant.report(FALSE[0], real=True)
    plant.think()
    assert "verdict 3 (T101 at 2025-04-20 18:00) is real but verdict 1 (T101" in learner_status(plant)
    assert [window.verdict.id for window in training_set_of(plant.store, keep=False).labelled] == [2]


def test_a_window_in_the_warm_up_is_named_and_left_out(plant):
    plant.operator.report([ReportedEvent("T101", plant.time(20), plant.time(30))])
    plant.think()
    assert "no scored readings, as in warm-up or after retention: verdict 1 (T101" in learner_status(plant)


def test_windows_around_incidents_count_as_verdicts_on_them(plant):
    for episode in FALSE + REAL:
        plant.report(episode, real=episode in REAL)
    assert lowers(plant)


def test_a_verdict_on_an_open_incident_comes_to_cover_the_rest_of_it(trained):
    trained.run(SOON + 5)
    mark(trained, [NUISANCE], real=False)
    for until in (SOON + 6, SOON + 40):
        trained.run(until)
    alert = trained.alert_of(NUISANCE)
    (example,) = [e for e in trained.loop.nuisances.task.examples if e.window.incident == alert.id]
    assert [trained.time(bag.readings - 1) - trained.time(0) for bag in example.bags] == [
        alert.raised - alert.onset,
        alert.cleared - alert.onset,
    ]


def test_a_window_that_runs_into_the_future_ends_with_the_readings(plant):
    plant.operator.report([ReportedEvent("T110", plant.time(PRESENT - 5), plant.time(100 * PRESENT))])
    assert [window.end for window in training_set_of(plant.store, keep=False).labelled] == [
        plant.time(PRESENT - 1)
    ]


def test_a_learner_that_scores_no_instances_still_gives_key_readings(plant, reopen):
    eldb = reopen(learning={"learner": "eldb"})
    train(eldb)
    assert lowers(eldb)
    assert plant.time(SOON) in story.assessment(eldb, eldb.alert_of(NUISANCE)).key_readings


def test_verdicts_outlast_their_readings_and_a_change_of_config(trained, reopen):
    for asset in trained.store.assets():
        retention.prune_readings(trained.store.database, asset, keep=DAY)
    assert (
        bags.bag_of(trained.store, "T101", trained.time(FALSE[0].step), trained.time(FALSE[0].step + 9))
        is None
    )
    # A verdict that is given again gets a new id, and must keep its bag.
    mark(trained, FALSE[:1], real=False)
    before = training_set_of(trained.store, keep=True)

    instances = dict(reversed(story.terminal().config["instances"].items()))
    instances["headspace"] = instances.pop("vapour") | {"fields": ["vapour_ppm", "o2", "pressure_kpa"]}
    changed = reopen(instances=instances)
    after = training_set_of(changed.store, keep=True)
    assert (len(after.labelled), after.empty) == (len(FALSE + REAL), [])

    def pressure_steps(training_set, site):
        column = feature_names(site).index("step: pressure_kpa")
        return [window.bags[-1].instances[:, column].tolist() for window in training_set.labelled]

    assert pressure_steps(after, changed.store.site) == pressure_steps(before, trained.store.site)
    changed.think()
    assert "Likely nuisances are lowered" in learner_status(changed)


def test_overlapping_windows_share_a_fold_and_count_once(plant):
    for episode in story.MISSED[:3]:
        start = plant.time(episode.step)
        plant.operator.report(
            [ReportedEvent(tank_name(episode.tank), start - n * DAY // 12, start) for n in (1, 2, 3)]
        )
    task = tasks.missed_events(plant.store, training_set_of(plant.store, keep=False).labelled)
    assert (len(task.examples), task.count(True)) == (9, 3)
    assert (
        len({(e.asset, fold) for e, fold in zip(task.examples, assign_folds(task.examples), strict=True)})
        == 3
    )


def test_a_long_window_keeps_its_few_strange_readings_however_it_is_read(plant, monkeypatch):
    monkeypatch.setattr(bags, "_READINGS_AT_ONCE", 70)
    bag = bags.bag_of(plant.store, "T106", 0, plant.time(PRESENT))
    assert (len(bag.instances), bag.readings) == (bags.MOST_INSTANCES, PRESENT - 168)
    every = np.vstack([rows for _, rows in bags.described(plant.store, "T106", 0, plant.time(PRESENT))])
    furthest, kept = abs(every).max(axis=0), abs(bag.instances).max(axis=0)
    assert furthest[feature_names(plant.store.site).index("step: vapour_ppm")] > 1.5
    np.testing.assert_array_equal(kept[furthest > 1.5], furthest[furthest > 1.5])


def test_a_healthy_tank_looks_ordinary_from_the_end_of_its_warm_up(plant):
    for tank in (8, 9):
        ((_, rows),) = bags.described(plant.store, tank_name(tank), 0, plant.time(PRESENT))
        assert np.median(abs(rows), axis=0).max() < 0.4


def test_the_learner_is_updated_online_and_refitted_when_it_must_be(plant):
    def last_fit():
        plant.think()
        return plant.loop.nuisances.fitted_on, plant.loop.nuisances.cause

    unseen = [episode for episode in REAL if episode.name == "hot roof"]
    mark(plant, FALSE[:-1], real=False)
    mark(plant, [episode for episode in REAL if episode.name in ("vacuum", "seal leak", "flash")], real=True)
    assert last_fit() == (19, "start")
    before = plant.loop.nuisances
    probe = before.task.examples[0].bags
    scores = before.learner.scores(probe)

    mark(plant, FALSE[-1:], real=False)
    assert last_fit() == (19, "start")
    assert not np.array_equal(plant.loop.nuisances.learner.scores(probe), scores)
    np.testing.assert_array_equal(before.learner.scores(probe), scores)

    mark(plant, unseen, real=True)
    assert last_fit() == (22, "drift")
    with plant.store.reading() as connection:
        plant.operator.withdraw(verdicts.in_force(connection)[0].id)
    assert last_fit() == (21, "changed verdicts")
