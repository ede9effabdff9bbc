"""The realistic terminal, gauged as the monitor would gauge it."""

from dataclasses import fields, replace
from datetime import timedelta

import numpy as np
import pytest
from polars.testing import assert_frame_equal

from monitor.config.loader import load_site
from monitor.ingest.history import History
from monitor.ingest.readings import Readings
from monitor.inventory.stock import Gauging
from monitor.simulator.faults import PlannedFault
from monitor.simulator.realistic.design import CRUDE, DESIGNS, DIESEL, GASOLINE, TankDesign
from monitor.simulator.realistic.imperfections import Imperfections
from monitor.simulator.realistic.terminal import simulate_realistic
from monitor.simulator.traffic import Traffic

FLAWLESS = Imperfections.only()
ROOFED = TankDesign(CRUDE, 24, 16, floating_roof=True)
LYING = TankDesign(DIESEL, 3, 12, horizontal=True)
# Half a step of the gauge, and a little for the last digits of the probe and the meters.
ROUNDING_MM = 0.7


class Books:
    def __init__(self, terminal, folder, asset="T101"):
        site, readings = terminal.site_in(folder), terminal.readings()
        numbers = readings.numbers[readings.assets == asset]
        roles = {role: numbers[:, site.field_names.index(f)] for role, f in site.inventory_of(asset).items()}
        self.truth, self.stock = terminal.truth[asset], Gauging.of(site, asset).measure(roles)
        self.received, self.shipped = (roles[meter] - roles[meter][0] for meter in ("received", "shipped"))
        self.error = self.stock.standard - self.truth.stock[0] - self.received + self.shipped
        table = terminal.issued[asset]
        self.m3_per_mm = np.diff(table.volumes).max() / 10
        self.error_mm = self.error / self.m3_per_mm


@pytest.fixture
def books(tmp_path):
    def of(design, *imperfections, days=90, **options):
        only = Imperfections.only(*imperfections)
        return Books(simulate_realistic([design], days, imperfections=only, **options), tmp_path)

    return of


@pytest.mark.parametrize("minutes", [1, 120, 1440])
def test_without_imperfections_the_books_close_to_rounding(tmp_path, minutes):
    days, every = (20 if minutes == 1 else 365), timedelta(minutes=minutes)
    terminal = simulate_realistic([*DESIGNS, LYING], days, every, imperfections=FLAWLESS)
    for asset in terminal.truth:
        books = Books(terminal, tmp_path, asset)
        assert books.shipped[-1] + books.received[-1] > 50 * books.m3_per_mm
        # The smallest tank's meters count in steps of a third of a mm.
        assert abs(books.error_mm).max() < ROUNDING_MM + 0.01 / books.m3_per_mm


@pytest.mark.parametrize("name", [field.name for field in fields(Imperfections)])
def test_each_imperfection_alone_shows_in_the_books_and_stays_plausible(books, name):
    design = TankDesign(GASOLINE, 10, 10) if name == "evaporation" else ROOFED
    assert 1.5 * ROUNDING_MM < abs(books(design, name, days=180).error_mm).max() < 150


def test_the_tables_error_is_about_a_fifth_of_a_percent_and_repeats(books):
    terminal = simulate_realistic(60, 1)
    errors = [
        np.diff(terminal.truth[a].table.volumes) / np.diff(t.volumes) - 1 for a, t in terminal.issued.items()
    ]
    assert np.concatenate(errors).std() == pytest.approx(0.002, rel=0.2)
    tank = books(DESIGNS[0], "table")
    by_level = tank.error_mm[tank.stock.level.argsort()]
    assert abs(np.diff(by_level)).max() < np.ptp(by_level) / 2


def test_a_tilt_bends_a_horizontal_tanks_chart_and_only_shifts_an_upright_ones(books):
    lying, upright = (books(replace(design, tilt=0.01)) for design in (LYING, DESIGNS[0]))
    assert np.ptp(lying.error_mm) > 4
    assert np.ptp(upright.error_mm) < 3 * ROUNDING_MM
    assert upright.error_mm.mean() == pytest.approx(60, abs=2)


def test_water_settles_and_is_drained_without_loss_of_stock(tmp_path):
    terminal = simulate_realistic([ROOFED], 365, imperfections=Imperfections.only("water"))
    water, books = terminal.table["water_mm"], Books(terminal, tmp_path)
    assert water.diff().min() < -10 < 25 < water.min() < 45 < water.max() < 150
    assert abs(np.median(books.error_mm[-500:])) < 1


@pytest.mark.parametrize("name", ["layers", "drag"])
def test_what_a_transfer_stirs_up_fades_at_rest(books, name):
    tank = books(replace(ROOFED, traffic=Traffic(pauses=3)), name, days=365)
    days = np.arange(len(tank.error)) / 12
    stirred = np.any([(t.start < days) & (days < t.end + 5) for t in tank.truth.transfers], axis=0)
    assert abs(tank.error_mm[~stirred]).max() < 1 < 2 < abs(tank.error_mm[stirred]).max()


def test_rain_reads_as_oil_and_only_under_a_floating_roof(books):
    assert books(ROOFED, "rain").error_mm.min() > -ROUNDING_MM
    assert books(DESIGNS[0], "rain").error_mm.max() < ROUNDING_MM


