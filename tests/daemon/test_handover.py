"""A rebuilt balance disagrees with the one whose incidents are in the store. One cause stays one incident."""

from dataclasses import replace

import pytest
from sqlalchemy import delete, update

from monitor.alerts.incident import Change, Evidence, Incident
from monitor.clock import DAY, HOUR
from monitor.config.site import Site
from monitor.daemon.commit import update_incidents
from monitor.operations.incidents import one_incident
from monitor.operations.operator import Operator
from monitor.store import schema
from monitor.store.database import now
from monitor.store.store import open_store
from monitor.store.updates import IncidentUpdates
from tests.daemon.bench import OUTPUTS, feed, paged
from tests.engine.running import START, IdleTank, readings_of

DAYS, UPGRADE = 50, 25


def day(number):
    return START + round(number * DAY)


def tank_with(leak=None, thefts=None):
    """A leak is its first day, its last, and m³ a day. Thefts are m³ by day."""
    tank = IdleTank(count=12 * DAYS)
    if leak:
        for row in range(round(12 * leak[0]), 12 * leak[1]):
            tank.stock[row:] -= leak[2] / 12
    for when, amount in (thefts or {}).items():
        tank.stock[round(12 * when) :] -= amount
    return tank


def earlier(kind, onset, lost, cleared=None):
    """As another balance raised it: between two readings, so that this one cannot give it the same id."""
    evidence = (Evidence("live", "level", 9.9, 10.0),)
    raised, cleared = day(onset) + 3 * HOUR, cleared and day(cleared)
    return Incident("A", kind, "high", day(onset), raised, "Lost.", cleared, lost, None, evidence)


class Upgraded:
    """The store holds these incidents, all told, and a snapshot that is of no use."""

    def __init__(self, store, tank, *incidents):
        self.store, self._readings = store, readings_of(store.site, tank.columns())
        self._row = 12 * UPGRADE
        feed(store, self._readings[: self._row]).save_models()
        with store.transaction() as connection:
            connection.execute(delete(schema.incidents))
            connection.execute(update(schema.models).values(snapshot=b"rot"))
            raised = [Change("raised", item.raised, item) for item in incidents]
            update_incidents(store.site, connection, IncidentUpdates(live=raised))
            connection.execute(delete(schema.outbox))

    def until(self, last_day, days_at_once=1):
        """With a restart before each batch."""
        while self._row < 12 * last_day:
            start, self._row = self._row, min(self._row + 12 * days_at_once, round(12 * last_day))
            feed(self.store, self._readings[start : self._row])

    def pages(self):
        return [(event["id"], event["state"]) for event in paged(self.store)]


@pytest.fixture
def store(tmp_path):
    config = IdleTank().config | OUTPUTS | {"store": f"sqlite:///{tmp_path}/tankwatch.db"}
    with open_store(Site.model_validate(config | {"learning": {"learner": "off"}})) as opened:
        yield opened


@pytest.mark.parametrize("kind", ["slow_loss", "sudden_loss", "transfer_mismatch"])
def test_an_open_loss_goes_on_under_its_name_until_the_leak_ends(store, kind):
    old = earlier(kind, onset=21, lost=12.0)
    site = Upgraded(store, tank_with(leak=(20, 35, 3.0)), old)
    operator = Operator(store, "night shift", "cli")
    operator.acknowledge([old.id])
    operator.shelve(old.id, now() + DAY)
    operator.mark(old.id, real=True)

    site.until(34)
    view = one_incident(store, old.id)
    assert (view.kind, view.state, view.acknowledged_by) == (kind, "shelved", "night shift")
    assert view.verdict.real
    assert view.lost_m3 == pytest.approx(14 * 3.0, rel=0.1)
    assert site.pages() == []

    site.until(DAYS)
    (ended,) = store.incidents()
    assert (ended.id, ended.onset) == (old.id, old.onset)
    assert ended.cleared > day(35)
    assert ended.lost_m3 == pytest.approx(15 * 3.0, rel=0.1)
    assert site.pages() == [(old.id, "cleared")]


