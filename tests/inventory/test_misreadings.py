"""Values that are wrong for a while leave no loss behind, and blind nothing."""

import numpy as np
import pytest

from tests.inventory.tanks import DESIGNS, Design, Tank, assert_one_loss, day_of, raised_within

each_design = pytest.mark.parametrize("design", DESIGNS, ids=str)
TOTALS = ("received_m3", "shipped_m3", "book_error_m3")


def robbed(design):
    tank = Tank(design)
    tank.steal(day := tank.rest_after(50), tank.mm(35))
    return tank, day


@each_design
@pytest.mark.parametrize("lacks", ["", "meters"])
@pytest.mark.parametrize("since", [1, 15], ids=["from the warm-up", "later"])
def test_stray_levels_leave_no_amount_and_a_later_theft_is_found(design, lacks, since):
    tank, day = robbed(design.but(lacks=lacks))
    rng = np.random.default_rng(design.seed)
    rows = rng.choice(np.arange(tank.row(since), tank.row(47), 4), 20, replace=False)
    tank.gauge_error[rows] += rng.choice([-1, 1], 20) * rng.permutation(np.geomspace(0.03, 2.5, 20))
    assert_one_loss(tank.run().standing, day, tank.mm(35), within=1)


@each_design
@pytest.mark.parametrize("error", [-1.5, -0.08, 0.08, 1.5])
def test_a_stray_level_at_either_end_of_a_transfer_leaves_no_amount(design, error):
    tank, day = robbed(design)
    first, second, third, fourth, *_ = tank.transfers_after(20)[::2]
    rows = [tank.row(first.start) - 1, tank.row(second.start), tank.row(third.end) - 1, tank.row(fourth.end)]
    tank.gauge_error[rows] += error
    assert_one_loss(tank.run().standing, day, tank.mm(35), within=1)


@each_design
@pytest.mark.parametrize("reads", [0, np.nan])
@pytest.mark.parametrize("readings", [1, 2, 6])
def test_totals_that_blink_change_neither_the_alerts_nor_the_books(design, reads, readings):
    tank, day = robbed(design)
    columns, steady = tank.columns(), tank.run()
    for meter, total in tank.totals.items():
        first, second, *_ = tank.transfers_after(16, meter)
        last = tank.transfers_after(36, meter)[0]
        for start in (first.middle, second.start - 0.1, last.end, tank.rest_after(31)):
            columns[meter][tank.row(start) : tank.row(start) + readings] = reads
        assert columns[meter][-1] == total[-1].round(3)
    blinking = tank.run(columns)
    assert_one_loss(blinking.claims, day, tank.mm(35))
    for name in TOTALS:
        assert blinking.ledger[name][-1] == pytest.approx(steady.ledger[name][-1], abs=tank.mm(3)), name


@each_design
def test_both_totals_may_blink_together_and_in_the_first_reading(design):
    tank, day = robbed(design)
    columns = tank.columns()
    for meter in tank.totals:
        columns[meter][[0, tank.row(6), tank.row(22), tank.row(tank.transfers_after(30)[0].middle)]] = 0
    watched = tank.run(columns)
    assert_one_loss(watched.claims, day, tank.mm(35))
    assert watched.ledger["book_error_m3"][-1] == pytest.approx(-tank.mm(35), abs=tank.mm(5))


@pytest.mark.parametrize(
    "design",
    [
        Design(area=19, parcel=0, lacks="meters valves probe"),
        Design(area=19, minutes=30, lacks="meters", seed=5),
        Design(area=45, minutes=60, seed=6),
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("start", "hours"), [(0, 0.1), (0, 28), (5, 28), (13.5, 28), (20, 28), (17, 200)], ids=str
)
def test_a_volume_of_65535_does_not_blind_the_tank(design, start, hours):
    tank = Tank(design, static=not design.parcel)
    day, stolen = tank.rest_after(30) if design.parcel else 32.4, tank.mm(50)
    tank.steal(day, stolen)
    leaked = tank.leak(45, tank.mm(10), until=50)
    columns = tank.columns()
    columns["volume"] = columns.pop("level") * design.area
    columns["volume"][tank.during(start, start + hours / 24)] = 65535
    watched = tank.run(columns)
    thefts = raised_within(watched.claims, day, 0.5)
    assert_one_loss(thefts, day, stolen)
    assert_one_loss([item for item in watched.claims if item not in thefts], 45, leaked, within=5, rel=0.3)
    assert np.nanmax(watched.ledger["stock_m3"]) < 1.1 * tank.stock.max()
    if start > design.warmup:
        (fault,) = watched.faults
        assert (fault.evidence[0].field, day_of(fault.raised)) == ("volume", pytest.approx(start, abs=0.1))
        assert watched.ledger["unjudged"][tank.during(start, start + hours / 24)].all()
