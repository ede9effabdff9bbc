"""Real tanks come out of the warm-up without an alert, and with their eyes open."""

from datetime import timedelta

import numpy as np
import pytest

from monitor.simulator.faults import PlannedFault
from monitor.simulator.realistic.design import DIESEL, GASOLINE, TankDesign
from monitor.simulator.realistic.imperfections import Imperfections
from monitor.simulator.traffic import Traffic
from tests.inventory.realistic import watch_realistic
from tests.inventory.tanks import DESIGNS, Design, Tank, assert_one_loss, day_of, told

each_design = pytest.mark.parametrize("design", DESIGNS, ids=str)
# A spike may be raised and withdrawn at any time, which says nothing of the warm-up.
NO_SPIKES = Imperfections(spikes=0)


def deadbanded(levels, band):
    """A value is stored only when it has moved by `band` from the last that was."""
    stored = levels.copy()
    for row in range(1, len(levels)):
        if abs(levels[row] - stored[row - 1]) < band:
            stored[row] = stored[row - 1]
    return stored


@each_design
@pytest.mark.parametrize("lacks", ["", "meters", "meters probe", "meters valves probe"])
def test_a_tank_that_is_drained_only_twice_in_two_weeks(design, lacks):
    tank = Tank(design.but(parcel=0, lacks=lacks))
    for start, mm in [(3.3, 700), (10.6, 450), (18.4, 900), (24.1, 350), (33.5, 600), (51.2, 800)]:
        tank.transfer("shipped", start, tank.mm(mm))
    # With nothing but a gauge, only a fall far beyond the usual draw can be told from one.
    tank.steal(42.7, stolen := tank.mm(4000 if "valves" in lacks else 50))
    watched = tank.run()
    assert_one_loss(watched.claims + watched.faults, 42.7, stolen, within=1)


@each_design
@pytest.mark.parametrize("lacks", ["", "meters"])
def test_a_tank_that_first_moves_after_the_warm_up(design, lacks):
    tank = Tank(design.but(parcel=0, lacks=lacks))
    tank.transfer("shipped", 19.2, tank.mm(3000))
    tank.transfer("received", 27.7, tank.mm(4500))
    tank.steal(36.4, tank.mm(30))
    watched = tank.run()
    assert_one_loss(watched.claims + watched.faults, 36.4, tank.mm(30))


@each_design
@pytest.mark.parametrize("band_mm", [3, 10])
@pytest.mark.parametrize("working", [True, False])
def test_a_gauge_with_a_deadband(design, band_mm, working):
    tank = Tank(design if working else design.but(parcel=0))
    tank.steal(day := tank.rest_after(45) if working else 47.3, tank.mm(80))
    columns = tank.columns()
    watched = tank.run(columns | {"level": deadbanded(columns["level"], band_mm / 1000)})
    assert_one_loss(watched.claims + watched.faults, day, tank.mm(80), rel=0.25)


@pytest.mark.parametrize("warmup", np.arange(12, 15, 1 / 4).round(2))
def test_the_warm_up_may_end_at_any_moment_of_a_transfer(warmup):
    tank = Tank(Design(minutes=60, days=25, warmup=warmup, pause=1.5, pumping_hours=14))
    tank.miscount("received", 0.003)
    tank.miscount("shipped", -0.002)
    watched = tank.run()
    assert told(watched.claims + watched.faults) == []


def tilted(tilt):
    return [
        TankDesign(DIESEL, 2.9, 9, horizontal=True, tilt=tilt),
        TankDesign(GASOLINE, 2.4, 11, horizontal=True, tilt=-tilt, traffic=Traffic(pauses=0.4)),
        TankDesign(DIESEL, 3.2, 14, horizontal=True, tilt=tilt, traffic=Traffic(heel=0.1, pauses=2)),
    ]


@pytest.mark.parametrize("tilt", [0.003, 0.01, 0.025])
@pytest.mark.parametrize("seed", [0, 1])
def test_a_tilted_tank_loses_and_gains_nothing(tmp_path, tilt, seed):
    _, watched = watch_realistic(tmp_path, tilted(tilt), days=70, seed=seed, imperfections=NO_SPIKES)
    # A steep tilt that the warm-up has not shown is a mismatch, until the levels are known.
    mismatches = watched.of("transfer_mismatch") if tilt > 0.02 else []
    assert watched.claims == mismatches and len(mismatches) <= 6, told(watched.claims)


@pytest.mark.parametrize("tilt", [0.003, 0.01, 0.025])
def test_a_theft_from_a_tilted_tank_is_found(tmp_path, tilt):
    thefts = [PlannedFault("theft", number, 50, 1.5) for number in range(3)]
    terminal, watched = watch_realistic(tmp_path, tilted(tilt), days=55, faults=thefts)
    for theft in terminal.planted:
        found = [item for item in watched.claims if item.asset == theft.asset and item.raised >= theft.start]
        assert_one_loss(found[:1], day_of(theft.start), 1.5, rel=0.25)


@pytest.mark.parametrize(("seed", "meters"), [(0, True), (1, False), (2, True), (3, False)])
def test_realistic_tanks_are_quiet_as_the_warm_up_ends(tmp_path, seed, meters):
    # Read this often, no shipment hides between two readings.
    _, watched = watch_realistic(
        tmp_path, 12, 9, timedelta(hours=1), seed=seed, meters=meters, imperfections=NO_SPIKES
    )
    assert [(item.asset, *told([item])) for item in watched.claims] == []


@pytest.mark.parametrize("seed", range(3))
def test_no_alert_is_raised_with_no_amount_or_the_wrong_sign(tmp_path, seed):
    kinds = ("slow_leak", "ingress", "theft")
    faults = [PlannedFault(kinds[(n + seed) % 3], n, 9 + 4 * n, 0.8) for n in range(3)]
    _, watched = watch_realistic(tmp_path, tilted(0.02), days=50, seed=seed, faults=faults)
    raised = [item for item in watched.as_raised if item.lost_m3 is not None]
    assert raised
    for item in raised:
        assert not item.message.startswith("0.000") and item.lost_m3 != 0, item
        assert (item.lost_m3 < 0) == (item.kind == "gain") or item.kind == "transfer_mismatch", item
    for item in watched.standing:
        assert (item.lost_m3 < 0) == (item.kind == "gain") or item.kind == "transfer_mismatch", item


@pytest.mark.filterwarnings("error")
def test_a_level_that_blinks_to_zero_beside_its_volume():
    tank = Tank(DESIGNS[0])
    columns = tank.columns()
    columns["volume"] = columns["level"] * tank.design.area
    columns["level"][5] = 0
    assert not told(tank.run(columns).of("sudden_loss", "slow_loss", "gain"))
