"""What becomes of new incidents, and who hears of them."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from benchmarks.verdicts import measure
from monitor.alerts.registry import LOSSES
from monitor.daemon.commit import update_incidents
from monitor.daemon.jobs.learning import Learning
from monitor.feedback.triage import release_overdue
from monitor.mil import HKMIL
from monitor.operations.operator import ReportedEvent
from monitor.simulator.terminal import tank_name
from monitor.store import incident_writer
from monitor.store.feedback import assessments
from tests.feedback import story
from tests.feedback.story import FALSE, NUISANCE, PRESENT, SOON, STEPS, assessment, told, train

RAISED = SOON + 5


def test_forty_simulated_verdicts_lower_later_nuisances_on_other_tanks(tmp_path):
    tally = measure(["sampling"], 0, tmp_path, tanks=40, rounds=3)
    lowered, real = tally.real()
    assert min(tally.alerts["nuisance"], real) >= 50
    assert tally.lowered["nuisance"] >= 0.8 * tally.alerts["nuisance"]
    assert lowered <= 0.02 * real


@pytest.fixture(params=["sqlite", "postgres"])
def on_either_store(request):
    if request.param == "sqlite":
        yield request.getfixturevalue("trained")
        return
    plant = story.plant_at(request.getfixturevalue("postgres"), **story.OUTPUTS)
    with plant.store:
        plant.feed(PRESENT)
        train(plant)
        yield plant


def test_a_nuisance_never_pages_at_its_old_priority(on_either_store):
    plant = on_either_store
    plant.feed(RAISED)
    alert = plant.alert_of(NUISANCE)
    assert (alert.priority, told(plant, "pager", alert), told(plant, "diary", alert)) == ("medium", [], [])
    plant.think()
    assert plant.alert_of(NUISANCE).priority == "low"
    plant.run(STEPS)
    assert told(plant, "diary", alert) == [("raised", "low"), ("cleared", "low")]
    # Every channel is handed a clearing, and drops that of an incident it has not heard of.
    assert told(plant, "pager", alert) == [("cleared", "low")]
    points = [
        line for body in story.queued(plant, "influxdb") for line in body.split("\n") if alert.id in line
    ]
    # Of two points with the same tags and time, InfluxDB keeps the later.
    kept = {(line.split()[0], line.split()[-1]): line for line in points}
    assert ['priority="low"' in line for line in kept.values()] == [True, True]


def test_an_assessment_shows_likelihood_key_readings_and_similar_incidents(trained):
    trained.run(STEPS)
    for episode, real, past in ((NUISANCE, False, "sampling"), (story.FAULT, True, "vacuum")):
        found = assessment(trained, trained.alert_of(episode))
        assert found.likelihood > 0.8 if real else found.likelihood < 0.2
        assert found.key_readings
        assert set(found.key_readings) <= {trained.time(SOON + step) for step in range(episode.length + 1)}
        alike = {trained.alert_of(other).id for other in FALSE + story.REAL if other.name == past}
        assert (found.similar[0].incident in alike, found.similar[0].real) == (True, real)


def test_faults_and_strangers_keep_their_priority_and_page(trained):
    trained.run(RAISED)
    for episode in (story.FAULT, story.STRANGER):
        alert = trained.alert_of(episode)
        assert (alert.priority, told(trained, "pager", alert)) == ("medium", [("raised", "medium")])
    stranger = assessment(trained, trained.alert_of(story.STRANGER))
    assert "unlike" in stranger.note
    assert stranger.likelihood is None or stranger.likelihood > 0.5


def test_a_loss_waits_for_no_learner(trained):
    trained.feed(RAISED)
    (loss,) = [i for i in trained.store.incidents(tank_name(story.THEFT_TANK)) if i.kind in LOSSES]
    assert told(trained, "pager", loss)[0] == ("raised", "high")


def test_a_loss_is_not_lowered_however_many_like_it_were_called_false(plant):
    def as_loss(episode):
        loss = replace(plant.alert_of(episode), kind="sudden_loss", priority="high")
        with plant.store.transaction() as connection:
            incident_writer.save(connection, [loss])
            assert assessments.expect(connection, [loss], [loss.id]) == set()
        return loss

    for episode in FALSE:
        plant.operator.mark(as_loss(episode).id, real=False)
    train(plant)
    plant.feed(RAISED)
    loss = as_loss(NUISANCE)
    plant.think()
    assert assessment(plant, loss).likelihood < 0.2
    assert (plant.store.incident(loss.id).priority, plant.alert_of(NUISANCE).priority) == ("high", "low")


def test_one_that_outlasts_the_nuisances_gets_its_priority_back_and_pages(trained):
    trained.run(RAISED)
    alert = trained.alert_of(story.HATCH_LEFT_OPEN)
    assert (alert.priority, told(trained, "pager", alert)) == ("low", [])
    trained.restart()
    trained.run(SOON + 24)
    assert trained.store.incident(alert.id).priority == "medium"
    assert "medium again" in assessment(trained, alert).note
    trained.run(SOON + 30)
    assert told(trained, "pager", alert) == [("raised", "medium")]


def test_marking_it_real_or_turning_learning_off_gives_the_priority_back(trained, reopen):
    trained.run(RAISED)
    assert [trained.alert_of(e).priority for e in (NUISANCE, story.HATCH_LEFT_OPEN)] == ["low", "low"]
    story.mark(trained, [story.HATCH_LEFT_OPEN], real=True)
    trained.think()
    assert "marked it real" in assessment(trained, trained.alert_of(story.HATCH_LEFT_OPEN)).note
    off = reopen(learning={"learner": "off"})
    off.think()
    assert [off.alert_of(e).priority for e in (NUISANCE, story.HATCH_LEFT_OPEN)] == ["medium", "medium"]
    assert "off" in story.learner_status(off)


def test_a_real_window_within_a_lowered_incident_gives_the_priority_back(trained):
    trained.run(RAISED)
    alert = trained.alert_of(story.HATCH_LEFT_OPEN)
    assert alert.priority == "low"
    trained.operator.report([ReportedEvent(alert.asset, alert.raised + 1, trained.time(RAISED))])
    trained.think()
    assert told(trained, "pager", alert) == [("raised", "medium")]


@pytest.mark.parametrize("method", ["fit", "decision_function"])
def test_a_learner_that_breaks_keeps_nothing_lowered_or_held(trained, monkeypatch, method):
    trained.run(RAISED)
    lowered = trained.alert_of(story.HATCH_LEFT_OPEN)
    with trained.store.transaction() as connection:
        held = replace(lowered, asset=tank_name(9), priority="medium")
        incident_writer.save(connection, [held])
        assert assessments.expect(connection, [held], [held.id]) == {held.id}

    def broken(*_):
        raise MemoryError

    monkeypatch.setattr(HKMIL, method, broken)
    job = Learning(trained.pipeline)
    with pytest.raises(MemoryError):
        job.step()
    job.step()
    assert [told(trained, "pager", alert) for alert in (lowered, held)] == [[("raised", "medium")]] * 2
    assert "Learning has failed" in story.learner_status(trained)
    monkeypatch.undo()
    story.mark(trained, [NUISANCE], real=False)
    job.step()
    assert "Likely nuisances are lowered" in story.learner_status(trained)


def test_a_notification_goes_out_once_when_the_learner_is_late(trained):
    trained.feed(STEPS)
    alert, release = (
        trained.alert_of(NUISANCE),
        partial(release_overdue, trained.store, partial(update_incidents, trained.store.site)),
    )
    assert (release(10**12), told(trained, "pager", alert)) == (0, [])
    assert release(0) > 0
    trained.think()
    assert release(0) == 0
    assert told(trained, "pager", alert) == [("raised", "medium"), ("cleared", "medium")]


def test_learning_hides_no_incident_and_changes_no_score(trained, tmp_path):
    trained.run(STEPS)
    untrained = story.plant_at(f"sqlite:///{tmp_path}/untrained.db")
    with untrained.store as plain:
        untrained.run(STEPS)
        assert [i.id for i in plain.incidents()] == [i.id for i in trained.store.incidents()]
        name = tank_name(NUISANCE.tank)
        np.testing.assert_array_equal(
            plain.series(name).scores.score, trained.store.series(name).scores.score
        )
