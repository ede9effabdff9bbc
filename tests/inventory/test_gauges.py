import numpy as np
import pytest

from tests.engine.running import IdleTank, at, kinds


def only_fault(incidents, field):
    (fault,) = incidents
    assert (fault.kind, fault.evidence[0].field, fault.lost_m3) == ("sensor_fault", field, None)
    assert fault.cleared is not None
    return fault


@pytest.mark.parametrize("ranged", [True, False])
@pytest.mark.parametrize("dead", [32.767, 0.0])
def test_a_dead_gauge_and_its_recovery_are_one_sensor_fault(dead, ranged):
    tank = IdleTank() if ranged else IdleTank(fields={})
    columns = tank.columns()
    columns["level"][300:310] = dead
    assert only_fault(tank.run(columns), "level").raised == at(300)


def test_product_that_went_while_the_gauge_was_dead_is_still_missed():
    tank = IdleTank()
    tank.stock[305:] -= 8
    columns = tank.columns()
    columns["level"][300:310] = 32.767
    fault, loss = tank.run(columns)
    assert kinds([fault, loss]) == ["sensor_fault", "sudden_loss"]
    assert loss.lost_m3 == pytest.approx(8, rel=0.1)


@pytest.mark.parametrize("meters", [True, False])
def test_a_level_that_stands_during_a_transfer_is_frozen(meters):
    tank = IdleTank()
    if not meters:
        tank.config["inventory"] |= {"received": None, "shipped": None}
    tank.transfer(100, 5, 500)
    tank.transfer(303, 5, -500)
    columns = tank.columns()
    columns["level"][300:315] = columns["level"][299]
    assert only_fault(tank.run(columns), "level").raised <= at(304)


def test_a_good_gauge_on_a_tank_at_constant_temperature_may_repeat_for_weeks():
    tank = IdleTank()
    tank.temperature[:], tank.gauge_error[:] = 15, 0
    assert tank.run() == []


def test_a_spike_is_the_gauges():
    tank = IdleTank()
    tank.gauge_error[300] = -0.4
    # Until the next reading it cannot be told from a theft, so it may be raised as one and withdrawn.
    only_fault([item for item in tank.run() if item.lost_m3 != 0 or not item.cleared], "level")


@pytest.mark.parametrize("jump", [-5, 5])
def test_a_probe_that_jumps_while_the_level_stays_is_at_fault(jump):
    tank = IdleTank()
    tank.probe_error[300:304] += jump
    assert only_fault(tank.run(), "temperature").raised == at(300)


def test_a_frozen_probe_is_not_taken_for_a_loss():
    tank = IdleTank()
    columns = tank.columns()
    columns["temperature"][260:320] = columns["temperature"][259]
    only_fault(tank.run(columns), "temperature")


def test_a_field_that_goes_missing_is_reported_and_the_rest_are_scored():
    tank = IdleTank()
    columns = tank.columns()
    columns["temperature"][300:320] = np.nan
    only_fault(tank.run(columns), "temperature")
    assert np.isfinite(tank.outcome.scores.score[300:320]).all()
    assert tank.outcome.scores.explanations[305] == "missing: temperature"


def test_a_gauge_that_comes_and_goes_does_not_raise_an_alert_each_time():
    tank = IdleTank()
    columns = tank.columns()
    columns["level"][200:330:10] = 32.767
    first, relapse = tank.run(columns)
    assert (first.cleared, relapse.raised, relapse.cleared) == (at(203), at(210), at(420))


@pytest.mark.parametrize("reads", [np.nan, "its last value", -50, -999, 850])
@pytest.mark.parametrize("until", [360, 480])
def test_a_failed_probe_is_one_fault_and_does_not_hide_a_theft(reads, until):
    tank = IdleTank()
    tank.stock[320:] -= 12
    columns = tank.columns()
    columns["temperature"][240:until] = columns["temperature"][239] if isinstance(reads, str) else reads
    fault, theft = tank.run(columns)
    assert (fault.kind, fault.evidence[0].field) == ("sensor_fault", "temperature")
    assert fault.cleared is None if until == 480 else fault.cleared <= at(363)
    assert (theft.kind, theft.lost_m3) == ("sudden_loss", pytest.approx(12, rel=0.1))
    assert tank.ledger("judged_hours")[350] == tank.ledger("judged_hours")[260]


@pytest.mark.parametrize("meters", [True, False])
def test_a_wild_level_during_a_receipt_does_not_dull_the_balance(meters):
    tank = IdleTank(fields={})
    if not meters:
        tank.config["inventory"] |= {"received": None, "shipped": None}
    tank.transfer(100, 5, 300)
    tank.transfer(250, 5, 300)
    tank.stock[400:] -= 5
    tank.gauge_error[252] = 9999
    assert kinds(tank.run()) == ["sensor_fault", "sudden_loss"]


def test_a_gauge_that_stays_dead_is_not_revived_by_an_open_valve():
    tank = IdleTank()
    tank.config["inventory"] |= {"received": None, "shipped": None}
    tank.transfer(350, 4, -300)
    columns = tank.columns()
    columns["level"][300:] = 0
    (fault,) = tank.run(columns)
    assert (fault.kind, fault.cleared) == ("sensor_fault", None)


def test_the_probe_of_an_empty_tank_may_follow_the_weather():
    tank = IdleTank()
    tank.transfer(240, 8, -2000)
    tank.transfer(400, 8, 2000)
    tank.gauge_error[247:400] = 0
    tank.probe_error[247:400] += 6 * np.sin(np.arange(153) * np.pi / 6)
    assert tank.run() == []


def test_a_coefficient_in_another_unit_is_named_and_moves_no_stock():
    tank = IdleTank()
    tank.config["inventory"]["expansion"] = "expansion"
    tank.fields["expansion"] = np.full(480, 0.001)
    tank.fields["expansion"][300:320] = 1
    only_fault(tank.run(), "expansion")


@pytest.mark.parametrize("rows", [slice(300, 301), slice(300, None)])
def test_a_total_that_leaps_beyond_what_the_tank_holds_is_not_product(rows):
    tank = IdleTank()
    tank.fields["received"][rows] += 1e6
    assert tank.run() == []
    assert abs(tank.ledger("book_error_m3")[-1]) < 1


def test_a_meter_that_trembles_at_rest_costs_no_judged_time():
    tank = IdleTank()
    tank.fields["shipped"][:] = 5000 + 0.01 * (np.arange(480) % 2)
    assert tank.run() == []
    assert tank.ledger("judged_hours")[-1] == pytest.approx(2 * 479)


@pytest.mark.parametrize(("rows", "reads"), [(slice(20, 90), 0), (slice(0, 3), 3.4e38)])
def test_a_dead_gauge_in_the_warm_up_is_not_learned_as_noise(rows, reads):
    tank = IdleTank(fields={})
    tank.stock[300:] -= 5
    columns = tank.columns()
    columns["level"][rows] = reads
    assert kinds(tank.run(columns)) == ["sudden_loss"]
