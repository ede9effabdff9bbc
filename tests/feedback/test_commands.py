"""`tankwatch learn`, and the daemon's job as `tankwatch run` does it."""

import subprocess
import sys

import polars as pl
import pytest
from typer.testing import CliRunner

from monitor.cli.app import app
from monitor.feedback.learners import CLASS_NAMES
from monitor.mil import _margins
from tests.daemon.process import Daemons
from tests.daemon.receiver import Receiver
from tests.feedback import story
from tests.feedback.story import FALSE, NUISANCE, PRESENT, REAL, SOON, mark


def tankwatch(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def config(tmp_path):
    return story.terminal().write(tmp_path)[1]


def test_learn_compares_every_learner_and_agrees_with_the_daemon(trained, config):
    lines = tankwatch("learn", "-c", config).splitlines()
    rows = {line.split()[0]: line for line in lines if " of 15 " in line and line.startswith(" ")}
    assert list(rows) == list(CLASS_NAMES)
    assert ("(chosen)" in rows["hkmil"], "(baseline)" in rows["bag_mean"]) == (True, True)
    assert lines[-2].startswith("Likely nuisances are lowered.")
    assert " ".join(lines[-2:]) == story.learner_status(trained)


def test_learn_goes_on_past_a_learner_that_refuses(plant, tmp_path, monkeypatch):
    monkeypatch.setattr(_margins, "MOST_KERNEL_VALUES", 10)
    _, config = story.terminal().write(tmp_path, learning={"learner": "bag_svm"})
    mark(plant, FALSE[:6], real=False)
    mark(plant, REAL[:6], real=True)
    said = tankwatch("learn", "-c", config)
    assert "Nothing is lowered: bag_svm cannot learn from these verdicts. Training on these" in said
    assert "bag_mean (baseline)" in said


def test_learn_says_what_is_lacking(plant, config):
    assert "no verdicts yet" in tankwatch("learn", "-c", config)
    mark(plant, FALSE[:2], real=False)
    assert "only incidents marked false (2)" in tankwatch("learn", "-c", config)


def test_the_job_loads_no_learner_until_there_are_verdicts_to_fit(plant, config):
    mark(plant, FALSE[:2], real=False)
    program = f"""
import sys
from pathlib import Path
from monitor.cli.operating import store_of
from monitor.daemon.jobs import chores as jobs
from monitor.daemon.judging import pipeline
jobs.learn(pipeline.Pipeline(store_of(Path({str(config)!r}))))
sys.exit("sklearn" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
    assert "only incidents marked false" in story.learner_status(plant)


def test_a_running_daemon_takes_up_verdicts_and_sends_the_nuisance_as_low(plant, tmp_path):
    table = story.terminal().table.with_columns(pl.col("time").dt.to_string("%F %T"))
    feed = tmp_path / "feed.csv"
    table[: PRESENT * story.TANKS].tail(story.TANKS).write_csv(feed)
    with Receiver() as receiver, Daemons(tmp_path, forked=True) as daemons:
        hook = receiver.settings[0] | {"priorities": ["high", "medium", "low"]}
        source = {"name": "plant", "type": "file", "path": "feed.csv", "every": "200ms"}
        _, config = story.terminal().write(
            tmp_path, sources=[source], notifications=[hook], console={"port": 0}
        )
        daemon = daemons.start(config)
        daemon.wait_to_say("running")
        mark(plant, FALSE, real=False)
        mark(plant, REAL, real=True)
        daemon.wait_to_say("of 15 false incidents and 0 of 10 real ones")
        with feed.open("a") as file:
            file.write(
                table[PRESENT * story.TANKS : (SOON + 5) * story.TANKS].write_csv(include_header=False)
            )

        def heard(episode):
            alert = plant.alert_of(episode)
            return [event["priority"] for event in receiver.events if alert and event["id"] == alert.id]

        daemon.wait_until(lambda: heard(NUISANCE) and heard(story.FAULT), "both alerts")
        daemon.stop()
    assert (heard(NUISANCE), heard(story.FAULT)) == (["low"], ["medium"])
    assert f"{plant.alert_of(NUISANCE).id},T106,outlier,low," in tankwatch(
        "alerts", "-c", config, "--format", "csv"
    )
