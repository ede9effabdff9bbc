import numpy as np
import pytest

from connectors.errors import UserError
from monitor.config.display import UnitSettings
from monitor.config.loader import load_site
from monitor.config.units import read_quantity, to_metric
from monitor.ingest.history import History
from monitor.ingest.readings import Readings

TABLE = "table: {path: t.csv, level_unit: mm, volume_unit: m3}"
SPHERE = "shape: {type: sphere, diameter: 9}"


@pytest.fixture
def load(tmp_path):
    def load(text):
        bag = "readings: {time: time}\ninstances: {live: {kind: measurement, fields: [h]}}\n"
        (tmp_path / "site.yaml").write_text(bag + text, encoding="utf-8")
        return load_site(tmp_path / "site.yaml")

    return load


@pytest.mark.parametrize(
    ("keys", "remedy"),
    [
        ("level: h, ullage: u, area: 5", "level and ullage say the same thing"),
        (f"level: h, area: 5, {TABLE}", "table and area"),
        (f"level: h, {SPHERE}, {TABLE}", "table and shape"),
        (f"level: h, volume: v, {TABLE}", "table and volume"),
        ("volume: v, density: d, liquid: crude, expansion: 0.001", "liquid and expansion"),
        ("volume: v, liquid: crude", "liquid needs density"),
        ("volume: v, liquid: lubricating, density: 0.7", "800.9 to 1163.5"),
        ("volume: v, water: w", "set water to null"),
        ("ullage: h, area: 5", "ullage needs gauge_height"),
        ("ullage: h, area: 5, gauge_height: 14200", "less than or equal to 200"),
        ("ullage: h, area: 5, gauge_height: 14 kg", "write a length"),
        (TABLE, "the stock is unknown"),
        ("level: h, table: {path: t, level_unit: m, volume_unit: L, index: ullage}", "needs gauge_height"),
        (f"level: h, {SPHERE}, shell: steel", "upright tanks only"),
        ("level: h, shape: {type: horizontal, diameter: 2}", "needs length"),
        ("level: h, shape: {type: sphere, diameter: 2, height: 3}", "has no height"),
        ("level: h, area: 5, roof: {rests: 1, floats: 2, weight: 9}", "roof needs density"),
        ("level: h, area: 5, density: d, roof: {rests: 2, floats: 1, weight: 9}", "rests below"),
        ("level: h, area: 5, density: d, roof: {rests: 1, floats: 2}", "give the roof's weight"),
        ("volume: v, reference: 60 degC", "'15 degC', '20 degC' or '60 degF'"),
    ],
)
def test_keys_that_do_not_go_together(load, keys, remedy):
    with pytest.raises(UserError, match=f"site.yaml:3: inventory.*{remedy}"):
        load(f"inventory: {{{keys}}}")


def test_a_field_in_the_wrong_kind_of_unit(load):
    with pytest.raises(UserError, match="no unit for water"):
        load("inventory: {level: h, area: 5, water: w}\nfields: {w: {unit: L}}")


def test_an_assets_way_takes_the_place_of_the_sites(load):
    site = load(
        "inventory: {level: h, area: 5, density: d, expansion: 0.001, ambient: air, reference: 60°F}\n"
        "assets:\n A:\n"
        f"  inventory: {{ullage: u, gauge_height: 46ft 6in, {TABLE}, liquid: crude, water: 0.1}}"
    )
    assert site.inventory_of("A") == {"ullage": "u", "water": "0.1", "ambient": "air", "density": "d"}
    assert set(site.inventory_of("B")) == {"level", "area", "ambient", "density", "expansion"}
    assert site.field_names == ("h", "air", "d", "u")
    assert (site.tank_of("A").gauge_height, site.tank_of("A").reference) == (
        pytest.approx(14.1732),
        "60 degF",
    )


@pytest.mark.parametrize(("unit", "written"), [("API", "10"), ("°API", "10 API"), ("relative", "1")])
def test_a_gravity_is_read_as_a_density(load, tmp_path, unit, written):
    site = load(f"inventory: {{volume: h, density: d}}\nfields: {{d: {{unit: {unit}}}}}")
    (tmp_path / "r.csv").write_text(f"time,h,d\n2025-01-01T00:00:00Z,5,{written}\n")
    assert Readings.join(list(History(tmp_path / "r.csv", site))).numbers[0] == pytest.approx([5, 0.999016])


@pytest.mark.parametrize(
    "text",
    ["12ft 3 1/2in", "12' 3.5\"", "12'-3½\"", "12-3-1/2", "147 1/2 in", "3746.5mm", "12 feet 3.5 inches"],
)
def test_ways_to_write_a_length(text):
    assert to_metric(*read_quantity(text, "length")) == pytest.approx(3.7465)


@pytest.mark.parametrize(
    "text", ["", "in", "12,5", "12ft 13in", "12ft 31/2in", "3 1/0 in", "5 bbl", "1e999", "nan"]
)
def test_what_is_no_length(text):
    with pytest.raises(ValueError, match="write a length"):
        read_quantity(text, "length")


def test_the_units_that_people_see(load):
    metric = UnitSettings()
    us = load("units: {volume: barrels, mass: lb, level: feet and inches, temperature: °F}").units
    for name, value, shown in [
        ("volume", 12, ("12.0 m³", "75.5 bbl")),
        ("volume", -1e-9, ("0.000 m³", "0.000 bbl")),
        ("volume", np.nan, ("unknown", "unknown")),
        ("daily_rate", 0.5, ("0.50 m³/day", "3.14 bbl/day")),
        ("hourly_rate", 2000, ("2,000 m³/h", "12,580 bbl/h")),
        ("mass", 1, ("1.00 t", "2,205 lb")),
        ("level", 3.7465, ("3.747 m", "12 ft 3 1/2 in")),
        ("level", 0.6095, ("0.610 m", "2 ft 0 in")),
        ("level", -0.005, ("-0.005 m", "-3/16 in")),
        ("temperature", 10, ("10.0 °C", "50.0 °F")),
    ]:
        assert (getattr(metric, name)(value), getattr(us, name)(value)) == shown
    assert (us.level.number(3.7465), us.level.symbol) == ("12.292", "ft")
    assert us.temperature.convert(np.array([0.0, 100.0])).tolist() == [32, 212]
