"""What people are told of a tank's books: why it is not judged, what it has learned, and what to confirm."""

import base64
import csv
import html
import json
import re
from dataclasses import replace

import numpy as np
import pytest

from monitor.cli.text import assets as asset_text
from monitor.cli.text import incidents as incident_text
from monitor.clock import DAY, HOUR
from monitor.daemon.commit import commit
from monitor.daemon.embedded import ingest
from monitor.daemon.work import Work
from monitor.inventory.learned import Estimate, Learned, TableBand
from monitor.operations.assets import list_assets, list_readings
from monitor.operations.incidents import list_incidents
from monitor.reporting.reconciliation.periods import Period
from monitor.store.models import Lesson
from monitor.store.readings import Series

BARREL, FOOT = 0.158987294928, 0.3048
US = {"units": {"volume": "bbl", "mass": "lb", "level": "ft", "temperature": "degF"}}


def words(response):
    assert response.status_code == 200
    text = re.sub(r"<script.*?</script>|<[^>]+>", " ", response.text, flags=re.DOTALL)
    return " ".join(html.unescape(text).split())


def go_on(plant, levels, asset="T104"):
    """Repeat its last reading, with these gauges missing (False) or not."""
    store = plant.store
    latest = store.before(asset, plant.last + DAY * 100).readings[np.zeros(len(levels), int)]
    numbers = latest.numbers.copy()
    gauges = [
        store.site.field_names.index(store.site.inventory.roles()[role]) for role in ("level", "volume")
    ]
    numbers[np.ix_(~np.array(levels), gauges)] = np.nan
    ingest(
        store, replace(latest, times=latest.times + 2 * HOUR * np.arange(1, len(levels) + 1), numbers=numbers)
    )


def unjudged(web, name="T104"):
    return web.get("/api/v1/assets", params={"name": name}).json()[0]["unjudged"]


def report_row(web, day, name="T104"):
    table = web.get("/api/v1/report", params={"period": "daily", "day": day}).text
    return next(row for row in csv.DictReader(table.splitlines()) if row["asset"] == name)


def test_a_tank_without_its_gauge_says_so_from_the_second_reading(plant, web):
    go_on(plant, [False])
    assert unjudged(web) is None
    assert "not judged" not in words(web.get("/")).lower()
    go_on(plant, [False])
    why = unjudged(web)
    assert (why["code"], why["ongoing"], why["hours"]) == ("no_gauge", True, 4)
    assert f"T104 {why['reason'].capitalize()}. {why['remedy']}" in words(web.get("/"))
    assert f"Not being judged: {why['reason']}." in words(web.get("/asset?name=T104"))
    lines = asset_text.assets(list_assets(plant.store), plant.store.site)
    assert [line.split()[0] for line in lines if why["reason"] in line] == ["T104"]


class TestATankWhoseInventoryIsIncomplete:
    @pytest.fixture
    def sections(self):
        return {"inventory": {"level": "level_m"}, "assets": {"T103": {"inventory": {"area": 100}}}}

    def test_it_is_on_the_overview_and_in_the_report(self, plant, web):
        assert (unjudged(web)["code"], unjudged(web, "T103")) == ("no_inventory", None)
        row = report_row(web, Period.at("daily", plant.last - DAY, plant.store.site.zone).first_day)
        assert (row["verdict"], row["unjudged"]) == ("inconclusive", "no_inventory")
        assert web.get("/api/v1/tank?name=T104").status_code == 404


def test_the_daemon_keeps_what_is_learned_no_more_than_a_day_old(plant, web):
    tank = web.get("/api/v1/tank?name=T104").json()
    assert tank["learned"]["meters"].keys() == {"received", "shipped"}
    go_on(plant, [True] * 13)
    assert web.get("/api/v1/tank?name=T104").json()["learned_at"] > tank["learned_at"]


