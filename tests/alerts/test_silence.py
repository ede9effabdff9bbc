import numpy as np
import pytest

from monitor.clock import HOUR
from monitor.engine.gaps import Gaps


def silences(hours_by_asset, chunk=1000):
    gaps = Gaps("plant.csv", 2 * HOUR)
    for asset, hours in hours_by_asset.items():
        for start in range(0, len(hours), chunk):
            gaps.add(asset, np.array(hours[start : start + chunk]) * HOUR)
    return [
        (item.asset, item.raised / HOUR, item.cleared and item.cleared / HOUR) for item in gaps.incidents()
    ]


def reporting(*spans):
    return [hour for first, last in spans for hour in range(first, last + 1, 2)]


@pytest.mark.parametrize("chunk", [1, 7, 1000])
def test_one_silent_asset(chunk):
    hours = {"A": reporting((0, 200)), "B": reporting((0, 100), (130, 200)), "C": reporting((0, 150))}
    assert silences(hours, chunk) == [("B", 107, 130), ("C", 157, None)]


def test_two_lost_readings_are_no_silence():
    assert silences({"A": reporting((0, 100), (106, 200))}) == []


def test_a_whole_source_is_one_alert_and_an_asset_that_stays_away_another():
    hours = dict.fromkeys("ABC", reporting((0, 100), (130, 200))) | {"D": reporting((0, 98), (160, 200))}
    assert silences(hours) == [("plant.csv", 107, 130), ("D", 137, 160)]


def test_an_asset_that_reports_less_often_than_configured_is_not_silent_between_readings():
    assert silences({"A": [*range(0, 2400, 24), 3000]}) == [("A", 2376 + 84, 3000)]
