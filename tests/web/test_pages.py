import html
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from connectors.formats.unreadable import Unreadable
from monitor.alerts.incident import Incident
from monitor.alerts.rules.silence import asset_silence, source_silence
from monitor.clock import DAY, HOUR, iso
from monitor.daemon.embedded import ingest
from monitor.ingest.bad_cells import BadCells
from monitor.operations.records import audit_trail
from monitor.operations.times import shown
from monitor.store import incident_writer, outbox, quality, schema
from monitor.store.database import now
from monitor.store.feedback import assessments
from monitor.web import pages, plots, rendering
from tests.operations.plant import ODD


@pytest.fixture
def sections():
    return {"sources": [{"name": "plant", "type": "sql", "url": "sqlite:///plant.db", "table": "readings"}]}


def words(response):
    assert response.status_code == 200, response.text
    return html.unescape(" ".join(re.sub(r"<[^>]+>", " ", response.text).split()))


def add_assets(plant, names, age=0):
    readings = plant.terminal.readings()[np.full(len(names), -1)]
    ingest(plant.store, replace(readings, assets=np.array(names, object), times=readings.times - age))


def test_every_link_leads_somewhere_and_users_text_stays_text(plant, web):
    plant.anna.mark(plant.leak, True, ODD)
    with plant.store.transaction() as connection:
        quality.set_aside(connection, "plant", [Unreadable(ODD, ODD, ODD)])
        incident_writer.save(connection, [source_silence("plant", 4, plant.last, plant.last + DAY)])
    seen, waiting = set(), {"/"}
    while waiting:
        seen.add(address := waiting.pop())
        response = web.get(address)
        assert (response.status_code, "<script>alert" in response.text) == (
            200,
            "csv" in str(response.headers),
        ), address
        links = map(html.unescape, re.findall(r'(?:href|src)="(?!#|data:)([^"]*)"', response.text))
        if "text/html" in response.headers["content-type"] and not re.search(
            "(length|time|start|back)=", address
        ):
            # Of the many days, windows and readings, one of each kind will do.
            kinds = {re.sub(r"(day|length|time)=.*", "", link): link for link in links if "T10" not in link}
            waiting |= set(kinds.values()) - seen
    assert all(address.startswith("/") for address in seen)
    assert {"/system", "/audit", "/verdicts", f"/incidents/{plant.leak}"} < seen


@pytest.mark.parametrize("sections", [{"assets": {"T9": {}, "T10": {}, "T99": {}, "T100": {}}}])
def test_the_overview_shows_warm_up_and_overdue_assets(plant, web):
    add_assets(plant, ["T9", "T10"])
    add_assets(plant, ["T99"], age=3 * DAY)
    text = words(web.get("/"))
    assert re.findall(r"(T\d+) Warming up, 0%", text) == ["T9", "T10"]
    assert "1 asset overdue" in text
    assert "never heard from: T100." in text
    assert "1 of 168 readings" in words(web.get("/asset", params={"name": "T9"}))


@pytest.mark.parametrize("sections", [{"assets": {"T9": {"model": {"warmup": "3d"}}}}])
def test_a_warm_up_by_time_is_shown_as_an_estimate(plant, web):
    add_assets(plant, ["T9"])
    assert "T9 Warming up, 2%" in words(web.get("/"))
    assert "1 of about 36 readings" in words(web.get("/asset", params={"name": "T9"}))


def test_many_assets_come_in_pages_and_can_be_searched(plant, web, monkeypatch):
    monkeypatch.setattr(pages, "TILES_PER_PAGE", 3)

    def tiles(**query):
        return re.findall(r'class="name"><b>(.*?)</b>', web.get("/", params=query).text)

    assert (len(tiles()), tiles(**{"from": 3}), tiles(q=" t103")) == (3, ["T104"], ["T103"])
    assert 'href="/?from=3">Next' in web.get("/").text


def test_trouble_with_sources_and_outputs_is_shown(plant, web):
    with plant.store.transaction() as connection:
        quality.note_source(connection, "plant", failing_since=plant.last, error="connection refused")
        quality.count_bad_cells(connection, "plant", [BadCells("T101", "level_m", "not a number", 7)])
        quality.set_aside(connection, "plant", [Unreadable("row 3", "broken time", "yesterday,T1")])
        outbox.put(connection, "influxdb", "a secret body")
        connection.execute(schema.outbox.update().values(queued=now() - HOUR))
    overview, system = words(web.get("/")), words(web.get("/system"))
    assert f"has been failing since {shown(plant.last, plant.store.site)} : connection refused" in overview
    assert "influxdb has had messages waiting" in overview
    for fact in (
        "plant Failing",
        "1 message Held up",
        "level_m T101 plant not a number 7",
        "row 3 broken time",
    ):
        assert fact in system


def test_an_incident_offers_only_the_actions_that_fit(plant, web):
    def offered(incident):
        return set(re.findall(r'name="do" value="(\w+)"', web.get(f"/incidents/{incident}").text)) - {
            "real",
            "false",
        }

    assert offered(plant.leak) == {"acknowledge", "shelve"}
    assert offered(plant.theft) == {"acknowledge"}
    assert offered(plant.setting) == {"acknowledge", "shelve", "accept"}


@pytest.mark.parametrize(("role", "actions"), [("viewer", 0), ("operator", 5)])
def test_only_what_the_role_may_do_is_offered(plant, web, monkeypatch, role, actions):
    plant.anna.mark(plant.theft, True)
    monkeypatch.setattr(rendering, "role_of", lambda _: role)
    paths = (f"/incidents/{plant.setting}", "/incidents", "/asset?name=T103", "/verdicts")
    text = " ".join(words(web.get(path)) for path in paths)
    offers = ("Mark as real", "Acknowledge the chosen", "Save the event", "Withdraw", "Import past", "Retire")
    assert [offer for offer in offers if offer in text] == list(offers[:actions])