class TestInBarrels:
    @pytest.fixture
    def sections(self):
        return US

    def test_the_page_shows_what_has_been_learned(self, plant, web):
        band = TableBand(0, 100, 0, 4 * FOOT, Estimate(0.0021, 0.0005, 0.01))
        meters = {"shipped": Estimate(-0.03, 0.001, 0.005)}
        learned = Learned((band,), meters, Estimate(BARREL / 2, BARREL, 2 * BARREL), None)
        commit(plant.store, Work(lessons=[Lesson("T104", plant.last, learned)]))
        page = words(web.get("/asset?name=T104"))
        assert "Capacity table, 0 to 4 ft 0.21% 0.05% 1.00% The tank holds more" in page
        assert "Outlet meter −3.00% 0.10% 0.50% It reads low. Beyond its bound." in page
        assert "Evaporation 0.50 bbl/day 1.00 bbl/day 2.00 bbl/day Not clearly" in page

    def test_what_no_movement_has_tested_is_not_shown_as_zero(self, plant, web):
        errors = enumerate([0, 0, 0.0021, 0])
        bands = [TableBand(n, n + 1, n * FOOT, (n + 1) * FOOT, Estimate(e, 0.0005, 0.01)) for n, e in errors]
        learned = Learned(tuple(bands), {"received": Estimate(0, 0.0025, 0.005)}, Estimate(1, 1, 2), None)
        commit(plant.store, Work(lessons=[Lesson("T104", plant.last, learned)]))
        untested = re.findall(
            r"(\d to \d ft|\w+ meter) – – \S+ No movement", words(web.get("/asset?name=T104"))
        )
        assert untested == ["3 to 4 ft", "0 to 2 ft", "Inlet meter"]

    def test_a_day_with_a_movement_to_confirm_lists_it_and_does_not_pass(self, plant, web):
        store = plant.store
        day = Period.at("daily", plant.last - DAY, store.site.zone)
        assert report_row(web, day.first_day)["verdict"] == "pass"
        series = store.series("T104")
        ledger, times = series.scores.ledger, series.readings.times
        fall = np.where(times > day.start + 5 * HOUR, 50 * BARREL, 0)
        for name, sign in (("stock_m3", -1), ("shipped_m3", 1), ("unconfirmed_m3", 1)):
            ledger[name] += sign * fall
        copy = replace(series.readings, assets=np.full(len(series), "T105", object))
        record = replace(store.asset("T104"), name="T105", revision=1)
        commit(store, Work(assets=[record], series=Series(copy, series.scores, series.late)))

        row = report_row(web, day.first_day, "T105")
        assert (row["verdict"], float(row["unconfirmed_m3"])) == ("inconclusive", round(50 * BARREL, 3))
        assert row["reason"].startswith(f"1 movement to confirm: 50.0 bbl from {day.first_day} 0")
        listed = rf"How much {day.first_day} 0\d:00 {day.first_day} 0\d:00 50.0 bbl"
        for path in ("/asset?name=T105", f"/report?period=daily&day={day.first_day}"):
            assert re.search(listed, words(web.get(path)))
        (movement,) = web.get("/api/v1/tank?name=T105").json()["unconfirmed"]
        assert movement["volume_m3"] == pytest.approx(50 * BARREL)

    def test_no_page_and_no_line_of_show_is_left_in_metric_units(self, plant, web):
        store, site = plant.store, plant.store.site
        day = Period.at("daily", store.incident(plant.theft).raised - 1, site.zone).first_day
        paths = ["/", "/asset?name=T104", "/incidents?show=all", f"/report?period=daily&day={day}"]
        texts = [words(web.get(path)) for path in paths]
        texts += incident_text.incidents(list_incidents(store, "all"), site)
        texts += asset_text.readings(list_readings(store, "T104", None, None, 1), site, "T104")
        # Explanations were stored while the site was metric.
        stored = re.compile(r"\w+ is [^(]+\(expected [^)]+\)")
        metric = re.compile(r".{0,30}\d (?:m³|m|t|°C)(?![\w/]).{0,30}")
        shown = stored.sub("", " ".join(texts).replace("at 20 °C", ""))
        assert metric.findall(shown) == []
        theft = store.incident(plant.theft)
        amounts = re.search(
            r"Lost, at 20 °C ([\d.]+) bbl \(([\d,]+) lb\)", words(web.get(f"/incidents/{theft.id}"))
        )
        assert float(amounts[1]) == pytest.approx(theft.lost_m3 / BARREL, rel=0.01)
        assert float(amounts[2].replace(",", "")) == pytest.approx(theft.lost_t * 2204.62, rel=0.01)

    def test_plots_are_converted(self, plant, web):
        figure = json.loads(
            re.search(r'application/json">(.*?)</script>', web.get("/asset?name=T104").text)[1]
        )
        last = {p["title"]: np.frombuffer(base64.b64decode(p["high"]), "<f4")[-1] for p in figure["panels"]}
        reading = web.get("/api/v1/assets?name=T104").json()[0]["latest"]
        assert last == pytest.approx(
            {
                "Level, ft": reading["values"]["level_m"] / FOOT,
                "Temperature, °F": reading["values"]["temperature_c"] * 1.8 + 32,
                "Book error (a loss makes it fall), bbl": reading["book_error_m3"] / BARREL,
            },
            rel=1e-5,
        )


class TestInFeetAndInches:
    @pytest.fixture
    def sections(self):
        return {"units": {"level": "ft_in"}}

    def test_the_evidence_has_no_decimal_feet(self, plant, web):
        page = words(web.get(f"/incidents/{plant.theft}"))
        assert re.search(r"level_m live (\d+ ft [\d /]+ in ){2}-[\d /]+ in", page)


class TestAtSixtyDegrees:
    @pytest.fixture
    def sections(self):
        return {"assets": {"T102": {"inventory": {"reference": "60 degF"}}}}

    def test_pages_name_each_tanks_own_reference(self, plant, web):
        assert "Lost, at 60 °F" in words(web.get(f"/incidents/{plant.theft}"))
        report = words(web.get("/report?period=daily"))
        assert "at 20 °C or 60 °F" in report
        assert "T102 60 °F" in report
