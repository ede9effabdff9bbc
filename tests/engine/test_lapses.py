"""Readings are written as text: a dot is judged, and a digit is the `Unjudged` of that number."""

import numpy as np
import pytest

from monitor.clock import DAY, HOUR
from monitor.config.site import Site
from monitor.engine.fleet import Fleet
from monitor.engine.lapses import Lapse, LastDay, reasons_of
from monitor.engine.tank_history import TankHistory
from monitor.engine.unconfirmed import UnconfirmedMovement
from monitor.inventory.ledger import Unjudged, blank_ledger
from tests.engine.running import readings_of


def history(text, every=2 * HOUR):
    return every * np.arange(1, len(text) + 1), np.array([int(mark) for mark in text.replace(".", "0")])


def last_day(text, every=2 * HOUR):
    return LastDay().after(0, *history(text, every))


@pytest.mark.parametrize(
    ("text", "ongoing", "prevailing"),
    [
        ("...........2", None, None),
        ("..........22", Unjudged.NO_GAUGE, None),
        (".......2222.", Unjudged.NO_GAUGE, None),
        ("......2222..", None, None),
        ("....333333..", None, None),
        ("...3333333..", None, Unjudged.GAUGE_FAULT),
        ("66.666.44...", None, Unjudged.ROOF_CRITICAL),
        ("111111111111", Unjudged.WARMUP, None),
        ("11111111111.", None, None),
    ],
)
def test_what_the_last_day_shows(text, ongoing, prevailing):
    day = last_day("." * 12 + text)
    assert (day.ongoing, day.prevailing) == (ongoing, prevailing)


def test_one_odd_reading_shows_nothing_however_seldom_the_tank_is_read():
    day = last_day("....2", every=DAY)
    assert (day.ongoing, day.prevailing) == (None, None)
    assert last_day("...22", every=DAY).ongoing == Unjudged.NO_GAUGE


def test_a_judged_day_leaves_nothing_to_store():
    assert last_day("2" * 30 + "." * 12) == LastDay()


@pytest.mark.parametrize("every", [HOUR // 6, 2 * HOUR, 7 * HOUR])
def test_the_last_day_does_not_depend_on_batches(every):
    rng = np.random.default_rng(0)
    times, reasons = history("".join(rng.choice(list("..25"), 400)), every)
    day = LastDay()
    for rows in np.split(np.arange(400), np.unique(rng.integers(1, 400, 150))):
        day = day.after(int(times[rows[0]]) - every, times[rows], reasons[rows])
    assert day == LastDay().after(0, times, reasons)


def test_an_entry_that_states_no_reason_is_judged_only_if_it_is_booked():
    ledger = blank_ledger(4)
    ledger["stock_m3"][2], ledger["unjudged"][3] = 100, Unjudged.NO_TABLE
    assert reasons_of(ledger, 1).tolist() == [Unjudged.WARMUP, Unjudged.NO_BALANCE, 0, Unjudged.NO_TABLE]


@pytest.mark.parametrize(
    ("text", "lapse"),
    [
        ("22" + "..2." * 20, None),
        ("22" + "." * 40 + "6" * 18 + "." * 40, Lapse(Unjudged.ROOF_CRITICAL, 36 * HOUR)),
        ("22" + "." * 40 + "3" * 7 + "..", Lapse(Unjudged.GAUGE_FAULT, 14 * HOUR)),
        ("22777", Lapse(Unjudged.NO_TABLE, 6 * HOUR)),
    ],
    ids=["odd readings", "in the middle", "the last day", "a short history"],
)
def test_a_history_tells_of_a_lapse_that_took_most_of_a_day(text, lapse):
    times, reasons = history(text)
    ledger, tank = blank_ledger(len(times)), TankHistory()
    ledger["unjudged"] = reasons
    tank.add(times, ledger, warmup=2)
    assert tank.lapse == lapse


@pytest.mark.parametrize("batch", [1, 3, 9])
def test_consecutive_falls_are_one_movement_even_across_an_unbooked_reading(batch):
    times, ledger, tank = np.arange(9), blank_ledger(9), TankHistory()
    ledger["stock_m3"] = ledger["unconfirmed_m3"] = [np.nan, 7, 7 + 1e-12, 10, np.nan, 12, 12, 12, 13]
    for start in range(0, 9, batch):
        tank.add(times[start : start + batch], ledger[start : start + batch], warmup=int(start == 0))
    assert tank.unconfirmed.found == [
        UnconfirmedMovement(2, 5, pytest.approx(5)),
        UnconfirmedMovement(7, 8, 1),
    ]


def test_a_tank_that_was_never_gauged_has_learned_nothing(tmp_path):
    (tmp_path / "A.csv").write_text("level,volume\n0,0\n10,1000\n")
    table = {"path": tmp_path / "{asset}.csv", "level_unit": "m", "volume_unit": "m3"}
    instances = {"live": {"kind": "measurement", "fields": ["level"]}}
    site = Site.model_validate({"instances": instances, "inventory": {"level": "level", "table": table}})
    fleet, level = Fleet(site), np.random.default_rng(0).normal(5, 0.001, 200)
    for asset in "AB":
        fleet.process(readings_of(site, {"level": level}, asset=asset))
    assert fleet.learned("A") and fleet.learned("B") is None
