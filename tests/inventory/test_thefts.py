"""Product that goes at a stroke, on tanks with all instruments or few."""

import pytest

from tests.inventory.tanks import (
    DESIGNS,
    HEIGHT,
    MINUTE,
    Design,
    Tank,
    assert_one_loss,
    raised_within,
    told,
)

each_design = pytest.mark.parametrize("design", DESIGNS, ids=str)
SUDDEN = ("sudden_loss",)


@each_design
@pytest.mark.parametrize("lacks", ["", "meters", "valves", "probe", "meters probe", "meters valves"])
def test_a_healthy_tank_loses_and_gains_nothing(design, lacks):
    watched = Tank(design.but(lacks=lacks)).run()
    assert told(watched.claims + watched.faults) == []


@each_design
@pytest.mark.parametrize("mm", [15, 70, 300, 900, 2500])
def test_without_meters_a_fall_between_closed_valves_is_a_loss_at_any_size(design, mm):
    tank = Tank(design.but(lacks="meters"))
    tank.steal(day := tank.rest_after(35), tank.mm(mm))
    watched = tank.run()
    assert_one_loss(watched.claims, day, tank.mm(mm), kinds=SUDDEN)
    shipped = sum(item.volume for item in tank.transfers if item.meter == "shipped")
    assert watched.ledger["shipped_m3"][-1] == pytest.approx(shipped, abs=tank.mm(25))


@each_design
def test_a_thief_who_comes_back_for_more_is_raised_each_time(design):
    tank = Tank(design.but(lacks="meters"))
    thefts = {tank.rest_after(day): tank.mm(mm) for day, mm in [(16, 20), (25, 500), (34, 35), (43, 180)]}
    for day, volume in thefts.items():
        tank.steal(day, volume)
    claims = tank.run().claims
    assert len(claims) == len(thefts), told(claims)
    for loss, (day, volume) in zip(claims, thefts.items(), strict=True):
        assert_one_loss([loss], day, volume, kinds=SUDDEN)


@each_design
@pytest.mark.parametrize(("mm", "minutes"), [(25, 1), (400, 1), (1500, 200), (6000, 30)])
def test_every_fall_of_a_static_tank_is_a_loss(design, mm, minutes):
    tank = Tank(design.but(parcel=0, lacks="meters valves probe"), static=True)
    tank.steal(41.3, tank.mm(mm), minutes)
    watched = tank.run()
    assert_one_loss(watched.claims, 41.3, tank.mm(mm), kinds=SUDDEN)
    assert watched.ledger["shipped_m3"][-1] == 0


@each_design
def test_the_steady_fall_of_a_static_tank_is_a_leak_and_no_usual_draw(design):
    tank = Tank(design.but(parcel=0, lacks="meters valves probe"), static=True)
    lost = tank.leak(30, tank.mm(6))
    assert assert_one_loss(tank.run().claims, 30, lost, within=4, kinds=["slow_loss"]).cleared is None


@each_design
def test_an_ullage_gauge_tells_what_a_level_gauge_does(design):
    tank, top = Tank(design), HEIGHT + 0.85
    tank.steal(day := tank.rest_after(30), tank.mm(40))
    columns = tank.columns()
    by_level = tank.run(columns)
    columns["ullage"], tank.inventory = top - columns.pop("level"), {"gauge_height": top}
    by_ullage = tank.run(columns)
    assert_one_loss(by_ullage.claims, day, tank.mm(40), kinds=SUDDEN)
    assert by_ullage.ledger["stock_m3"] == pytest.approx(by_level.ledger["stock_m3"], nan_ok=True)


@pytest.mark.parametrize(
    ("area", "mm", "minutes", "lacks"),
    [
        (60, 90, 25, ""),
        (400, 22, 70, ""),
        (150, 300, 150, ""),
        (150, 45, 12, "meters"),
        (90, 200, 55, "meters"),
    ],
)
def test_a_theft_that_is_read_each_minute_is_one_sudden_loss_of_all_that_went(area, mm, minutes, lacks):
    tank = Tank(
        Design(area, minutes=1, days=10, warmup=5, pause=1.6, pumping_hours=3, lacks=lacks, seed=area)
    )
    tank.steal(day := tank.rest_after(6), tank.mm(mm), minutes)
    assert_one_loss(tank.run().claims, day, tank.mm(mm), within=(minutes + 30) * MINUTE, kinds=SUDDEN)


@each_design
@pytest.mark.parametrize("mm_a_day", [4, 20, 70])
def test_a_theft_behind_an_open_leak_is_an_incident_of_its_own(design, mm_a_day):
    tank = Tank(design.but(days=50))
    leaked = tank.leak(27, tank.mm(mm_a_day))
    tank.steal(day := tank.rest_after(37), tank.mm(60))
    claims = tank.run().claims
    thefts = raised_within(claims, day, 0.5)
    assert_one_loss(thefts, day, tank.mm(60), rel=0.25, kinds=SUDDEN)
    leak = assert_one_loss([item for item in claims if item not in thefts], 27, leaked, within=7)
    assert leak.cleared is None


@each_design
@pytest.mark.parametrize("meter", ["received", "shipped"])
def test_a_theft_under_cover_of_a_metered_transfer_is_raised(design, meter):
    tank = Tank(design)
    transfer = tank.transfers_after(35, meter)[0]
    tank.steal(transfer.middle, 0.06 * transfer.volume, minutes=20)
    assert_one_loss(tank.run().claims, transfer.middle, 0.06 * transfer.volume, within=1)
