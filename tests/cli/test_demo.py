"""`tankwatch demo`, as a user runs it."""

import csv
import re
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from connectors.errors import UserError
from monitor.cli.app import app
from monitor.config.loader import load_site
from monitor.reporting.results.alerts_table import alerts_csv
from monitor.simulator.realistic.depot.site import simulate_depot
from monitor.store.operators import handling
from monitor.store.store import open_store


def tankwatch(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my démo")
    (folder / "notes.txt").write_text("mine")
    return folder, tankwatch("demo", "--no-serve", "-o", folder)


def test_every_planted_fault_is_found_and_named(first_run):
    rows = [line for line in first_run[1].splitlines() if re.match(r"  T\d+ ", line)]
    assert len(rows) == 12
    assert not [row for row in rows if "nothing" in row]
    assert re.search(r"T103  slow leak.* slow_loss after", first_run[1])


def test_the_depots_short_delivery_is_found_against_its_ticket(first_run):
    folder, said = first_run
    amounts = re.search(
        r"T204  short delivery, (\S+) m³ lost +transfer_mismatch after .*, (\S+) m³ lost", said
    )
    assert float(amounts[2]) == pytest.approx(float(amounts[1]), rel=0.15)
    with (folder / "movements.csv").open(encoding="utf-8") as file:
        states = {row["state"] for row in csv.DictReader(file) if row["asset"] == "T204"}
    assert "out_of_tolerance" in states


def test_the_console_has_the_incidents_of_the_report(first_run):
    with open_store(load_site(first_run[0] / "site.yaml")) as store:
        stored = alerts_csv(store.incidents())
    written = (first_run[0] / "alerts.csv").read_text("utf-8")
    assert sorted(stored.splitlines()) == sorted(written.splitlines())


def test_the_example_config_fits_the_simulated_depot(tmp_path):
    readings, config = simulate_depot(days=25).write(tmp_path)
    example = shutil.copy(Path(__file__).parents[2] / "config/depot.yaml", tmp_path)
    for site, out in ((config, "own"), (example, "example")):
        tankwatch(
            "replay", readings, "-c", site, "-o", tmp_path / out, "--movements", tmp_path / "tickets.csv"
        )
    for name in ("alerts.csv", "movements.csv"):
        assert (tmp_path / "example" / name).read_bytes() == (tmp_path / "own" / name).read_bytes()


def test_replay_of_its_files_gives_the_same_results(first_run, tmp_path):
    folder, _ = first_run
    tickets = ("--movements", folder / "tickets.csv")
    tankwatch("replay", folder / "readings.csv", "-c", folder / "site.yaml", "-o", tmp_path, *tickets)
    for name in ("scores.csv", "alerts.csv", "movements.csv"):
        assert (tmp_path / name).read_bytes() == (folder / name).read_bytes()
    assert "<h1>Simulated terminal</h1>" in (folder / "report.html").read_text("utf-8")


def test_its_store_answers_the_other_commands(first_run):
    report = tankwatch("report", "-c", first_run[0] / "site.yaml")
    # The story ends now, so the hour decides whether the last whole day is enough to prove the leak.
    assert re.search(r"T103: (fail\.|inconclusive\. A slow loss alert)", report)


def test_started_again_it_keeps_what_people_did(first_run):
    folder, config = first_run[0], first_run[0] / "site.yaml"
    config.write_text(edited := config.read_text() + "# Edited.\n")
    with open_store(load_site(config)) as store:
        before = store.incidents()
        with store.transaction() as connection:
            handling.acknowledge(connection, before[0].id, "shift", 1)
        assert "overdue" not in tankwatch("demo", "--no-serve", "-o", folder)
        assert store.incidents() == before
        with store.reading() as connection:
            assert handling.handling_of(connection, [before[0].id])[before[0].id].acknowledged == 1
    assert (config.read_text(), (folder / "notes.txt").read_text()) == (edited, "mine")


def test_a_terminal_simulated_days_ago_says_why_it_is_overdue(tmp_path):
    (tmp_path / ".tankwatch-demo").write_text("2025-06-01T00:00:00+00:00")
    assert "simulated earlier" in tankwatch("demo", "--no-serve", "-o", tmp_path)


def test_the_folder_of_an_earlier_release_is_left_as_it_is(tmp_path):
    earlier = {".tankwatch-demo": "2025-06-01T00:00:00+00:00", "readings.csv": "old", "scores.csv": "old"}
    for name, text in earlier.items():
        (tmp_path / name).write_text(text)
    assert f"Open {tmp_path / 'depot/report.html'}" in tankwatch("demo", "--no-serve", "-o", tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir() if path.is_file()} == earlier


@pytest.mark.parametrize(
    "name", ["site.yaml", "readings.csv", "tickets.csv", "tables", "scores.csv", "demo.db"]
)
def test_it_overwrites_no_file_of_the_users(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(UserError, match=f"would overwrite .*{name}"):
        tankwatch("demo", "--no-serve", "-o", tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}
