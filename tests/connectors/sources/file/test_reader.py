import json
import os

import pytest
import xlsxwriter

from connectors.errors import Unavailable, UserError
from connectors.sources.file.settings import FileSettings
from connectors.sources.registry import open_source
from monitor.ingest.intake import Intake
from tests.ingest.making import SAMPLES, rows_of, site_of

HEADER = "time,tank,level\n"


def lines(*levels):
    return "".join(f"{1741089600 + 60 * level},T1,{level}\n" for level in levels)


def append(path, text):
    with path.open("ab") as file:
        file.write(text.encode() if isinstance(text, str) else text)


class Watcher:
    """Polls with a new source each time, as after a restart."""

    def __init__(self, path, site=None):
        self.settings, self.site = FileSettings(type="file", path=path), site or site_of(["level"])
        self.intake = Intake(self.site, self.site.readings)
        self.position, self.rows, self.rejected = None, [], []

    def poll(self, batches=None):
        self.rows = []
        for count, batch in enumerate(open_source(self.settings, self.site.readings).read(self.position), 1):
            taken = self.intake.take(batch.table, None)
            self.rows += rows_of(taken.readings)
            self.rejected += [*batch.unreadable, *taken.rejected]
            self.position = json.loads(json.dumps(batch.position))
            if count == batches:
                break
        return [row[2] for row in self.rows]


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log.csv").write_text(HEADER + lines(1, 2))
    return tmp_path / "log.csv"


@pytest.fixture
def watcher(log):
    watcher = Watcher(log)
    assert watcher.poll() == [1, 2]
    return watcher


def test_only_new_rows_come_and_a_bad_one_is_told_once(log, watcher):
    assert watcher.poll() == []
    append(log, lines(3) + '1,"stray\n' + lines(4))
    assert watcher.poll() == [3, 4]
    append(log, lines(5))
    assert watcher.poll() == [5]
    assert [row.where for row in watcher.rejected] == ["log.csv, line 5"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_written_in_scraps_gives_each_row_once(tmp_path, encoding):
    content = 'time;tank;level;note\r\n1741089600;罐;1,5;"a\r\nb"\r\n1741089660;罐;12,000;c\r\n'.encode(
        encoding
    )
    watcher = Watcher(tmp_path / "log.csv", site_of(["level"], {"encoding": encoding}))
    levels = []
    for start in range(0, len(content), 5):
        append(tmp_path / "log.csv", content[start : start + 5])
        levels += watcher.poll()
    assert levels == [1.5, 12] and not watcher.rejected


def test_a_last_line_with_no_end_counts_once_the_file_has_settled(log, watcher):
    append(log, lines(3).rstrip())
    assert watcher.poll() == []
    os.utime(log, (0, 0))
    assert (watcher.poll(), watcher.poll()) == ([3], [])


@pytest.mark.parametrize("name", ["log.csv.1", "log.csv-20250304", "old.csv"])
def test_rows_written_just_before_and_after_a_rotation_are_not_missed(log, watcher, name):
    append(log, lines(3))
    old = log.rename(log.with_name(name))
    assert watcher.poll() == [3]
    append(old, lines(4))
    log.write_text(HEADER + lines(5))
    assert (watcher.poll(), watcher.poll()) == ([4, 5], [])


def test_copy_and_truncate(log, watcher):
    log.with_name("log.csv.1").write_text(log.read_text() + lines(3))
    log.write_text(HEADER + lines(4))
    assert (watcher.poll(), watcher.poll()) == ([3, 4], [])


@pytest.mark.parametrize("levels", [[7], [7, 8], [7, 8, 9]])
def test_a_rewritten_file_is_read_again_whatever_its_size(log, watcher, levels):
    log.write_text(HEADER + lines(*levels))
    assert watcher.poll() == levels


@pytest.mark.parametrize("pattern", ["", "**/*.csv"])
def test_a_folders_files_are_merged_oldest_first(tmp_path, pattern):
    (folder := tmp_path / "in [1]").mkdir()
    for name, levels in {"a.csv": (6, 4, 2), "b.csv": (1, 3, 5), ".c.csv": (7,), "d.csv.part": (8,)}.items():
        (folder / name).write_text(HEADER + lines(*levels))
    assert Watcher(folder / pattern).poll() == [1, 2, 3, 4, 5, 6]


def test_an_export_sorted_by_tag_is_assembled_whole():
    keys = {
        "preset": "wonderware",
        "time": "DateTime",
        "asset": None,
        "tags": {"LI{asset}.PV": "level", "TI{asset}.PV": "temp"},
    }
    watcher = Watcher(SAMPLES / "04_wonderware_long.csv", site_of(readings=keys))
    watcher.poll()
    assert [row[1:] for row in watcher.rows[:2]] == [
        ("101", 12, 12.4),
        ("102", 4, 8),
    ] and not watcher.rejected


def test_a_stop_in_the_middle_of_a_backlog_goes_on_from_there(log, monkeypatch):
    monkeypatch.setattr("connectors.sources.file.poll._ROWS_A_BATCH", 2)
    append(log, lines(3, 4, 5, 6, 7))
    watcher = Watcher(log)
    assert (watcher.poll(batches=1), watcher.poll(batches=1)) == ([1, 2], [3, 4])
    append(log, lines(8))
    assert set(watcher.poll()) >= {5, 6, 7, 8}


def test_a_bad_file_holds_up_no_other_and_is_read_once_mended(tmp_path, log):
    (tmp_path / "bad.csv").write_text("when,tank,level\n" + lines(9))
    watcher = Watcher(tmp_path)
    with pytest.raises(Unavailable, match=r"bad\.csv has no column time"):
        watcher.poll()
    assert len(watcher.rows) == 2
    (tmp_path / "bad.csv").write_text(HEADER + lines(9))
    assert watcher.poll() == [9]


def test_check(tmp_path, log):
    layout = site_of().readings
    found = open_source(FileSettings(type="file", path=tmp_path), layout).check()
    assert found.summary == "1 file; the newest is log.csv"
    with pytest.raises(Unavailable, match="does not exist"):
        open_source(FileSettings(type="file", path=tmp_path / "gone" / "*.csv"), layout).check()


def fails(watcher, words):
    """At each poll, and in the check."""
    for ask in (watcher.poll, watcher.poll, open_source(watcher.settings, watcher.site.readings).check):
        with pytest.raises((Unavailable, UserError), match=words):
            ask()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empt"),
        ("\ufeff\r\n", "empt"),
        ("<!DOCTYPE html><title>Log in</title>", "an HTML page"),
        ("Service unavailable\n", "no column time"),
        (HEADER + "never,T1,1\n", "no row has a time"),
        (HEADER + "1,2,3,4,5\n", "no row can be read"),
    ],
)
def test_a_file_that_can_give_no_reading_fails_until_it_does(log, watcher, content, words):
    log.write_text(content)
    fails(watcher, words)
    log.write_text(HEADER + lines(3))
    assert watcher.poll() == [3]


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.json", "a.lp"])
def test_a_web_page_is_known_under_any_name(tmp_path, name):
    (tmp_path / name).write_text("\n<html>\n<body>502</body>\n</html>\n")
    fails(Watcher(tmp_path), "an HTML page")


