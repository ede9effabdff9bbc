"""The shift summary, the alarm figures and the audit's filters, on incidents made by hand."""

from dataclasses import replace
from datetime import datetime

import pytest

from connectors.errors import UserError
from monitor.alerts.incident import Change, Incident
from monitor.clock import HOUR, MINUTE, from_datetime, iso
from monitor.config.loader import load_site, site_of
from monitor.daemon.commit import update_incidents
from monitor.daemon.jobs.shelving import bring_back
from monitor.operations.operator import Operator
from monitor.operations.records import audit_trail
from monitor.operations.shift.alarms import alarm_figures
from monitor.operations.shift.summary import shift_summary
from monitor.operations.shift.wording import beside_the_guide, found_late, left_by_title, standing_in_words
from monitor.operations.spans import shift_at
from monitor.store.maintenance import suppressions, windows
from monitor.store.store import open_store
from monitor.store.updates import IncidentUpdates
from tests.daemon.conftest import store_url

__all__ = ["store_url"]
CONFIG = {"readings": {"every": "2h"}, "instances": {"live": {"kind": "measurement", "fields": ["level"]}}}


def at(text):
    return from_datetime(datetime.fromisoformat(text))


ZERO = at("2025-03-03T00:00Z")


def hour(hours):
    return ZERO + round(hours * HOUR)


class Desk:
    """A store, and a wall clock that each step sets. Times are hours from `ZERO`."""

    def __init__(self, store):
        self.store, self.hours = store, 0

    def record(self, hours, *changes, history=False):
        self.hours = hours
        with self.store.transaction() as connection:
            updates = IncidentUpdates(past=changes) if history else IncidentUpdates(live=changes)
            update_incidents(self.store.site, connection, updates)

    def raises(self, asset, hours, kind="outlier", *, lasts=None, found=None, history=False, **more):
        one = replace(Incident(asset, kind, "low", hour(hours), hour(hours), ""), **more)
        self.record(found or hours, Change("raised", one.raised, one), history=history)
        if lasts is not None:
            self.clears(one, hours + lasts, found)
        return one

    def clears(self, one, hours, found=None, **how):
        self.record(found or hours, Change("cleared", hour(hours), replace(one, cleared=hour(hours)), **how))

    def operator(self, hours, who="anna"):
        self.hours = hours
        return Operator(self.store, who, "cli")

    def shift(self, hours, back=0, **span):
        self.hours = hours
        return shift_summary(self.store, back, **span)

    def figures(self, start, end):
        self.hours = 1000
        return alarm_figures(self.store, iso(hour(start)), iso(hour(end)))


@pytest.fixture
def desk(store_url, monkeypatch):
    with open_store(site_of(CONFIG | {"store": store_url})) as store:
        made = Desk(store)
        monkeypatch.setattr("time.time_ns", lambda: 1000 * hour(made.hours))
        yield made


def left(shift):
    return {title: [one.asset for one in some] for title, some in left_by_title(shift).items() if some}


@pytest.mark.parametrize(
    ("starts", "moment", "back", "start", "end"),
    [
        (["06:00", "14:00", "22:00"], "01-10T14:00+01", 0, "01-10T14:00+01", "01-10T22:00+01"),
        (["06:00", "14:00", "22:00"], "01-10T05:59+01", 4, "01-08T14:00+01", "01-08T22:00+01"),
        (["06:00", "14:00", "22:00"], "03-30T07:00+02", 1, "03-29T22:00+01", "03-30T06:00+02"),
        (["06:00", "14:00", "22:00"], "10-26T02:30+01", 0, "10-25T22:00+02", "10-26T06:00+01"),
        (["02:30"], "03-30T03:10+02", 0, "03-29T02:30+01", "03-30T03:30+02"),
        (["02:30"], "10-26T02:10+01", 0, "10-26T02:30+02", "10-27T02:30+01"),
        (["02:00", "03:00"], "03-30T12:00+02", 1, "03-29T03:00+01", "03-30T03:00+02"),
    ],
)
def test_shifts_follow_the_sites_clock(starts, moment, back, start, end):
    site = site_of(CONFIG | {"readings": {"timezone": "Europe/Berlin"}, "shifts": starts})
    assert shift_at(site, at(f"2025-{moment}"), back) == (at(f"2025-{start}"), at(f"2025-{end}"))


