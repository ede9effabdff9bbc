"""What goes while an instrument is dead, or while the product is changed, is still missed."""

import numpy as np
import pytest

from tests.inventory.tanks import DESIGNS, EXPANSION, Tank, assert_one_loss, told

each_design = pytest.mark.parametrize("design", DESIGNS, ids=str)
each_failure = pytest.mark.parametrize(
    ("field", "reads"), [("temperature", np.nan), ("temperature", -999), ("level", np.nan), ("level", 99.999)]
)


def with_outage(tank, field, reads, start, end):
    columns = tank.columns()
    columns[field][tank.during(start, end)] = reads
    return tank.run(columns)


@each_design
@each_failure
@pytest.mark.parametrize("days", [1.5, 6])
def test_a_dead_instrument_is_one_fault_and_no_loss(design, field, reads, days):
    watched = with_outage(Tank(design), field, reads, 33.3, 33.3 + days)
    assert told(watched.claims) == []
    assert [(fault.evidence[0].field, bool(fault.cleared)) for fault in watched.faults] == [(field, True)]


@each_design
@each_failure
@pytest.mark.parametrize("mm", [25, 250])
def test_what_seeps_away_during_an_outage_at_rest_is_raised_by_a_day_after_it(design, field, reads, mm):
    tank = Tank(design)
    start = tank.rest_after(33) - 0.75
    tank.steal(start + 0.1, tank.mm(mm), minutes=1800)
    watched = with_outage(tank, field, reads, start, start + 1.5)
    assert_one_loss(watched.claims, start, tank.mm(mm), within=2.5, rel=0.25)


@each_design
@each_failure
def test_a_theft_in_an_outage_that_spans_transfers_is_raised_by_a_day_after_it(design, field, reads):
    tank = Tank(design)
    tank.steal(day := tank.rest_after(30), tank.mm(90))
    watched = with_outage(tank, field, reads, 29.5, 39)
    assert_one_loss(watched.claims, day, tank.mm(90), within=40 - day, rel=0.25)


@each_design
@pytest.mark.parametrize("mm", [0, 30, 400])
@pytest.mark.parametrize(("density", "expansion"), [(0.87, EXPANSION), (0.74, 0.00125), (0.95, 0.0007)])
def test_retyped_settings_raise_no_loss_and_hide_none_in_the_same_step(design, mm, density, expansion):
    tank = Tank(design)
    row = tank.row(tank.rest_after(33))
    tank.steal(day := tank.day[row] - 0.005, tank.mm(mm))
    columns = tank.columns() | {"expansion": np.full(len(tank.day), EXPANSION)}
    columns["density"][row:], columns["expansion"][row:] = density, expansion
    # The level does not move when the settings do, but from then on it swells as the new product does.
    warmed = tank.temperature[row:] - tank.temperature[row]
    columns["level"][row:] = (columns["level"][row:] * (1 + (expansion - EXPANSION) * warmed)).round(3)
    claims = tank.run(columns).claims
    if mm:
        assert_one_loss(claims, day, tank.mm(mm))
    else:
        assert told(claims) == []


@each_design
@pytest.mark.parametrize("mm", [0, 30, 400])
def test_a_retyped_density_hides_no_loss_where_it_sets_the_temperature_correction(design, mm):
    tank = Tank(design, liquid="refined", expansion=None)
    row = tank.row(tank.rest_after(33))
    tank.steal(day := tank.day[row] - 0.005, tank.mm(mm))
    columns = tank.columns()
    columns["density"][:row], columns["density"][row:] = 0.825, 0.79
    claims = tank.run(columns).claims
    if mm:
        assert_one_loss(claims, day, tank.mm(mm))
    else:
        assert told(claims) == []
