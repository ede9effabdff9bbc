"""A damaged block of one asset's old readings is shown, and holds up no other asset."""

import numpy as np
import polars as pl
import pytest
from sqlalchemy import select, update
from typer.testing import CliRunner

from monitor.cli.app import app
from monitor.clock import iso
from monitor.config.loader import load_site
from monitor.daemon.judging.pipeline import Pipeline
from monitor.daemon.work import Delivery
from monitor.store import blocks, packing, readings, schema
from monitor.store.amending import amendments
from monitor.store.store import open_store
from tests.daemon.bench import run_once
from tests.daemon.plant import DAILY_REPORTS, READINGS, sql_source, write_config
from tests.daemon.test_source_corrections import CLEAN, END, TANKS, Plant

DAMAGED, SOUND = TANKS
# Half a day of both tanks.
REST = 12
_BLOCK = schema.blocks.c


@pytest.fixture
def damaged(tmp_path, monkeypatch):
    """Gives a plant of that layout, whose first tank has had its blocks damaged."""
    monkeypatch.setattr(packing, "_DUE", 3)
    monkeypatch.setattr(readings, "RECENT_READINGS", 16)

    def make(layout, **sections):
        plant = Plant(tmp_path, layout, **sections)
        plant.add(CLEAN[:-REST])
        assert run_once(plant.config) == {}
        with open_store(load_site(plant.config)) as store, store.transaction() as connection:
            connection.execute(update(schema.blocks).where(_BLOCK.asset == DAMAGED).values(packed=b"noise"))
        return plant

    return make


def packed_until(store):
    with store.reading() as connection:
        return connection.scalar(select(_BLOCK.last).where(*blocks.overlapping(SOUND, 0, 2**62)))


def test_the_other_assets_are_still_pruned_and_packed(damaged, tmp_path):
    plant = damaged("wide")
    with open_store(load_site(plant.config)) as store:
        before = packed_until(store)
        plant.add(CLEAN[-REST:])
        failing = run_once(write_config(tmp_path, sources=[sql_source()], daemon={"keep_readings": "1h"}))
        assert list(failing) == ["retention", "packing"]
        assert all(f"readings of {DAMAGED} are damaged" in error for error in failing.values())
        assert packed_until(store) > before
        assert store.asset(SOUND).kept_since


@pytest.mark.parametrize("layout", ["wide", "long"])
def test_a_row_that_falls_into_it_is_set_aside_and_its_source_goes_on(damaged, layout):
    plant = damaged(layout)
    old = next(row for row in CLEAN[-100:] if row["tank"] == DAMAGED)
    plant.add([old | {"level_m": 1.0}, *CLEAN[-REST:]])
    assert "source:sql" not in run_once(plant.config)
    with open_store(load_site(plant.config)) as store:
        assert [one.readings for one in store.assets()] == [len(CLEAN) // 2] * 2
        assert store.rejected()
        assert all(f"readings of {DAMAGED} are damaged" in row.reason for row in store.rejected())


@pytest.mark.parametrize("layout", ["wide", "long"])
def test_it_stays_a_doubt_and_a_correction_beside_the_damage_is_kept(damaged, layout):
    plant = damaged(layout)
    old = next(row for row in CLEAN[-100:] if row["tank"] == DAMAGED)
    recent = [row for row in CLEAN[:-REST] if row["tank"] == DAMAGED][-2]
    plant.add([old | {"level_m": 1.0}, recent | {"level_m": 1.0}, *CLEAN[-REST:]])
    run_once(plant.config)
    with open_store(load_site(plant.config)) as store, store.reading() as connection:
        spans = {one.cause: {iso(one.first), iso(one.last)} for one in amendments.tallies(connection)}
        assert old["time"] in spans["damaged"] and spans["corrected"] == {recent["time"]}
        assert store.asset(DAMAGED).set_aside


def send_again(config):
    """As a rolling export does: the damaged tank's readings, unchanged."""
    sent = READINGS[: END - 2 * REST]
    with open_store(load_site(config)) as store:
        Pipeline(store).take(Delivery("sql", sent[sent.assets == DAMAGED]))
        with store.reading() as connection:
            return amendments.tallies(connection)


def test_rows_that_only_come_again_are_one_doubt_and_the_tank_stays_watched(damaged):
    plant = damaged("wide")
    (doubt,) = send_again(plant.config)
    assert (doubt.cause, doubt.stage) == ("damaged", "left_out")
    plant.add(CLEAN[-REST:])
    assert list(run_once(plant.config)) == ["packing"]
    assert send_again(plant.config) == [doubt]
    with open_store(load_site(plant.config)) as store:
        assert not store.asset(DAMAGED).set_aside
        assert np.isfinite(store.before(DAMAGED, 2**62, REST // 2).scores.score).all()


@pytest.mark.parametrize("retired", [False, True])
def test_its_reports_say_what_is_damaged_and_the_earlier_files_are_kept(damaged, retired):
    plant = damaged("wide", **DAILY_REPORTS)
    *_, file, _, _, _ = sorted(load_site(plant.config).reports.folder.glob("daily-*.csv"))
    before = file.read_bytes()
    send_again(plant.config)
    if retired:
        assert (
            not CliRunner()
            .invoke(app, ["asset", "retire", DAMAGED, "--yes", "-c", str(plant.config)])
            .exit_code
        )
    assert "reports" not in run_once(plant.config)
    assert file.with_name(f"before-damage-{file.name}").read_bytes() == before
    lines = {line["asset"]: line for line in pl.read_csv(file).to_dicts()}
    assert (lines[DAMAGED]["verdict"], lines[DAMAGED]["readings_left_out"] > 0) == ("inconclusive", True)
    assert "Restore a backup" in lines[DAMAGED]["reason"] and "window" not in lines[DAMAGED]["reason"]
    assert lines[SOUND]["readings"] == 12 and "damaged" not in (lines[SOUND]["reason"] or "")
