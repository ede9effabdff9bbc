"""What an injection does to the readings. Whether it is found is tested with `replay`."""

import numpy as np
import pytest

from monitor.clock import DAY, iso
from monitor.config.site import Site
from monitor.engine.injection import Injection
from monitor.engine.unconfirmed import UnconfirmedMovement
from monitor.gauging import ctl
from tests.engine.running import at, readings_of

ROWS, START = 400, 200
LEVELS, VOLUMES = [0, 1, 3, 7, 12], [0, 40, 200, 700, 1000]
TABLE = {"table": {"path": "table.csv", "level_unit": "m", "volume_unit": "m3"}}
REFINED = {"temperature": "temperature", "density": "density", "liquid": "refined", "reference": "15 degC"}
GAUGES = {
    "level": {"level": "level", **TABLE},
    "ullage": {"ullage": "ullage", "gauge_height": 13, **TABLE},
    "volume": {"volume": "volume"},
    "mass": {"mass": "mass"},
}


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{level},{volume}\n" for level, volume in zip(LEVELS, VOLUMES, strict=True))
    (tmp_path / "table.csv").write_text(f"level,volume\n{rows}")


class Tank:
    """A hot tank that is drawn down through every part of its table, with a gauge that reads to 1 mm."""

    def __init__(self, gauge, lowest=0.9, **sections):
        self.gauge = gauge
        level = np.interp(np.arange(ROWS), [250, 380], [11, lowest])
        level = (level + np.random.default_rng(0).normal(0, 0.001, ROWS)).round(3)
        temperature = np.linspace(70, 40, ROWS)
        self.ctl, volume = ctl(840, temperature, "refined", "15 degC"), np.interp(level, LEVELS, VOLUMES)
        self.columns = {
            "level": level,
            "ullage": 13 - level,
            "volume": volume,
            "mass": volume * self.ctl * 0.84,
        }
        self.columns |= {"temperature": temperature, "density": np.full(ROWS, 0.84)}
        instances = {"live": {"kind": "measurement", "fields": [gauge]}}
        self.site = Site.model_validate(
            {"instances": instances, "inventory": GAUGES[gauge] | REFINED, "model": {"warmup": 100}}
            | sections
        )

    def inject(self, fault, size):
        """The injection, the gauge's new values, and the fall of the standard stock."""
        before = readings_of(self.site, self.columns)
        injection = Injection.plan([before], self.site, fault, start=at(START), size=size)
        gauged = np.r_[
            injection.apply(before[:300]).numbers[:, 0], injection.apply(before[300:]).numbers[:, 0]
        ]
        return injection, gauged, self._stock(before.numbers[:, 0]) - self._stock(gauged)

    def _stock(self, gauged):
        if self.gauge == "mass":
            return gauged / 0.84
        level = 13 - gauged if self.gauge == "ullage" else gauged
        return self.ctl * (gauged if self.gauge == "volume" else np.interp(level, LEVELS, VOLUMES))


# Half a millimetre where the tank is widest.
HALF_A_STEP = 0.0625


@pytest.mark.parametrize("gauge", GAUGES)
def test_the_standard_stock_falls_by_what_is_stated(gauge):
    theft, _, fall = Tank(gauge).inject("theft", 20)
    assert not fall[:START].any() and fall[START] == pytest.approx(theft.size)
    assert theft.size == pytest.approx(20, abs=HALF_A_STEP)
    assert fall[START:] == pytest.approx(theft.size, abs=HALF_A_STEP)
    leak, _, fall = Tank(gauge).inject("leak", 2)
    assert fall == pytest.approx(2 * np.clip(leak.times - leak.start, 0, 14 * DAY) / DAY, abs=HALF_A_STEP)
    assert "empty" not in theft.result([]) + leak.result([])


def test_the_gauge_moves_in_its_own_steps():
    _, level, fall = Tank("level").inject("leak", 0.02)
    assert level == pytest.approx(level.round(3), abs=1e-8) and fall[-1] > 0.2


def test_a_missing_density_brings_nothing_back_and_a_fault_code_stays():
    tank = Tank("mass", fields={"mass": {"range": [0, 900]}})
    tank.columns["density"][210:220], tank.columns["mass"][230] = np.nan, 65535
    _, mass, fall = tank.inject("theft", 20)
    assert fall[210:220] == pytest.approx(20, abs=HALF_A_STEP) and mass[230] == 65535


@pytest.mark.parametrize("gauge", GAUGES)
def test_a_tank_loses_no_more_than_it_holds_and_the_result_says_so(gauge):
    tank = Tank(gauge, lowest=0.2)
    theft, _, fall = tank.inject("theft", 20)
    held = tank.columns["volume"] * tank.ctl
    assert fall[START:] == pytest.approx(np.minimum(held, 20)[START:], abs=2 * HALF_A_STEP)
    assert f"At {iso(at(int((held < 20).argmax())))} it left the tank empty" in theft.result([])


def test_the_size_is_told_in_the_sites_unit():
    leak, _, _ = Tank("volume", units={"volume": "bbl"}).inject("leak", None)
    assert "a test leak of 5.70 bbl a day" in leak.result([])


def test_a_theft_that_passes_for_a_shipment_is_told_from_one_that_is_missed():
    theft, _, _ = Tank("volume").inject("theft", 20)
    earlier, own = (UnconfirmedMovement(at(row - 1), at(row), 20) for row in (START - 1, START))
    assert "It was not found" in theft.result([], [earlier])
    assert "20.0 m³ is listed as a movement to confirm" in theft.result([], [earlier, own])
