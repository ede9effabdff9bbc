"""Instruments as plants really have them: a theft must still stand out, and healthy tanks stay quiet."""

import numpy as np
import pytest

from monitor.clock import HOUR
from monitor.simulator.terminal import PlannedFault, simulate
from tests.engine.running import watch, with_instruments, without_roles

METERS = ("received_m3", "shipped_m3")


def level_in_centimetres(columns, rng):
    columns["level_m"] = columns["level_m"].round(2)


def whole_degrees(columns, rng):
    columns["temperature_c"] = columns["temperature_c"].round()


def wild_readings(columns, rng):
    columns["level_m"] += (0.0004 * rng.standard_t(4, len(columns["level_m"]))).round(3)


def lost_cells(columns, rng):
    for values in columns.values():
        values[rng.random(len(values)) < 0.03] = np.nan


def meters_roll_over(columns, rng):
    for meter in METERS:
        columns[meter] %= 10_000


def meters_reset_daily(columns, rng):
    for meter in METERS:
        columns[meter] -= columns[meter][np.maximum(np.arange(len(columns[meter])) // 12 * 12 - 1, 0)]


def meters_read_minutes_earlier(columns, rng):
    for meter in METERS:
        columns[meter] -= 0.04 * np.diff(columns[meter], prepend=columns[meter][0])


def meters_post_at_the_end(columns, rng):
    for meter in METERS:
        resting = np.append(np.diff(columns[meter]) == 0, True)
        columns[meter] = columns[meter][np.maximum.accumulate(np.arange(len(resting)) * resting)]


def wrong_strapping_table(columns, rng):
    columns["level_m"] = (1.004 * columns["level_m"] + 0.006 * np.sin(1.3 * columns["level_m"])).round(3)


def evaporation(columns, rng):
    columns["level_m"] -= np.linspace(0, 0.04, len(columns["level_m"])).round(3)


@pytest.fixture(scope="module")
def terminal():
    return simulate(6, 90, faults=[PlannedFault("theft", 1, 60)], seed=8)


def assert_only_the_theft_is_found(terminal):
    (theft,) = (item for item in watch(terminal) if item.priority != "low")
    assert terminal.planted[0].shows_in(theft, 8 * HOUR)
    assert theft.lost_m3 == pytest.approx(12, rel=0.2)


@pytest.mark.parametrize(
    "flaw",
    [
        level_in_centimetres,
        whole_degrees,
        wild_readings,
        lost_cells,
        meters_roll_over,
        meters_reset_daily,
        meters_read_minutes_earlier,
        meters_post_at_the_end,
        wrong_strapping_table,
        evaporation,
    ],
)
def test_flawed_instruments(terminal, flaw):
    assert_only_the_theft_is_found(with_instruments(terminal, flaw))


def test_without_a_probe_only_a_spell_of_weather_may_pass_for_a_leak(terminal):
    found = [item for item in watch(without_roles(terminal, "temperature", "expansion")) if item.lost_m3]
    (theft,) = (item for item in found if item.kind == "sudden_loss")
    assert theft.lost_m3 == pytest.approx(12, rel=0.2) and len(found) <= 2


@pytest.mark.parametrize(
    "absent",
    ["received", "shipped", "inlet outlet", "received shipped inlet outlet"],
)
def test_absent_instruments(terminal, absent):
    assert_only_the_theft_is_found(without_roles(terminal, *absent.split()))
