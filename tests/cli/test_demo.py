"""`tankwatch demo`, as a user runs it."""

import re

import pytest
from typer.testing import CliRunner

from connectors.errors import UserError
from monitor.cli.app import app
from monitor.config.loader import load_site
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
    assert len(rows) == 9
    assert not [row for row in rows if "nothing" in row]
    assert re.search(r"T103  slow leak.* slow_loss after", first_run[1])


def test_replay_of_its_files_gives_the_same_results(first_run, tmp_path):
    folder, _ = first_run
    tankwatch("replay", folder / "readings.csv", "-c", folder / "site.yaml", "-o", tmp_path)
    for name in ("scores.csv", "alerts.csv"):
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


@pytest.mark.parametrize("name", ["site.yaml", "readings.csv", "tables", "scores.csv", "demo.db"])
def test_it_overwrites_no_file_of_the_users(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(UserError, match=f"would overwrite .*{name}"):
        tankwatch("demo", "--no-serve", "-o", tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}
