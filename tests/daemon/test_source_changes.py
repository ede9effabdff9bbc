"""A source that is removed or renamed."""

import polars as pl
import pytest
from sqlalchemy import update

from monitor.alerts.conditions import ASSET_LIMIT, SOURCE_REMOVED, UNKEYED
from monitor.clock import HOUR
from monitor.config.loader import load_site
from monitor.daemon import reconfiguring
from monitor.daemon.checkup.config import check_changes
from monitor.daemon.conditions import stand
from monitor.daemon.metrics import Metrics
from monitor.daemon.service.worker import Worker
from monitor.store import schema
from monitor.store.database import now
from monitor.store.store import open_store
from tests.daemon.plant import ROWS, insert, row_of_day, sql_source, write_config

# The last reading of each tank is held back, and the leak of T105 is open.
HISTORY, NEWS = ROWS[row_of_day(36) : -6], ROWS[-6:]


class Terminal:
    def __init__(self, folder, receiver, kind="sql", **sections):
        self.folder, self._kind, self._rows = folder, kind, []
        self._sections = {"notifications": receiver.settings} | sections
        insert(folder, [])
        (folder / "other").mkdir()

    def add(self, rows):
        insert(self.folder, rows)
        self._rows += rows
        pl.DataFrame(self._rows).write_csv(self.folder / "readings.csv")

    def site(self, name):
        """Without a name, only a source that never gives anything."""
        source = sql_source() if self._kind == "sql" else {"type": "file", "path": "readings.csv"}
        other = {"type": "file", "name": "other", "path": "other/*.csv"}
        sources = [other, source | {"name": name}] if name else [other]
        return load_site(write_config(self.folder, sources=sources, **self._sections))

    def run(self, name):
        with open_store(self.site(name)) as store:
            worker = Worker(store, Metrics())
            worker.run_once()
            assert [trouble.part for trouble in worker.failing() if "other" not in trouble.part] == []
            self.totals = worker.pipeline.metrics.totals()
            self.sources = {asset.source for asset in store.assets()}
            self.open = {one.kind: one for one in store.incidents(only_open=True)}

    def check(self, name):
        return "\n".join(f"{one.part}: {one.text}" for one in check_changes(self.site(name)))


def test_a_removed_source_is_one_incident_until_its_tanks_are_retired(tmp_path, store_url, receiver):
    terminal = Terminal(tmp_path, receiver, store=store_url)
    terminal.add(HISTORY)
    terminal.run("gauges")
    assert terminal.check("gauges") == ""
    said = terminal.check(None)
    assert "source gauges: is gone, and last gave the readings of 6 assets" in said
    assert "slow loss on T105" in said and "will stand still" in said

    receiver.events.clear()
    terminal.run(None)
    terminal.run(None)
    (event,) = receiver.events
    assert (event["kind"], event["asset"], event["state"]) == ("source_removed", "gauges", "raised")
    assert "T101, T102" in event["message"] and "tankwatch asset retire" in event["message"]
    assert "slow_loss" in terminal.open

    for retired, left in ((schema.assets.c.name != "T105", "1 asset: T105."), (True, None)):
        with open_store(terminal.site(None)) as store, store.transaction() as connection:
            connection.execute(update(schema.assets).where(retired).values(retired=now()))
        terminal.run(None)
        assert (
            left in terminal.open["source_removed"].message if left else "source_removed" not in terminal.open
        )


def test_the_outage_and_conditions_of_a_removed_source_close_unresolved(tmp_path, receiver):
    terminal = Terminal(tmp_path, receiver)
    terminal.add(ROWS[: row_of_day(2)])
    terminal.run("gauges")
    with open_store(terminal.site("gauges")) as store:
        stand(store, UNKEYED, {"gauges": "No keys."})
        stand(store, ASSET_LIMIT, {"gauges": "No room."})
    terminal.run(None)
    closed = {event["kind"]: event["unresolved"] for event in receiver.events if event["state"] == "cleared"}
    assert closed == {"silence": True, "unkeyed": True, "asset_limit": True}
    assert terminal.open.keys() == {"source_removed"}
    terminal.run("gauges")
    assert terminal.open.keys() == {"silence"}


@pytest.mark.parametrize("kind", ["sql", "file"])
def test_a_renamed_source_gives_duplicates_and_pages_nobody_twice(tmp_path, receiver, kind):
    terminal = Terminal(tmp_path, receiver, kind)
    terminal.add(HISTORY)
    terminal.run("gauges")
    said = terminal.check("radar")
    assert "Each moves to radar" in said and "stand still" not in said
    told = list(receiver.events)
    terminal.run("radar")
    assert (terminal.totals["duplicate_readings_total"], terminal.totals["readings_total"]) == (
        len(HISTORY),
        0,
    )
    terminal.run("radar")
    terminal.add(NEWS)
    terminal.run("radar")
    assert (terminal.sources, receiver.events) == ({"radar"}, told)
    assert terminal.check("radar") == ""


@pytest.mark.parametrize("kind", ["sql", "file"])
def test_what_begins_and_ends_in_the_first_pass_of_a_renamed_source_is_news(tmp_path, receiver, kind):
    terminal = Terminal(tmp_path, receiver, kind)
    terminal.add(ROWS[: row_of_day(20)])
    terminal.run("gauges")
    terminal.add(ROWS[row_of_day(20) : row_of_day(28)])
    terminal.run("radar")
    thefts = [event["state"] for event in receiver.events if event["kind"] == "sudden_loss"]
    assert thefts == ["raised", "cleared"]


def test_a_tank_that_never_comes_under_the_new_name_is_reported_when_overdue(tmp_path, receiver, monkeypatch):
    terminal = Terminal(tmp_path, receiver)
    terminal.add(HISTORY)
    terminal.run("gauges")
    terminal.add([row for row in NEWS if row["tank"] != "T103"])
    terminal.run("radar")
    assert SOURCE_REMOVED.name not in terminal.open
    with open_store(terminal.site("radar")) as store:
        overdue = store.asset("T103").last_time + 7 * HOUR + 1
    monkeypatch.setattr(reconfiguring, "now", lambda: overdue)
    terminal.run("radar")
    assert "1 asset: T103." in terminal.open[SOURCE_REMOVED.name].message
