"""Ways in which a loss could be explained away, or a tank be left unwatched."""

import numpy as np
import pytest

from monitor.config.site import Site
from tests.inventory.tanks import MEDIUM, Tank, assert_one_loss, day_of, told

IDLE = MEDIUM.but(parcel=0, days=90)


def by_volume(tank):
    columns = tank.columns()
    columns["volume"] = columns.pop("level") * tank.design.area
    return columns


@pytest.mark.parametrize("back", [50, 80, 95])
def test_what_does_not_come_back_stays_lost(back):
    tank = Tank(IDLE)
    tank.steal(30, 100)
    tank.steal(31, -back)
    watched = tank.run()
    assert sum(item.lost_m3 for item in watched.claims) == pytest.approx(100 - back, abs=0.5)
    assert watched.losses[0].lost_m3 > 0 and not watched.faults


def test_a_meter_that_posts_late_excuses_only_what_it_counted():
    tank = Tank(MEDIUM)
    shipment = tank.transfers_after(30, "shipped")[0]
    tank.stock -= 0.2 * shipment.volume * tank.progress(shipment.start, shipment.end)
    columns, late = tank.columns(), tank.during(shipment.start, shipment.end + 0.5)
    columns["shipped"][late] = columns["shipped"][tank.row(shipment.start) - 1]
    assert_one_loss(tank.run(columns).claims, shipment.start, 0.2 * shipment.volume, within=1)


def test_a_delivery_of_about_its_size_does_not_undo_a_theft():
    tank = Tank(IDLE.but(lacks="meters valves", pumping_hours=1))
    for day in (5, 9, 32.01):
        tank.transfer("received", day, 100)
    tank.steal(30.1, 120)
    assert_one_loss(tank.run().incidents, 30.1, 120)


def test_a_gain_does_not_withdraw_a_leak_that_still_runs():
    tank = Tank(IDLE)
    leaked = tank.leak(30, 3)
    tank.steal(51, -63)
    assert [item.lost_m3 for item in tank.run().claims] == pytest.approx([leaked, -63], rel=0.05)


@pytest.mark.parametrize("days", [10, 14, 45])
@pytest.mark.parametrize("daily", [0, 500])
def test_a_theft_in_a_long_gap_is_found_whatever_has_flowed(days, daily):
    tank = Tank(IDLE)
    for meter in tank.totals if daily else ():
        tank.totals[meter] += daily * tank.day
        tank.valves[meter][:] = 1
    tank.steal(33, stolen := 400 if daily else 15)
    watched = tank.run(silent=tank.during(30, 30 + days))
    assert_one_loss(watched.claims, 30 + days, stolen, within=1.5)
    assert watched.ledger["received_m3"][-1] == pytest.approx(daily * tank.day[-1])


@pytest.mark.parametrize("reads", [np.nan, 0, 65535])
def test_a_gauge_that_is_dead_through_the_warm_up_is_judged_once_it_lives(reads):
    tank = Tank(IDLE)
    tank.steal(40, 3)
    leaked = tank.leak(60, 0.6)
    columns = by_volume(tank)
    columns["volume"][tank.day < 15] = reads
    watched = tank.run(columns)
    assert [item.lost_m3 for item in watched.claims] == pytest.approx([3, leaked], rel=0.15)
    books = watched.ledger[np.isfinite(watched.ledger["stock_m3"])]
    assert np.ptp(books["stock_m3"] - books["book_error_m3"]) < 1e-6


def test_a_wild_reading_in_an_unmetered_receipt_widens_no_bound():
    tank = Tank(MEDIUM.but(lacks="meters"))
    columns = by_volume(tank)
    usual = tank.run(columns).learned().evaporation.bound
    columns["volume"][tank.row(tank.transfers_after(20, "received")[0].middle)] = 4000
    assert tank.run(columns).learned().evaporation.bound == pytest.approx(usual, rel=0.01)


def test_a_leak_that_creeps_up_is_no_usual_draw():
    tank = Tank(IDLE.but(lacks="meters valves", days=150))
    tank.stock -= np.clip(tank.day - 20, 0, None) ** 2 / 760
    watched = tank.run()
    assert [(item.kind, item.cleared) for item in watched.claims] == [("slow_loss", None)]
    assert watched.learned().usual_draw is None


def test_a_mass_needs_no_allowance_for_the_seasons():
    tank = Tank(MEDIUM.but(lacks="probe valves", days=80))
    leaked = tank.leak(40, 0.35)
    columns = tank.columns()
    columns["mass"] = columns.pop("level") * tank.design.area * columns["density"]
    config = {
        "instances": {"live": {"kind": "measurement", "fields": ["mass"]}},
        "inventory": {name: name for name in columns},
    }
    tank.site = lambda _: Site.model_validate(config)
    assert_one_loss(tank.run(columns).claims, 40, leaked, within=5)


def test_a_stuck_probe_excuses_only_a_few_degrees():
    tank = Tank(MEDIUM.but(days=100))
    leaked = tank.leak(50, 0.6)
    columns = tank.columns()
    columns["temperature"][tank.during(30)] = columns["temperature"][tank.row(30)]
    assert abs(tank.run(columns).ledger["expected_error_m3"][-1]) < leaked / 4


def test_a_fifth_fault_leaves_the_largest_leak_open():
    tank = Tank(IDLE)
    for turn, daily in enumerate((1, 4, 14, 50)):
        tank.leak(30 + 6 * turn, daily, until=56)
    tank.steal(52, 20)
    *_, largest, theft = claims = tank.run().claims
    assert day_of(largest.cleared) > 56 and theft.lost_m3 == pytest.approx(20, rel=0.1), told(claims)


@pytest.mark.parametrize("seed", range(1, 17))
@pytest.mark.parametrize(("noise_mm", "days"), [(10, 1), (50, 3)])
def test_a_spell_of_noise_leaves_no_large_amount_and_no_blindness(noise_mm, days, seed):
    tank = Tank(IDLE)
    noisy = tank.during(20, 34)
    tank.gauge_error[noisy] += np.random.default_rng(seed).normal(0, noise_mm / 1000, noisy.sum())
    tank.steal(60, 3)
    watched = tank.run()
    *earlier, theft = watched.standing
    assert all(abs(item.lost_m3) < 2 * tank.mm(noise_mm) for item in earlier), told(earlier)
    assert_one_loss([theft], 60, 3, within=days)
    assert len(watched.claims + watched.faults) <= 6, told(watched.incidents)


def test_a_gross_mismatch_does_not_wait_for_the_movement_to_end():
    tank = Tank(IDLE.but(pumping_hours=22))
    tank.transfer("shipped", 10, 200)
    tank.transfer("shipped", 30, 200)
    tank.steal(30.1, 400, minutes=480)
    assert_one_loss(tank.run().claims, 30.1, 400, within=0.3)


@pytest.mark.parametrize("heel", [0, 20])
def test_a_metered_first_fill_is_no_fault(heel):
    tank = Tank(IDLE)
    tank.stock[:] = heel
    tank.transfer("received", 20, 1200)
    tank.steal(40, 5)
    tank.gauge_error[tank.stock == 0] = 0
    watched = tank.run()
    assert_one_loss(watched.claims + watched.faults, 40, 5)
