"""A tank against its tickets: those in time, those that never come, and those that come late."""

import pytest

from monitor.clock import HOUR
from tests.engine.settlement.berth import DENSITY, Berth, day


def test_tickets_that_come_hours_late_raise_nothing():
    berth = Berth()
    assert berth.replay() == []
    assert berth.replayed.warnings() == []


def test_a_movement_without_a_ticket_is_pending_until_it_is_due():
    berth = Berth()
    berth.move("X", 30.02, "A", "Barge", 80)
    assert berth.replay(until=31.5) == []
    (found,) = berth.replay()
    assert (found.asset, found.kind, found.priority) == ("A", "transfer_mismatch", "high")
    assert found.lost_m3 == pytest.approx(80, abs=1)
    assert 36 * HOUR <= found.raised - day(30.02) <= 48 * HOUR


@pytest.mark.parametrize(("ends", "lost"), [(("A", "Barge"), -80), (("Ship", "A"), 80)])
def test_a_ticket_without_a_movement_is_found_and_named(ends, lost):
    berth = Berth()
    berth.post(Berth().move("X", 30.02, *ends, 80))
    (found,) = berth.replay()
    assert (found.asset, found.kind) == ("A", "transfer_mismatch")
    assert found.lost_m3 == pytest.approx(lost, abs=1)
    assert "ticket X" in found.message


@pytest.mark.parametrize("short", [10, 30, 150, 290])
def test_a_short_delivery_of_any_size_is_one_incident(short):
    berth = Berth()
    berth.post(berth.move("X", 30.02, "Ship", "A", 300, arrives=300 - short))
    (found,) = berth.replay()
    assert (found.asset, found.kind) == ("A", "transfer_mismatch")
    assert found.lost_m3 == pytest.approx(short, abs=1)


def test_a_theft_at_rest_waits_for_no_ticket_and_counts_once():
    berth = Berth()
    berth.lose("A", 30.02, 15)
    (found,) = berth.replay()
    assert (found.kind, found.lost_m3) == ("sudden_loss", pytest.approx(15, abs=1))
    assert found.raised - day(30.02) < 6 * HOUR


def test_a_theft_during_a_shipment_is_not_booked_as_part_of_it():
    berth = Berth()
    berth.lose("A", 28.1, 15)
    (found,) = berth.replay()
    assert (found.asset, found.priority, found.lost_m3) == ("A", "high", pytest.approx(15, abs=1))


def test_a_leak_that_both_balances_see_counts_once():
    berth = Berth()
    berth.lose("A", 29, 30, days=15)
    (found,) = berth.replay()
    assert (found.kind, found.lost_m3) == ("slow_loss", pytest.approx(30, rel=0.2))


def test_a_ticket_by_mass_counts_at_the_tanks_density():
    berth = Berth()
    berth.post(berth.move("X", 30.02, "Ship", "A", 300), volume_m3=None, mass_t=300 * DENSITY)
    assert berth.replay() == []


def test_a_transfer_is_checked_from_both_ends():
    berth = Berth()
    berth.post(berth.move("X", 30.02, "A", "B", 200, arrives=180))
    (found,) = berth.replay()
    assert (found.asset, found.lost_m3) == ("B", pytest.approx(20, abs=1))


@pytest.mark.parametrize("on", [32.5, 45], ids=["while open", "after it cleared"])
def test_a_late_ticket_withdraws_the_incident_with_its_amount(on):
    berth = Berth()
    berth.post(berth.move("X", 30.02, "A", "Barge", 80), on)
    (raised,) = berth.replay(until=32.4)
    (ended,) = berth.replay()
    assert (ended.id, ended.lost_m3, ended.lost_t) == (raised.id, None, None)
    assert raised.lost_m3 == pytest.approx(80, abs=1)
    assert ended.cleared <= day(on) + HOUR
    assert ended.message.startswith("Explained by ticket X")


