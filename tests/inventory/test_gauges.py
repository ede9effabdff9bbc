import numpy as np
import pytest

from tests.core.running import IdleTank, at, kinds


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
    only_fault(tank.run(), "level")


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
