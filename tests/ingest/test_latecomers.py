"""Values of the long layout that come after their slot has closed."""

import json
import random

import pytest

from monitor.clock import SECOND
from tests.ingest.making import LONG, START, Daemon, at, site_of, tagged

SLOT = 7200


def scans(slots, offsets=(0,), asset="A"):
    """A level that is its own time, and a temperature that is the level's negative."""
    times = [SLOT * slot + offset for slot in slots for offset in offsets]
    return [value for t in times for value in ((t, f"{asset}_level", t), (t, f"{asset}_temp", -t))]


def after(*batches, fields=None, **layout):
    daemon = Daemon(site_of(readings=LONG | layout, fields=fields or {}))
    for values in batches:
        daemon.take(tagged(*values))
    daemon.flush(None)
    return daemon


BEATS = pytest.mark.parametrize("offsets", [(0,), (-3000,), (-4000, -2000, 0), (-5000, -3000)])


@BEATS
@pytest.mark.parametrize("carry", [None, "5h"])
def test_values_read_again_one_by_one_change_nothing(offsets, carry):
    values = scans(range(12), offsets)
    again = after(values, *([value] for value in values), carry=carry)
    assert again.readings == after(values, carry=carry).readings and not again.reasons


@BEATS
def test_a_late_slot_that_comes_value_by_value_is_one_reading(offsets):
    late = after(scans([0, 1, 3, 4, 5], offsets), *([value] for value in scans([2], offsets)))
    assert late.readings == after(scans(range(6), offsets)).readings and not late.reasons


def test_half_of_a_late_slot_waits_by_the_wall_clock():
    daemon, now = after(scans([0, 2])), (START + 3 * SLOT) * SECOND
    assert daemon.take(tagged((SLOT, "A_level", 7)), now) == daemon.flush(now + SECOND) == []
    assert daemon.flush(now + 61 * SECOND) == [(at(SLOT), "A", 7, None)]


@BEATS
def test_a_correction_goes_under_the_time_of_its_reading(offsets):
    daemon, time = after(scans(range(30), offsets)), SLOT + offsets[-1]
    assert daemon.take(tagged((time, "A_level", 0.5))) == [(at(time), "A", 0.5, None)]


def test_only_a_newer_value_corrects_a_closed_slot():
    daemon = after(scans(range(5), [-3000]))
    for offset, level in [(-3500, 1), (-1000, 2), (-2000, 3)]:
        daemon.take(tagged((SLOT + offset, "A_level", level)))
    daemon.take(tagged((2 * SLOT - 3000, "A_level", 4)))
    assert [[row[0] for row in daemon.readings[key]] for key in sorted(daemon.readings)[1:3]] == [
        [SLOT - 3000, 2],
        [2 * SLOT - 3000, 4],
    ]
    assert len(daemon.readings) == 5 and not daemon.reasons


def test_an_older_value_does_not_stand_in_for_a_bad_one():
    daemon = after([(-600, "A_level", 1), (0, "A_level", "bad"), *scans([1, 2])], [(-600, "A_level", 1)])
    assert daemon.rows()[0] == (at(0), "A", None, None)


@pytest.mark.parametrize("again", [(1, 2), (2, 1), (1,)])
def test_both_versions_in_an_open_slot_are_kept_and_neither_comes_back(again):
    first = [[(0, "A_level", level)] for level in (1, 2, 1, "bad")]
    daemon = after(*first, scans([1, 2]), [(0, "A_level", level) for level in again])
    assert daemon.readings[START * SECOND, "A"] == [[1, None], [2, None]]


@pytest.mark.parametrize("order", [1, -1])
def test_a_correction_is_found_among_rows_that_are_read_again(order):
    assert after(scans(range(3)), [*scans([0]), (0, "A_level", 5)][::order]).rows()[0] == (at(0), "A", 5, 0)


def test_a_late_derived_value_stands_on_its_stored_origin():
    values = [(0, "A_level", 1), (SLOT, "A_level", "bad"), *scans([2, 3])]
    late = [(0, "A_temp", 8), (SLOT, "A_temp", 9)]
    daemon = after(values, late, fields={"temp": {"derived_from": ["level"]}})
    assert [row[2:] for row in daemon.rows()[:2]] == [(1, 8), (None, None)]


@pytest.mark.parametrize(("late", "recent"), [(1, False), (2, True), (3, True)])
def test_a_late_change_is_carried_up_to_the_next_or_listed(late, recent):
    levels = [(SLOT * slot, "A_level", slot) for slot in range(12)]
    changes = [
        (0, "A_temp", 1),
        (2 * SLOT - 9, "A_temp", 2),
        (4 * SLOT, "A_temp", 3),
        (9 * SLOT, "A_temp", 4),
    ]
    clean = after(sorted(levels + changes), carry="7h")
    daemon = after(sorted(levels + changes[:late] + changes[late + 1 :]), [changes[late]], carry="7h")
    if recent:
        assert daemon.rows() == clean.rows() and not daemon.reasons
    else:
        assert daemon.rows()[2] == clean.rows()[2] and "how long it held" in daemon.reasons[0]


def test_a_corrected_value_is_not_carried_over_values_that_came_after_it():
    daemon = after([(SLOT * slot, "A_temp", 5) for slot in range(6)], [(SLOT, "A_temp", 6)], carry="1d")
    assert [row[3] for row in daemon.rows()] == [5, 6, 5, 5, 5, 5]


def test_tags_without_a_beat_keep_the_state_small_and_what_cannot_be_placed_is_listed():
    chance = random.Random(1)
    values = [
        (SLOT * slot - chance.randrange(7000), f"A_{field}", slot)
        for slot in range(500)
        for field in ("level", "temp")
    ]
    values[2:4] = [(SLOT - 4000, "A_level", 1), (SLOT - 1000, "A_temp", 1)]
    daemon = after(sorted(values), values, [(SLOT - 3000, "A_level", 0.5)])
    assert daemon.rows() == after(sorted(values)).rows() and len(json.dumps(daemon.state)) < 1200
    assert len(daemon.reasons) == 1 and "no telling" in daemon.reasons[0]


def test_a_state_of_the_last_release_goes_on():
    daemon = after(scans([0, 1], [-3000]))
    time = (START + SLOT) * SECOND
    slots = [
        time,
        0,
        {"level": [time, 1.0]},
        [[time + SLOT * SECOND, {"level": [time + SLOT * SECOND, 2.0]}]],
    ]
    daemon.state = {
        "version": 1,
        "shape": [True, "level", "temp"],
        "cleaner": {"rows": 0, "repeated_hour": {}},
        "future": {"clock": time, "held": None},
        "slots": {"alive": [], "assets": {"A": slots}},
    }
    assert daemon.take(tagged((-3000, "A_level", 7))) == [(at(-3000), "A", 7, None)]
    assert daemon.flush(None) == [(at(2 * SLOT), "A", 2, None)]
