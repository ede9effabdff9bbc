"""What becomes of an incident when its shelving runs out."""

import pytest

from monitor.clock import HOUR
from monitor.daemon.jobs import chores as jobs
from monitor.daemon.judging.pipeline import Pipeline
from monitor.daemon.notifications.sender import senders
from monitor.operations.incidents import one_incident
from monitor.operations.records import audit_trail
from monitor.store import outbox
from monitor.store.database import now
from monitor.store.operators import handling
from tests.servers.web import WebServer


@pytest.fixture
def web(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with WebServer(lambda _: (200, b"")) as server:
        yield server


@pytest.fixture
def sections(web):
    return {"notifications": [{"type": "webhook", "url": web.url}]}


def shelve(plant, incident, until):
    with plant.store.transaction() as connection:
        handling.shelve(connection, incident, until)


def do_the_chore(plant):
    (chore,) = (job for job in jobs.CHORES if job.name == "shelves")
    chore.run(Pipeline(plant.store))


def test_an_open_incident_returns_unacknowledged_and_is_told_once_each_time(plant, web):
    with plant.store.transaction() as connection:
        outbox.remove(connection, outbox.waiting(connection, "notify:webhook"))
    (sender,) = senders(plant.store.site, plant.store).values()
    plant.anna.acknowledge([plant.leak])
    plant.anna.shelve(plant.setting, now() + HOUR)
    for times in (1, 2):
        # The theft has cleared meanwhile.
        for incident in (plant.leak, plant.theft):
            shelve(plant, incident, now() - 1)
        for _ in range(2):
            do_the_chore(plant)
            sender.deliver(hurry=True)
        assert [[event["id"] for event in one.json["events"]] for one in web.requests] == [
            [plant.leak]
        ] * times
    assert web.requests[0].json["title"].endswith("back from the shelf")
    assert [one_incident(plant.store, key).state for key in (plant.leak, plant.setting)] == [
        "raised",
        "shelved",
    ]
    last = audit_trail(plant.store)[0]
    assert (last.who, last.via, last.action, last.incident) == ("tankwatch", "daemon", "unshelve", plant.leak)
