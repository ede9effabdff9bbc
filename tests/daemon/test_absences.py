"""Tanks that are out of service for a time: in the daemon, the settlement and the month's books."""

import re
from dataclasses import replace

import numpy as np
import pytest

from monitor.config.site import Site
from monitor.daemon.jobs.settling import Settling
from monitor.daemon.judging.pipeline import Pipeline
from monitor.daemon.work import Delivery
from monitor.inventory.ledger import as_matrix
from monitor.operations.incidents import list_incidents
from monitor.operations.operator import Operator
from monitor.reporting.reconciliation.figures import line_of
from monitor.reporting.reconciliation.periods import Period
from monitor.reporting.reconciliation.reconcile import reconcile
from monitor.store.maintenance import windows
from monitor.store.register import standing
from monitor.store.settlement import ledgers, tickets
from monitor.store.store import open_store
from tests.engine.settlement.berth import TIMES, Berth, day
from tests.inventory.tanks import MEDIUM, Tank
from tests.inventory.test_absences import BACK, LEFT, cleaned, readings_of

# Day 0 is 4 October 2024, so November runs from day 28 to day 58.
OCTOBER, NOVEMBER = 0, 30


def opened(site, url):
    return open_store(
        Site.model_validate(site.model_dump(exclude_unset=True, by_alias=True) | {"store": url})
    )


def take_out(store, asset, left, back):
    with store.transaction() as connection:
        windows.fence(connection, [asset])
        windows.add(connection, [asset], day(left), day(back), out_of_service=True, reason="", who="")


def feed(pipeline, readings, after, until):
    pipeline.take(Delivery("plant", readings[(readings.times > day(after)) & (readings.times <= day(until))]))


def line(store, number, kind="monthly"):
    period = Period.at(kind, day(number), store.site.zone)
    return line_of(reconcile(store, period).tanks[0], period, store.site)


def claims(store):
    return [one for one in store.incidents() if one.kind not in ("silence", "unaccounted")]


def unaccounted(store):
    """The asset and the amount of each that waits to be acknowledged."""
    found = list_incidents(store, "unacknowledged", kind="unaccounted")
    assert all(one.priority == "low" and one.needs_attention and one.lost_m3 is None for one in found)
    sizes = [re.search(r"([\d,.]+) m³ (more|less)", one.message).groups() for one in found]
    amounts = [float(size.replace(",", "")) * (1 if way == "more" else -1) for size, way in sizes]
    return [(one.asset, pytest.approx(amount, abs=2)) for one, amount in zip(found, amounts, strict=True)]


def test_a_cleaning_is_in_the_books_after_restarts_and_late_readings(store_url):
    tank = cleaned()
    site, readings = readings_of(tank)
    late = readings.times == day(BACK + 0.1 - 1 / 12)
    with opened(site, store_url) as store:
        feed(pipeline := Pipeline(store), readings, -1, LEFT)
        take_out(store, "A", LEFT, BACK)
        feed(pipeline, readings, LEFT, 33)
        feed(Pipeline(store), readings[~late], 33, 40)
        Pipeline(store).take(Delivery("plant", readings[late]))
        feed(Pipeline(store), readings, 40, 60)
        assert late.any() and not store.series("A").late.any()
        assert claims(store) == [] and unaccounted(store) == [("A", -60)]
        Operator(store, "anna", "cli").acknowledge([one.id for one in store.incidents()])
        assert list_incidents(store, "on_show") == []
        month, days = line(store, NOVEMBER), [line(store, number, "daily") for number in (34, 38, 41)]
    assert month["out_of_service_m3"] == pytest.approx(-60, abs=1)
    assert month["unexplained_m3"] == pytest.approx(-60, abs=2)
    assert month["verdict"] == "inconclusive" and "Not accounted for while out of service" in month["reason"]
    assert [one["verdict"] for one in days] == ["inconclusive", "inconclusive", "pass"]
    assert days[0]["unjudged"] == "out_of_service"
    assert days[1]["out_of_service_m3"] == month["out_of_service_m3"]


