"""A mistake in the config or a command is said aloud, not taken for a quiet plant."""

import polars as pl
import pytest

from monitor.config.loader import load_site
from monitor.daemon.checkup.trials import check_all
from tests.daemon.bench import run_once
from tests.daemon.forked import tankwatch
from tests.daemon.plant import ROWS, TERMINAL, insert, sql_source, write_config


def complaints(folder, **sections):
    findings = check_all(load_site(write_config(folder, **sections)))
    return [f"{found.mark} {found.part}: {found.text}" for found in findings if found.mark != "ok"]


def with_field(name):
    return TERMINAL.config["instances"] | {"more": {"kind": "measurement", "fields": [name]}}


@pytest.mark.parametrize(
    ("sections", "said"),
    [
        ({"instances": with_field("Level M")}, None),
        ({"instances": with_field("levl_m")}, "levl_m: no source has a column levl_m; did you mean level_m?"),
        ({"instances": with_field("top"), "fields": {"top": {"column": "level_m"}}}, None),
        (
            {"instances": with_field("top"), "assets": {"T101": {"fields": {"top": {"column": "level_m"}}}}},
            None,
        ),
        (
            {"fields": {"level_m": {"quality": "level_q", "good": "ok"}}},
            "level_m: no source has a column level_q",
        ),
    ],
)
def test_check_compares_the_fields_with_the_columns(tmp_path, sections, said):
    insert(tmp_path, [])
    found = complaints(tmp_path, sources=[sql_source()], **sections)
    assert [text.startswith(f"FAILED field {said}") for text in found] == ([True] if said else [])


def test_a_field_may_come_from_another_source_or_file(tmp_path):
    insert(tmp_path, ROWS[:6])
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text("time,tank,rpm\n2026-01-01T00:00:00Z,P1,900\n")
    sources = [sql_source(), {"type": "file", "path": "in"}]
    assert complaints(tmp_path, sources=sources, instances=with_field("rpm")) == []
    (said,) = complaints(tmp_path, sources=sources, instances=with_field("amps"))
    assert said.startswith("FAILED field amps")
    (tmp_path / "in/b.csv").write_text("time,tank,rpm\n2026-01-01T00:00:00Z,P2,900\n")
    (said,) = complaints(tmp_path, sources=sources, instances=with_field("amps"))
    assert said.startswith("note field amps")


@pytest.mark.parametrize("tagged", [False, True])
def test_the_daemon_names_a_field_that_never_comes(tmp_path, caplog, tagged):
    table, source = pl.DataFrame(ROWS[:120]).with_columns(heater_on=pl.lit("warm")), {}
    if tagged:
        table = table.cast(pl.String).unpivot(index=["time", "tank"])
        source = {"readings": {"tag": "variable", "value": "value"}}
    table.write_csv(tmp_path / "plant.csv")
    sources = [{"type": "file", "path": "plant.csv", **source}]
    assert run_once(write_config(tmp_path, sources=sources, instances=with_field("levl_m"))) == {}
    assert caplog.text.count("no reading has had a value of levl_m. ") == 1


def test_the_daemon_warns_of_readings_that_are_too_late_to_score(tmp_path, caplog):
    config = write_config(tmp_path, sources=[sql_source()])
    for rows, warnings in ((ROWS[600:606], 0), (ROWS[540:600], 0), (ROWS[:60], 1)):
        insert(tmp_path, rows)
        assert run_once(config) == {}
        assert caplog.text.count("too late to be judged") == warnings


def test_a_mistyped_asset_is_not_said_to_have_no_alerts(tmp_path):
    config = write_config(tmp_path, sources=[sql_source()])
    insert(tmp_path, ROWS[-6:])
    assert run_once(config) == {}
    assert tankwatch("alerts", "-c", config, "--asset", "T101").stdout == "No alerts.\n"
    mistyped = tankwatch("alerts", "-c", config, "--asset", "T1O1")
    assert (mistyped.returncode, "no asset 'T1O1'" in mistyped.stderr) == (2, True)


@pytest.mark.parametrize("command", ["check", "run"])
def test_a_config_under_which_no_row_could_be_read_is_refused_at_once(tmp_path, command):
    config = write_config(tmp_path, sources=[sql_source()], fields={"volume_m3": {"derived_from": "levl_m"}})
    done = tankwatch(command, "-c", config)
    assert (done.returncode, done.stdout, "derived_from names levl_m" in done.stderr) == (2, "", True)
    assert not list(tmp_path.glob("tankwatch.db*"))
