"""The balance's principles, as properties of seeded random tanks."""

from datetime import timedelta

import numpy as np
import pytest

from tests.inventory.realistic import watch_realistic
from tests.inventory.tanks import Design, Tank, assert_one_loss, day_of, raised_within, told

each_seed = pytest.mark.parametrize("seed", range(10))


def random_tank(seed, lacks=("", "", "meters", "valves", "probe"), days=55):
    """Its meters and its area are out by as much as healthy ones are."""
    rng = np.random.default_rng([seed, 7])
    design = Design(
        area=round(np.exp(rng.uniform(np.log(10), np.log(2000)))),
        minutes=int(rng.choice([30, 60, 120, 240])),
        days=days,
        parcel=rng.uniform(0.4, 1.6),
        pause=rng.uniform(2, 4),
        pumping_hours=rng.uniform(5, 12),
        noise_mm=rng.uniform(0.2, 1.2),
        lacks=lacks[seed % len(lacks)],
        seed=seed,
    )
    tank = Tank(design)
    for meter in tank.totals:
        tank.miscount(meter, rng.uniform(-0.002, 0.002))
    tank.gauge_error += 0.002 * np.sin(tank.stock / design.area + rng.uniform(0, 7))
    return tank, rng


def plant(tank, fault, after, size):
    """A size of 1 is near the edge of what can be found. Returns when it begins."""
    day = tank.rest_after(after)
    if fault == "theft":
        tank.steal(day, tank.mm(6 * size))
    elif fault == "leak":
        tank.leak(day, tank.mm(1.5 * size), until=day + 8)
    elif fault == "ingress":
        tank.leak(day, -tank.mm(1.5 * size), until=day + 8)
    else:
        receipt = tank.transfers_after(after, "received")[0]
        day = receipt.start
        tank.stock -= min(0.003 * size, 0.95) * receipt.volume * tank.progress(day, receipt.end)
    return day


@each_seed
@pytest.mark.parametrize("fault", ["theft", "leak", "ingress", "short delivery"])
def test_a_bigger_fault_is_never_harder_to_find(seed, fault):
    delays = []
    for size in (1, 3, 9, 27, 81, 243):
        tank, _ = random_tank(seed, ("", "valves") if fault == "short delivery" else ("", "meters"), days=42)
        day = plant(tank, fault, 20, size)
        watched = tank.run()
        found = raised_within(watched.of("gain") if fault == "ingress" else watched.losses, day, 10)
        delays.append(min((day_of(item.raised) - day for item in found if item.lost_m3), default=np.inf))
    # Noise may decide by a reading which of two sizes is seen first.
    soonest = np.minimum.accumulate(delays) + 1.01 * tank.day[1]
    assert np.isfinite(delays[-3:]).all() and (delays <= soonest).all(), np.round(delays, 2)


def open_an_incident(tank, rng, cause):
    """Returns the columns."""
    if cause in ("leak", "ingress"):
        tank.leak(22, tank.mm(rng.uniform(5, 50)) * (1 if cause == "leak" else -1))
    elif cause == "theft":
        tank.steal(tank.rest_after(34) - 0.6, tank.mm(rng.uniform(100, 900)))
    elif cause == "meter":
        tank.miscount("shipped", rng.choice([-1, 0.05]), since=20)
    elif cause == "spike":
        tank.gauge_error[tank.row(tank.rest_after(34) - 0.6)] -= rng.uniform(0.2, 0.5)
    columns = tank.columns()
    if cause == "probe":
        columns["temperature"][tank.during(33)] = np.nan
    return columns


@each_seed
@pytest.mark.parametrize("cause", ["leak", "ingress", "theft", "meter", "spike", "probe"])
def test_an_open_incident_never_hides_a_theft(seed, cause):
    tank, rng = random_tank(seed, ("", "valves") if cause == "meter" else ("", "meters", "valves"), days=48)
    day, stolen = tank.rest_after(34), tank.mm(rng.uniform(50, 300))
    tank.steal(day, stolen)
    watched = tank.run(open_an_incident(tank, rng, cause))
    earlier = [item for item in watched.claims + watched.faults if day_of(item.raised) < day]
    assert any(not item.cleared or day_of(item.cleared) > day for item in earlier), told(watched.incidents)
    assert_one_loss(raised_within(watched.losses, day, 0.6), day, stolen, within=0.6, rel=0.25)


