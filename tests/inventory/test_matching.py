"""Movements against their tickets, on stocks that are written out by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from benchmarks.movements import DISAGREE, listed
from monitor.clock import DAY, HOUR
from monitor.ingest.tickets.ticket import Ticket
from monitor.inventory.ledger import Unjudged, blank_ledger
from monitor.inventory.matching.gauged import Gauged
from monitor.inventory.matching.movements import movements_of
from monitor.inventory.matching.parties import totals_by_party
from monitor.simulator.faults import PlannedFault
from monitor.simulator.realistic.depot.site import simulate_depot
from tests.ingest.making import site_of

SITE = site_of(inventory={"level": "level", "area": 100}, movements={"due": "36h"})
LATER = 1000 * DAY


def gauged(flows, hours=100, noise=0.2, stuck=(), valves=True):
    """Hourly readings. `flows` has what moved, by the hour in which it did."""
    steps = np.zeros(hours)
    steps[[hour + 1 for hour in flows]] = list(flows.values())
    ledger = blank_ledger(hours)
    ledger["stock_m3"], ledger["book_noise_m3"], ledger["density"] = 1000 + steps.cumsum(), noise, 0.8
    ledger["received_m3"], ledger["shipped_m3"] = steps.clip(0).cumsum(), (-steps).clip(0).cumsum()
    ledger["inferred_m3"], ledger["unconfirmed_m3"] = np.abs(steps).cumsum(), 0
    for total in ("received_m3", "shipped_m3", "inferred_m3"):
        ledger[total] *= valves
    ledger[list(stuck)] = blank_ledger(len(stuck))
    ledger["unjudged"][list(stuck)] = Unjudged.GAUGE_FAULT
    return Gauged.of([(HOUR * np.arange(hours), ledger)])


def ticket(hour, volume, party="Ship", place="T1"):
    ends = (party, place) if volume > 0 else (place, party)
    return Ticket(f"N{hour}", hour * HOUR + HOUR // 3, hour * HOUR + 2 * HOUR // 3, *ends, abs(volume))


def of_tank(tank, *tickets, now=LATER):
    return movements_of(SITE, "T1", {"T1": tank}, tickets, now)


@pytest.mark.parametrize(
    ("gauge", "paper", "state"),
    [
        (200, 200, "matched"),
        (198, 200, "matched"),
        (197.5, 200, "out_of_tolerance"),
        (203, 200, "out_of_tolerance"),
        (-30, -30.5, "matched"),
        (-30, -27, "out_of_tolerance"),
        (30, -30, "undocumented"),
    ],
)
def test_a_movement_has_both_figures_and_their_difference(gauge, paper, state):
    [found] = of_tank(gauged({50: gauge}), ticket(50, paper))
    assert (found.state, found.start, found.end, found.tickets) == (state, 50 * HOUR, 51 * HOUR, ["N50"])
    assert (found.gauge_m3, found.ticket_m3, found.difference_m3) == approx((gauge, paper, gauge - paper))
    assert found.tolerance_m3 == approx(4 * math.hypot(0.2, 0.2) + 0.005 * abs(paper))


@pytest.mark.parametrize(("now", "state"), [(87 * HOUR, "pending"), (87 * HOUR + 1, "undocumented")])
def test_a_movement_without_a_ticket_is_pending_until_it_is_due(now, state):
    [found] = of_tank(gauged({50: -30}), now=now)
    assert (found.state, found.gauge_m3, found.due) == (state, -30, 87 * HOUR)
    assert math.isnan(found.difference_m3)


def test_a_truck_that_no_valve_showed_is_listed():
    found = of_tank(gauged({50: -30, 70: -0.5}, valves=False))
    assert [(one.state, one.gauge_m3) for one in found] == [("undocumented", -30)]


def test_a_ticket_without_a_movement_is_listed():
    [found] = of_tank(gauged({}), ticket(50, -30))
    assert (found.state, found.difference_m3) == ("out_of_tolerance", 30)
    assert found.reason == "the gauge shows no movement"


def test_two_trucks_with_one_ticket_wait_for_the_other():
    tank = gauged({50: -60})
    assert [one.state for one in of_tank(tank, ticket(50, -30), now=60 * HOUR)] == ["pending"]
    assert [one.difference_m3 for one in of_tank(tank, ticket(50, -30))] == [-30]
    [both] = of_tank(tank, ticket(50, -30), replace(ticket(50, -30, "Other"), id="M"))
    assert (both.state, both.parties, both.is_shared) == ("matched", ["Other", "Ship"], True)


def test_a_ticket_that_is_an_hour_off_still_finds_its_movement():
    assert [(one.state, one.gauge_m3) for one in of_tank(gauged({50: -30}), ticket(51, -30))] == [
        ("matched", -30)
    ]


def test_a_mass_is_turned_into_a_volume_by_the_tanks_density():
    [found] = of_tank(gauged({50: 200}), replace(ticket(50, 1), volume_m3=None, mass_t=160))
    assert (found.state, found.ticket_m3) == ("matched", approx(200))


def test_a_racks_ticket_is_checked_against_all_its_tanks():
    tanks = {"T1": gauged({50: -10}), "T2": gauged({50: -20})}
    [found] = movements_of(SITE, "RACK", tanks, [ticket(50, -30, place="RACK")], LATER)
    assert (found.asset, found.tanks, found.state, found.gauge_m3) == ("RACK", ["T1", "T2"], "matched", -30)


def test_a_transfer_within_a_group_is_checked_at_both_ends():
    tanks = {"T1": gauged({50: -100}), "T2": gauged({50: 90})}
    found = movements_of(SITE, "RACK", tanks, [ticket(50, -100, "T2")], LATER)
    assert [(one.asset, one.state, one.difference_m3) for one in found] == [
        ("T1", "matched", 0),
        ("T2", "out_of_tolerance", -10),
    ]


@pytest.mark.parametrize(("paper", "state"), [(-30, "matched"), (-20, "unknown")])
def test_a_difference_across_a_stuck_gauge_is_blamed_on_nobody(paper, state):
    assert [one.state for one in of_tank(gauged({50: -30}, stuck=[50, 51]), ticket(50, paper))] == [state]


@pytest.mark.parametrize(
    ("hour", "now", "state"), [(-5, LATER, "unknown"), (105, 106 * HOUR, "pending"), (105, LATER, "unknown")]
)
def test_a_ticket_beyond_the_readings_never_passes(hour, now, state):
    [found] = of_tank(gauged({}), ticket(hour, -30), now=now)
    assert (found.state, math.isnan(found.gauge_m3)) == (state, True)


def test_a_wild_reading_is_no_pair_of_movements():
    assert not of_tank(gauged({50: 20, 51: -19.5}))


def test_a_balance_that_took_trucks_for_noise_hides_no_truck():
    assert [one.state for one in of_tank(gauged({50: -30}, noise=70))] == ["undocumented"]


def test_a_rack_that_never_rests_is_cut_into_days_that_add_up():
    hours = range(10, 250)
    tickets = [replace(ticket(hour, -3), end=(hour + 1) * HOUR) for hour in hours]
    found = of_tank(gauged(dict.fromkeys(hours, -3), hours=300), *tickets)
    assert max(one.end - one.start for one in found) <= 2 * DAY
    assert {one.state for one in found} == {"matched"}
    assert sum(one.gauge_m3 for one in found) == approx(-720) == sum(one.ticket_m3 for one in found)


def deliveries(shares, table_error=0.0, each=12):
    """The parties deliver 500 m³ in turn, and each one's cargoes are out by its share."""
    rng, parties = np.random.default_rng(0), list(shares) * each
    flows = {
        5 + 5 * n: 500 * (1 + shares[party] + table_error) + rng.normal(0, 0.2)
        for n, party in enumerate(parties)
    }
    tickets = [ticket(hour, 500, party) for hour, party in zip(flows, parties, strict=True)]
    return of_tank(gauged(flows, hours=max(flows) + 5), *tickets)


