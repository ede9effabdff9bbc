from datetime import timedelta

import numpy as np
import pytest

from monitor.clock import DAY, HOUR
from monitor.simulator.terminal import PlannedFault, simulate
from tests.engine.running import IdleTank, at, kinds, watch


def leak(tank, first, last, per_day):
    tank.stock -= np.clip(np.arange(len(tank.stock)) - first, 0, last - first) * per_day / 12


def test_a_theft_says_how_much_since_when_and_what_to_check():
    tank = IdleTank()
    tank.stock[300:] -= 5
    (theft,) = tank.run()
    assert (theft.kind, theft.priority, theft.onset, theft.raised) == (
        "sudden_loss",
        "high",
        at(299),
        at(300),
    )
    assert (theft.lost_m3, theft.lost_t) == pytest.approx((5, 4), rel=0.06)
    assert at(300) < theft.cleared <= at(300) + 4 * DAY
    assert all(part in theft.message for part in ("m³ (", " t)", "m³/h", "2024-10-28 22:00", "Check first"))


@pytest.mark.parametrize(("per_day", "kind"), [(1, "slow_loss"), (-1, "gain")])
def test_a_slow_change_is_found_measured_and_cleared(per_day, kind):
    tank = IdleTank()
    leak(tank, 240, 360, per_day)
    (found,) = tank.run()
    assert found.kind == kind
    assert found.raised <= at(240) + 2 * DAY
    assert abs(found.onset - at(240)) <= DAY
    assert found.lost_m3 == pytest.approx(10 * per_day, rel=0.12)
    assert at(360) <= found.cleared <= at(360) + 4 * DAY


@pytest.mark.parametrize("per_day", [1.5, 14])
def test_a_leak_of_90_days_is_one_alert_that_is_still_open(per_day):
    terminal = simulate(3, 120, faults=[PlannedFault("slow_leak", 2, 30, per_day)])
    (found,) = watch(terminal)
    assert found.kind.endswith("_loss") and found.cleared is None
    assert found.lost_m3 == pytest.approx(terminal.planted[0].lost_m3, rel=0.1)


@pytest.mark.parametrize("per_day", [-12, -6, 6, 12])
def test_the_end_of_a_fast_leak_is_no_event_and_blinds_nothing(per_day):
    tank = IdleTank()
    leak(tank, 200, 240, per_day)
    tank.transfer(300, 4, -400)
    tank.stock[400:] -= 4
    first, theft = tank.run()
    assert first.cleared < at(300)
    assert theft.kind == "sudden_loss" and theft.raised <= at(401)


def test_a_theft_during_a_leak_is_an_incident_of_its_own():
    tank = IdleTank()
    leak(tank, 240, 480, 1)
    tank.stock[400:] -= 6
    slow, sudden = tank.run()
    assert (slow.kind, slow.cleared, sudden.kind) == ("slow_loss", None, "sudden_loss")
    assert (slow.lost_m3, sudden.lost_m3) == pytest.approx((20, 6), rel=0.1)


def test_a_short_delivery_is_a_mismatch_of_the_missing_amount():
    tank = IdleTank()
    tank.transfer(100, 4, 600)
    tank.transfer(200, 4, -600)
    tank.transfer(300, 4, 600, arrived=580)
    (short,) = tank.run()
    assert (short.kind, short.priority) == ("transfer_mismatch", "high")
    assert short.lost_m3 == pytest.approx(20, rel=0.1)


def test_without_meters_the_tails_of_a_transfer_are_not_losses():
    tank = IdleTank()
    tank.config["inventory"] |= {"received": None, "shipped": None}
    for row in (100, 250, 300):
        tank.transfer(row, 4, -300)
    tank.stock[400:] -= 5
    assert [(item.kind, item.raised) for item in tank.run()] == [("sudden_loss", at(400))]
    assert tank.ledger("shipped_m3")[-1] == pytest.approx(900, abs=3)


def test_sensitivity_trades_delay_for_caution():
    delays = []
    for sensitivity in (0.5, 1, 2):
        tank = IdleTank(model={"sensitivity": sensitivity})
        leak(tank, 240, 480, 0.8)
        delays.append(tank.run()[0].raised)
    assert delays[0] > delays[1] > delays[2] > at(240)


def test_the_stated_smallest_leak_is_really_found_within_a_week():
    healthy = IdleTank(count=600)
    healthy.run()
    tank = IdleTank(count=600)
    leak(tank, 480, 600, 1.3 * healthy.ledger("detectable_m3_per_day")[480])
    assert at(480) < tank.run()[0].raised <= at(480) + 7 * DAY


@pytest.mark.parametrize("meters", [True, False])
def test_at_one_reading_a_minute_a_theft_and_a_leak_are_found_without_a_flood(meters):
    faults = [PlannedFault("theft", 1, 12), PlannedFault("slow_leak", 2, 10, 3)]
    terminal = simulate(4, 20, timedelta(minutes=1), faults=faults, meters=meters, seed=5)
    robbed, leaking = sorted(
        (item for item in watch(terminal) if item.priority != "low"), key=lambda item: item.asset
    )
    leak_start, theft_start = (fault.start for fault in terminal.planted)
    assert (robbed.asset, leaking.asset) == ("T102", "T103")
    assert (
        theft_start <= robbed.raised < theft_start + HOUR
        and leak_start < leaking.raised < leak_start + 3 * DAY
    )
    assert kinds([robbed, leaking]) in (["sudden_loss", "slow_loss"], ["slow_loss", "slow_loss"])
    assert [leaking.lost_m3, robbed.lost_m3] == pytest.approx([f.lost_m3 for f in terminal.planted], rel=0.15)


def test_a_tank_that_runs_dry_is_a_loss_of_all_it_held():
    tank = IdleTank()
    leak(tank, 300, 303, 8000)
    tank.gauge_error[303:] = 0
    (loss,) = tank.run()
    assert (loss.kind, loss.lost_m3) == ("sudden_loss", pytest.approx(2000, rel=0.01))


def test_without_meters_a_drop_that_no_pump_could_make_is_a_loss():
    tank = IdleTank()
    tank.config["inventory"] |= {"received": None, "shipped": None}
    tank.transfer(100, 4, -300)
    tank.stock[300:] -= 300
    (loss,) = tank.run()
    assert (loss.kind, loss.lost_m3) == ("sudden_loss", pytest.approx(300, rel=0.01))
