import numpy as np
import pytest

from monitor import gauging
from monitor.gauging import VolumeCorrection, base_density, ctl
from monitor.gauging import from_api_gravity as api
from monitor.gauging import from_relative_density as relative

PSI = 6.894757


def fahrenheit(degrees):
    return (degrees - 32) / 1.8


# The worked examples of API MPMS 11.1, by section and number. The standard states alpha per °F.
FORWARD = {
    "6.1-1": ("crude", api(17.785), fahrenheit(-27.7), "60 degF", 1.033011591958),
    "6.1-2": ("crude", api(-10), fahrenheit(301.93), "60 degF", 0.938051116886),
    "6.1-3": ("refined", api(19.4), fahrenheit(48.04), "60 degF", 1.004858068990),
    "6.1-4": ("refined", relative(0.7943), fahrenheit(85), "60 degF", 0.986832406683),
    "6.1-5": ("refined", 772.32, fahrenheit(-32.8), "60 degF", 1.057147343671),
    "6.1-6": ("refined", 657.3, fahrenheit(27.3), "60 degF", 1.026475833518),
    "6.1-8": ("lubricating", api(42.9), fahrenheit(129.3), "60 degF", 0.969922293864),
    "7.1-1": ("crude", 772.3, -32.8, "15 degC", 1.048420095319),
    "7.1-2": ("crude", 772.3, -32.8, "20 degC", 1.05331266825),
    "7.1-3": ("refined", 865.6, 87.32, "15 degC", 0.940416747194),
    "7.1-4": ("refined", 793.5, 27.37, "15 degC", 0.988274000560),
    "7.1-5": ("refined", 772.3, -36, "20 degC", 1.060143267269),
    "7.1-7": (0.000446759 * 1.8, 641.8, 89.9, "15 degC", 0.938841277179),
}
INVERSE = {
    "6.2-1": ("crude", 823.7, fahrenheit(80.3), -5 * PSI, "60 degF", 0.989966310837, 832.048516184234),
    "6.2-5": ("refined", 803.141, fahrenheit(25.3), 267 * PSI, "60 degF", 1.018381017381, 787.507922593917),
    "6.2-6": (
        "refined",
        relative(0.7322),
        fahrenheit(139),
        100 * PSI,
        "60 degF",
        0.948677079691,
        770.349794252060,
    ),
    "6.2-7": (
        0.00057634 * 1.8,
        853.7,
        fahrenheit(84.5),
        573 * PSI,
        "60 degF",
        0.985817857839,
        863.403098613648,
    ),
    "7.2-2": ("crude", 823.7, 26.8, -5, "15 degC", 0.989507855128, 832.434018321149),
    "7.2-7": ("refined", 779.6, 5.47, 1710, "15 degC", 1.010965045324, 769.965411139556),
    "7.2-10": ("lubricating", 734.3, 150, 100, "15 degC", 0.894250233938, 820.979105094945),
}


@pytest.mark.parametrize("example", FORWARD)
def test_the_standards_examples_from_a_base_density(example):
    liquid, density, temperature, reference, factor = FORWARD[example]
    assert ctl(density, temperature, liquid, reference) == pytest.approx(factor, abs=1e-11)


@pytest.mark.parametrize("example", INVERSE)
def test_the_standards_examples_from_an_observed_density(example):
    liquid, observed, temperature, pressure, reference, factor, density = INVERSE[example]
    found = base_density(observed, temperature, liquid, reference, pressure)
    assert found == pytest.approx(density, abs=1e-9)
    assert ctl(found, temperature, liquid, reference) == pytest.approx(factor, abs=1e-10)


@pytest.mark.parametrize("reference", ["15 degC", "20 degC", "60 degF"])
@pytest.mark.parametrize("liquid", ["crude", "refined", "lubricating", 0.001])
def test_the_inverse_undoes_the_forward_step(liquid, reference):
    rng = np.random.default_rng(0)
    density = rng.uniform(805 if liquid == "lubricating" else 615, 1155, 2000)
    temperature = rng.uniform(-50, 150, 2000)
    observed = density * ctl(density, temperature, liquid, reference)
    assert base_density(observed, temperature, liquid, reference) == pytest.approx(density, abs=1e-3)


@pytest.mark.parametrize("boundary", [770.3520, 787.5195, 838.3127])
@pytest.mark.parametrize("temperature", [-50, 15, 20, 150])
def test_a_density_between_two_rows_has_an_answer(boundary, temperature):
    observed = boundary * ctl(boundary, temperature, "refined", "60 degF") + np.linspace(-2e-4, 2e-4, 801)
    assert base_density(observed, temperature, "refined", "60 degF") == pytest.approx(boundary, abs=1e-3)


def test_numbers_give_a_float_and_arrays_broadcast():
    one = ctl(840, 30, "refined", "15 degC")
    grid = ctl([[740], [840]], [10, np.nan, 30], "refined", "15 degC")
    assert type(one) is float and grid.shape == (2, 3)
    assert grid[1, 2] == pytest.approx(one, abs=1e-15) and np.isnan(grid[:, 1]).all()
    assert ctl([], [], "refined", "15 degC").shape == (0,)


def test_the_expansion_is_the_slope_of_the_volume():
    correction = VolumeCorrection("refined", "15 degC")
    slope = np.log(correction.ctl(740, 39.5) / correction.ctl(740, 40.5))
    assert correction.ctl_and_expansion(740, 40)[1] == pytest.approx(slope, rel=1e-3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((0.84, 20, "refined", "15 degC"), "density of 0.84 kg/m³.*check its unit"),
        (([840, 780], 20, "lubricating", "15 degC"), "density of 780 kg/m³.*800.9"),
        ((840, [20, 151], "crude", "15 degC"), "temperature of 151 °C"),
        ((840, 20, "diesel", "15 degC"), "crude, refined, lubricating"),
        ((840, 20, "crude", "15"), "15 degC, 20 degC, 60 degF"),
        ((840, 20, 0.1, "15 degC"), "give it per °C"),
    ],
)
def test_what_the_standard_does_not_cover_is_refused(arguments, cause):
    for function in (ctl, base_density):
        with pytest.raises(ValueError, match=cause):
            function(*arguments)


def test_too_high_a_pressure_is_refused():
    with pytest.raises(ValueError, match="10342 kPa"):
        base_density(840, 20, "crude", "15 degC", 11_000)


def test_a_lenient_correction_gives_nan_instead():
    factors = VolumeCorrection("crude", "15 degC", strict=False).ctl([840, 0, np.inf, 840], [15, 15, 15, -51])
    np.testing.assert_array_equal(factors, [1, np.nan, np.nan, np.nan])


def test_gravities():
    assert api(10) == relative(1) == pytest.approx(999.016)
    assert gauging.api_gravity(api(35)) == pytest.approx(35)
    assert gauging.relative_density(api(35)) == pytest.approx(0.8498, abs=5e-5)
    assert gauging.mass_in_air(10, 840) == pytest.approx(8389)
