"""Junk names in the long layout: nothing is carried for them, and they leave the intake's state."""

import pytest

from monitor.clock import SECOND, iso
from monitor.ingest.assembling import slots
from tests.ingest.making import LONG, START, Daemon, at, read, site_of, tagged

SLOT = 7200
CARRY = LONG | {"carry": "8h"}


def beside_a_tank(count, *others):
    return sorted([*((SLOT * n, "A_level", n) for n in range(count)), *others])


def taken(site, values, size=1):
    daemon = Daemon(site)
    for start in range(0, len(values), size):
        daemon.take(tagged(*values[start : start + size]))
    return daemon


def names_in(daemon):
    return sorted({*daemon.state["slots"]["assets"], *daemon.state["latecomers"]["timings"]})


def test_nothing_is_carried_for_a_name_seen_once_or_twice():
    values = beside_a_tank(100, (0, "once_level", 1), (0, "twice_level", 1), (2 * SLOT, "twice_level", 2))
    daemon = taken(site_of(readings=CARRY), values, 7)
    others = [row[:2] for row in daemon.rows() if row[1] != "A"]
    assert others == [(at(0), "once"), (at(0), "twice"), (at(2 * SLOT), "twice")]
    assert names_in(daemon) == ["A"] and not daemon.state["slots"]["deferred"]


@pytest.mark.parametrize("size", [1, 1000])
def test_a_tank_that_seldom_changes_gets_the_readings_of_a_listed_one(tmp_path, size):
    values = beside_a_tank(40, (0, "B_temp", 9), *((SLOT * n, "B_level", n) for n in (0, 3, 30)))
    site, listing = site_of(readings=CARRY), site_of(readings=CARRY, assets={"B": {}})
    daemon, listed = taken(site, values, size), taken(listing, values, size)
    daemon.flush(None)
    listed.flush(None)
    assert daemon.rows() == listed.rows() and sum(row[1] == "B" for row in daemon.rows()) == 13
    lines = (f"{iso(row['time'] * SECOND)},{row['tag']},{row['value']},1\n" for row in tagged(*values))
    assert sorted(read(tmp_path, "time,tag,value,q\n" + "".join(lines), site)[0]) == daemon.rows()


def test_an_evicted_tank_is_corrected_and_carried_as_before():
    daemon = taken(
        site_of(readings=CARRY), beside_a_tank(100, *((SLOT * n, "B_level", n) for n in range(3))), 50
    )
    assert names_in(daemon) == ["A"]
    assert daemon.take(tagged((SLOT, "B_level", 7)))[0] == (at(SLOT), "B", 7, None)
    daemon.take(tagged((100 * SLOT, "B_level", 8)))
    daemon.flush((START + 100 * SLOT) * SECOND)
    daemon.take(tagged(*((SLOT * n, "A_level", n) for n in range(100, 104))))
    assert (at(102 * SLOT), "B", 8, None) in daemon.rows()


def test_names_seen_once_are_capped_and_lose_no_reading(monkeypatch):
    monkeypatch.setattr(slots, "_MOST_SEEN_ONCE", 2)
    daemon = Daemon(site_of(readings=LONG))
    for slot, kept in ((0, 2), (1, 9)):
        daemon.take(tagged(*((SLOT * slot, f"J{n}_level", 1) for n in range(9))))
        daemon.flush(None)
        assert len(names_in(daemon)) == kept
    assert len(daemon.rows()) == 18
