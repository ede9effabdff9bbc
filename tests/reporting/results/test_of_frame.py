"""`monitor.replay` beside the command."""

import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import monitor
from connectors.formats import frames
from monitor.config.loader import load_site
from monitor.config.site import Site
from monitor.reporting.results.of_replay import replay_file
from monitor.simulator.terminal import PlannedFault, simulate
from tests.ingest.making import SAMPLES

TERMINAL = simulate(2, 30, faults=[PlannedFault("theft", 1, 20)])
PUMP = {
    "readings": {"time": "time", "every": "1min"},
    "instances": {"live": {"kind": "measurement", "fields": ["flow"]}},
    "model": {"warmup": "30min"},
}


def pump(rows=60):
    times = pd.date_range("2025-06-01", periods=rows, freq="min")
    return pd.DataFrame({"time": times, "flow": np.random.default_rng(0).normal(size=rows)})


def assert_as_in(file, table, **tolerance):
    assert table.columns == pl.read_csv(file, n_rows=0).columns
    assert_frame_equal(table, pl.read_csv(file, schema=table.schema), **tolerance)


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    folder = tmp_path_factory.mktemp("command")
    file, config = TERMINAL.write(folder)
    return file, config, replay_file(file, load_site(config), folder / "out")


def test_a_polars_frame_gives_what_the_command_writes(command):
    _, config, summary = command
    result = monitor.replay(TERMINAL.table, config)
    assert_as_in(summary.out / "scores.csv", result.scores, check_exact=True)
    assert_as_in(summary.out / "alerts.csv", result.alerts, check_exact=True)
    assert "sudden_loss" in result.alerts["kind"]
    assert (result.warnings, result.movements) == (summary.notes, None)


def test_a_shuffled_pandas_frame_gives_the_same_in_its_own_order(command, monkeypatch):
    monkeypatch.setattr(frames, "_CELLS_A_PART", 500)
    file, _, summary = command
    frame = pd.read_csv(file).sample(frac=1, random_state=0)
    result = monitor.replay(frame, TERMINAL.config)
    for table, name, times in (
        (result.scores.sort_index(), "scores.csv", ["time"]),
        (result.alerts, "alerts.csv", ["onset", "raised", "cleared"]),
    ):
        expected = pd.read_csv(summary.out / name)
        expected[times] = expected[times].apply(pd.to_datetime, utc=True)
        pd.testing.assert_frame_equal(table, expected, check_dtype=False)
    assert result.scores.index.equals(frame.index)
    assert result.warnings == ["the rows were not in time order, and have been sorted"]


def test_a_row_that_is_not_judged_keeps_its_place_and_is_told_of():
    clean = pump()
    frame = pd.concat([clean[:41], clean[40:]]).astype({"time": str, "flow": object}).reset_index(drop=True)
    frame.loc[50, "time"], frame.loc[55, "flow"] = "yesterday", "I/O Timeout"
    result = monitor.replay(frame, PUMP)
    assert np.flatnonzero(result.scores.time.isna()).tolist() == [41, 50]
    assert np.flatnonzero(result.scores.score.isna()).tolist() == [*range(30), 41, 50, 55]
    assert result.scores.outlier[[41, 50]].tolist() == [0, 0]
    set_aside, duplicate, text = result.warnings
    assert (
        "first at row 50: yesterday" in set_aside and "1 duplicate" in duplicate and "1 cell of flow" in text
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.set_index("time"),
        lambda frame: frame.set_index("time", drop=False),
        lambda frame: frame.set_index("time").rename_axis(None),
        lambda frame: frame.assign(time=frame.time.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        lambda frame: frame.assign(time=frame.time.dt.as_unit("ns")),
        lambda frame: frame.astype({"time": object, "flow": "Float64"}),
        lambda frame: frame.assign(wait=pd.Timedelta("1s"), notes=[{"a": 1}] * 60, empty=None),
        lambda frame: frame.assign(unit="P1").astype({"unit": "category"}).set_index(["unit", "time"]),
    ],
    ids=["index", "index too", "unnamed index", "a zone", "ns", "other types", "odd columns", "two levels"],
)
def test_the_ways_in_which_pandas_holds_a_history(change):
    frame = change(pump())
    scores = monitor.replay(frame, PUMP).scores
    assert scores.index.equals(frame.index)
    pd.testing.assert_frame_equal(
        scores.sort_values("time").reset_index(drop=True), monitor.replay(pump(), PUMP).scores
    )