def test_a_running_loss_needs_attention_however_many_others_do(plant, web):
    plant.anna.acknowledge([plant.leak])
    others = [Incident(f"T{n}", "sudden_loss", "high", 0, 0, "Gone.", cleared=1) for n in range(12)]
    with plant.store.transaction() as connection:
        incident_writer.save(connection, others)
    text = words(web.get("/"))
    assert f"Slow loss on {ODD}" in text
    assert text.count("Sudden loss on") == 8


def test_incidents_are_found_by_part_of_a_name(web):
    def found(**query):
        return re.findall(r"(?<!Only) on (T10\d)", words(web.get("/incidents", params=query)))

    assert (found(search=" t10"), found(search="03"), found(search="%0")) == (["T102", "T103"], ["T103"], [])
    assert (found(asset="T10"), found(asset="T103")) == ([], ["T103"])


def test_a_silence_tells_how_long_it_has_lasted_and_out_of_service_is_confirmed_once(plant, web):
    silence = asset_silence("T104", now() - 3 * DAY, now() - 2 * DAY)
    with plant.store.transaction() as connection:
        incident_writer.save(connection, [silence])
    address = f"/incidents/{silence.id}"
    assert "No reading for 3 days." in words(web.get(address))
    web.post(address, data={"who": "ben", "do": "accept"})
    in_another_tab = web.get("/", headers={"X-Requested-With": "fetch"})
    pages_seen = (in_another_tab, web.get(address), web.get(address))
    assert ['id="done"' in seen.text for seen in pages_seen] == [False, True, False]
    assert "T104 is out of service" in words(pages_seen[1])


def test_every_date_has_a_picker():
    for template in Path(pages.__file__).with_name("templates").iterdir():
        fields = re.findall(
            r'<input[^>]* name="(?:start|end|until|day|time)"[^>]*>', template.read_text("utf-8")
        )
        assert [field for field in fields if not re.search('type="[^"]*(date|hidden)', field)] == [], (
            template.name
        )


def test_forms_work_without_scripts(plant, web):
    def send(address, **fields):
        return words(web.post(address, data={"who": "ben", **fields}, follow_redirects=True))

    tomorrow = shown(plant.last + DAY, plant.store.site)
    assert f"Shelved until {tomorrow}" in send(f"/incidents/{plant.leak}", do="shelve", until=tomorrow)
    assert "1 more shelved" in words(web.get("/"))
    assert "Open, not acknowledged" in send(f"/incidents/{plant.leak}", do="unshelve")
    assert "Accepted, about to clear" in send(f"/incidents/{plant.setting}", do="accept")
    assert "Marked as false by ben" in send(f"/incidents/{plant.theft}", do="false")
    assert "0 real, 0 false" in send("/verdicts", verdict=1)
    assert "Sudden loss on" not in send("/incidents", chosen=[plant.theft, plant.leak])
    day = shown(plant.last - 2 * DAY, plant.store.site)[:10]
    table = {"file": ("log.csv", f"asset,start,end,verdict\nT104,{day},{day},real\n")}
    web.post("/verdicts/import", data={"who": "ben", "date_order": ""}, files=table)
    assert "1 real, 0 false" in words(web.get("/verdicts"))
    assert {(entry.who, entry.via) for entry in audit_trail(plant.store)} == {("ben", "console")}


def test_what_is_learned_from_verdicts_is_shown(plant, web):
    similar = assessments.Similar(plant.theft, "T102", plant.last - DAY, plant.last, False)
    assessed = assessments.Assessment(
        0.001, (plant.last,), (similar,), "high", note="Like the weekly sampling."
    )
    with plant.store.transaction() as connection:
        assessments.save(connection, {plant.setting: assessed})
        assessments.set_learner_status(connection, ["The learner acts."])
    incident = words(web.get(f"/incidents/{plant.setting}"))
    for text in (incident, words(web.get("/")), words(web.get("/incidents"))):
        assert "1% likely to be real, lowered from high" in text
    assert "Like the weekly sampling. Most similar When It was Incident on T102" in incident
    assert f'"keyReadings": [{(plant.last + 8 * HOUR) / 1000}]' in incident
    assert "The learner acts." in words(web.get("/verdicts"))
    given = web.get(f"/api/v1/incidents/{plant.setting}").json()["assessment"]
    assert (given["likelihood"], given["key_readings"]) == (0.001, [iso(plant.last)])


def test_a_plot_that_stops_short_says_so(plant, web, monkeypatch):
    monkeypatch.setattr(plots, "_MOST_READINGS", 20)
    assert "too many readings for one plot" in words(web.get("/asset", params={"name": "T104"}))


def test_a_window_without_readings_says_so(web):
    assert "No readings are stored" in words(web.get("/asset", params={"name": "T104", "end": 0}))


def test_a_reconciliation_leads_to_its_tanks_and_its_neighbours(plant, web):
    def buttons(time):
        response = web.get("/report", params={"period": "daily", "day": shown(time, plant.store.site)[:10]})
        assert 'href="/asset?name=T104&amp;length=7+days&amp;end=' in response.text
        return re.findall("Earlier|Later", words(response))

    first = int(plant.terminal.readings().times[0])
    assert buttons(plant.last - 2 * DAY) == ["Earlier", "Later"]
    assert (buttons(first), buttons(plant.last)) == (["Later"], ["Earlier"])