def test_shift_starts_are_read_as_people_write_them(tmp_path):
    (config := tmp_path / "site.yaml").write_text(f"instances: {CONFIG['instances']}\nshifts: [14:00, 6:30]")
    assert load_site(config).shifts == site_of(CONFIG | {"shifts": [840, 390]}).shifts == ["06:30", "14:00"]
    for bad in (["24:00"], ["840"], [6], ["6:00", "06:00"], []):
        with pytest.raises(UserError, match="shifts"):
            site_of(CONFIG | {"shifts": bad})


def test_what_was_left_does_not_change_afterwards(desk):
    leak = desk.raises("leak", 1, "slow_loss", lost_m3=3)
    theft = desk.raises("theft", 2, "sudden_loss", lasts=1, lost_m3=9)
    seen, back, shelved = (desk.raises(name, 6) for name in ("seen", "back", "shelved"))
    unseen = desk.raises("unseen", 7)
    desk.raises("gone", 8, lasts=1)
    desk.operator(9).acknowledge([leak.id, seen.id, shelved.id, back.id])
    desk.operator(10).shelve(shelved.id, hour(16))
    desk.operator(10).shelve(back.id, hour(11))
    bring_back(desk.store, hour(11))
    then = desk.shift(13.9)
    assert left(then) == {
        "Running losses": ["leak"],
        "Not acknowledged": ["theft", "back", "unseen"],
        "Acknowledged, still open": ["seen"],
        "Shelved": ["shelved"],
    }
    assert (then.raised_count, then.cleared_count, then.done_count) == (5, 1, 7)
    assert then.left.shelved[0].shelved_until == hour(16)

    desk.operator(14, "ben").acknowledge([theft.id, unseen.id])
    desk.clears(leak, 14)
    desk.raises("next", 14)
    bring_back(desk.store, hour(16))
    later = desk.shift(17, back=1)
    assert later == then.model_copy(
        update={"is_over": True, "left": then.left.model_copy(update={"watch": None})}
    )
    cut = desk.shift(17, start=iso(hour(0)), limit=1)
    assert (len(cut.raised), cut.raised_count, cut.left) == (1, 8, desk.shift(17).left)


def test_what_comes_to_light_late_is_in_the_shift_that_finds_it(desk):
    site, doubted = desk.store.site, desk.raises("doubted", 7, "slow_loss", lost_m3=1)
    desk.raises("late", 8, lasts=2, found=40)
    desk.clears(doubted, 9, found=41, withdrawn=True)
    now, then = desk.shift(42), desk.shift(42, back=4)
    assert [(one.asset, found_late(one, now, site)) for one in now.raised] == [
        ("late", "came to light 2025-03-04 16:00")
    ]
    assert [standing_in_words(one, site).split()[0] for one in now.cleared] == ["Cleared", "Withdrawn,"]
    assert [found_late(one, then, site) for one in then.raised] == ["not known until 2025-03-04 16:00", ""]
    assert left(then) == {"Running losses": ["doubted"]}


def test_maintenance_is_left_with_what_it_suppressed(desk):
    with desk.store.transaction() as connection:
        for name, start, end in (("over", 1, 2), ("T1", 7, 15), ("soon", 30, 31), ("far", 99, 100)):
            windows.add(connection, [name], hour(start), hour(end), out_of_service=True, reason="", who="a")
    held = desk.raises("T1", 8)
    with desk.store.transaction() as connection:
        assert suppressions.release(connection, held.id, hour(15))
    now, then = desk.shift(16), desk.shift(16, back=1)
    assert ([w.asset for w in then.left.maintenance], left(then)) == (
        ["T1"],
        {"Suppressed by maintenance": ["T1"]},
    )
    assert ([w.asset for w in now.left.maintenance], left(now)) == (["soon"], {"Not acknowledged": ["T1"]})
    figures = desk.figures(0, 24)
    assert (figures.alarms, figures.suppressed, figures.untold) == (0, 1, 0)


