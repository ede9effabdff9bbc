from monitor.alerts.incident import Incident
from monitor.alerts.links import link_notes
from monitor.clock import DAY, HOUR


def moved(asset, lost, onset=0):
    return Incident(
        asset, "sudden_loss" if lost > 0 else "gain", "high", onset, onset + HOUR, "", lost_m3=lost
    )


def test_a_loss_is_linked_to_the_gain_that_matches_best():
    loss, near, nearer = moved("A", 30), moved("B", -23), moved("C", -29, HOUR)
    notes = link_notes([loss, near, nearer])
    assert notes.keys() == {loss.id, nearer.id}
    assert "gain of 29.0 m³ in C" in notes[loss.id] and "loss of 30.0 m³ in A" in notes[nearer.id]


def test_another_amount_another_time_or_the_same_tank_is_no_match():
    assert link_notes([moved("A", 30), moved("B", -5), moved("C", -30, 2 * DAY), moved("A", -30)]) == {}
