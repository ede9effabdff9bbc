"""The simulated depot: its tickets against its true stock."""

from collections import Counter
from datetime import timedelta

import numpy as np
import pytest

from monitor.clock import DAY, HOUR, from_datetime
from monitor.ingest.tickets.ticket import in_force
from monitor.simulator.faults import PlannedFault
from monitor.simulator.realistic.depot.layout import SHORT_CARRIER
from monitor.simulator.realistic.depot.paperwork import Paperwork
from monitor.simulator.realistic.depot.site import simulate_depot
from monitor.simulator.realistic.terminal import simulate_realistic
from monitor.simulator.recording import START

FLAWLESS = Paperwork(0, 0, 0, 0)
FIRST = from_datetime(START)


@pytest.fixture(scope="module")
def year():
    return simulate_depot(days=365)


def unexplained(depot, pool, reading):
    """The pool's true stock less its book stock, but for evaporation and the short carrier."""
    tanks = depot.config["groups"].get(pool, [pool])
    truths, names = [depot.truth[tank] for tank in tanks], {pool, *tanks}
    error = sum(truth.stock[reading] + truth.evaporated[reading] - truth.stock[0] for truth in truths)
    for ticket in in_force(depot.tickets):
        done = np.clip((FIRST + 2 * HOUR * reading - ticket.start) / (ticket.end - ticket.start), 0, 1)
        arrived = (ticket.destination in names) * (0.997 if ticket.origin == SHORT_CARRIER else 1)
        error -= done * ticket.volume_m3 * (arrived - (ticket.origin in names))
    return error


def test_flawless_tickets_close_the_books_of_every_pool():
    depot = simulate_depot(days=90, paperwork=FLAWLESS)
    for pool in ("RACK1", "T203", "T204", "T205", "T206"):
        # Times are written to the minute, which shows while something moves.
        errors = np.abs([unexplained(depot, pool, reading) for reading in range(0, 12 * 87, 37)])
        assert np.median(errors) < 0.02
        assert errors.max() < 3


@pytest.mark.parametrize(
    ("kind", "tank", "pool"),
    [
        ("unbooked_truck", 1, "RACK1"),
        ("phantom_ticket", 2, "T203"),
        ("short_delivery", 2, "T203"),
        ("short_delivery", 4, "T205"),
        ("theft", 0, "RACK1"),
        ("slow_leak", 5, "T206"),
    ],
)
def test_the_books_are_short_by_what_was_planted(kind, tank, pool):
    fault = PlannedFault(kind, tank, 3.4, days=4 if kind == "slow_leak" else None)
    depot = simulate_depot(days=14, faults=[fault], paperwork=FLAWLESS)
    (planted,) = depot.planted
    assert abs(planted.lost_m3) > 5
    assert (planted.group or planted.asset) == pool
    errors = [unexplained(depot, pool, reading) for reading in range(100, 140, 4)]
    assert np.median(errors) == pytest.approx(-planted.lost_m3, abs=0.02)


def test_a_meter_out_of_class_shows_in_its_tickets_alone():
    healthy = simulate_depot(days=10, paperwork=FLAWLESS)
    faulty = simulate_depot(days=10, paperwork=FLAWLESS, faults=[PlannedFault("outlet_meter_error", 2, 0)])
    assert faulty.table.equals(healthy.table)
    pairs = zip(healthy.tickets, faulty.tickets, strict=True)
    ratios = {(a.origin == "T203", round(b.volume_m3 / a.volume_m3, 3)) for a, b in pairs}
    assert ratios == {(True, 0.97), (False, 1)}


def test_tanks_neither_run_dry_nor_over_and_do_one_thing_at_a_time(year):
    assert min(Counter(movement.mode for movement in year.movements).values()) > 20
    for asset, truth in year.truth.items():
        filled = truth.stock / year.issued[asset].capacity
        assert 0.15 < filled.min() < filled.max() < 0.8
        assert (np.diff(np.ravel([(t.start, t.end) for t in truth.transfers])) > 0).all()


def test_a_shared_racks_tickets_name_only_the_group(year):
    assert {m.origin for m in year.movements if m.mode == "truck"} == {0, 1, 2}
    assert {t.origin for t in year.tickets if t.id.startswith("TR")} == {"RACK1", "T203"}
    assert not {"received_m3", "shipped_m3"} & set(year.table.columns)


def test_tickets_are_a_little_off_in_quantity_and_in_time(year):
    tickets = sorted(in_force(year.tickets), key=lambda ticket: ticket.id[3:])
    pairs = list(zip(year.movements[:5000], tickets, strict=False))
    for mode, bias in year.biases.items():
        errors = [t.volume_m3 / m.volume - 1 for m, t in pairs if m.mode == mode]
        assert np.mean(errors) == pytest.approx(bias, abs=3e-4)
    minutes = np.abs([(t.start - FIRST) / DAY - m.start for m, t in pairs]) * 1440
    assert 2 < minutes.mean() < minutes.max() < 13


def test_only_the_slips_are_posted_after_they_are_due(year):
    overdue = {t.id for t in year.tickets if t.posted - t.end > 36 * HOUR}
    slips = [slip for slip in year.slips if slip.ticket.posted <= year.tickets[-1].posted]
    assert overdue == {slip.ticket.id for slip in slips}
    versions = Counter(ticket.id for ticket in year.tickets)
    assert {(slip.kind, versions[slip.ticket.id]) for slip in slips} == {("late", 1), ("mistyped", 2)}
    assert min(t.posted - t.end for t in year.tickets) >= HOUR


def test_it_is_the_same_depot_however_often_and_however_long_it_is_read(year):
    short = simulate_depot(days=30, every=timedelta(minutes=10))
    assert len(short.tickets) > 400
    assert short.tickets == year.tickets[: len(short.tickets)]
    assert simulate_depot(days=30, seed=1).tickets[:9] != short.tickets[:9]


def test_faults_that_cannot_be_planted_are_refused():
    with pytest.raises(ValueError, match="needs tickets"):
        simulate_realistic(1, 3, faults=[PlannedFault("unbooked_truck", 0, 1)])
    with pytest.raises(ValueError, match="another fault holds"):
        simulate_depot(faults=[PlannedFault("short_delivery", 0, 1), PlannedFault("unbooked_truck", 0, 1.1)])
