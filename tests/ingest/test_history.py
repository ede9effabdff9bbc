import errno
import io
import json
import random

import polars as pl
import pytest

from connectors.errors import Unavailable, UserError
from connectors.formats import spool, text
from monitor.clock import HOUR, SECOND, iso
from monitor.ingest.history import History
from monitor.simulator.terminal import simulate
from tests.ingest.making import LONG, read, site_of

HEADER = "time,tank,level,temp\n"
START = 1741089600 * SECOND


def rows_for(hours, tanks="AB"):
    return [(iso(START + hour * HOUR), tank, hour, 20) for hour in hours for tank in tanks]


def written(rows):
    return HEADER + "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 4000)
    monkeypatch.setattr(spool, "_CELLS_IN_MEMORY", 1)


def test_input_order_is_kept_when_each_asset_is_in_time_order(tmp_path, small_parts):
    rows = rows_for(range(200), "B") + rows_for(range(200), "A")
    assert read(tmp_path, written(rows)) == (rows, "")


@pytest.mark.parametrize("mix", [list.reverse, random.Random(1).shuffle])
def test_other_orders_are_sorted_and_the_last_version_counts(tmp_path, small_parts, mix):
    rows = rows_for(range(300))
    mixed = list(rows)
    mix(mixed)
    wrong = [(*row[:2], -1, -1) for row in rows[::100]]
    found, notes = read(tmp_path, written(wrong + mixed + wrong[:2]))
    assert sorted(found) == rows and [row[0] for row in found] == [row[0] for row in rows]
    assert "6 corrections" in notes and "2 duplicates" in notes and "sorted" in notes


def test_progress_starts_with_the_first_block_and_adds_up_to_the_size_of_the_file(tmp_path, small_parts):
    steps, content = [], written(rows_for(range(300)))
    read(tmp_path, content, advance=steps.append)
    assert steps[0] <= text.BLOCK_BYTES / 2 and sum(steps) == len(content)


@pytest.mark.parametrize("year", ["2052", "2026", "2015"])
def test_a_mistyped_year_is_set_aside(tmp_path, year):
    rows = rows_for(range(5))
    found, notes = read(tmp_path, written(rows).replace("2025", year, 1))
    assert found == rows[1:] and "far from all the others (first at line 2" in notes


def test_a_clock_that_was_decades_off_for_a_while_is_set_aside(tmp_path):
    rows = rows_for(range(200))
    found, notes = read(tmp_path, written(rows).replace("2025", "2099", 20))
    assert found == rows[20:] and "20 rows set aside: the time is far" in notes


@pytest.mark.parametrize(("level", "doubted"), [(0, False), (7, True)])
def test_duplicates_with_other_values_cast_doubt_on_the_times(tmp_path, level, doubted):
    _, notes = read(tmp_path, written([*rows_for([0], "A"), (iso(START), "A", level, 20)]))
    assert ("1 correction" if doubted else "1 duplicate") in notes and ("AM or PM" in notes) == doubted


def test_a_correction_is_found_wherever_the_file_is_cut(tmp_path, small_parts):
    rows = rows_for(range(200))
    versions = [(*row[:2], *cells) for row in rows for cells in ((-1, -1), row[2:], (-1, -1), ("", ""))]
    found, notes = read(tmp_path, written(versions))
    assert found == rows and "400 corrections" in notes and "800 duplicates" in notes


def test_an_empty_or_bad_cell_erases_no_value(tmp_path):
    time = iso(START)
    rows = [(time, "A", 1, 2), (time, "A", 3, ""), (time, "A", "#REF!", 2)]
    assert read(tmp_path, written(rows))[0] == [(time, "A", 3, 2)]
    messages = [{"level": 1, "temp": 2}, {"level": 3}, {"temp": 4}, {"level": 1}]
    content = json.dumps([{"time": time, "tank": "A"} | cells for cells in messages])
    assert read(tmp_path, content, name="readings.json")[0] == [(time, "A", 3, 4)]


def test_a_tag_is_corrected_too(tmp_path):
    content = "time,tag,value,q\n" + "".join(f"{iso(START)},A_level,{level},1\n" for level in (1, 2, 1))
    found, notes = read(tmp_path, content, site_of(readings=LONG))
    assert found == [(iso(START), "A", 2, None)] and "1 correction" in notes and "1 duplicate" in notes


