import numpy as np
import pytest

from monitor.clock import DAY
from monitor.config.site import Site
from monitor.engine.fleet import Fleet
from tests.engine.running import IdleTank, at, incidents_of, kinds, readings_of


def test_a_retyped_density_is_a_setting_change_until_it_is_put_back():
    tank = IdleTank()
    tank.fields["density"][300:320] = 0.81
    (change,) = tank.run()
    assert (change.kind, change.raised, change.cleared) == ("setting_change", at(300), at(320))
    assert "density changed from 0.8 t/m³ to 0.81 t/m³" in change.message


def test_a_lasting_change_is_adopted_after_the_stated_time():
    tank = IdleTank(model={"adopt_after": "3d"})
    tank.fields["density"][300:] = 0.81
    (change,) = tank.run()
    assert change.cleared == at(300) + 3 * DAY


def test_single_precision_is_no_change():
    tank = IdleTank()
    tank.fields["density"][300:] = np.float32(0.8)
    assert tank.run() == []


def test_an_operator_can_accept_a_change_but_not_a_loss():
    tank = IdleTank()
    tank.fields["density"][400:] = 0.81
    tank.stock[478:] -= 5
    change, loss = tank.run()
    assert tank.fleet.accept("A", loss.id) == []
    assert [(c.state, c.incident.id) for c in tank.fleet.accept("A", change.id)] == [("cleared", change.id)]
    assert tank.fleet.status("A").open == (loss,)


def test_either_valve_may_open_but_not_both():
    tank = IdleTank()
    tank.transfer(200, 3, 300)
    tank.transfer(250, 3, -300)
    tank.fields["inlet"][300:303] = tank.fields["outlet"][300:303] = 1
    (state,) = tank.run()
    assert (state.kind, state.raised, state.cleared) == ("unusual_state", at(300), at(303))


@pytest.mark.parametrize(("last", "expected"), [("idle", []), ("tripped", ["unusual_state"])])
def test_a_state_in_words_is_unusual_only_when_new(last, expected):
    site = Site.model_validate({"instances": {"pump": {"kind": "state", "fields": ["mode"]}}})
    modes = ["run"] * 10 + ["idle"] * 10
    incidents = incidents_of(Fleet(site).process(readings_of(site, {"mode": [*modes * 10, "run", last]})))
    assert kinds(incidents) == expected
    assert all("mode is tripped" in incident.message for incident in incidents)


def test_an_outlet_that_is_always_left_open_is_not_unusual_at_each_receipt():
    tank = IdleTank()
    tank.fields["outlet"][:] = 1
    tank.transfer(300, 4, 300)
    assert tank.run() == []


def test_one_valve_may_serve_as_inlet_and_outlet():
    tank = IdleTank()
    tank.config["inventory"]["outlet"] = "inlet"
    tank.transfer(300, 4, 300)
    assert tank.run() == []
