"""A leak is one incident, and what the balance states of its own precision holds."""

import re

import numpy as np
import pytest

from monitor.simulator.faults import PlannedFault
from tests.inventory.realistic import watch_realistic
from tests.inventory.tanks import DESIGNS, MEDIUM, Tank, assert_one_loss, day_of, raised_within, told

each_design = pytest.mark.parametrize("design", DESIGNS, ids=str)


def standard_error(incident):
    return float(re.search(r"Standard error ([\d,.]+) m³", incident.message)[1].replace(",", ""))


@pytest.mark.parametrize("minutes", [2, 10, 60, 360, 720, 1440])
@pytest.mark.parametrize("mm_a_day", [5, 25, 120])
def test_one_leak_is_one_incident_at_any_reading_rate(minutes, mm_a_day):
    warmup = 28 if minutes > 120 else 10
    tank = Tank(MEDIUM.but(minutes=minutes, warmup=warmup, days=warmup + 30, seed=minutes))
    lost = tank.leak(warmup + 5.2, tank.mm(mm_a_day))
    watched = tank.run()
    leak = assert_one_loss(watched.claims + watched.faults, warmup + 5.2, lost, within=7)
    assert leak.cleared is None and day_of(leak.onset) == pytest.approx(warmup + 5.2, abs=2)


@each_design
@pytest.mark.parametrize("lacks", ["meters", "valves", "probe"])
@pytest.mark.parametrize("mm_a_day", [5, 40])
def test_one_leak_is_one_incident_with_fewer_instruments(design, lacks, mm_a_day):
    tank = Tank(design.but(lacks=lacks))
    lost = tank.leak(26.4, tank.mm(mm_a_day))
    assert assert_one_loss(tank.run().claims, 26.4, lost, within=7).cleared is None


@each_design
@pytest.mark.parametrize("mm_a_day", [-30, 6, 30])
def test_a_leak_that_is_stopped_clears_with_its_amount(design, mm_a_day):
    tank = Tank(design)
    lost = tank.leak(25, tank.mm(mm_a_day), until=40)
    kinds = ["slow_loss", "sudden_loss"] if lost > 0 else ["gain"]
    leak = assert_one_loss(tank.run().claims, 25, lost, within=5, kinds=kinds)
    assert leak.cleared and 40 < day_of(leak.cleared) < 48


@each_design
@pytest.mark.parametrize("start", [0, 8])
def test_a_leak_that_runs_in_the_warm_up_is_not_adopted(design, start):
    tank = Tank(design)
    tank.leak(start, tank.mm(10))
    claims = tank.run().claims
    assert [(item.kind, item.cleared) for item in claims] == [("slow_loss", None)], told(claims)
    assert day_of(claims[0].raised) < design.warmup + 10


@each_design
@pytest.mark.parametrize("lacks", ["", "meters"])
def test_a_leak_of_the_stated_smallest_rate_is_found_in_about_a_week(design, lacks):
    delays = []
    for seed in range(5):
        tank = Tank(design.but(lacks=lacks, seed=seed, days=52))
        start = tank.rest_after(32)
        stated = tank.run().ledger["detectable_m3_per_day"][tank.row(start)]
        # A figure that is safe by being huge would be of no use.
        assert 0 < stated < tank.mm(5)
        tank.leak(start, stated)
        delays.append(min((day_of(item.raised) - start for item in tank.run().losses), default=np.inf))
    assert min(delays) > 0 and sorted(delays)[-2] < 9, delays


def test_the_stated_smallest_rate_holds_on_realistic_tanks(tmp_path):
    delays = []
    for seed in (21, 22):
        _, healthy = watch_realistic(tmp_path, days=46, seed=seed)
        rates = healthy.ledger["detectable_m3_per_day"].reshape(-1, 6)[33 * 12 : 35 * 12]
        leaks = [PlannedFault("slow_leak", n, 35, rate) for n, rate in enumerate(np.nanmedian(rates, axis=0))]
        terminal, watched = watch_realistic(tmp_path, days=46, seed=seed, faults=leaks)
        for leak in terminal.planted:
            found = [item.raised for item in watched.of("slow_loss") if item.asset == leak.asset]
            delays.append(day_of(min(found, default=np.inf)) - day_of(leak.start))
    assert sum(0 < delay < 9 for delay in delays) >= 10, np.round(delays, 1)


@pytest.mark.parametrize("fault", ["theft", "leak", "stopped leak", "short delivery"])
def test_the_standard_error_covers_the_true_amount(fault):
    misses = []
    for seed in range(16):
        tank = Tank(DESIGNS[seed % 3].but(seed=seed, days=50))
        day, lost = tank.rest_after(24), tank.mm(30 + 5 * seed)
        if fault == "theft":
            tank.steal(day, lost)
        elif fault == "short delivery":
            receipt = tank.transfers_after(24, "received")[0]
            day, lost = receipt.start, 0.05 * receipt.volume
            tank.stock -= lost * tank.progress(day, receipt.end)
        else:
            lost = tank.leak(day, tank.mm(5 + seed), until=day + 10 if fault == "stopped leak" else None)
        for loss in raised_within(tank.run().standing, day, 7)[:1]:
            assert standard_error(loss) < 0.2 * lost
            misses.append((loss.lost_m3 - lost) / standard_error(loss))
    assert len(misses) == 16
    assert sum(np.abs(misses) < 2) >= 13 and max(np.abs(misses)) < 4, np.round(misses, 1)


@pytest.mark.parametrize(("kind", "size"), [("theft", 15), ("slow_leak", 4)])
def test_the_standard_error_covers_the_true_amount_on_realistic_tanks(tmp_path, kind, size):
    misses = []
    for seed in (31, 32):
        faults = [PlannedFault(kind, number, 25 + number, size) for number in range(6)]
        terminal, watched = watch_realistic(tmp_path, days=42, seed=seed, faults=faults)
        for fault in terminal.planted:
            found = [
                item for item in watched.standing if item.asset == fault.asset and item.raised >= fault.start
            ]
            misses += [(loss.lost_m3 - fault.lost_m3) / standard_error(loss) for loss in found[:1]]
    assert len(misses) >= 11
    assert sum(np.abs(misses) < 2) >= 9 and max(np.abs(misses)) < 4, np.round(misses, 1)