def test_a_short_history_gives_a_warning_and_no_alerts():
    result = monitor.replay(pump(20), PUMP | {"model": {"warmup": timedelta(hours=1)}})
    assert result.alerts.shape == (0, 10) and str(result.alerts.raised.dt.tz) == "UTC"
    assert "too few readings to finish the warm-up" in result.warnings[0]


def test_rows_of_tags_give_a_score_for_each_reading(tmp_path):
    file = SAMPLES / "04_wonderware_long.csv"
    config = Path(__file__).parents[3] / "config/exports/04_wonderware_long.yaml"
    summary, result = (
        replay_file(file, load_site(config), tmp_path),
        monitor.replay(pl.read_csv(file), config),
    )
    assert_as_in(tmp_path / "scores.csv", result.scores)
    # A frame has rows where a file has lines.
    ours, theirs = (
        [note.partition(" (first at")[0] for note in notes] for notes in (result.warnings, summary.notes)
    )
    assert ours == theirs


def test_tickets_come_from_a_frame_or_a_file(tmp_path):
    times = pd.date_range("2025-06-01", periods=300, freq="2h")
    level = 10 - 0.3 * (times > times[200]) + np.random.default_rng(0).normal(0, 0.0005, 300)
    readings = pd.DataFrame({"time": times, "tank": "T1", "level": level.round(3)})
    span = {"start": times[200] + pd.Timedelta("20min"), "end": times[201] - pd.Timedelta("20min")}
    tickets = pd.DataFrame({"id": ["N1", "N2"], **span, "from": ["T1", "T7"], "to": "Barge", "quantity": 30})
    config = {
        "readings": {"time": "time", "asset": "tank"},
        "instances": {"live": {"kind": "measurement", "fields": ["level"]}},
        "inventory": {"level": "level", "area": 100},
        "movements": {key: key for key in tickets},
    }
    readings.to_csv(tmp_path / "readings.csv", index=False)
    tickets.to_csv(file := tmp_path / "tickets", index=False)
    summary = replay_file(
        tmp_path / "readings.csv", Site.model_validate(config), tmp_path / "out", tickets=file
    )
    for given in (tickets, file):
        result = monitor.replay(pl.read_csv(tmp_path / "readings.csv"), config, tickets=given)
        assert_as_in(summary.out / "movements.csv", result.movements, abs_tol=1e-3)
        assert_as_in(summary.out / "rejected_tickets.csv", result.rejected_tickets)
        assert_as_in(summary.out / "alerts.csv", result.alerts)
        assert result.warnings == summary.notes
        assert (result.movements["state"].to_list(), len(result.rejected_tickets)) == (["matched"], 1)
    assert "give the tickets with tickets=" in monitor.replay(readings, config).warnings[-1]


@pytest.mark.parametrize(
    ("frame", "config", "error", "remedy"),
    [
        ("readings.csv", PUMP, TypeError, "pandas or polars DataFrame, not str"),
        (pl.LazyFrame(), PUMP, TypeError, "not LazyFrame"),
        (pump(), None, TypeError, "config must be a dict or the path"),
        (pump(), "absent.yaml", ValueError, "cannot read the config absent.yaml"),
        (pump(), PUMP | {"model": {"warmpu": 5}}, ValueError, "config.model.warmpu: .* did you mean warmup"),
        (pump().rename(columns={"time": "tim"}), PUMP, ValueError, "frame has no column time"),
        (pump().rename(columns={"flow": "rate"}), PUMP, ValueError, "none of the config's fields"),
        (pump()[["time", "flow", "flow"]], PUMP, ValueError, "several columns flow"),
        (pump(0), PUMP, ValueError, "frame holds no readings"),
        (pl.DataFrame(), PUMP, ValueError, "frame holds no readings"),
    ],
)
def test_a_mistake_names_its_remedy(frame, config, error, remedy):
    with pytest.raises(error, match=remedy):
        monitor.replay(frame, config)


def test_it_needs_no_pandas():
    script = f"""
import sys
sys.modules["pandas"] = sys.modules["pyarrow"] = None
import monitor, polars as pl
frame = pl.DataFrame({{"time": range(1_750_000_000, 1_750_000_600, 60), "flow": 1.5}})
print(monitor.replay(frame, {PUMP}).scores.height)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "10\n", done.stderr
