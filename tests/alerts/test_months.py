"""Months of a process that changes, read every ten minutes, and the alerts that it deserves."""

import numpy as np
import pytest

from monitor.clock import DAY, MINUTE, SECOND
from monitor.config.site import Site
from monitor.engine.fleet import Fleet
from monitor.ingest.readings import Readings
from tests.engine.running import START, incidents_of


class Process:
    def __init__(self, days=100):
        self.day = np.arange(days * 144) / 144
        self.a, self.b, self.c = np.random.default_rng(1).normal(size=(3, len(self.day)))
        self.instances = {"live": {"kind": "measurement", "fields": ["a", "b", "c"]}}

    def during(self, first, last=np.inf):
        return (self.day >= first) & (self.day < last)

    def apart(self, kind):
        self.instances = {
            "live": {"kind": "measurement", "fields": ["a", "b"]},
            "own": {"kind": kind, "fields": ["c"]},
        }

    def alerts(self, warmup="14d"):
        """The days on which each was raised and cleared."""
        fleet = Fleet(Site.model_validate({"instances": self.instances, "model": {"warmup": warmup}}))
        times, values = (
            START + (self.day * DAY).round().astype(np.int64),
            np.column_stack([self.a, self.b, self.c]),
        )
        outcome = fleet.process(Readings(times, np.full(len(times), "P1", object), values))
        self.outlier, self.incidents = outcome.scores.outlier, incidents_of(outcome)
        return [
            ((one.raised - START) / DAY, one.cleared and (one.cleared - START) / DAY)
            for one in self.incidents
        ]


def near(*days):
    return pytest.approx(days, abs=0.6)


def test_a_standby_pump_that_starts_is_one_incident_and_pins_nothing():
    pump = Process()
    pump.a = pump.during(50) * (50 + pump.a)
    assert pump.alerts() == [near(50, 64)]
    assert pump.outlier[pump.during(55)].mean() < 0.02


@pytest.mark.parametrize("again", [55, 60, 80])
def test_a_fault_that_was_never_adopted_is_an_incident_when_it_returns(again):
    pump = Process()
    pump.a += 10 * (pump.during(50, 53) | pump.during(again, again + 5))
    assert pump.alerts() == [near(50, 53.2), near(again, again + 5.2)]


@pytest.mark.parametrize("back", [60, 66, 75, 95])
def test_the_level_from_before_stays_welcome(back):
    pump = Process()
    pump.a += 10 * pump.during(50, back)
    assert pump.alerts() == [near(50, min(back, 64))]


@pytest.mark.parametrize("kind", ["measurement", "setting"])
@pytest.mark.parametrize("one_in", [4, 12, 36])
def test_a_sparse_fields_shift_is_one_incident_that_is_adopted_in_time(kind, one_in):
    pump = Process()
    pump.apart(kind)
    pump.c = np.where(
        np.arange(len(pump.c)) % one_in, np.nan, pump.c * (kind != "setting") + 15 * pump.during(50)
    )
    ((raised, cleared),) = pump.alerts()
    assert 50 <= raised < 55 and 63 < cleared < 69 and pump.outlier[pump.during(70)].mean() < 0.01


def test_readings_that_become_rarer_than_in_the_warmup_are_judged_as_well():
    pump = Process(days=40)
    pump.day = np.cumsum(np.where(np.arange(len(pump.day)) < 2000, 10 * SECOND, 30 * MINUTE)) / DAY
    pump.a += 10 * pump.during(40)
    pump.b += 12 * pump.during(60, 60.3)
    assert [raised for raised, _ in pump.alerts(warmup=2000)] == near(40, 60)
    assert pump.outlier[pump.during(45, 60)].mean() < 0.02


def test_a_counter_is_not_blamed_for_another_field():
    pump = Process(days=60)
    pump.c = np.cumsum(10 + pump.c)
    pump.b += 10 * pump.during(50, 50.5)
    pump.alerts()
    assert [[item.field for item in one.evidence] for one in pump.incidents] == [["b"]]


@pytest.mark.parametrize("past", ["edits", "glitch"])
def test_a_setting_is_not_deafened_by_its_past(past):
    pump = Process(days=60)
    pump.apart("setting")
    if past == "edits":
        pump.c = 50.0 + 10 * (pump.during(50, 50.15) & (np.arange(len(pump.c)) % 4 < 2))
    else:
        pump.c = 50 + 0.01 * pump.c
        pump.c[50 * 144] = -9999
    pump.c += 40 * pump.during(50.5)
    assert pump.alerts()[-1] == (pytest.approx(50.5), None)


def test_a_last_digit_that_flips_now_and_then_is_learned():
    pump = Process()
    pump.apart("setting")
    pump.c = 50 + 0.1 * (pump.c > 1.88) * pump.during(20)
    assert len(pump.alerts()) < 30