@pytest.mark.parametrize("table_error", [0, 0.003, -0.0015])
def test_a_carrier_that_is_always_a_little_short_stands_out_whatever_the_table(table_error):
    found = deliveries({"Fair": 0, "Short": -0.003, "Just": 0}, table_error)
    assert {one.state for one in found} == {"matched"}
    short, *others = totals_by_party(found)
    assert (short.party, short.direction, short.movements, short.quantity_m3) == ("Short", "in", 12, 6000)
    assert (short.percent, short.excess_percent) == approx((100 * table_error - 0.3, -0.3), abs=0.04)
    assert [total.stands_out for total in (short, *others)] == [True, False, False]


@pytest.mark.parametrize(
    ("shares", "standing_out"),
    [
        ({"Only": -0.003}, ["Only"]),
        ({"Only": -0.002}, []),
        ({"Fair": 0, "Short": -0.003}, ["Short"]),
        ({"Fair": 0, "Over": 0.003}, ["Over"]),
        ({"One": -0.003, "Two": -0.003}, []),
    ],
)
def test_who_stands_out_among_few(shares, standing_out):
    assert [total.party for total in totals_by_party(deliveries(shares)) if total.stands_out] == standing_out


def test_the_standard_error_is_that_of_the_mean_where_cargoes_are_alike():
    found = deliveries({"Only": 0})
    [total], differences = totals_by_party(found), [one.difference_m3 for one in found]
    assert total.difference_m3 == approx(sum(differences))
    assert total.standard_error_m3 == approx(np.std(differences, ddof=1) * math.sqrt(12))


def test_on_the_simulated_depot_the_planted_faults_disagree_and_little_else():
    faults = [
        PlannedFault("short_delivery", 3, 20, 0.03),
        PlannedFault("unbooked_truck", 2, 25, 30),
        PlannedFault("phantom_ticket", 0, 30, 30),
    ]
    depot = simulate_depot(days=45, faults=faults)
    found = listed(depot)
    flagged = [one for one in found if one.state in DISAGREE]
    for fault in depot.planted:
        [own] = [one for one in flagged if fault.asset in one.tanks and one.start <= fault.start <= one.end]
        assert own.gauge_m3 - np.nan_to_num(own.ticket_m3) == approx(-fault.lost_m3, abs=own.tolerance_m3)
    assert len(flagged) < len(faults) + 0.02 * len(found)
