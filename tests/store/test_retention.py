import pytest
from sqlalchemy import delete, update

from connectors.formats.unreadable import Unreadable
from monitor.clock import DAY
from monitor.daemon.embedded import ingest
from monitor.daemon.jobs.pruning import prune
from monitor.daemon.judging.pipeline import Pipeline
from monitor.store import outbox, quality, retention, schema
from tests.daemon.bench import store_at
from tests.daemon.plant import READINGS


@pytest.mark.parametrize(("keep", "kept"), [("30d", 361), ("1h", 169), ("730d", 840)])
def test_old_readings_go_but_a_warm_up_and_every_incident_stay(store_url, monkeypatch, keep, kept):
    monkeypatch.setattr(retention, "_READINGS_AT_ONCE", 100)
    with store_at(store_url, daemon={"keep_readings": keep}) as store:
        ingest(store, READINGS[READINGS.assets == "T101"])
        incidents = store.incidents()
        prune(Pipeline(store))
        times, since = store.series("T101").readings.times, store.asset("T101").kept_since
        assert (len(times), since) == (kept, times[0] if kept < 840 else None)
        assert store.incidents() == incidents != []


def test_enough_stays_for_a_warm_up_by_time_when_readings_have_quickened(store_url):
    readings = READINGS[READINGS.assets == "T101"]
    readings = readings[[*range(0, 240, 6), *range(240, 840)]]
    with store_at(store_url, daemon={"keep_readings": "1h"}, model={"warmup": "14d"}) as store:
        ingest(store, readings)
        prune(Pipeline(store))
        times = store.series("T101").readings.times
        assert (store.asset("T101").warmup, times[-1] - times[0]) == (28, 14 * DAY)


def test_readings_that_no_snapshot_holds_stay(store_url):
    with store_at(store_url, daemon={"keep_readings": "1h"}) as store:
        ingest(store, READINGS[READINGS.assets == "T101"])
        with store.transaction() as connection:
            connection.execute(delete(schema.models))
        prune(Pipeline(store))
        assert len(store.series("T101")) == 840


def test_rejected_rows_are_capped_and_only_orphaned_messages_expire(store_url, monkeypatch):
    monkeypatch.setattr(retention, "MAX_REJECTED", 3)
    with store_at(store_url) as store:
        with store.transaction() as connection:
            quality.set_aside(
                connection, "plant", [Unreadable(f"line {n}", "why", "\0\ud800") for n in range(5)]
            )
            for channel in ("influxdb", "notify:webhook", "notify:gone"):
                outbox.put(connection, channel, "")
            connection.execute(update(schema.outbox).values(queued=schema.outbox.c.queued - 31 * DAY))
        prune(Pipeline(store))
        assert [row.place for row in store.rejected()] == ["line 4", "line 3", "line 2"]
        with store.reading() as connection:
            assert outbox.depths(connection) == {"influxdb": 1, "notify:webhook": 1}