@pytest.mark.parametrize("days_at_once", [1, 20])
def test_a_leak_that_is_found_only_after_the_rebuild_is_the_same_incident(store, days_at_once):
    old = earlier("slow_loss", onset=24.5, lost=0.4)
    site = Upgraded(store, tank_with(leak=(24.75, DAYS, 1.0)), old)
    site.until(UPGRADE + 0.25)
    assert "does not show this yet" in store.incident(old.id).message
    site.until(45, days_at_once)
    (leak,) = store.incidents()
    assert (leak.id, leak.cleared, site.pages()) == (old.id, None, [])
    assert leak.lost_m3 == pytest.approx(20.25, rel=0.15)
    assert "rebuilt" not in leak.message


@pytest.mark.parametrize("days_at_once", [1, 20])
def test_a_loss_that_is_never_found_stays_open_for_a_week_and_is_closed_aloud(store, days_at_once):
    old = earlier("slow_loss", onset=20, lost=5.0)
    site = Upgraded(store, tank_with(), old)
    site.until(UPGRADE + 6, days_at_once)
    waiting = store.incident(old.id)
    assert replace(waiting, message=old.message) == old
    assert waiting.message.count("does not show this yet") == 1
    assert site.pages() == []

    site.until(DAYS, days_at_once)
    (closed,) = store.incidents()
    assert (closed.cleared, closed.lost_m3) == (day(UPGRADE + 7), 5.0)
    assert site.pages() == [(old.id, "cleared")]
    assert "does not prove that it has ended" in paged(store)[0]["message"]
    assert paged(store)[0]["unresolved"]
    assert one_incident(store, old.id).on_show


@pytest.mark.parametrize("kind", ["slow_loss", "sudden_loss"])
def test_a_loss_that_is_awaited_hides_no_new_theft(store, kind):
    site = Upgraded(store, tank_with(thefts={27: 6.0}), earlier(kind, onset=24, lost=5.0))
    site.until(29)
    old, theft = store.incidents()
    assert (old.lost_m3, old.cleared, theft.kind) == (5.0, None, "sudden_loss")
    assert site.pages() == [(theft.id, "raised")]


def test_a_loss_that_the_new_model_saw_end_is_not_cleared_on_its_word(store):
    old = earlier("slow_loss", onset=17, lost=17.0)
    site = Upgraded(store, tank_with(thefts={17: 20.0}), old)
    site.until(UPGRADE + 1)
    assert (store.incident(old.id).cleared, site.pages()) == (None, [])
    site.until(UPGRADE + 8, days_at_once=7)
    assert [(event["id"], event["unresolved"]) for event in paged(store)] == [(old.id, True)]


def test_a_theft_that_is_over_is_not_taken_for_the_end_of_a_leak(store):
    leak, theft = earlier("slow_loss", 16, lost=15.0), earlier("sudden_loss", 17, lost=20.0, cleared=18)
    site = Upgraded(store, tank_with(thefts={17: 20.0}), leak, theft)
    site.until(UPGRADE + 1)
    assert (store.incident(leak.id).cleared, site.pages()) == (None, [])


def test_a_theft_that_people_saw_end_is_not_raised_again(store):
    old = earlier("sudden_loss", onset=24, lost=20.0, cleared=24.75)
    site = Upgraded(store, tank_with(thefts={24: 20.0}), old)
    site.until(DAYS)
    assert (store.incidents(), site.pages()) == ([old], [])


def test_a_leak_that_people_saw_end_is_raised_again_if_it_goes_on(store):
    old = earlier("slow_loss", onset=20, lost=12.0, cleared=24)
    site = Upgraded(store, tank_with(leak=(20, DAYS, 3.0)), old)
    site.until(UPGRADE + 0.5)
    assert site.pages() == []
    site.until(UPGRADE + 3)
    closed, again = store.incidents()
    assert (closed, again.cleared, site.pages()) == (old, None, [(again.id, "raised")])
    site.until(40)
    assert store.incident(again.id).lost_m3 == pytest.approx(60, rel=0.1)


def test_a_loss_that_the_old_model_missed_is_raised_beside_an_open_gain(store):
    site = Upgraded(store, tank_with(leak=(20, DAYS, 3.0)), earlier("gain", onset=20, lost=-14.0))
    site.until(UPGRADE + 1)
    gain, leak = store.incidents()
    assert (gain.lost_m3, leak.kind, site.pages()) == (-14.0, "slow_loss", [(leak.id, "raised")])
