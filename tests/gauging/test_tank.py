import numpy as np
import pytest
from fluids import TANK

from monitor import gauging
from monitor.gauging import CapacityTable, FloatingRoof

BARREL = 0.158987294928


@pytest.mark.parametrize(
    ("heads", "depth", "oracle"),
    [
        ("flat", None, {}),
        ("ellipsoidal", None, {"a": 0.625}),
        ("ellipsoidal", 0.4, {"a": 0.4}),
        ("spherical", None, {"a": 1.25}),
        ("spherical", 0.3, {"a": 0.3}),
        ("conical", 0.7, {"a": 0.7}),
        ("torispherical", None, {"f": 1, "k": 0.06}),
        ("torispherical", 2.5 * (1 - 0.65**0.5), {"f": 1, "k": 0.1}),
    ],
)
def test_a_horizontal_tank_agrees_with_fluids(heads, depth, oracle):
    ends = {f"side{end}_{key}": value for end in "AB" for key, value in oracle.items()}
    tank = TANK(D=2.5, L=6, horizontal=True, **ends, **({"sideA": heads, "sideB": heads} if oracle else {}))
    levels = np.r_[0, np.random.default_rng(0).uniform(0, 2.5, 30), 2.5]
    volumes = gauging.horizontal_cylinder(2.5, 6, heads, depth).volume(levels)
    assert volumes == pytest.approx([tank.V_from_h(level) for level in levels], abs=1e-6 * tank.V_total)


def test_a_sphere_and_an_upright_tank_agree_with_fluids():
    ball = TANK(D=12, L=0, horizontal=False, sideA="spherical", sideB="spherical", sideA_a=6, sideB_a=6)
    upright, levels = TANK(D=12, L=14, horizontal=False), [0.01, 2.3, 6, 11.7]
    for table, tank in (gauging.sphere(12), ball), (gauging.upright_cylinder(12, 14), upright):
        assert table.capacity == pytest.approx(tank.V_total)
        assert table.volume(levels) == pytest.approx(
            list(map(tank.V_from_h, levels)), abs=1e-6 * tank.V_total
        )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((0, 5), "diameter is 0"),
        ((2, 5, "flat", 0.3), "no depth"),
        ((2, 5, "conical"), "give it"),
        ((2, 5, "spherical", 1.1), "at most half"),
        ((2, 5, "torispherical", 0.1), "from 0.134"),
        ((2, 5, "round"), "use one of"),
    ],
)
def test_an_impossible_shape_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        gauging.horizontal_cylinder(*arguments)


def test_a_table_interpolates_both_ways_and_knows_its_ends():
    table = CapacityTable([0.1, 1, 1, 2], [2, 11, 11, 31])
    np.testing.assert_allclose(table.volume([-0.01, 0.05, 1.5, 2, 2.01]), [np.nan, 1, 21, 31, np.nan])
    assert (table.level(21), table.capacity) == (1.5, 31)


def test_an_excerpt_of_a_table_is_not_extended_to_the_bottom():
    assert np.isnan(CapacityTable([5, 6], [500, 600]).volume(4))


def test_a_table_by_ullage_runs_from_the_top_down():
    assert CapacityTable([2, 1, 0], [25, 10, 0]).volume(1.5) == 17.5


@pytest.mark.parametrize(
    ("levels", "volumes", "cause"),
    [
        ([1, 2, 3, 4], [10, 20, 2, 40], "falls as the level rises, from row 2 to row 3"),
        ([4, 3, 2, 1], [40, 2, 20, 10], "from row 3 to row 2"),
        ([1, 20, 3, 4], [10, 20, 30, 40], "out of order, from row 2 to row 3"),
        ([1, 2, 2, 4], [10, 20, 30, 40], "two volumes"),
        ([1, 2, 3], [30, 20, 10], "indexed by ullage"),
        ([1, 2, 3], [1, np.nan, 3], "row 2 needs"),
        ([1, 2], [5, 5], "same volume"),
        ([1], [5], "two rows"),
    ],
)
def test_a_bad_table_names_its_row(levels, volumes, cause):
    with pytest.raises(ValueError, match=cause):
        CapacityTable(levels, volumes)


def test_the_standards_shell_example():
    shell = gauging.shell_temperature((135 - 32) / 1.8, (88 - 32) / 1.8)
    assert round(shell * 1.8 + 32) == 129
    assert round(gauging.ctsh(shell, 28 / 1.8), 5) == 1.00086


def test_the_standards_roof_example():
    roof = FloatingRoof(1.2, 1.5, deducted_at=gauging.from_api_gravity(35), per_api_degree=24.59 * BARREL)
    density = gauging.from_api_gravity(40.3)
    factor = gauging.ctl(density, (84 - 32) / 1.8, "crude", "60 degF")
    assert round(roof.correction(9, density, factor, rounded=True) / BARREL, 2) == -181.97
    # The same roof, by the weight that its barrels a degree imply.
    weighed = FloatingRoof(1.2, 1.5, 24.59 * BARREL * 141.5 * 999.016, roof.deducted_at)
    assert weighed.correction(9, density, factor) == pytest.approx(
        roof.correction(9, density, factor), rel=0.005
    )


def test_a_roof_displaces_its_weight_once_it_floats():
    roof, levels = FloatingRoof(1.2, 1.5, weight=40_000), [1.2, 1.3, 1.5, np.nan]
    np.testing.assert_allclose(roof.correction(levels, 801.1, 0.99), [0, 0, -50 / 0.99, np.nan])
    assert roof.is_critical(levels).tolist() == [False, True, False, False]