def test_messages_without_a_time_fail(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"error": "no session"}\n')
    fails(Watcher(tmp_path), "no column time")


def test_a_manifest_beside_messages_is_no_failure_until_readings_are_overdue(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"time": 1741089600, "tank": "T1", "level": 1}\n')
    (tmp_path / "manifest.json").write_text('{"files": 1}\n')
    watcher = Watcher(tmp_path)
    assert (watcher.poll(), watcher.poll()) == ([1], [])
    assert "level" in open_source(watcher.settings, watcher.site.readings).check().columns
    os.utime(tmp_path / "a.jsonl", (1, 1))
    watcher.position["fed"] -= 5 * 3600
    fails(watcher, r"manifest\.json gives no reading")


@pytest.mark.parametrize(("content", "listed"), [("<html>", 1), ("a,b\n1,2\n", 1), ("", 0)])
def test_a_bad_file_that_the_path_no_longer_covers_fails_nothing(log, watcher, content, listed):
    log.with_name("good.csv").write_text(HEADER + lines(3))
    log.write_text(content)
    watcher.settings = FileSettings(type="file", path=log.with_name("good.csv"))
    assert (watcher.poll(), watcher.poll()) == ([3], [])
    assert [row.where for row in watcher.rejected] == ["log.csv"] * listed


def test_one_emptied_file_is_not_hidden_by_a_newer_one(tmp_path, log):
    watcher = Watcher(tmp_path)
    watcher.poll()
    log.write_text("")
    (tmp_path / "other.csv").write_text(HEADER + lines(3))
    with pytest.raises(Unavailable, match=r"log\.csv has been emptied"):
        watcher.poll()
    assert len(watcher.rows) == 1


def test_a_pattern_or_folder_that_has_never_had_a_file_fails(tmp_path):
    fails(Watcher(tmp_path / "*.cvs"), "no file matches")
    fails(Watcher(tmp_path), "holds no data file")


@pytest.mark.parametrize(
    ("rotate", "words"),
    [
        (lambda log: log.unlink(), "no file matches"),
        (lambda log: log.write_text(HEADER), "has no rows"),
        (lambda log: (log.rename(f"{log}.1"), log.touch()), "is empty"),
        (lambda log: log.with_name("next.csv").touch(), "is empty"),
    ],
)
def test_a_rotation_is_no_failure_until_its_rows_are_overdue(tmp_path, log, rotate, words):
    os.utime(log, (1, 1))
    watcher = Watcher(tmp_path / "*.csv")
    watcher.poll()
    rotate(log)
    assert (watcher.poll(), watcher.poll()) == ([], [])
    watcher.position["fed"] -= 5 * 3600
    with pytest.raises(Unavailable, match=words):
        watcher.poll()
    (tmp_path / "next.csv").write_text(HEADER + lines(3))
    assert watcher.poll() == [3]


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(log):
    os.utime(log, (1, 1))
    watcher = Watcher(log)
    watcher.poll()
    log.write_text(log.read_text().replace("T1,1", "T1,7"))
    os.utime(log, (1, 1))
    assert (watcher.poll(), watcher.poll()) == ([7, 2], [])


def test_an_appended_correction_comes_and_the_newer_file_has_the_last_word(tmp_path, log, watcher):
    append(log, lines(1).replace("T1,1", "T1,7"))
    assert watcher.poll() == [7]
    os.utime(log, (1, 1))
    (tmp_path / "fixes.csv").write_text(HEADER + lines(1).replace("T1,1", "T1,8"))
    (batch,) = open_source(FileSettings(type="file", path=tmp_path), watcher.site.readings).read(None)
    assert batch.table["level"].to_list() == ["1", "7", "8", "2"]


def test_a_workbook_that_is_edited_or_added_to_is_read_again(tmp_path):
    watcher = Watcher(tmp_path / "log.xlsx")
    for levels in ([1, 2], [7, 2], [7, 2, 3]):
        with xlsxwriter.Workbook(tmp_path / "log.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["time", "tank", "level"])
            for row, level in enumerate(levels, 1):
                sheet.write_row(row, 0, [1741089600 + 60 * row, "T1", level])
        assert (watcher.poll(), watcher.poll()) == (levels, [])
