import json
import os

import pytest

from connectors.errors import Unavailable
from connectors.sources.file import reader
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
    monkeypatch.setattr(reader, "_ROWS_A_BATCH", 2)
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
