"""The simulator against its own physics."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from monitor.config.loader import load_site
from monitor.ingest.history import History
from monitor.ingest.readings import Readings
from monitor.simulator.terminal import PlannedFault, simulate

STOCK = pl.col("volume_m3") / (1 + pl.col("expansion") * (pl.col("temperature_c") - 20))
BOOK = STOCK - pl.col("received_m3") + pl.col("shipped_m3")


def tank(terminal, name):
    return terminal.table.filter(tank=name)


def test_the_seed_alone_decides_a_tanks_values():
    plain = tank(simulate(2, 10), "T101").drop("time")
    crowded = simulate(5, 10, faults=[PlannedFault("theft", 3, 4)], start=datetime(2031, 1, 1, tzinfo=UTC))
    assert_frame_equal(plain, tank(crowded, "T101").drop("time"))
    assert not plain.equals(tank(simulate(2, 10, seed=1), "T101").drop("time"))


def test_healthy_tanks_balance_and_stay_within_their_shells_through_the_seasons():
    table = simulate(10, 365).table
    tanks = table.group_by("tank").agg(
        drift=(BOOK.last() - BOOK.first()).abs(), shipped=pl.col("shipped_m3").diff().sum()
    )
    assert (tanks["drift"] < 0.005 * tanks["shipped"]).all()
    assert 1 < table["level_m"].min() < table["level_m"].max() < 18
    assert np.ptp(table.filter(tank="T101")["temperature_c"].to_numpy()) > 15


def test_some_transfers_fall_between_two_samples_of_their_valve():
    closed = (pl.col("outlet_open") == 0) & (pl.col("outlet_open").shift() == 0)
    assert len(tank(simulate(1, 200), "T101").filter(closed & (pl.col("shipped_m3").diff() > 0)))


@pytest.mark.parametrize("kind", ["slow_leak", "theft", "crossover", "short_delivery"])
def test_the_books_are_short_by_what_was_planted(kind):
    terminal = simulate(2, 12, faults=[PlannedFault(kind, 0, 3.1)])
    assert len(terminal.planted) == 1 + (kind == "crossover")
    for planted in terminal.planted:
        book = tank(terminal, planted.asset).select(BOOK).to_series()
        assert abs(planted.lost_m3) > 5
        assert book[0] - book[-1] == pytest.approx(planted.lost_m3, abs=1.5)


def test_faults_of_instruments_last_as_long_as_asked():
    kinds = ("dead_gauge", "frozen_gauge", "silence", "setting_change")
    terminal = simulate(
        4, 10, faults=[PlannedFault(kind, number, 4, days=2) for number, kind in enumerate(kinds)]
    )
    assert (tank(terminal, "T101")["level_m"] == 32.767).sum() == 24
    frozen = tank(terminal, "T102")[47:72]
    assert (frozen["level_m"].n_unique(), frozen["shipped_m3"].n_unique() > 1) == (1, True)
    assert len(tank(terminal, "T103")) == 120 - 24
    assert sorted(tank(terminal, "T104")["density"].value_counts()["count"]) == [24, 96]


def test_a_fault_outside_the_terminal_is_refused():
    with pytest.raises(ValueError, match="outside"):
        simulate(2, 10, faults=[PlannedFault("crossover", 1, 5)])


@pytest.mark.parametrize(("every", "meters"), [(timedelta(hours=2), True), (timedelta(seconds=90), False)])
def test_the_files_hold_the_same_readings(tmp_path, every, meters):
    terminal = simulate(3, 1, every, meters=meters)
    file, config = terminal.write(tmp_path)
    site = load_site(config)
    read, direct = Readings.join(list(History(file, site))), terminal.readings()
    assert site.readings.every == every
    for name in ("times", "assets", "numbers"):
        np.testing.assert_array_equal(getattr(read, name), getattr(direct, name))
