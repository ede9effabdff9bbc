import numpy as np
import polars as pl
import pytest

from monitor.clock import DAY, iso
from monitor.config.site import Site
from monitor.reporting.results.of_scan import scan_file
from monitor.simulator.terminal import PlannedFault, simulate


def scores_of(summary):
    return pl.read_csv(summary.out / "scores.csv", infer_schema_length=None)


def test_a_theft_ranks_first_among_its_tanks_readings(tmp_path):
    terminal = simulate(2, 60, faults=[PlannedFault("theft", 1, 30)])
    scores = scores_of(scan_file(terminal.write(tmp_path)[0], terminal.site(), tmp_path / "out"))
    first = scores.filter(asset="T102").sort("score", nulls_last=True, descending=True).row(0, named=True)
    assert first["time"] == iso(terminal.planted[0].start + DAY // 12)
    assert first["outlier"] == 1 and first["factor_balance"] > 1


def test_the_published_method_sees_the_raw_fields_alone(tmp_path):
    terminal = simulate(1, 10)
    summary = scan_file(terminal.write(tmp_path)[0], terminal.site(), tmp_path / "out", published=True)
    scores = scores_of(summary)
    assert "factor_balance" not in scores.columns
    weighted = (3 * scores["factor_switches"] + 2 * scores["factor_settings"] + 3 * scores["factor_live"]) / 8
    assert scores["score"].to_list() == pytest.approx(weighted.to_list())


def test_a_table_needs_neither_time_nor_asset(tmp_path):
    values = np.random.default_rng(0).normal(size=(300, 2)).round(3)
    values[123] = 9
    pl.DataFrame(values, ["x", "y"]).write_csv(tmp_path / "rows.csv")
    site = Site.model_validate({"instances": {"all": {"kind": "measurement", "fields": ["x", "y"]}}})
    scores = scores_of(scan_file(tmp_path / "rows.csv", site, tmp_path / "out"))
    assert (scores["score"].arg_max(), scores["outlier"].sum(), scores["time"].null_count()) == (123, 17, 300)


def test_too_few_rows_get_a_note(tmp_path):
    terminal = simulate(1, 0.25)
    summary = scan_file(terminal.write(tmp_path)[0], terminal.site(), tmp_path / "out")
    assert summary.notes == ["T101: not scored, because that takes 4 readings with values"]
