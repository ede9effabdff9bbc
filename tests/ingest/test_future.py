"""Times that leap ahead: strays, and real gaps."""

import pytest

from connectors.formats.rows import table_of
from monitor.clock import HOUR, SECOND
from monitor.ingest.intake import Intake
from tests.ingest.making import LONG, START, Daemon, at, site_of, tagged

SLOT, DAY = 7200, 86_400
NOW = (START + 400 * DAY) * SECOND
STRAY = 20 * DAY + 5


def wide(times, tanks="A"):
    return [{"time": START + t, "tank": tank, "level": 1} for t in times for tank in tanks]


def slots(first, count):
    return [first + SLOT * n for n in range(count)]


def polled(*polls, site=None, now=NOW):
    daemon = Daemon(site or site_of())
    for rows in polls:
        daemon.take(rows, now)
        daemon.flush(now)
    return daemon


def times_of(daemon, tank="A"):
    return [time // SECOND - START for time, asset in sorted(daemon.readings) if asset == tank]


@pytest.mark.parametrize("backlog", [False, True])
@pytest.mark.parametrize("size", [1, 7, 1000])
def test_a_stray_among_rows_that_later_pass_it_is_set_aside(size, backlog):
    good = slots(0, 30) if size == 1 else slots(0, 300)
    rows, daemon = wide([*good[:10], STRAY, *good[10:]]), Daemon(site_of())
    for start in range(0, len(rows), size):
        daemon.take(rows[start : start + size], NOW, backlog)
    assert times_of(daemon) == good and len(daemon.reasons) == 1


def test_the_true_reading_of_a_strays_time_is_kept():
    stray = {"time": START + 20 * DAY, "tank": "A", "level": 9}
    for daemon in (
        polled([*wide([0]), stray], wide(slots(SLOT, 300))),
        polled([*wide([0]), stray, *wide(slots(SLOT, 300))]),
    ):
        assert list(daemon.readings.values()) == [[[1, None]]] * 301 and len(daemon.reasons) == 1


def test_a_stray_at_the_end_of_a_poll_is_listed_at_once_and_dropped_later():
    daemon = polled(wide([*slots(0, 10), STRAY], "AB"))
    assert len(daemon.reasons) == 2 and "held" in daemon.reasons[0]
    for n, time in enumerate(slots(10 * SLOT, 6)):
        daemon.take(wide([time], "AB"), NOW + 3 * n * HOUR)
        daemon.flush(NOW + 3 * n * HOUR)
    assert times_of(daemon) == slots(0, 16) and len(daemon.reasons) == 2
    assert not daemon.state["future"]["held"] and not daemon.state["future"]["assets"]


def test_the_tags_of_one_stray_scan_do_not_confirm_each_other():
    scan = [(STRAY + n, f"A_{field}", 9) for n in range(3) for field in ("level", "temp")]
    good = [(time, "A_level", 1) for time in slots(0, 10)]
    daemon = polled(tagged(*good[:5], *scan), tagged(*good[5:]), site=site_of(readings=LONG))
    daemon.flush(None)
    assert times_of(daemon) == slots(0, 10) and len(daemon.reasons) == 6


def test_a_stray_in_a_file_sorted_by_asset():
    daemon = polled(wide(slots(0, 500)), wide([*slots(0, 5), STRAY], "B"), wide(slots(5 * SLOT, 5), "B"))
    assert times_of(daemon, "B") == slots(0, 10) and len(daemon.reasons) == 1


def test_a_stray_just_after_a_real_gap():
    good = [*slots(0, 5), *slots(21 * DAY, 3)]
    daemon = polled(wide([*good, 21 * DAY + STRAY]))
    assert times_of(daemon) == good and len(daemon.reasons) == 1


def test_a_plant_that_comes_back_is_read_at_once():
    daemon = polled(wide(slots(0, 5)), wide([21 * DAY]), now=(START + 21 * DAY + 60) * SECOND)
    assert times_of(daemon)[-1] == 21 * DAY and not daemon.reasons


def test_a_leap_that_nothing_follows_is_not_held_for_ever():
    daemon = polled(wide([*slots(0, 5), STRAY]))
    assert daemon.flush(NOW + 7 * HOUR) == []
    assert daemon.flush(NOW + 8 * HOUR) == [(at(STRAY), "A", 1, None)]


@pytest.mark.parametrize("days", [7, 30])
def test_tanks_that_are_seldom_dipped_lose_nothing(days):
    dips = [days * DAY * n + 9000 * (n % 3) for n in range(12)]
    daemon = polled(wide(dips[:8]), *(wide([dip]) for dip in dips[8:]))
    assert times_of(daemon) == dips and not daemon.reasons


def test_a_tank_back_in_service_is_borne_out_by_the_others():
    daemon = polled(wide([0], "AB"), wide(slots(SLOT, 250), "B") + wide([250 * SLOT]))
    assert times_of(daemon) == [0, 250 * SLOT] and not daemon.reasons


def test_a_shorter_window_makes_a_shorter_leap():
    rows = wide([*slots(0, 5), 3 * DAY])
    assert not polled(rows).reasons and polled(rows, site=site_of(readings={"window": "1d"})).reasons


def test_rows_that_the_last_release_held_go_on():
    daemon, held = Daemon(site_of()), (START + 30 * DAY) * SECOND
    rows = {"time": [held], "asset": ["A"], "#where": ["line 2"], "n0": [1.0], "n1": [None]}
    daemon.state = {
        "version": 1,
        "shape": [False, "level", "temp"],
        "cleaner": {"rows": 0, "repeated_hour": {}},
        "future": {"clock": START * SECOND, "held": rows},
        "slots": None,
    }
    daemon.take(wide(slots(30 * DAY + SLOT, 3)), NOW)
    assert times_of(daemon) == slots(30 * DAY, 4)


@pytest.mark.parametrize("layout", [{}, LONG], ids=["wide", "long"])
def test_held_rows_follow_their_fields_and_a_lost_value_is_listed(layout):
    def rows(time):
        cells = {"level": 1, "temp": "idle", "flow": 3}
        long = tagged(*((time, f"A_{name}", cell) for name, cell in cells.items()))
        return long if layout else [{"time": START + time, "tank": "A"} | cells]

    daemon = polled(rows(0), rows(20 * DAY), site=site_of(["level", "temp", "flow"], layout))
    daemon.reasons.clear()
    daemon.site = site_of(["temp", "new", "dip"], layout, fields={"dip": {"formerly": "level"}})
    assert daemon.flush(NOW + DAY * SECOND) + daemon.flush(None) == [(at(20 * DAY), "A", "idle", None, 1)]
    assert len(daemon.reasons) == 1 and "flow left the config" in daemon.reasons[0]


def test_held_rows_are_listed_when_the_layout_changes():
    daemon = polled(wide([0]), wide([STRAY]))
    daemon.site = site_of(readings=LONG)
    assert daemon.flush(NOW) == daemon.flush(None) == []
    assert len(daemon.reasons) == 2 and "send it again" in daemon.reasons[1]


def test_a_held_row_without_a_line_is_named_by_its_asset_and_time():
    site = site_of()
    intake = Intake(site, site.readings)
    intake.take(table_of(wide([*slots(0, 5), STRAY])), NOW)
    (entry,) = intake.flush(NOW).rejected
    assert entry.where == f"the row of A at {at(STRAY)}" and entry.reason.startswith("held, not refused")