@pytest.mark.parametrize("stolen", [0, 40])
def test_the_first_month_matches_the_meters_and_says_what_was_not_judged(tmp_path, stolen):
    tank = Tank(MEDIUM.but(days=29, warmup=10))
    tank.steal(tank.rest_after(3), stolen)
    site, readings = readings_of(tank)
    with opened(site, f"sqlite:///{tmp_path}/store.db") as store:
        feed(Pipeline(store), readings, -1, 29)
        month, days = line(store, OCTOBER), [line(store, number, "daily") for number in range(12)]
    assert month["opening_m3"] == pytest.approx(tank.stock[0], abs=0.5)
    for meter, totals in tank.totals.items():
        assert month[f"{meter}_m3"] == pytest.approx(totals[tank.row(28)] - totals[0], abs=0.002)
    assert "days of its warm-up, which was not judged" in month["reason"]
    assert month["verdict"] == ("inconclusive" if stolen else "pass")
    assert [one["opening_m3"] for one in days[1:]] == [one["closing_m3"] for one in days[:-1]]


def test_a_months_reason_quotes_the_months_loss(tmp_path):
    tank = Tank(MEDIUM)
    tank.leak(18, 2)
    site, readings = readings_of(tank)
    with opened(site, f"sqlite:///{tmp_path}/store.db") as store:
        feed(Pipeline(store), readings, -1, 60)
        reason, (leak,) = line(store, OCTOBER)["reason"], claims(store)
    assert leak.lost_m3 > 80
    assert float(reason.split()[3]) == pytest.approx(20, abs=1.5)


def settled(berth, url, stops, change):
    """`change` is made to the store after day 24."""
    store = open_store(Site(**berth.config, store=url))
    with store.transaction() as connection:
        tickets.add(connection, berth.papers)
    pipeline, readings = Pipeline(store), berth.readings()
    for after, until in zip((-1, 24, *stops), (24, *stops), strict=False):
        feed(pipeline, readings, after, until)
        Settling(pipeline).step()
        if until == 24:
            change(store)
    return store


def cleaning_of_a(**config):
    """Its own tickets go on, so its book stock moves; it comes back 80 m³ short of that."""
    berth = Berth(**config)
    berth.lose("A", 26, 80)
    return berth


def test_a_ticketed_tank_is_settled_anew(store_url):
    berth = cleaning_of_a()
    berth.lose("A", 38.5, 15)
    with settled(berth, store_url, [30, 50], lambda store: take_out(store, "A", 24.5, 35.5)) as store:
        (theft,) = claims(store)
        assert theft.lost_m3 == pytest.approx(15, abs=1) and unaccounted(store) == [("A", -80)]
        back = line(store, 35, "daily")
    assert (back["verdict"], back["movements_in_doubt"]) == ("inconclusive", 0)
    assert back["out_of_service_m3"] == pytest.approx(-80, abs=1)


@pytest.mark.parametrize("unread", [{}, {"A": (24.5, 35.5)}], ids=["read", "unread"])
def test_the_others_of_a_group_stay_watched(tmp_path, unread):
    berth = cleaning_of_a(groups={"R": ["A", "B"]})
    berth.unread = unread
    berth.post(berth.move("AB", 26.5, "A", "B", 200))
    berth.move("unbooked", 29.5, "B", "Truck", 30)
    books = []
    for name, stops in (("often", [25, 27.3, 33, 35.6, 37.1, 50]), ("once", [50])):
        url = f"sqlite:///{tmp_path}/{name}.db"
        with settled(berth, url, stops, lambda store: take_out(store, "A", 24.5, 35.5)) as store:
            (loss,) = claims(store)
            assert loss.asset == "B" and loss.raised < day(33) and loss.lost_m3 == pytest.approx(30, abs=2)
            assert unaccounted(store) == [("R", -80)]
            with store.reading() as connection:
                books.append(ledgers.between(connection, "R", 0, day(50))[1])
            meanwhile = line(store, 25, "daily")
    assert books[0]["out_of_service_m3"][-1] == pytest.approx(-80, abs=1)
    np.testing.assert_array_equal(*map(as_matrix, books))
    assert meanwhile["verdict"] == "inconclusive" and "Out of service: A from" in meanwhile["reason"]


