"""A small tank in steady use, dipped by hand, with no meter, valve or probe."""

import numpy as np
import pytest

from tests.inventory.tanks import Design, Tank, assert_one_loss, told

# The area in m², hours between dips, the dipstick's marks in mm, and the use in mm a day.
CELLARS = [(2.5, 24, 10, 16), (1.2, 24, 5, 7), (6, 12, 10, 30), (14, 24, 20, 45)]
each_cellar = pytest.mark.parametrize(("area", "hours", "tick", "use"), CELLARS)


def in_use(area, hours, tick, use):
    """It is topped up every 23 days."""
    lacks = "meters valves probe"
    tank = Tank(
        Design(area, 60 * hours, days=140, warmup=35, parcel=0, noise_mm=1, tick_mm=tick, lacks=lacks)
    )
    drawn = np.random.default_rng(use).normal(1, 0.15, len(tank.day)) * tank.mm(use) * hours / 24
    tank.stock = tank.mm(400 + 70 * use) - drawn.cumsum() + tank.mm(23 * use) * ((tank.day + 4) // 23)
    return tank


@each_cellar
def test_steady_use_is_no_loss_and_is_learned(area, hours, tick, use):
    tank = in_use(area, hours, tick, use)
    watched = tank.run()
    assert told(watched.losses + watched.faults) == []
    assert watched.learned().usual_draw.value == pytest.approx(tank.mm(use), rel=0.2)


@each_cellar
def test_use_is_booked_as_shipped_without_a_document(area, hours, tick, use):
    tank = in_use(area, hours, tick, use)
    ledger = tank.run().ledger
    shipped, undocumented = ledger["shipped_m3"][-1], ledger["unconfirmed_m3"][-1] + ledger["inferred_m3"][-1]
    assert shipped == pytest.approx(tank.mm(use) * tank.day[-1], rel=0.15)
    assert undocumented == pytest.approx(shipped + ledger["received_m3"][-1])


@each_cellar
@pytest.mark.parametrize("days_of_use", [12, 23, 40])
def test_weeks_of_use_gone_in_a_night_are_a_loss(area, hours, tick, use, days_of_use):
    tank = in_use(area, hours, tick, use)
    tank.steal(96.2, stolen := tank.mm(use * days_of_use))
    assert_one_loss(tank.run().losses, 96.2, stolen, within=3, rel=0.2)


@each_cellar
def test_use_that_follows_the_season_is_no_loss(area, hours, tick, use):
    tank = in_use(area, hours, tick, use)
    # By the end it burns half as much again.
    tank.stock -= tank.mm(use) * tank.day**2 / (4 * tank.day[-1])
    assert told(tank.run().losses) == []
