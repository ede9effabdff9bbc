"""Windows like a missed event."""

from monitor.simulator.terminal import tank_name
from monitor.store.feedback import origins
from tests.feedback import story
from tests.feedback.story import MISSED, PUFF, SECOND_PUFF, SOON, STEPS, assessment, learner_status, told


def learned(plant):
    with plant.store.reading() as connection:
        return origins.learned(connection)


def test_each_event_raises_one_alert_that_clears_and_outlasts_restarts(searching):
    plant = searching
    plant.run(SOON + 3)
    (alert,) = learned(plant)
    assert (alert.asset, alert.kind, alert.onset) == (tank_name(PUFF.tank), "outlier", plant.time(SOON))
    assert "vapour_ppm" in alert.message
    assert plant.time(SOON) in assessment(plant, alert).key_readings
    plant.restart()
    plant.run(SOON + 4)
    assert learned(plant) == [alert]
    for until in (SOON + 5, SOON + 9, SOON + 30, STEPS):
        plant.run(until)
    first, second = learned(plant)
    assert (first.id, second.onset) == (alert.id, plant.time(SECOND_PUFF.step))
    assert first.cleared < plant.time(SOON + 12)
    for each in (first, second):
        assert told(plant, "pager", each) == [("raised", "medium"), ("cleared", "medium")]


def test_accepting_the_alert_clears_it_for_good(searching):
    searching.run(SOON + 3)
    searching.operator.accept(learned(searching)[0].id)
    searching.pipeline.take_acceptances()
    for until in (SOON + 4, SOON + 6, SOON + 30):
        searching.run(until)
        assert [alert.cleared for alert in learned(searching)] == [searching.time(SOON + 3)]


def test_an_open_alert_is_cleared_when_the_search_ends(searching, reopen):
    searching.run(SOON + 3)
    reopen(learning={"learner": "off"}).think()
    (alert,) = learned(searching)
    assert told(searching, "pager", alert) == [("raised", "medium"), ("cleared", "medium")]


def test_reported_windows_that_hold_nothing_raise_nothing(plant):
    for episode in MISSED:
        plant.report(story.Episode("nothing", episode.tank, episode.step - 30, {"vapour_ppm": [0]}))
    plant.run(STEPS)
    assert "Missed events are not searched for. On windows" in learner_status(plant)
    assert learned(plant) == []