@each_seed
@pytest.mark.parametrize("cause", ["theft", "meter", "spike", "probe"])
def test_an_open_incident_never_hides_a_leak(seed, cause):
    tank, rng = random_tank(seed, ("", "valves") if cause == "meter" else ("", "meters", "valves"))
    day = tank.rest_after(34)
    leaked = tank.leak(day, tank.mm(rng.uniform(15, 60)))
    watched = tank.run(open_an_incident(tank, rng, cause))
    # Without the probe, a leak must outrun the weather.
    found = raised_within(watched.of("slow_loss", "sudden_loss"), day, 14 if cause == "probe" else 7)
    leaks = [item for item in found if not item.cleared]
    assert [item.lost_m3 for item in leaks] == [pytest.approx(leaked, rel=0.3)], told(watched.claims)


@each_seed
@pytest.mark.parametrize("trouble", ["gap", "dead probe", "product change"])
def test_the_books_close_across_trouble(seed, trouble):
    tank, rng = random_tank(seed, ("", "valves"))
    start = tank.rest_after(25) - 0.3
    troubled, stolen = tank.during(start, start + rng.uniform(1, 9)), tank.mm(80) * (seed % 3 > 0)
    tank.steal(start + 0.3, stolen)
    columns, whole = tank.columns(), tank.run().ledger
    if trouble == "dead probe":
        columns["temperature"][troubled] = np.nan
    elif trouble == "product change":
        columns["density"][tank.during(start + 0.3)] = rng.uniform(0.7, 0.95)
    watched = tank.run(columns, silent=troubled if trouble == "gap" else None)
    booked = watched.ledger[np.isfinite(watched.ledger["stock_m3"])]
    accounted = booked["received_m3"] - booked["shipped_m3"] + booked["book_error_m3"]
    assert np.ptp(booked["stock_m3"] - accounted) < 1e-6
    for name in ("stock_m3", "received_m3", "shipped_m3", "book_error_m3"):
        assert booked[name][-1] == pytest.approx(whole[name][-1], abs=tank.mm(2)), name
    assert sum(item.lost_m3 for item in watched.claims) == pytest.approx(stolen, rel=0.25), told(
        watched.claims
    )


@each_seed
@pytest.mark.parametrize("hours", [0.1, 9, 40])
def test_a_gauge_error_that_returns_leaves_no_loss_and_is_named_as_the_gauges(seed, hours):
    tank, rng = random_tank(seed, days=45)
    start = tank.day[tank.row(rng.uniform(22, 30))]
    error = (-1) ** (seed // 2) * np.exp(rng.uniform(np.log(0.04), np.log(1)))
    if "meters" in tank.design.lacks:
        # Without meters, an error that comes or goes in a transfer is a part of that.
        start, hours = tank.day[tank.row(tank.rest_after(22) - 0.5)], min(hours, 20)
    tank.gauge_error[tank.during(start, start + hours / 24)] += error
    watched = tank.run()
    wanted = f"{error:.3f} m from day {start:.2f} gave {told(watched.claims + watched.faults)}"
    assert not watched.standing and all(item.cleared for item in watched.claims + watched.faults), wanted
    if hours > 1 or not tank.valves["received"][tank.row(start)] + tank.valves["shipped"][tank.row(start)]:
        assert [item.evidence[0].field for item in watched.faults] == ["level"], wanted


@pytest.mark.parametrize("meters", [True, False])
def test_a_faster_reading_rate_gives_no_more_false_alerts(tmp_path, meters):
    """The same year and a half of tank life, read every two hours and every ten minutes."""
    false = {}
    for minutes in (120, 10):
        _, watched = watch_realistic(tmp_path, 6, 92, timedelta(minutes=minutes), seed=41, meters=meters)
        false[minutes] = told(watched.claims)
    assert len(false[10]) <= len(false[120]) + 1, false
