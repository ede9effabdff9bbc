import random

import pytest

from connectors.errors import UserError
from connectors.formats.rows import table_of
from monitor.clock import HOUR, SECOND
from monitor.ingest.intake import Intake
from tests.ingest.making import LONG, START, Daemon, at, rows_of, site_of, tagged

YEAR = 365 * 86_400


def wide(*seconds):
    return [{"time": START + t, "tank": "T1", "level": 1} for t in seconds]


def run(site, batches, now=None):
    daemon = Daemon(site)
    for rows in batches:
        daemon.take(rows, now)
    daemon.flush(None)
    return daemon.rows(), daemon.reasons


def test_a_slot_takes_stragglers_whatever_the_clocks_of_other_assets():
    rows = tagged(
        (0, "T_1_level", 1),
        (7200, "T2_level", 5),
        (2, "T_1_temp", 2),
        (7200, "T_1_level", 3),
    )
    readings, reasons = run(site_of(readings=LONG), [rows])
    assert readings == [(at(0), "T_1", 1, 2), (at(7200), "T2", 5, None), (at(7200), "T_1", 3, None)]
    assert not reasons


def test_a_collector_off_the_beat_keeps_its_own_times():
    rows = tagged((1020, "A_level", 1), (1021, "A_temp", 2), (8220, "A_level", 3))
    assert run(site_of(readings=LONG), [rows])[0] == [(at(1021), "A", 1, 2), (at(8220), "A", 3, None)]


def test_values_are_carried_but_not_across_a_bad_one_nor_for_ever():
    changes = tagged((0, "A_level", 1), (0, "A_temp", 2), (7000, "A_temp", "bad"))
    beat = tagged(*((7200 * n, "B_level", n) for n in range(4)))
    rows = sorted(changes + beat, key=lambda row: row["time"])
    readings, _ = run(site_of(readings=LONG | {"carry": "4h"}, assets={"A": {}}), [rows])
    assert [row[2:] for row in readings if row[1] == "A"] == [(1, 2), (1, None), (1, None)]


def test_the_wall_clock_closes_a_slot_after_its_wait():
    site = site_of(readings=LONG)
    intake = Intake(site, site.readings)
    assert not len(intake.take(table_of(tagged((0, "A_level", 1))), START * SECOND).readings)
    assert not len(intake.flush((START + 100) * SECOND).readings)
    assert rows_of(intake.flush((START + 121) * SECOND).readings) == [(at(0), "A", 1, None)]


def test_values_delayed_on_their_way_still_wait_for_each_other():
    site, now = site_of(readings=LONG), START * SECOND + HOUR
    intake = Intake(site, site.readings)
    intake.take(table_of(tagged((0, "A_level", 1))), now)
    assert not len(intake.flush(now + SECOND).readings)
    intake.take(table_of(tagged((0, "A_temp", 2))), now + SECOND)
    assert rows_of(intake.flush(now + SECOND).readings) == [(at(0), "A", 1, 2)]


@pytest.mark.parametrize("carry", [None, "5h"])
@pytest.mark.parametrize("seed", range(3))
def test_batches_and_restarts_change_nothing(seed, carry):
    chance = random.Random(seed)
    rows = tagged(
        *(
            (
                7200 * slot + chance.choice([0] * 12 + [30, -30, 90, -7200, 9 * YEAR]) * (slot > 0),
                f"{asset}_{field}",
                chance.choice([1, 2.5, "bad", "idle", True]),
            )
            for slot in range(8)
            for asset in "AB"
            for field in ("level", "temp")
            if not slot or chance.random() < 0.8
        )
    )
    site = site_of(readings=LONG | {"carry": carry})
    readings, reasons = run(site, [rows])
    assert len(readings) > 10
    for size in (1, 5):
        cut = run(site, [rows[start : start + size] for start in range(0, len(rows), size)])
        assert (cut[0], sorted(cut[1])) == (readings, sorted(reasons))


def test_stored_slots_follow_their_fields_when_the_config_changes():
    before, after = site_of(readings=LONG), site_of(["temp", "new", "level"], readings=LONG)
    intake = Intake(before, before.readings)
    intake.take(table_of(tagged((0, "A_level", 1))), None)
    assert rows_of(Intake(after, after.readings, intake.state()).flush(None).readings) == [
        (at(0), "A", None, None, 1)
    ]


def test_a_time_ahead_of_the_wall_clock_is_set_aside():
    readings, reasons = run(site_of(), [wide(0, 7200, 60)], now=START * SECOND)
    assert [row[0] for row in readings] == [at(0), at(60)]
    assert len(reasons) == 1 and "future" in reasons[0]


