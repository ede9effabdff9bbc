"""What is learned of a tank is near the truth. Beyond its bound it is a finding that names the instrument."""

import numpy as np
import pytest

from tests.inventory.realistic import watch_realistic
from tests.inventory.tanks import DESIGNS, Tank, told

each_design = pytest.mark.parametrize("design", [design.but(days=130) for design in DESIGNS[:3]], ids=str)


def with_dent(tank, error):
    """Between 6 and 8 m the tank truly holds this fraction more than its area says."""
    levels = np.array([0, 6, 8, 14])
    volumes = tank.design.area * (levels + error * np.array([0, 0, 2, 2]))
    tank.gauge_error += np.interp(tank.stock, volumes, levels) - tank.stock / tank.design.area


def band_at(learned, level):
    return next(band for band in learned.table if band.low_m <= level < band.high_m)


@each_design
@pytest.mark.parametrize(("received", "shipped"), [(0.003, 0), (0, -0.004), (-0.002, 0.002)])
def test_meters_within_their_class_are_learned_and_expected(design, received, shipped):
    tank = Tank(design)
    tank.miscount("received", received)
    tank.miscount("shipped", shipped)
    watched = tank.run()
    assert told(watched.claims + watched.faults) == []
    meters = watched.learned().meters
    # What both meters share cannot be told from the table's error, but their difference can.
    assert meters["received"].value - meters["shipped"].value == pytest.approx(received - shipped, abs=0.001)
    assert meters["received"].value == pytest.approx(received, abs=3 * meters["received"].error)
    assert meters["shipped"].value == pytest.approx(shipped, abs=3 * meters["shipped"].error)
    expected, error = (watched.ledger[name] for name in ("expected_error_m3", "book_error_m3"))
    learned = tank.row(tank.rest_after(55))
    assert expected[-1] - expected[learned] == pytest.approx(error[-1] - error[learned], rel=0.25)


@each_design
@pytest.mark.parametrize("error", [-0.005, 0.005])
def test_a_small_error_of_the_table_is_learned_at_its_level(design, error):
    tank = Tank(design.but(parcel=2.2))
    with_dent(tank, error)
    watched = tank.run()
    assert told(watched.claims + watched.faults) == []
    dented, sound = (band_at(watched.learned(), level).estimate.value for level in (7, 4.8))
    assert dented - sound == pytest.approx(error, rel=0.5)


@each_design
@pytest.mark.parametrize("error", [-0.04, 0.04])
def test_a_table_beyond_its_bound_is_named_and_no_meter_is(design, error):
    tank = Tank(design.but(parcel=2.2))
    with_dent(tank, error)
    watched = tank.run()
    assert [item.evidence[0].field for item in watched.faults] == ["capacity table"], told(watched.incidents)
    assert ("more" if error > 0 else "less") in watched.faults[0].message
    assert told(watched.standing) == []


@each_design
@pytest.mark.parametrize("a_year", [0, 0.015])
def test_evaporation_is_learned_and_shown_in_the_books(design, a_year):
    tank = Tank(design.but(parcel=0, days=200))
    daily = a_year * tank.stock[0] / 365
    lost = tank.leak(0, daily)
    watched = tank.run()
    assert told(watched.claims + watched.faults) == []
    evaporation = watched.learned().evaporation
    assert evaporation.value == pytest.approx(daily, abs=min(3 * evaporation.error, evaporation.bound / 4))
    assert watched.ledger["expected_error_m3"][-1] == pytest.approx(-lost, abs=0.2 * lost + tank.mm(3))


@each_design
@pytest.mark.parametrize("a_year", [0.1, 0.25])
@pytest.mark.parametrize("working", [True, False])
def test_more_than_can_evaporate_is_a_loss_even_from_the_first_day(design, a_year, working):
    tank = Tank(design if working else design.but(parcel=0))
    tank.leak(0, a_year * tank.stock[0] / 365)
    watched = tank.run()
    assert [(item.kind, item.cleared) for item in watched.claims] == [("slow_loss", None)], told(
        watched.claims
    )


@each_design
def test_a_leak_that_grows_from_nothing_is_not_learned_as_evaporation(design):
    tank = Tank(design)
    # By the end it is 6 mm a day.
    tank.stock -= tank.mm(6) * np.maximum(tank.day - 20, 0) ** 2 / (2 * 110)
    watched = tank.run()
    assert [item for item in watched.of("slow_loss") if not item.cleared], told(watched.claims)
    evaporation = watched.learned().evaporation
    assert evaporation.value <= evaporation.bound + 2 * evaporation.error


@pytest.fixture(scope="module")
def half_a_year(tmp_path_factory):
    terminal, watched = watch_realistic(tmp_path_factory.mktemp("tables"), 12, days=180, seed=11)
    return [
        (watched.learned(asset), truth, terminal.issued[asset]) for asset, truth in terminal.truth.items()
    ]


def misses_within_their_errors(estimates, truths):
    misses = np.array([estimate.value for estimate in estimates]) - truths
    scores = misses / [estimate.error for estimate in estimates]
    assert np.mean(abs(scores) < 2) >= 0.8 and max(abs(scores)) < 4.5, scores.round(1)
    return misses


def test_the_meters_of_realistic_tanks_are_learned(half_a_year):
    estimates = [learned.meters[meter] for learned, *_ in half_a_year for meter in ("received", "shipped")]
    truths = np.array([(truth.inlet_bias, truth.outlet_bias) for _, truth, _ in half_a_year])
    # Biases of 0.1% cannot be told from the vapour that a receipt drives out, so ask only for honest errors.
    misses_within_their_errors(estimates, truths.ravel())


def test_the_tables_of_realistic_tanks_are_learned(half_a_year):
    estimates, truths = [], []
    for learned, truth, issued in half_a_year:
        for band in learned.table:
            if truth.stock.min() < band.low_m3 and band.high_m3 < truth.stock.max():
                levels = np.array([band.low_m, band.high_m])
                estimates.append(band.estimate)
                truths.append(np.ptp(truth.table.volume(levels)) / np.ptp(issued.volume(levels)) - 1)
    assert np.linalg.norm(misses_within_their_errors(estimates, truths)) < 0.85 * np.linalg.norm(truths)


def test_the_evaporation_of_realistic_tanks_is_learned(half_a_year):
    for learned, truth, _ in half_a_year:
        evaporation = learned.evaporation
        assert evaporation.value == pytest.approx(truth.evaporated[-1] / 180, abs=3 * evaporation.error)
        assert evaporation.error < evaporation.bound / 2
