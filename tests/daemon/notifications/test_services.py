"""The rules of chat and paging services, as stand-ins on loopback enforce them."""

from dataclasses import replace

import pytest
from apprise.plugins import pagerduty

from connectors.errors import Unavailable
from monitor.alerts.incident import closed_unresolved
from monitor.clock import DAY
from monitor.daemon.checkup.trials import check_all
from monitor.daemon.commit import update_incidents
from monitor.daemon.notifications.follow_up import follow_up
from monitor.store.database import now
from monitor.store.paging.schema import pages
from monitor.store.store import open_store
from monitor.store.updates import IncidentUpdates
from tests.daemon.notifications.test_sender import GAUGE, LEAK, NOON, Plant, cleared, raised
from tests.servers.ports import HOST

WORDY = [replace(LEAK, asset=f"T{number}", message="It leaks. " * 100) for number in range(3)]


@pytest.fixture
def pager(web, monkeypatch):
    def answer(request):
        return (400 if len(request.json.get("payload", {}).get("summary", "")) > 1024 else 202), b"{}"

    web.answer = answer
    for region in pagerduty.PAGERDUTY_API_LOOKUP:
        monkeypatch.setitem(pagerduty.PAGERDUTY_API_LOOKUP, region, web.url)
    return {"type": "chat", "url": "pagerduty://routingkey@apikey"}


def actions(web):
    return [(request.json["event_action"], request.json["dedup_key"]) for request in web.requests]


def ntfy(web, topics):
    return {"type": "chat", "url": f"ntfy://{HOST}:{web.port}/{topics}?mode=private&wait=0.01"}


def test_pagerduty_gets_each_incident_by_its_key_and_only_an_end_resolves_it(tmp_path, web, pager):
    plant, (first, second, third) = Plant(tmp_path, pager), WORDY
    plant.tell(*map(raised, WORDY))
    assert web.requests[0].json["payload"]["summary"].count("HIGH: slow loss on T0 (12.5 m³ lost)") == 1
    unresolved = closed_unresolved(third, NOON, "the config changed")
    plant.tell(cleared(first), replace(cleared(second), withdrawn=True), unresolved)
    ends = [("resolve", first.id), ("resolve", second.id), ("trigger", third.id)]
    assert actions(web) == [("trigger", one.id) for one in WORDY] + ends


def test_pagerduty_keeps_an_escalated_theft_open(tmp_path, web, pager):
    plant = Plant(tmp_path, pager | {"escalate_after": "1h"})
    with open_store(plant.site) as store:
        with store.transaction() as connection:
            update_incidents(store.site, connection, IncidentUpdates([raised(LEAK), cleared(LEAK)]))
        follow_up(store, now() + DAY)
    plant.tell()
    assert set(actions(web)) == {("trigger", LEAK.id)}


def test_pagerduty_resolves_by_the_first_key_after_a_rename(tmp_path, web, pager):
    plant, renamed = Plant(tmp_path, pager), replace(LEAK, asset="T9")
    plant.tell(raised(LEAK))
    with open_store(plant.site) as store, store.transaction() as connection:
        connection.execute(pages.update().values(incident=renamed.id))
    plant.tell(replace(cleared(renamed), withdrawn=True))
    assert actions(web) == [("trigger", LEAK.id), ("resolve", LEAK.id)]


def test_a_short_service_gets_a_line_for_each_incident(tmp_path, web, monkeypatch):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", 160)
    plant = Plant(tmp_path, {"type": "chat", "url": f"json://{HOST}:{web.port}"})
    plant.tell(*map(raised, WORDY))
    plant.tell(*(raised(replace(GAUGE, asset=f"G{number}")) for number in range(20)))
    three, flood = (request.json for request in web.requests)
    assert all(one.asset in three["title"] + three["message"] for one in WORDY)
    assert len(flood["message"]) <= 160


def test_a_target_that_refuses_does_not_make_the_others_hear_it_again(tmp_path, web, caplog):
    web.answer = lambda request: (403 if request.json["topic"] == "gone" else 200, b"{}")
    plant = Plant(tmp_path, ntfy(web, "shift/gone"))
    plant.tell(raised(LEAK))
    plant.tell()
    assert sorted(request.json["topic"] for request in web.requests) == ["gone", "gone", "shift"]
    assert "only some of the url's targets" in caplog.text
    marks = {result.part: result.mark for result in check_all(plant.site, send_test=True)}
    assert marks["notification chat"] == "FAILED"


def test_when_every_target_refuses_the_message_waits(tmp_path, web):
    plant, web.answer = Plant(tmp_path, ntfy(web, "shift/boss")), lambda _: (503, b"{}")
    with pytest.raises(Unavailable, match="503"):
        plant.tell(raised(LEAK))
    web.requests.clear()
    web.answer = lambda _: (200, b"{}")
    plant.tell()
    assert sorted(request.json["topic"] for request in web.requests) == ["boss", "shift"]