def test_a_members_return_leaves_the_others_loss_of_that_step_whole(tmp_path):
    berth = cleaning_of_a(groups={"R": ["A", "B"]})
    berth.move("unbooked", 35.45, "B", "Truck", 200)
    url = f"sqlite:///{tmp_path}/store.db"
    with settled(berth, url, [42], lambda store: take_out(store, "A", 24.5, 35.5)) as store:
        (loss,) = claims(store)
        assert loss.lost_m3 == pytest.approx(200, abs=2) and unaccounted(store) == [("R", -80)]


def test_a_member_is_emptied_and_filled_on_the_groups_tickets_or_through_the_others(tmp_path):
    berth = cleaning_of_a(groups={"R": ["A", "B"]})
    berth.move("within", 26.5, "A", "B", 200)
    berth.post(berth.move("slowly", 32.3, "A", "Barge", 900, hours=9), end=day(32.6))
    berth.move("unbooked", 29.5, "B", "Truck", 30)
    named = {"A": "R", "B": "R"}.get
    berth.papers = [
        replace(
            one, origin=named(one.origin, one.origin), destination=named(one.destination, one.destination)
        )
        for one in berth.papers
    ]
    url = f"sqlite:///{tmp_path}/store.db"
    with settled(berth, url, [33.5, 42], lambda store: take_out(store, "A", 24.5, 35.5)) as store:
        (loss,) = (one for one in claims(store) if one.lost_m3)
        assert loss.lost_m3 == pytest.approx(30, abs=2) and unaccounted(store) == [("R", -80)]


def test_a_moment_out_of_service_between_two_readings_hides_nothing_from_the_tickets(tmp_path):
    berth = Berth()
    berth.move("unbooked", 29.5, "A", "Truck", 200, hours=3)
    url = f"sqlite:///{tmp_path}/store.db"
    with settled(berth, url, [34], lambda store: take_out(store, "A", 29.52, 29.53)) as store:
        assert [round(one.lost_m3) for one in claims(store)] == [200] and unaccounted(store) == []


def test_an_accepted_silence_of_a_member_lasts_until_its_next_reading(tmp_path):
    berth = cleaning_of_a(groups={"R": ["A", "B"]})
    berth.unread = {"A": (24, 35.5)}
    berth.move("unbooked", 29.5, "B", "Truck", 30)

    def accept(store):
        with store.transaction() as connection:
            windows.add_until_reading(connection, "A", day(24), "", "")

    with settled(berth, f"sqlite:///{tmp_path}/store.db", [32, 42], accept) as store:
        (loss,) = claims(store)
        assert loss.asset == "B" and loss.raised < day(32)
        assert line(store, 35, "daily")["out_of_service_m3"] == pytest.approx(-80, abs=1)


def test_a_retired_member_does_not_hold_its_group_back(tmp_path):
    berth = Berth(groups={"R": ["A", "B"]})
    berth.unread = {"A": (24, 99)}
    berth.papers = [one for one in berth.papers if one.id[0] == "B" or one.start < day(24)]
    berth.move("unbooked", 29.5, "B", "Truck", 30)

    def retire(store):
        with store.transaction() as connection:
            standing.set_retired(connection, ["A"], day(24.1))

    with settled(berth, f"sqlite:///{tmp_path}/store.db", [32], retire) as store:
        (loss,) = claims(store)
        with store.reading() as connection:
            assert ledgers.horizons(connection)["R"] == day(30.5)
        left, later = line(store, 24, "daily"), line(store, 26, "daily")
    assert (loss.asset, round(loss.lost_m3)) == ("B", 30)
    assert left["out_of_service_m3"] == pytest.approx(-berth.stock["A"][day(24) == TIMES][0], abs=1)
    assert (left["verdict"], later["verdict"]) == ("inconclusive", "pass")
