"""A theft in a table of readings, told by the daemon."""

import logging
import sqlite3
from contextlib import closing

import polars as pl

from monitor.simulator.terminal import PlannedFault, simulate
from tests.daemon.bench import run_once


def test_history_pages_nobody_and_a_live_alert_outlasts_an_outage(tmp_path, web, caplog):
    caplog.set_level(logging.DEBUG)
    terminal = simulate(
        1, 33, faults=[PlannedFault("theft", 0, 20.1), PlannedFault("theft", 0, 28.1, size=20)]
    )
    hook = {"type": "webhook", "url": f"{web.url}/s3cr3t", "priorities": ["high"]}
    source = {"type": "sql", "url": "sqlite:///plant.db", "table": "readings"}
    _, config = terminal.write(tmp_path, sources=[source], notifications=[hook])
    table = terminal.table.with_columns(pl.col("time").dt.to_string("%F %T"))

    def failures(rows):
        with closing(sqlite3.connect(tmp_path / "plant.db")) as plant, plant:
            plant.execute(f"CREATE TABLE IF NOT EXISTS readings ({', '.join(table.columns)})")
            plant.executemany(f"INSERT INTO readings VALUES ({', '.join('?' * table.width)})", rows)
        return run_once(config)

    def losses_told():
        events = (event for request in web.requests for event in request.json["events"])
        return [
            (event["state"], round(event["lost_m3"])) for event in events if event["kind"] == "sudden_loss"
        ]

    assert (failures(table[:300].rows()), losses_told()) == ({}, [])
    web.stop()
    assert list(failures(table[300:].rows())) == ["notify:webhook"]
    web.start()
    assert (failures([]), losses_told()) == ({}, [("raised", 20), ("cleared", 20)])
    assert (tmp_path / "reports/daily-2025-04-29.html").exists()
    assert "Connection refused" in caplog.text
    assert "s3cr3t" not in caplog.text