@pytest.mark.parametrize("place", range(5))
def test_a_mistyped_year_is_set_aside_by_the_datas_own_clock(place):
    times = [0, 10, 20, 30]
    readings, reasons = run(site_of(), [wide(*times[:place], YEAR, *times[place:])])
    assert [row[0] for row in readings] == list(map(at, times)) and len(reasons) == 1


@pytest.mark.parametrize("step", [10, YEAR // 4])
def test_a_real_gap_loses_nothing(step):
    times = [0, *(YEAR + step * n for n in range(4))]
    readings, reasons = run(site_of(), [wide(time) for time in times])
    assert [row[0] for row in readings] == list(map(at, times)) and not reasons


@pytest.mark.parametrize("size", [1, 20])
def test_the_repeated_hour_is_told_apart_for_each_asset(size):
    clock = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    rows = [{"time": f"2025-10-26 {time}", "tank": tank, "level": 1} for time in clock for tank in "AB"]
    site = site_of(readings={"timezone": "Europe/Berlin", "every": "30min"})
    readings, _ = run(site, [rows[start : start + size] for start in range(0, len(rows), size)])
    expected = ["23:30", "00:00", "00:30", "01:00", "01:30", "02:00"]
    assert [row[0][11:16] for row in readings] == [time for time in expected for _ in "AB"]


def test_a_skipped_time_is_set_aside():
    rows = [{"time": f"2025-03-30 {time}", "tank": "A"} for time in ("01:30", "02:30", "03:30")]
    readings, reasons = run(site_of(readings={"timezone": "Europe/Berlin"}), [rows])
    assert [row[0][11:16] for row in readings] == ["00:30", "01:30"] and "skipped" in reasons[0]


def test_an_unknown_date_order_stops_a_new_source_but_not_a_working_one():
    unclear = [{"time": "04/03/2025", "tank": "T1"}]
    with pytest.raises(UserError, match=r"readings\.date_order"):
        run(site_of(), [unclear])
    assert "readings.date_order" in run(site_of(), [wide(0), unclear])[1][0]


def test_a_wide_table_stored_on_change():
    rows = [
        {"time": START + 7200 * n, "tank": "A", "level": n, "temp": temp}
        for n, temp in enumerate([5, "", None])
    ]
    assert [row[2:] for row in run(site_of(readings={"carry": "1d"}), [rows])[0]] == [(0, 5), (1, 5), (2, 5)]


def test_a_wildcard_value_is_not_the_text_that_describes_it():
    rows = [{"time": START, "tag": "A_level", "v.type": "Float", "v.level": 1.5}]
    assert run(site_of(readings=LONG | {"value": "v.*"}), [rows])[0] == [(at(0), "A", 1.5, None)]


def test_a_field_that_a_source_has_never_had_is_counted():
    site = site_of()
    taken = Intake(site, site.readings).take(table_of(wide(0, 1)), None)
    assert taken.bad_cells.totals() == {("temp", "the source has no such column"): 2}


def test_next_week_in_a_backlog_closes_no_slot():
    site = site_of(readings=LONG)
    intake = Intake(site, site.readings)
    rows = tagged((0, "A_level", 1), (7 * 86_400, "A_level", 9), (0, "A_temp", 2))
    taken = intake.take(table_of(rows), START * SECOND + HOUR, backlog=True)
    assert len(taken.rejected) == 1 and "future" in taken.rejected[0].reason
    assert rows_of(taken.readings, intake.flush(None).readings) == [(at(0), "A", 1, 2)]


def test_bad_cells_say_whose_they_were_and_what_the_latest_held():
    own = {"B": {"fields": {"level": {"missing": [9], "quality": "q", "good": "ok"}}}}
    site = site_of(["level"], assets=own)
    cells = [("A", "?", ""), ("B", 9, "ok"), ("A", "--", ""), ("B", 1, "stale"), ("A", 9, "")]
    rows = [{"time": START + n, "tank": a, "level": v, "q": q} for n, (a, v, q) in enumerate(cells)]
    assert sorted(Intake(site, site.readings).take(table_of(rows), None).bad_cells) == [
        ("A", "level", "not a number", 2, f"the reading of {at(2)}", "--"),
        ("B", "level", "bad quality", 1, f"the reading of {at(3)}", "1 (quality stale)"),
        ("B", "level", "marked as missing", 1, f"the reading of {at(1)}", "9"),
    ]
