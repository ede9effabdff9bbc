"""Tanks behind one rack, whose tickets may name only the rack."""

import pytest

from tests.engine.settlement.berth import Berth, day


@pytest.fixture
def rack():
    return Berth(groups={"RACK": ["A", "B"]})


def test_a_ticket_of_the_rack_covers_either_tank_and_a_transfer_within_needs_none(rack):
    rack.post(rack.move("X", 27.02, "A", "Truck", 40), origin="RACK")
    rack.post(rack.move("Y", 30.02, "B", "Truck", 40), origin="RACK")
    rack.move("Z", 33.02, "A", "B", 100)
    assert rack.replay() == []


@pytest.mark.parametrize("tank", "AB")
def test_the_alert_names_the_only_tank_that_moved(rack, tank):
    rack.post(rack.move("X", 30.02, tank, "Truck", 70), origin="RACK", volume_m3=40)
    (found,) = rack.replay()
    assert (found.asset, found.lost_m3) == (tank, pytest.approx(30, abs=1))


def test_the_alert_names_the_group_when_both_moved(rack):
    rack.move("X", 30.02, "A", "Truck", 50)
    rack.post(rack.move("X", 30.02, "B", "Truck", 50), origin="RACK", volume_m3=70)
    (found,) = rack.replay()
    assert (found.asset, found.lost_m3) == ("RACK", pytest.approx(30, abs=1))
    assert "Nothing shows in which of A, B" in found.message


def test_a_stuck_gauge_is_named_and_is_no_loss(rack):
    rack.stuck["B"] = (31, 33)
    (found,) = rack.replay()
    assert (found.asset, found.kind, found.lost_m3) == ("B", "sensor_fault", None)


def test_a_group_that_lacks_a_tank_says_so_and_its_books_close_across_the_gap(rack):
    rack.unread["B"] = (26, 36)
    rack.move("X", 30.02, "A", "Truck", 40)
    lapse, loss = (found for found in rack.replay() if found.kind != "silence")
    assert (lapse.asset, lapse.kind) == ("RACK", "sensor_fault")
    assert "has not been judged against its tickets" in lapse.message
    assert lapse.raised < day(32) < lapse.cleared
    assert loss.lost_m3 == pytest.approx(40, abs=2)


def test_a_member_that_never_reports_is_not_passed_over(rack):
    rack.unread["B"] = (-1, 51)
    (lapse,) = rack.replay()
    assert (lapse.asset, lapse.kind, lapse.cleared) == ("RACK", "sensor_fault", None)
    assert any(warning.startswith("RACK: too few readings") for warning in rack.replayed.warnings())


def test_a_member_whose_readings_begin_late_leaves_a_lapse_on_record(rack):
    rack.unread["B"] = (-1, 25)
    (lapse,) = rack.replay()
    assert (lapse.asset, lapse.kind) == ("RACK", "sensor_fault")
    assert lapse.onset < day(1) and lapse.cleared > day(25)