def test_the_density_is_entered_hours_after_the_cargo_is_in():
    terminal = simulate_realistic([ROOFED], 120, timedelta(hours=1))
    entered = np.flatnonzero(np.diff(terminal.table["density_kg_m3"])) + 1
    ends = np.array([24 * t.end for t in terminal.truth["T101"].transfers if t.volume > 0])
    assert len(entered) > 3
    assert all(((hour - ends >= 4) & (hour - ends <= 37)).any() for hour in entered)


def test_the_truth_explains_the_drift_of_the_books(books):
    tank = books(TankDesign(GASOLINE, 10, 10), "meters", "evaporation", days=365)
    truth = tank.truth
    drift = truth.outlet_bias * tank.shipped - truth.inlet_bias * tank.received - truth.evaporated
    assert 0.0005 < truth.evaporated[-1] / tank.received[-1] < 0.004
    assert abs(tank.error - drift).max() < 0.2 * abs(drift).max()


def test_a_low_heel_lands_the_roof_and_the_books_close_on_either_side_of_its_critical_zone(books):
    tank = books(replace(ROOFED, traffic=Traffic(heel=0.02, pauses=0.2)), days=365)
    edge = np.isin(tank.stock.level, [1.6, 1.8])
    assert tank.stock.level.min() < 1.6
    assert abs(tank.error_mm[~tank.stock.critical & ~edge]).max() < ROUNDING_MM
    assert tank.error_mm[tank.stock.critical].max() > 10


def test_a_tank_may_stand(books):
    tank = books(replace(ROOFED, traffic=Traffic(pauses=np.inf)), "drag", "water", "layers", "density")
    assert (tank.received[-1], tank.shipped[-1], np.ptp(tank.truth.stock)) == (0, 0, 0)


@pytest.mark.parametrize("kind", ["slow_leak", "ingress", "theft", "crossover", "short_delivery"])
def test_the_books_are_short_by_what_was_planted(tmp_path, kind):
    terminal = simulate_realistic(2, 12, faults=[PlannedFault(kind, 0, 3.1)], imperfections=FLAWLESS)
    assert (terminal.planted[0].lost_m3 < 0) == (kind == "ingress")
    for planted in terminal.planted:
        assert abs(planted.lost_m3) > 5
        assert Books(terminal, tmp_path, planted.asset).error[-1] == pytest.approx(-planted.lost_m3, abs=0.2)


@pytest.mark.parametrize(
    ("kind", "meter"), [("inlet_meter_error", "received"), ("outlet_meter_error", "shipped")]
)
def test_a_meter_out_of_class_miscounts_while_its_fault_lasts(books, kind, meter):
    healthy = getattr(books(DESIGNS[0]), meter)
    faulty = getattr(books(DESIGNS[0], faults=[PlannedFault(kind, 0, 20, days=50)]), meter)
    passed = healthy[70 * 12] - healthy[20 * 12]
    assert passed > 500
    assert faulty[-1] - healthy[-1] == pytest.approx(-0.03 * passed, abs=0.02)


def test_faults_of_the_gauge_and_the_probe_leave_nothing_behind(books):
    kinds = ("gauge_error", "frozen_gauge", "dead_gauge", "dead_probe")
    faults = [PlannedFault(kind, 0, 5 * (n + 1), days=2) for n, kind in enumerate(kinds)]
    tank = books(DESIGNS[0], days=25, faults=faults)
    error, frozen, dead, unprobed = (slice(60 * n, 60 * n + 24) for n in (1, 2, 3, 4))
    assert tank.error_mm[error] == pytest.approx(-50, abs=1.5)
    assert np.ptp(tank.stock.level[frozen]) == 0 < np.ptp(tank.shipped[frozen])
    assert np.isnan(tank.error[dead]).all()
    assert not tank.stock.expansion[unprobed].any()
    assert abs(np.delete(tank.error_mm, np.r_[error, frozen, dead, unprobed])).max() < ROUNDING_MM


def test_it_is_the_same_terminal_however_often_and_however_long_it_is_read():
    gauge = replace(Imperfections(), noise=0, deadband=0, spikes=0)
    daily = simulate_realistic(4, 60, timedelta(days=1), imperfections=gauge).table
    often = simulate_realistic(6, 90, timedelta(minutes=10), imperfections=gauge).table
    assert_frame_equal(often.join(daily, ["time", "tank"], "semi"), daily, check_exact=True)
    assert not daily.equals(simulate_realistic(4, 60, timedelta(days=1), imperfections=gauge, seed=1).table)


@pytest.mark.parametrize("meters", [True, False])
def test_the_files_hold_the_same_readings_and_tables(tmp_path, meters):
    terminal = simulate_realistic(4, 3, faults=[PlannedFault("dead_probe", 1, 1)], meters=meters)
    file, config = terminal.write(tmp_path)
    site = load_site(config)
    read, direct = Readings.join(list(History(file, site))), terminal.readings()
    for name in ("times", "assets", "numbers"):
        np.testing.assert_array_equal(getattr(read, name), getattr(direct, name))
    for asset, issued in terminal.issued.items():
        np.testing.assert_array_equal(Gauging.of(site, asset).table.volumes, issued.volumes)
