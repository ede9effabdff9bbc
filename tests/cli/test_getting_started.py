"""Do as docs/getting-started.md says, with a depot's own files, and then run the other pages' commands."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import chdir
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import httpx
import numpy as np
import pytest
import xlsxwriter
from typer.testing import CliRunner

from monitor import gauging
from monitor.cli.app import app
from tests.manual import ROOT, blocks, commands
from tests.servers.process import wait_until

DOCS = ROOT / "docs"
STEPS = blocks(DOCS / "getting-started.md", "sh", "yaml")
# test_demo.py runs the first step, and the last two are the daemon's.
_, *TO_A_CLOSED_MONTH, (_, OUTPUT), (_, DAEMON) = STEPS
LEAKING, LEAK_FROM = "T102", datetime(2025, 3, 12, tzinfo=UTC)


def write_depot():
    """In local time across a clock change, with dates, units and headings as a British depot has them."""
    chance, zone = np.random.default_rng(3), ZoneInfo("Europe/London")
    times = [datetime(2025, 2, 12, tzinfo=UTC) + timedelta(hours=2 * step) for step in range(12 * 51)]
    levels, tickets = ["Date/Time,Tank,level_mm,temperature_c,Density (kg/m3)"], []
    Path("tables").mkdir()
    for tank, area, density in (("T101", 113, 842), ("T102", 201, 745), ("T103", 78, 838)):
        rows = "".join(f"{dip},{area * dip}\n" for dip in range(0, 12_001, 500))
        Path(f"tables/{tank}.csv").write_text(f"Capacity table {tank}\n\nDip (mm),Volume (litres)\n{rows}")
        stock = 6.0 * area
        for step, time in enumerate(times):
            local = time.astimezone(zone).replace(tzinfo=None)
            span = [local - timedelta(minutes=80), local - timedelta(minutes=30)]
            if time.hour in (10, 14) and chance.random() < 0.6:
                stock -= (load := chance.uniform(20, 34))
                tickets.append([*span, tank, "Haulier", round(1000 * load)])
            elif time.hour == 20 and stock < 3.5 * area:
                stock += 5 * area
                tickets.append([*span, "Barge", tank, 5000 * area])
            stock -= 1.5 / 12 * (tank == LEAKING and time > LEAK_FROM)
            warmth = 8 + step / 200
            level = 1000 * stock / gauging.ctl(density, warmth, "refined", "15 degC") / area
            level, warmth = chance.normal([level, warmth], [0.6, 0.05])
            levels.append(f"{local:%d/%m/%Y %H:%M},{tank},{level:.0f},{warmth:.1f},{density}")
    Path("levels.csv").write_text("\n".join(levels) + "\n")
    with xlsxwriter.Workbook("tickets.xlsx", {"default_date_format": "dd/mm/yyyy hh:mm"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["BOL No", "Start Time", "End Time", "Source", "Destination", "Net Litres"])
        for row, ticket in enumerate(sorted(tickets), 1):
            sheet.write_row(row, 0, [f"BOL-{row}", *ticket])


def tankwatch(*words):
    result = CliRunner().invoke(app, words, input="y\n", catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def edit_site(old, new):
    text = Path("site.yaml").read_text(encoding="utf-8")
    Path("site.yaml").write_text(re.sub(old, new, text, flags=re.M), encoding="utf-8")


@pytest.fixture(scope="module")
def depot(tmp_path_factory):
    """The folder once the month is closed, and all that was said on the way."""
    said = ""
    with chdir(folder := tmp_path_factory.mktemp("depot")):
        write_depot()
        for language, block in TO_A_CLOSED_MONTH:
            if language == "yaml":
                edit_site("^inventory:\n", block)
                continue
            if "--once" in block:
                edit_site("^# (?=sources:)", "")
            for line in block.splitlines():
                said += (output := tankwatch(*commands(line)[0]))
                if file := line.partition(" > ")[2]:
                    Path(file).write_text(output, encoding="utf-8")
    return folder, said


@pytest.fixture
def _in_the_depot(depot, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(depot[0], tmp_path / "depot"))


def test_a_depots_files_lead_to_a_closed_month_that_fails_the_leaking_tank(depot):
    folder, said = depot
    assert re.search(r"test leak of 2\.00 m³ a day was added to T101.*found after", said)
    assert f"{LEAKING},slow_loss" in (folder / "results/alerts.csv").read_text(encoding="utf-8")
    assert f"Closed as revision 1.\n2025-03: 1 fail, 2 pass.\n{LEAKING}: fail. Slow loss" in said


@pytest.mark.usefixtures("_in_the_depot")
def test_the_daemon_goes_on_from_there_and_writes_to_influxdb(influxdb):
    ours = OUTPUT.replace("http://localhost:8086", influxdb.url).replace("tanks}", f"{influxdb.database}}}")
    edit_site(r"\Z", f"{ours}console: {{port: 0}}\n")
    last = Path("levels.csv").read_text().splitlines()[-1]
    with Path("levels.csv").open("a") as levels:
        levels.write(f"04/04/2025 01:00,{last.partition(',')[2]}\n")
    check, run = commands(DAEMON)
    tankwatch(*check)
    environment = os.environ | {"PYTHONUNBUFFERED": "1"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([sys.executable, "-m", "monitor", *run], env=environment, **pipes) as daemon:
        try:
            url = next(found[0] for line in daemon.stdout if (found := re.search(r"http://127[\d.:]+", line)))
            assert LEAKING in httpx.get(url, trust_env=False).text
            wait_until(
                lambda: influxdb.query("SELECT * FROM tankwatch_score WHERE asset = 'T103'"), "the score"
            )
        finally:
            daemon.send_signal(signal.SIGTERM)
    assert daemon.returncode == 0


@pytest.mark.usefixtures("_in_the_depot")
@pytest.mark.parametrize(
    "name", ["input", "movements", "corrections", "reports", "console", "maintenance", "shift", "verdicts"]
)
def test_the_commands_of_a_page_work_on_that_depot(name):
    page = DOCS / f"{name}.md"
    for _, events in blocks(page, "csv"):
        Path("events.csv").write_text(events)
    incident = re.search(
        rf"(\w+),{LEAKING},slow_loss", tankwatch("alerts", "-c", "site.yaml", "--format", "csv")
    )[1]
    lines = [line for _, block in blocks(page, "sh") for line in commands(block)]
    assert lines
    for line in lines:
        # The month is closed already.
        if line[:2] != ["books", "close"]:
            tankwatch(*(incident if re.fullmatch("[0-9a-f]{16}", word) else word for word in line))