def test_a_late_ticket_that_explains_a_part_leaves_the_rest():
    berth = Berth()
    berth.post(berth.move("X", 30.02, "A", "Barge", 80), 33, volume_m3=50)
    (raised,) = berth.replay(until=32.9)
    (rest,) = berth.replay()
    assert (rest.id, rest.lost_m3) == (raised.id, pytest.approx(30, abs=1))


def test_a_late_ticket_leaves_the_incident_of_another_movement():
    berth = Berth()
    berth.post(berth.move("X", 27.02, "A", "Barge", 80), 40)
    berth.move("Y", 33.02, "A", "Barge", 60)
    explained, standing = berth.replay()
    assert (explained.lost_m3, standing.lost_m3) == (None, pytest.approx(60, abs=1))


def test_cancelling_a_ticket_raises_the_movement_that_it_had_covered():
    berth = Berth()
    ticket = berth.move("X", 30.02, "A", "Barge", 80)
    berth.post(ticket)
    berth.post(ticket, 40, volume_m3=0)
    (found,) = berth.replay()
    assert found.lost_m3 == pytest.approx(80, abs=1)
    assert found.onset < day(30.2) < day(40) <= found.raised


def test_a_ticket_moved_to_the_right_tank_clears_both():
    berth = Berth()
    ticket = berth.move("X", 30.02, "A", "Barge", 80)
    berth.post(ticket, origin="B")
    berth.post(ticket, 34)
    before = {found.asset: round(found.lost_m3) for found in berth.replay(until=33.9)}
    assert before == {"A": 80, "B": -80}
    assert {found.asset: found.lost_m3 for found in berth.replay()} == {"A": None, "B": None}


def test_a_ticket_beyond_the_window_is_named_and_the_incident_stands():
    berth = Berth(movements={"posted": "posted", "window": "5d"})
    berth.post(berth.move("X", 30.02, "A", "Barge", 80), 45)
    (found,) = berth.replay()
    assert found.lost_m3 == pytest.approx(80, abs=1)
    assert berth.replayed.warnings() == ["X: posted too late to be judged; raise movements.window"]


@pytest.mark.parametrize("booked", [270, 250])
def test_a_receipt_that_is_over_does_not_make_up_for_a_shipment_that_is_over(booked):
    berth = Berth()
    berth.post(berth.move("X", 26.02, "Ship", "A", 300), volume_m3=booked)
    berth.post(berth.move("Y", 27.02, "A", "Barge", 100 + 0.9 * (300 - booked)), volume_m3=100)
    gain, loss = berth.replay()
    assert (gain.lost_m3, loss.lost_m3) == pytest.approx((booked - 300, 0.9 * (300 - booked)), abs=2)
    assert loss.priority == "high"


def test_tickets_that_stop_coming_do_not_cancel_out():
    berth = Berth()
    berth.papers = [one for one in berth.papers if one.start < day(25)]
    lost = [one.lost_m3 for one in berth.replay() if one.asset == "A"]
    assert max(lost) > 290 and min(lost) < -290


@pytest.mark.parametrize("comes", [True, False])
def test_a_mass_of_unknown_density_is_never_taken_as_matched(comes):
    berth = Berth()
    del berth.config["inventory"]["density"]
    berth.post((berth if comes else Berth()).move("X", 30.02, "Ship", "A", 300), volume_m3=None, mass_t=240)
    (found,) = berth.replay()
    assert "ticket X" in found.message and "give the ticket or the tank a density" in found.message


def test_a_withdrawal_names_only_the_tickets_of_its_time():
    berth = Berth()
    berth.post(berth.move("X", 27.02, "A", "Barge", 80), on=42)
    berth.post(berth.move("Y", 36.02, "A", "Barge", 60), on=42)
    assert [one.message.partition(".")[0] for one in berth.replay()] == [
        f"Explained by ticket {id}" for id in "XY"
    ]
