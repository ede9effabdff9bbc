"""Escalations and reminders, from the commit to a webhook, on both stores."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from threading import Barrier

import pytest
from sqlalchemy import delete, select

from monitor.alerts.incident import Change, closed_unresolved
from monitor.clock import DAY, HOUR, MINUTE
from monitor.config.site import Site
from monitor.daemon.commit import update_incidents
from monitor.daemon.jobs.chores import CHORES
from monitor.daemon.jobs.maintenance import tend_windows
from monitor.daemon.jobs.shelving import bring_back
from monitor.daemon.judging.pipeline import Pipeline
from monitor.daemon.notifications import queuing
from monitor.daemon.notifications.follow_up import follow_up
from monitor.daemon.notifications.sender import senders
from monitor.operations.operator import Operator
from monitor.store.database import now
from monitor.store.maintenance import suppressions
from monitor.store.operators import handling
from monitor.store.operators.schema import audit
from monitor.store.paging.schema import pages
from monitor.store.store import open_store
from monitor.store.updates import IncidentUpdates
from tests.daemon.notifications.test_sender import GAUGE, LEAK, NOON, cleared, raised

THEFT = replace(LEAK, asset="T5", kind="sudden_loss")
STEPS = {"shift": {}, "boss": {"escalate_after": "15min"}, "owner": {"escalate_after": "1h"}}


class Room:
    """Opens the store anew for each step, as a daemon that was restarted would."""

    def __init__(self, url, web, monkeypatch):
        self.url, self.web, self.time, self.channels = url, web, now(), STEPS
        monkeypatch.setattr(queuing, "now", lambda: self.time)

    def store(self):
        hooks = [
            {"type": "webhook", "name": name, "url": f"{self.web.url}/{name}"} | keys
            for name, keys in self.channels.items()
        ]
        instances = {"live": {"kind": "measurement", "fields": ["level"]}}
        site = Site(instances=instances, notifications=hooks, store=self.url, learning={"learner": "off"})
        return open_store(site)

    def do(self, write, *arguments):
        with self.store() as store, store.transaction() as connection:
            write(connection, *arguments)

    def happen(self, *live, **updates):
        with self.store() as store, store.transaction() as connection:
            update_incidents(store.site, connection, IncidentUpdates(live, **updates))
        return self.wait(0)

    def wait(self, length):
        """Gives the title that each channel has got meanwhile."""
        self.time, seen = self.time + length, len(self.web.requests)
        with self.store() as store:
            bring_back(store, self.time)
            follow_up(store, self.time)
            for sender in senders(store.site, store).values():
                sender.deliver(hurry=True)
        return {request.path[1:]: request.json["title"] for request in self.web.requests[seen:]}

    def events(self, channel):
        return [e for one in self.web.requests if one.path == f"/{channel}" for e in one.json["events"]]

    def trail(self, action):
        with self.store() as store, store.reading() as connection:
            query = select(audit.c.who, audit.c.asset, audit.c.note).where(audit.c.action == action)
            return [tuple(row) for row in connection.execute(query.order_by(audit.c.id))]


@pytest.fixture(autouse=True)
def _one_tls_context(monkeypatch):
    """Loading the system's certificates for each plain request would be most of these tests' time."""
    monkeypatch.setattr("connectors.access.TlsSettings.context", lambda _: False)


@pytest.fixture
def room(tmp_path, web, monkeypatch):
    return Room(f"sqlite:///{tmp_path}/store.db", web, monkeypatch)


@pytest.fixture
def either(store_url, web, monkeypatch):
    return Room(store_url, web, monkeypatch)


def grown(lost):
    return [replace(LEAK, lost_m3=lost)]


def test_each_step_comes_once_until_someone_acknowledges_and_hears_the_end(either):
    assert list(either.happen(raised(LEAK))) == ["shift"]
    assert not either.wait(14 * MINUTE)
    assert either.wait(MINUTE) == {"boss": "HIGH: slow loss on T1 (12.5 m³ lost), not acknowledged"}
    either.do(handling.acknowledge, LEAK.id, "anna", either.time)
    assert not either.wait(HOUR)
    assert list(either.happen(cleared(LEAK))) == ["shift", "boss"]
    assert list(either.happen(replace(cleared(LEAK), withdrawn=True))) == ["shift", "boss"]
    assert either.trail("escalate") == [
        ("tankwatch", "T1", "To boss, as nobody acknowledged it within 15 min.")
    ]


def test_of_what_is_over_or_set_aside_only_an_unseen_loss_escalates(room):
    explained, shelved, old, held, unsure = (replace(LEAK, asset=name) for name in "ESOHU")
    room.happen(*map(raised, (THEFT, GAUGE, explained, shelved, held, unsure)), past=[raised(old)])
    room.happen(
        cleared(THEFT),
        cleared(GAUGE),
        replace(cleared(explained), withdrawn=True),
        closed_unresolved(unsure, NOON, "the config changed"),
    )
    room.do(handling.shelve, shelved.id, room.time + DAY)
    room.do(suppressions.add, {held.id: [1]})
    assert room.wait(15 * MINUTE)["boss"].startswith("HIGH")
    assert sorted((one["asset"], one["state"], one["unresolved"]) for one in room.events("boss")) == [
        ("T5", "cleared", False),
        ("T5", "raised", False),
        ("U", "cleared", True),
        ("U", "raised", True),
    ]


def off_the_shelf(room):
    room.do(handling.acknowledge, LEAK.id, "anna", room.time)
    room.do(handling.shelve, LEAK.id, room.time + HOUR)
    assert room.wait(HOUR)["shift"].endswith("back from the shelf")


def off_the_shelf_by_hand(room):
    room.do(handling.shelve, LEAK.id, room.time + DAY)
    room.time = now()
    with room.store() as store:
        Operator(store, "anna", "cli").unshelve(LEAK.id)


def reinstated(room):
    room.do(handling.acknowledge, LEAK.id, "anna", room.time)
    room.happen(replace(cleared(LEAK), withdrawn=True))
    assert room.happen(Change("raised", NOON, LEAK, reinstated=True))["shift"].endswith("reinstated")


@pytest.mark.parametrize("come_back", [off_the_shelf, off_the_shelf_by_hand, reinstated])
def test_what_comes_back_escalates_anew_and_no_event_looks_like_a_repeat(room, come_back):
    room.time -= HOUR
    room.happen(raised(LEAK))
    assert list(room.wait(50 * MINUTE)) == ["boss"]
    come_back(room)
    assert not room.wait(14 * MINUTE)
    assert list(room.wait(2 * MINUTE)) == ["boss"]
    for events in map(room.events, ("shift", "boss")):
        assert len({(one["id"], one["state"], one["sequence"]) for one in events}) == len(events)


def test_a_loss_during_maintenance_is_no_good_news_and_escalates_from_the_windows_end(room):
    room.do(suppressions.add, {THEFT.id: [1]})
    assert not room.happen(raised(THEFT), cleared(THEFT))
    assert not room.wait(DAY)
    with room.store() as store:
        tend_windows(store, room.time)
    title = "HIGH: sudden loss on T5 (12.5 m³ lost), raised during maintenance, since cleared"
    assert room.wait(14 * MINUTE) == {"shift": title}
    assert list(room.wait(MINUTE)) == ["boss"]


def test_neither_a_new_channel_nor_an_upgrade_pages_for_an_old_incident(room):
    room.channels = {"shift": {}}
    room.happen(raised(LEAK))
    room.channels = STEPS | {"office": {}}
    room.happen(figures=grown(20))
    assert list(room.wait(DAY)) == ["shift"]
    # The last release kept no pages.
    room.do(lambda connection: connection.execute(delete(pages)))
    room.happen(figures=grown(30))
    assert not room.wait(DAY)
    assert list(room.happen(cleared(LEAK))) == ["shift"]


def test_an_acknowledged_loss_is_told_again_only_while_it_grows(either):
    either.happen(raised(LEAK))
    either.do(handling.acknowledge, LEAK.id, "anna", either.time)
    assert not either.happen(figures=grown(20))
    more = "still growing: 7.5 m³ lost since the last message"
    assert either.wait(DAY) == {"shift": f"HIGH: slow loss on T1 (20 m³ lost), {more}"}
    either.happen(figures=grown(20.1))
    assert not either.wait(DAY)
    assert either.trail("remind") == [("tankwatch", "T1", "To shift: 7.5 m³ lost since its last message.")]
    either.do(handling.shelve, LEAK.id, either.time + DAY)
    assert not either.happen(figures=grown(40))


def test_growth_counts_from_a_revised_amount_and_hourly_reminders_make_one_entry_a_day(room):
    room.channels = {"shift": {"remind_every": "1h"}, "quiet": {"remind_every": None}}
    room.happen(raised(LEAK))
    for lost, length in ((2, HOUR), (3, HOUR), (5, HOUR), (9, DAY)):
        room.happen(figures=grown(lost))
        room.wait(length)
    assert [one["grown_m3"] for one in room.events("shift")] == [None, 1, 2, 4]
    assert (len(room.events("quiet")), len(room.trail("remind"))) == (1, 2)


def test_workers_that_race_escalate_and_remind_once(either):
    either.channels = {"shift": {}, "boss": STEPS["boss"]}
    leaks = [replace(LEAK, asset=f"T{number}") for number in range(40)]
    either.time -= 2 * DAY
    either.happen(*map(raised, leaks))
    either.happen(figures=[replace(leak, lost_m3=20) for leak in leaks])
    (chore,), start = (job for job in CHORES if job.name == "follow-up"), Barrier(4)

    def work(pipeline):
        start.wait(30)
        chore.run(pipeline)

    with ExitStack() as stack, ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [Pipeline(stack.enter_context(either.store())) for _ in range(4)]))
    either.wait(0)
    assert (len(either.events("shift")), len(either.events("boss"))) == (80, 40)
    assert (len(either.trail("escalate")), len(either.trail("remind"))) == (40, 40)
