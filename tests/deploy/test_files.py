"""The Compose file and the systemd unit, each checked by its own tool."""

import json
import os
import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from monitor.config.loader import load_site
from monitor.config.site import Site
from monitor.simulator.story import demo_terminal
from tests.servers.missing import missing

DEPLOY = Path(__file__).parents[2] / "deploy"
SECRETS = sorted(set(re.findall(r"\$\{(\w+)", (DEPLOY / "compose.yaml").read_text())))


def compose():
    # Docker without the plugin still answers --help, and Compose 1 does not know today's file format.
    for command in (["docker-compose"], ["docker", "compose"]):
        if shutil.which(command[0]):
            asked = subprocess.run([*command, "version", "--short"], capture_output=True, text=True)
            if asked.returncode == 0 and not asked.stdout.startswith("1."):
                return command
    return missing("Docker Compose 2 or later is missing")


def systemd_analyze():
    return shutil.which("systemd-analyze") or missing("systemd-analyze is missing")


def compose_config(secrets):
    command = [*compose(), "--env-file", os.devnull]
    environment = {name: value for name, value in os.environ.items() if name not in SECRETS}
    environment |= {name: f"value-of-{name}" for name in secrets}
    arguments = ["-f", DEPLOY / "compose.yaml", "config", "--format", "json"]
    return subprocess.run([*command, *arguments], env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    done = compose_config(SECRETS)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


def test_the_stack_is_reached_on_loopback_alone_and_its_files_exist(services):
    assert set(services) == {"tankwatch", "feed", "kafka", "influxdb", "grafana"}
    assert {port["host_ip"] for one in services.values() for port in one.get("ports", ())} == {"127.0.0.1"}
    mounts = [mount for one in services.values() for mount in one["volumes"] if mount["type"] == "bind"]
    assert mounts
    assert all(mount["read_only"] and Path(mount["source"]).exists() for mount in mounts)


def test_no_password_has_a_default(services):
    variables = [item for one in services.values() for item in one.get("environment", {}).items()]
    assert {value for name, value in variables if "PASSWORD" in name} == {
        f"value-of-{name}" for name in SECRETS
    }
    for unset in SECRETS:
        done = compose_config(set(SECRETS) - {unset})
        assert done.returncode
        assert unset in done.stderr


def test_the_stacks_config_loads_in_its_container_and_fits_the_feed(services, monkeypatch):
    for name, value in services["tankwatch"]["environment"].items():
        monkeypatch.setenv(name, value)
    (feed,) = (volume["target"] for volume in services["tankwatch"]["volumes"] if volume["source"] == "feed")
    site = load_site(DEPLOY / "site.yaml")
    simulated = Site.model_validate(demo_terminal(datetime.now(UTC)).config, context={"folder": Path(feed)})
    assert all(
        getattr(site, key) == getattr(simulated, key)
        for key in ("readings", "instances", "fields", "inventory", "assets")
    )
    assert [*site.sources[0].servers, site.sources[0].topic] == services["feed"]["command"][:2]
    influxdb, server = site.outputs.influxdb, services["influxdb"]["environment"]
    assert (influxdb.database, influxdb.username) == (server["INFLUXDB_DB"], server["INFLUXDB_WRITE_USER"])
    assert influxdb.password.get_secret_value() == server["INFLUXDB_WRITE_USER_PASSWORD"]


@pytest.fixture
def unit(tmp_path):
    """With the program where it is installed here, since systemd checks that it exists."""
    text = (DEPLOY / "systemd/tankwatch.service").read_text()
    path = tmp_path / "tankwatch.service"
    path.write_text(text.replace("/opt/tankwatch/bin/tankwatch", f'"{sys.executable}" -m monitor'))
    return path


def test_systemd_finds_nothing_wrong_with_the_unit(unit):
    done = subprocess.run([systemd_analyze(), "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0
    # An unknown key is only a warning.
    assert unit.name not in done.stdout + done.stderr


def test_systemd_rates_the_units_exposure_as_low(unit):
    command = [systemd_analyze(), "security", "--offline=true", "--threshold=20", unit]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