def test_the_first_bad_cell_is_named(tmp_path, small_parts):
    rows = rows_for(range(300))
    for at, cell in ((3, "#REF!"), (4, "n/a"), (500, "?")):
        rows[at] = (*rows[at][:2], cell, 20)
    notes = read(tmp_path, written(rows))[1]
    assert notes == "3 cells of level taken as missing: not a number (first at line 5, B: #REF!)"


def test_a_measurement_of_mostly_text_is_pointed_out_until_it_has_a_type(tmp_path):
    content = written([(iso(START), "A", "25.0%", 20)])
    assert "level holds mostly text" in read(tmp_path, content)[1]
    assert not read(tmp_path, content, site_of(fields={"level": {"type": "category"}}))[1]


def test_a_long_gap_is_kept(tmp_path):
    rows = rows_for([*range(100), *range(20_000, 20_004)])
    assert read(tmp_path, written(rows)) == (rows, "")


def test_the_repeated_hour_in_a_file_that_is_newest_first(tmp_path):
    clock = ["04:00", "03:00", "02:00", "02:00", "01:00", "00:00"]
    content = written((f"2025-10-26 {time}", "A", 5 - at, 0) for at, time in enumerate(clock))
    found, _ = read(tmp_path, content, site_of(readings={"timezone": "Europe/Berlin", "every": "1h"}))
    assert [row[2] for row in found] == [0, 1, 2, 3, 4, 5]


def test_a_date_order_that_the_file_proves_is_used_and_a_wrong_one_is_refused(tmp_path):
    content = written((f"{day:02}/03/2025", "A", 1, 2) for day in range(1, 16))
    assert read(tmp_path, content)[0][0][0] == "2025-03-01T00:00:00Z"
    with pytest.raises(UserError, match=r"13/03/2025.*readings\.date_order"):
        read(tmp_path, content, site_of(readings={"date_order": "mdy"}))
    with pytest.raises(UserError, match="more than one way"):
        read(tmp_path, content.replace("/2025", "/25"))


def test_an_absent_field_leaves_the_others(tmp_path):
    found, notes = read(tmp_path, written(rows_for([0], "A")), site_of(["level", "temps"]))
    assert found == [(iso(START), "A", 0, None)]
    assert notes == "temps is not in the file, so it is missing from every reading; did you mean temp?"


def test_what_tags_leave_out_is_told(tmp_path):
    site = site_of(readings={"asset": None, "tags": "{asset}.{field}"})
    content = "time,A.level,A.temp,B.level,B.colour\n2025-03-04 11:00,1,2,3,4\n2025-03-04 12:00,5,6,7,8\n"
    found, notes = read(tmp_path, content, site)
    assert found == [(iso(START), "A", 5, 6), (iso(START), "B", 7, None)]
    assert "no tag gives temp for B" in notes and "B.colour" in notes and "3 values gave way" in notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        (HEADER, "only a header"),
        (
            "Times,tank,level\n2025-03-04,A,1\n",
            r"no column time, which readings\.time names; did you mean Times",
        ),
        ("time,tank,depth\n2025-03-04,A,1\n", "none of the config's fields"),
        (HEADER + "noon,A,1,2\n", "the time cannot be read"),
    ],
)
def test_a_file_without_readings_says_why(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, content)


def test_a_missing_file_and_a_missing_time_column(tmp_path):
    with pytest.raises(UserError, match="cannot read"):
        list(History(tmp_path / "none.csv", site_of()))
    with pytest.raises(UserError, match=r"readings\.time"):
        History(tmp_path / "none.csv", site_of(readings={"time": None}))


def test_a_full_temporary_folder_is_named():
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(Unavailable, match=r"No space left.*TMPDIR"):
        spool.Spool(Full(), "time").add(pl.DataFrame({"time": [1]}))


def test_more_assets_than_the_limit_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("monitor.ingest.survey.MAX_ASSETS", 2)
    terminal = simulate(3, 1)
    with pytest.raises(UserError, match="more than 2 assets"):
        list(History(terminal.write(tmp_path)[0], terminal.site()))
