"""A meter that is out, or has stopped, is one incident that names it."""

import pytest

from tests.inventory.tanks import DESIGNS, Tank, day_of, raised_within, told

each_design = pytest.mark.parametrize("design", [design.but(days=110) for design in DESIGNS], ids=str)
each_meter = pytest.mark.parametrize("meter", ["received", "shipped"])


def still_open(watched):
    return [item for item in watched.claims + watched.faults if item.cleared is None]


def assert_names(incidents, meter, error):
    assert [item.evidence[0].field for item in incidents] == [meter], told(incidents)
    assert ("high" if error > 0 else "low") in incidents[0].message


@each_design
@each_meter
@pytest.mark.parametrize("error", [-0.03, 0.03, 0.12])
def test_a_meter_that_goes_out_is_raised_soon_and_is_never_adopted(design, meter, error):
    tank = Tank(design)
    tank.miscount(meter, error, since := tank.rest_after(40))
    watched = tank.run()
    second = tank.transfers_after(since, meter)[1]
    assert raised_within(watched.claims, since, second.end + 1 - since), told(watched.claims)
    assert_names(still_open(watched), meter, error)
    # The first transfer alone cannot tell the meter from a short delivery.
    assert len(watched.claims + watched.faults) <= 2, told(watched.claims + watched.faults)
    assert watched.learned().meters[meter].value == pytest.approx(error, rel=0.2)


@each_design
@each_meter
@pytest.mark.parametrize("error", [-0.03, 0.03])
def test_a_meter_that_was_always_out_is_named(design, meter, error):
    tank = Tank(design)
    tank.miscount(meter, error)
    watched = tank.run()
    assert_names(still_open(watched), meter, error)
    assert len(watched.claims + watched.faults) <= 2, told(watched.claims + watched.faults)


@each_design
@each_meter
def test_the_books_expect_no_more_of_a_meter_than_its_class(design, meter):
    tank = Tank(design)
    tank.miscount(meter, -0.03)
    ledger = tank.run().ledger
    counted = ledger[f"{meter}_m3"][-1]
    assert abs(ledger["book_error_m3"][-1]) == pytest.approx(0.03 * counted, rel=0.1)
    assert abs(ledger["expected_error_m3"][-1]) < 0.011 * counted


@each_design
@each_meter
def test_a_meter_that_is_mended_clears_and_raises_nothing_new(design, meter):
    tank = Tank(design)
    tank.miscount(meter, 0.03, tank.rest_after(20), mended := tank.rest_after(62))
    watched = tank.run()
    assert raised_within(watched.claims, 20, mended - 20)
    assert told(raised_within(watched.standing + watched.faults, mended, 99) + still_open(watched)) == []


@each_design
@each_meter
def test_a_stopped_meter_is_one_incident(design, meter):
    tank = Tank(design)
    tank.miscount(meter, -1, since := tank.rest_after(40))
    watched = tank.run()
    incidents, first = watched.claims + watched.faults, tank.transfers_after(since, meter)[0]
    assert len(incidents) == 1, told(incidents)
    assert first.start <= day_of(incidents[0].raised) <= first.end + 0.5
    assert incidents[0].cleared is None


@each_design
@each_meter
def test_a_stopped_meter_is_named(design, meter):
    tank = Tank(design)
    tank.miscount(meter, -1, tank.rest_after(40))
    incidents = still_open(tank.run())
    assert any(meter in item.message for item in incidents), [item.message for item in incidents]


@each_design
@each_meter
@pytest.mark.parametrize("error", [-1, 0.03])
def test_a_faulty_meter_hides_no_theft_at_rest(design, meter, error):
    tank = Tank(design)
    tank.miscount(meter, error, tank.rest_after(30))
    tank.steal(day := tank.rest_after(80), tank.mm(40))
    thefts = raised_within(tank.run().of("sudden_loss"), day, 0.5)
    assert [item.lost_m3 for item in thefts] == [pytest.approx(tank.mm(40), rel=0.2)]
