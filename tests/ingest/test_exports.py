"""The samples, each with its example config."""

import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from monitor.cli.app import app
from monitor.clock import HOUR
from monitor.config.loader import load_site
from monitor.engine.fleet import Fleet
from monitor.ingest.history import History
from monitor.ingest.readings import Readings
from tests.ingest.making import SAMPLES

CONFIGS = Path(__file__).parents[2] / "config" / "exports"
EXPORTS = pytest.mark.parametrize("sample", sorted(SAMPLES.glob("0*")), ids=lambda path: path.stem)
AREAS = {"T101": 300, "T102": 250, "T103": 200}


def preview(file, config):
    result = CliRunner().invoke(app, ["preview", str(file), "-c", str(config)], catch_exceptions=False)
    assert result.exit_code == 0
    return result


@EXPORTS
def test_each_sample_previews_as_the_clean_file(sample):
    shown = pl.read_csv(io.StringIO(preview(sample, CONFIGS / f"{sample.stem}.yaml").stdout))
    clean = pl.read_csv(SAMPLES / "clean.csv").rename({"tank": "asset"})
    assert shown.columns[:2] == ["time", "asset"] and sorted(shown.columns) == sorted(clean.columns)
    assert shown.select("time", "asset").equals(clean.select("time", "asset"))
    for name in clean.columns[2:]:
        np.testing.assert_allclose(shown[name].to_numpy(), clean[name].to_numpy(), rtol=1e-6)


def test_preview_keeps_text_as_text_and_tells_of_bad_cells(tmp_path):
    (tmp_path / "site.yaml").write_text(
        "readings: {asset: a}\ninstances: {x: {kind: state, fields: [=b, c]}}"
    )
    (tmp_path / "a.csv").write_text('a,=b,c\n"=1,""x""",@mode,-1\nB,idle,oops\nB,idle,2\n')
    result = preview(tmp_path / "a.csv", tmp_path / "site.yaml")
    assert result.stdout == """time,asset,'=b,c\n,"'=1,""x\"\"",'@mode,-1\n,B,idle,\n,B,idle,2\n"""
    assert result.stderr == "note: 1 cell of c taken as missing: text among numbers\n"


def quiet_history(site, first, count=400):
    """Closed tanks that warm and cool with the day, up to the state of their `first` readings."""
    column, chance, parts = site.field_names.index, np.random.default_rng(0), []
    for row, asset in enumerate(first.assets):
        steps = np.arange(-count, 0)
        numbers = np.tile(first.numbers[row], (count, 1))
        start = dict(zip(site.field_names, first.numbers[row], strict=True))
        temperature = start["temperature"] + 0.6 * np.sin(steps * np.pi / 6)
        density = start["density_20"] + start["density_coeff"] * (20 - temperature) - 0.0011
        level = (start["mass"] / density / AREAS[asset] + chance.normal(0, 0.0004, count)).round(3)
        numbers[:, column("temperature")], numbers[:, column("level")] = temperature.round(2), level
        numbers[:, column("mass")] = (level * AREAS[asset] * density).round(3)
        parts.append(Readings(first.times[row] + 2 * HOUR * steps, np.full(count, asset, object), numbers))
    return Readings.join(parts)


@EXPORTS
def test_after_quiet_history_each_sample_gives_the_right_answers(sample):
    site = load_site(CONFIGS / f"{sample.stem}.yaml")
    readings = Readings.join(list(History(sample, site)))
    fleet, noon = Fleet(site), readings.times[0]
    assert not fleet.process(quiet_history(site, readings[:3])).changes
    outcome = fleet.process(readings)
    incidents = {
        incident.id: incident for incident in (*(c.incident for c in outcome.changes), *outcome.open)
    }
    # T101 only cools, and one bad reading is no fault. T102's rise, with its tail, is a receipt.
    (loss,) = incidents.values()
    assert loss.asset == "T103" and loss.kind in ("slow_loss", "sudden_loss")
    assert noon + 2 * HOUR <= loss.onset <= noon + 4 * HOUR
    assert loss.lost_t == pytest.approx(3.34, rel=0.1)
