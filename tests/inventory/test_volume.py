import numpy as np
import pytest

from tests.engine.running import IdleTank, kinds

# A row from a real terminal.
VOLUME, TEMPERATURE, DENSITY, SLOPE, BUOYANCY, TONNES = 4101.426, 6.1, 0.9006, 0.0012, 0.0011, 3757.644
STANDARD_M3 = VOLUME * (DENSITY + SLOPE * (20 - TEMPERATURE)) / DENSITY


def real_tank(role, values):
    tank = IdleTank(
        instances={"live": {"kind": "measurement", "fields": ["gauge", "temperature"]}},
        fields={},
        inventory={
            role: "gauge",
            "temperature": "temperature",
            "density": DENSITY,
            "density_slope": SLOPE,
            "buoyancy": BUOYANCY,
        },
    )
    return tank, tank.run({"gauge": values, "temperature": np.full(len(values), TEMPERATURE)})


@pytest.mark.parametrize(("role", "value"), [("volume", VOLUME), ("mass", TONNES)])
def test_the_real_sites_volume_and_mass_are_the_same_stock(role, value):
    tank, incidents = real_tank(role, np.full(200, value))
    assert incidents == []
    assert tank.ledger("stock_m3")[-1] == pytest.approx(STANDARD_M3, abs=0.001)


def test_a_millimetre_is_265_kg_at_the_real_site():
    area = 0.265 / (TONNES / VOLUME) / 0.001
    _, (loss,) = real_tank("volume", VOLUME - 0.020 * area * (np.arange(220) >= 200))
    assert loss.lost_t == pytest.approx(20 * 0.265, rel=0.01)


def test_expansion_takes_the_temperature_out_of_the_stock():
    tank = IdleTank()
    assert tank.run() == []
    assert np.ptp(tank.columns()["level"]) * tank.AREA > 8
    assert tank.ledger("stock_m3")[168:] == pytest.approx(2000, abs=0.6)


@pytest.mark.parametrize("stated", [None, 0.0008])
def test_an_absent_or_wrong_coefficient_is_learned(stated):
    tank = IdleTank()
    tank.config["inventory"]["expansion"] = stated
    tank.stock[400:] -= 3
    assert kinds(tank.run()) == ["sudden_loss"]
