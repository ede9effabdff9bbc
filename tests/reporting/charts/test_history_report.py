import base64
import json
import re
import sys
from dataclasses import replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from monitor.alerts.incident import Evidence, Incident
from monitor.alerts.wording import number, when
from monitor.clock import HOUR, from_datetime
from monitor.engine.outcome import Scores
from monitor.reporting.charts.history_report import HistoryReport
from tests.reporting.charts.histories import START, feed, history, make_outlier, site_of


@pytest.fixture
def write(tmp_path):
    """The report's page, without the scripts that follow it."""

    def write(readings, scores, site=None, **details):
        report = feed(HistoryReport(site or site_of(), "A title"), readings, scores, 50_000)
        report.write(tmp_path / "report.html", **details)
        return (tmp_path / "report.html").read_text("utf-8").partition("</main>")[0]

    return write


def figures(page):
    return [json.loads(text) for text in re.findall(r'<script type="application/json">(.*?)</script>', page)]


def words(page):
    return " ".join(re.sub(r"<[^>]+>", " ", page).split())


def incident(asset, kind, priority, **more):
    return Incident(asset, kind, priority, START + 5 * HOUR, START + 9 * HOUR, f"About {asset}.", **more)


def test_it_says_which_tank_since_when_how_much_and_whether_product_or_gauge(write):
    incidents = [
        incident("A", "sensor_fault", "medium"),
        incident("B", "sudden_loss", "high", lost_m3=50, cleared=START + 11 * HOUR),
        incident("C", "slow_loss", "high", lost_m3=12.34, lost_t=10.5),
    ]
    site = site_of(readings={"timezone": "Europe/Berlin"})
    page = write(*history(["A", "B", "C", "D"], 30), site, incidents=incidents, notes=["3 bad cells"])
    assert (
        "C High Slow loss 2025-04-01 07:00 12.3 m³ (10.5 t) lost Product still open "
        "B High Sudden loss 2025-04-01 07:00 50 m³ lost Product 2025-04-01 13:00 "
        "A Medium Sensor fault 2025-04-01 07:00 – Gauge still open"
    ) in words(page)
    assert "Product lost, from 2 tanks 62.3 m³" in words(page)
    assert "3 bad cells" in page
    assert re.findall("<summary><h2>(.*?)<", page) == ["C", "B", "A", "D"]
    assert figures(page)[0]["range"][0] == (START + 2 * HOUR) / 1000


def test_without_incidents_the_strangest_reading_leads(write):
    readings, scores = history(["A", "B"], 30)
    make_outlier(scores, 21, 7.5, "flow is 9 (expected 1)")
    readings = replace(readings, times=np.arange(60))
    page = write(readings, scores, timed=False)
    assert "Strangest reading: B , row 22" in words(page)
    assert "row 22 7.50 live&nbsp;100% flow is 9 (expected 1)" in words(page)
    assert (figures(page)[0]["zone"], figures(page)[0]["range"]) == (None, [2, 60])


def test_without_scores_it_does_not_claim_that_all_is_well(write):
    readings, _ = history(["A"], 5)
    page = write(readings, Scores.blank(5, 1))
    assert "Nothing could be judged" in page
    assert figures(page)[0]["scores"] is None


def test_no_readings_make_a_report_too(write):
    assert "0 readings of 0 assets" in write(*history(["A"], 0))


@pytest.mark.filterwarnings("error")
def test_extreme_values_are_plotted_without_complaint(write):
    readings, scores = history(["A"], 30)
    readings.numbers[3, 0], readings.numbers[:, 1] = 1e300, np.nan
    make_outlier(scores, 3, 1e200)
    assert [panel["field"] for panel in figures(write(readings, scores))[0]["panels"]] == ["flow"]


def test_the_fields_that_stray_are_the_ones_plotted(write):
    readings, scores = history(["A"], 100, fields=20)
    readings.numbers[40, 13] = 30
    make_outlier(scores, 40, 5)
    evidence = (Evidence("live", "f7", 1.0, 0.5),)
    site = site_of([f"f{n}" for n in range(20)])
    page = write(readings, scores, site, incidents=[incident("A", "outlier", "low", evidence=evidence)])
    [figure] = figures(page)
    assert [panel["field"] for panel in figure["panels"][:2]] == ["f7", "f13"]
    assert np.frombuffer(base64.b64decode(figure["panels"][1]["high"]), "<f4").max() == 30


def test_users_text_stays_text(write):
    odd = "</script><b x='\"'><!-- plotly -->"
    readings, scores = history([odd], 30)
    make_outlier(scores, 3, 2, odd)
    page = write(
        readings, scores, site_of([odd, "b"], odd), incidents=[incident(odd, "gain", "low")], notes=[odd]
    )
    assert "<b x" not in page
    assert figures(page)[0]["scores"]["explanations"] == {"3": odd}


def test_the_file_stays_small_and_leads_with_the_worst_of_many_assets(write, tmp_path):
    readings, scores = history([f"T{n}" for n in range(3000)], 100)
    make_outlier(scores, 2999, 4)
    page = write(readings, scores)
    assert (tmp_path / "report.html").stat().st_size < 7_000_000
    assert re.findall("<summary><h2>(.*?)<", page)[0] == "T2999"
    assert "The worst 1,000 are listed and the worst 100 plotted" in page


def test_plotlys_python_side_is_not_loaded(write):
    write(*history(["A"], 5))
    assert "plotly" not in sys.modules


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1234567.8, "1,234,568"),
        (100.0, "100"),
        (0.012345, "0.0123"),
        (-0.0, "0"),
        (3e-9, "3e-09"),
        (np.nan, "–"),
    ],
)
def test_numbers_are_rounded_as_people_would(value, text):
    assert number(value) == text


def test_the_hour_that_comes_twice_is_told_apart():
    first, berlin = from_datetime(datetime(2025, 10, 26, 0, 30, tzinfo=UTC)), ZoneInfo("Europe/Berlin")
    times = [when(first + hours * HOUR, berlin).removeprefix("2025-10-26 ") for hours in (-1, 0, 1, 2)]
    assert times == ["01:30", "02:30 CEST", "02:30 CET", "03:30"]
