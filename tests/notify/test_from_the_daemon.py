"""A theft in a table of readings, told by `tankwatch run --once`."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import polars as pl

from monitor.demo.terminal import Fault, simulate


def test_history_pages_nobody_and_news_outlasts_an_outage(tmp_path, web):
    terminal = simulate(1, 30, faults=[Fault("theft", 0, 20.1), Fault("theft", 0, 28.1, size=20)])
    hook = {"type": "webhook", "url": f"{web.url}/s3cr3t", "priorities": ["high"]}
    source = {"type": "sql", "url": "sqlite:///plant.db", "table": "readings"}
    _, config = terminal.write(
        tmp_path, sources=[source], notifications=[hook], daemon={"log_level": "debug"}
    )
    table = terminal.table.with_columns(pl.col("time").dt.to_string("%F %T"))

    def run_once(rows):
        with closing(sqlite3.connect(tmp_path / "plant.db")) as plant, plant:
            plant.execute(f"CREATE TABLE IF NOT EXISTS readings ({', '.join(table.columns)})")
            plant.executemany(f"INSERT INTO readings VALUES ({', '.join('?' * table.width)})", rows)
        command = [sys.executable, "-m", "monitor", "run", "--once", "-c", config]
        done = subprocess.run(command, capture_output=True, encoding="utf-8")
        assert "s3cr3t" not in done.stdout + done.stderr
        return done.returncode

    def losses_told():
        events = (event for request in web.requests for event in request.json["events"])
        return [
            (event["state"], round(event["lost_m3"])) for event in events if event["kind"] == "sudden_loss"
        ]

    assert (run_once(table[:300].rows()), losses_told()) == (0, [])
    web.stop()
    assert run_once(table[300:].rows()) != 0
    web.start()
    assert (run_once([]), losses_told()) == (0, [("raised", 20), ("cleared", 20)])
    assert (tmp_path / "reports/daily-2025-04-29.html").exists()
