from dataclasses import astuple

import numpy as np
import pytest

from connectors.errors import UserError
from monitor.config.site import Site
from monitor.gauging import ctl, from_api_gravity
from monitor.inventory.stock import Gauging

NAN = np.nan
UPRIGHT = {"type": "upright", "diameter": (400 / np.pi) ** 0.5, "height": 12}  # 100 m²
ROOF = {"rests": 1.5, "floats": 1.8, "weight": 16}
REFINED = {"liquid": "refined", "reference": "15 degC", "density": "density", "temperature": "temperature"}
WEATHER = {"water": "water", "ambient": "ambient", "shell": "steel"}
SLOPE = {"density": "density", "density_slope": "density_slope", "temperature": "temperature"}
TANKS = {
    "area": {"level": "level", "area": "area", "expansion": "expansion", "temperature": "temperature"},
    "volume": {"volume": "volume", "level": "level", "mass": "mass", **SLOPE},
    "mass": {"mass": "mass", "buoyancy": "buoyancy", **SLOPE},
    "roofed": {"level": "level", "shape": UPRIGHT, "roof": ROOF, **REFINED, **WEATHER},
    "sphere": {
        "ullage": "ullage",
        "gauge_height": 13,
        "shape": {"type": "sphere", "diameter": 12},
        **REFINED,
    },
}
USUAL = {
    "level": (0.5, 12), "ullage": (1, 12.5), "volume": (50, 1200), "mass": (40, 1000), "area": (99, 101),
    "water": (0, 0.1), "temperature": (-10, 40), "ambient": (-20, 40), "density": (0.7, 0.9),
    "expansion": (0.0008, 0.0012), "density_slope": (0.0006, 0.0009), "buoyancy": (0.001, 0.0012),
}  # fmt: skip


def site_of(inventory, **sections):
    instances = {"live": {"kind": "measurement", "fields": ["other"]}}
    return Site.model_validate({"instances": instances, "inventory": inventory, **sections})


def gauging(inventory, **sections):
    return Gauging.of(site_of(inventory, **sections), "T1")


def arrays(**roles):
    return dict(
        zip(roles, np.array(np.broadcast_arrays(*map(np.atleast_1d, roles.values())), float), strict=True)
    )


def random_roles(tank, rows=400):
    rng = np.random.default_rng(0)
    return {role: rng.uniform(*USUAL[role], rows) for role in tank if role in USUAL}


def test_the_stock_is_worked_out_in_the_standards_order():
    roles = arrays(level=8, water=0.1, temperature=31, ambient=7, density=0.84)
    stock, factor = gauging(TANKS["roofed"]).measure(roles), ctl(840, 31, "refined", "15 degC")
    observed = 790 * (1 + 1.116e-5 * (28 - 15)) ** 2 - 16_000 / (838.9 * factor)
    assert (stock.observed[0], stock.standard[0]) == pytest.approx((observed, observed * factor))
    assert stock.expansion == pytest.approx(0.00086, abs=2e-5)


def test_an_insulated_shell_ignores_the_air_and_a_table_may_have_its_own_temperature():
    tank = TANKS["roofed"] | {"roof": None, "insulated": True, "calibrated_at": "122 degF"}
    roles = arrays(level=8, water=0, temperature=50, ambient=-20, density=0.84)
    assert gauging(tank).measure(roles).observed == pytest.approx(800)


def test_configs_of_the_first_release_keep_their_formulas():
    area = gauging(TANKS["area"]).measure(arrays(level=5, area=100, expansion=0.001, temperature=30))
    assert (area.standard[0], area.expansion[0]) == pytest.approx((500 / 1.01, 0.001))
    # A row from a real terminal.
    real = arrays(volume=4101.426, mass=3757.644, temperature=6.1, density=0.9006, density_slope=0.0012)
    standard = 4101.426 * (0.9006 + 0.0012 * 13.9) / 0.9006
    assert gauging(TANKS["volume"]).measure(real).standard == pytest.approx(standard)
    del real["volume"]
    assert gauging(TANKS["mass"]).measure(real | arrays(buoyancy=0.0011)).standard == pytest.approx(
        standard, abs=0.001
    )


@pytest.mark.parametrize(
    ("changes", "observed", "standard"),
    [
        ({"temperature": NAN}, 790, 790),
        ({"density": NAN, "temperature": 15}, 790, 790),
        ({"water": NAN}, 800, 800),
        ({"water": -0.002}, 800, 800),
        ({"ambient": NAN}, 790, 790),
        ({"density": 0.3}, 790, NAN),
        ({"level": 0.09}, 0, 0),
        ({"water": 9}, NAN, NAN),
        ({"level": NAN}, NAN, NAN),
        ({"level": 12.001}, NAN, NAN),
    ],
)
def test_what_is_unknown_and_what_is_impossible(changes, observed, standard):
    roles = arrays(**{"level": 8, "water": 0.1, "temperature": 15, "ambient": 15, "density": 0.84} | changes)
    stock = gauging(TANKS["roofed"] | {"roof": None}).measure(roles)
    np.testing.assert_allclose([stock.observed[0], stock.standard[0]], [observed, standard])