def test_the_rate_and_floods(desk):
    # In ten-minute periods: a flood begins at 11, lasts through 5 and ends at 4. Ten begin none.
    counts = {0: 11, 1: 5, 2: 4, 3: 10, 50: 12, 52: 6}
    times = [ZERO + 10 * MINUTE * period + n for period, count in counts.items() for n in range(count)]
    desk.record(0, *(Change("raised", t, Incident(f"T{t}", "outlier", "low", t, t, "")) for t in times))
    desk.raises("history", 3, history=True)
    desk.raises("at the end", 10)
    # Nothing was watched before the first of them.
    found = desk.figures(-100, 10)
    assert (found.alarms, found.untold, found.per_hour, found.per_day) == (48, 1, 4.8, 115.2)
    assert (found.peak, found.peak_start) == (12, ZERO + 500 * MINUTE)
    assert (found.crowded_share, found.flood_share, len(found.worst)) == (2 / 60, 3 / 60, 10)
    beyond = [figure.name for figure in beside_the_guide(found, desk.store.site) if figure.is_beyond]
    assert beyond == ["Most in ten minutes", "Ten-minute periods with over ten", "Time in flood"]


def test_nuisances_are_told_at_the_readings_spacing(desk):
    for hours in (0, 12, 24):
        desk.raises("chatters", hours, lasts=2)
        desk.raises("slower", hours * 1.1, lasts=4)
        desk.raises("robbed", hours, "sudden_loss", lasts=2, lost_m3=5)
        desk.raises("three fields", hours / 12, "sensor_fault", lasts=30)
    desk.raises("fleets", 5, lasts=2)
    for name, hours in (("stale", 75), ("standing", 76)):
        desk.raises(name, hours)
    found = desk.figures(0, 100)
    assert [(one.asset, one.count, one.share) for one in found.chattering] == [("chatters", 3, 0.2)]
    assert [one.asset for one in found.fleeting] == ["fleets"]
    assert [one.count for one in found.worst] == [3, 3, 3, 3, 1, 1, 1]
    assert (found.standing, [one.asset for one in found.stale], found.most_stale) == (2, ["stale"], 3)


def test_the_wait_runs_from_coming_to_light_to_the_first_acknowledgement(desk):
    prompt, late = desk.raises("A", 0, priority="high"), desk.raises("B", 0, found=36, priority="high")
    desk.raises("C", 0, priority="high")
    desk.clears(desk.raises("D", 0), 1, withdrawn=True)
    desk.operator(1).acknowledge([prompt.id])
    desk.operator(38).acknowledge([prompt.id, late.id])
    found = desk.figures(0, 100)
    assert [tuple(one.model_dump().values()) for one in found.priorities] == [
        ("high", 3, 0.75, 2, 5400, 7200),
        ("medium", 0, 0, 0, None, None),
        ("low", 1, 0.25, 0, None, None),
    ]
    assert (found.withdrawn, found.fleeting) == (1, [])


def test_the_audit_trail_is_filtered_and_tells_incidents_apart(desk):
    first, second, other = desk.raises("Öl_1", 1), desk.raises("Öl_1", 2), desk.raises("Öl-1%", 3)
    desk.operator(4, "Émile").acknowledge([first.id])
    desk.operator(5).shelve(second.id, hour(9))
    desk.operator(6).acknowledge([other.id])

    def raised(**chosen):
        return [(one.incident_raised - ZERO) // HOUR for one in audit_trail(desk.store, **chosen)]

    assert raised(search=" öL_") == raised(asset="Öl_1") == [2, 1]
    assert raised(search="%") == raised(who="anna", action="acknowledge") == [3]
    assert raised(who="émile") == raised(incident=first.id) == raised(incident=first.id[:6]) == [1]
    assert raised(start="2025-03-03 05:00", end="2025-03-03 06:00") == [2]
    assert raised(asset="Öl") == raised(who="ann") == raised(incident="\0") == []
    with pytest.raises(UserError, match="not after the start"):
        raised(start="2025-03-04", end="2025-03-03")