def test_no_expansion_is_reported_where_none_was_applied():
    stock = gauging(TANKS["sphere"]).measure(arrays(ullage=7, temperature=[NAN, 200], density=0.84))
    assert stock.level.tolist() == [6, 6] and stock.expansion.tolist() == [0, 0]
    assert stock.standard[0] == stock.observed[0] and np.isnan(stock.standard[1])


def test_the_roofs_critical_zone_is_marked():
    roles = arrays(level=[1.4, 1.6, 1.9], water=0, temperature=15, ambient=15, density=0.84)
    assert gauging(TANKS["roofed"]).measure(roles).critical.tolist() == [False, True, False]


def test_a_gravity_is_at_60_fahrenheit_whatever_the_reference():
    tank = gauging(TANKS["sphere"] | {"reference": "20 degC"}, fields={"density": {"unit": "API"}})
    at_sixty = from_api_gravity(35)
    stock = tank.measure(arrays(ullage=7, temperature=20, density=at_sixty / 1000))
    assert 1000 * stock.density == pytest.approx(at_sixty * ctl(at_sixty, 20, "refined", "60 degF"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", TANKS)
def test_a_row_is_the_same_to_the_bit_in_any_batch_and_no_value_raises(name):
    tank, roles, rng = gauging(TANKS[name]), random_roles(TANKS[name]), np.random.default_rng(1)
    for values in roles.values():
        values[rng.integers(400, size=30)] = rng.choice([NAN, 0, -1, 65535, 1e300, np.inf], 30)
    whole = np.array(astuple(tank.measure(roles)))
    assert np.isfinite(whole[2]).sum() > 200 and not np.isinf(whole[1:3]).any()
    for size in (1, 7, 64):
        batches = (
            {role: values[at : at + size] for role, values in roles.items()} for at in range(0, 400, size)
        )
        np.testing.assert_array_equal(np.hstack([astuple(tank.measure(batch)) for batch in batches]), whole)
    assert not len(tank.measure({role: values[:0] for role, values in roles.items()}).standard)


@pytest.mark.parametrize("name", TANKS)
def test_an_injected_loss_measures_what_it_should(name):
    tank, roles = gauging(TANKS[name]), random_roles(TANKS[name])
    before = tank.measure(roles).standard
    lost = before * np.random.default_rng(2).uniform(0, 0.9, 400) * (np.arange(400) >= 10)
    gauges = tank.gauges_without(roles, lost)
    assert set(gauges) == set(roles) & {"level", "ullage", "volume", "mass"}
    assert before - tank.measure(roles | gauges).standard == pytest.approx(lost, abs=1e-5)
    assert all((gauges[role][:10] == roles[role][:10]).all() for role in gauges)
    assert tank.measure(roles | tank.gauges_without(roles, 2 * before)).standard == pytest.approx(0, abs=1e-6)


def test_the_fingerprint_follows_the_tables_content_and_not_its_place(tmp_path):
    def fingerprint(file, text, **keys):
        (tmp_path / file).write_text(f"level,volume\n0,0\n{text}\n")
        table = {"path": tmp_path / file, "level_unit": "m", "volume_unit": "m3"}
        return gauging({"level": "level", "table": table, **REFINED} | keys).fingerprint

    first = fingerprint("a.csv", "10,1000")
    assert first == fingerprint("b.csv", "10.0,1000.0", shipped="meter")
    changes = [
        {"reference": "20 degC"},
        {"liquid": "crude"},
        {"shell": "steel"},
        {"roof": ROOF},
        {"water": 0.1},
    ]
    others = [fingerprint("a.csv", "10,1001"), *(fingerprint("a.csv", "10,1000", **keys) for keys in changes)]
    assert len({first, *others}) == 7


def test_capacity_and_static():
    roofed, plain = gauging(TANKS["roofed"] | {"static": True}), gauging(TANKS["area"])
    assert (roofed.static, plain.static) == (True, False)
    assert roofed.capacity == pytest.approx(1200) and np.isnan(plain.capacity)


def test_an_asset_without_a_balance_has_no_gauging():
    with pytest.raises(UserError, match="T1 has no complete inventory"):
        gauging({"level": "level"}, assets={"T2": {"inventory": {"area": 5}}})
