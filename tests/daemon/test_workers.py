"""Several workers on one PostgreSQL store."""

import threading
from dataclasses import replace

import pytest
from sqlalchemy import text

from connectors.errors import Unavailable
from monitor.config.loader import load_site
from monitor.daemon.judging.pipeline import Pipeline
from monitor.daemon.metrics import Metrics
from monitor.daemon.service.worker import Worker
from monitor.daemon.work import Delivery
from monitor.store import leases, partitions
from monitor.store.partitions import Fenced
from monitor.store.store import open_store
from tests.daemon.bench import run_once, store_at
from tests.daemon.plant import READINGS, ROWS, insert, kafka_source, sql_source, write_config
from tests.servers.process import wait_until


def claim(store):
    with store.transaction() as connection:
        return partitions.claim(connection, "plant", "0", store.database.worker)


def test_a_stale_worker_cannot_write(postgres, reference):
    with store_at(postgres) as stale, store_at(postgres) as fresh:
        pipeline, old = Pipeline(stale), claim(stale)
        pipeline.take(Delivery("plant", READINGS[:2000], claims=[old]))
        new = claim(fresh)
        with pytest.raises(Fenced):
            pipeline.take(Delivery("plant", READINGS[2000:], claims=[old]))
        assert sum(asset.readings for asset in fresh.assets()) == 2000
        Pipeline(fresh).take(Delivery("plant", READINGS[2000:], claims=[new]))
        reference.assert_stored(fresh)


def test_a_worker_frozen_in_a_transaction_does_not_block_its_successor(postgres, monkeypatch):
    monkeypatch.setattr(leases, "STALLED_SECONDS", 0)
    with store_at(postgres) as frozen, store_at(postgres) as successor:
        old, claims = claim(frozen), []
        takeover = threading.Thread(target=lambda: claims.append(claim(successor)))
        with pytest.raises(Unavailable, match="cannot be used"), frozen.transaction() as connection:
            partitions.advance(connection, replace(old, position="never committed"))
            assert leases.end_stalled_transactions(successor.database) == []
            takeover.start()
            ended = wait_until(
                lambda: leases.end_stalled_transactions(successor.database), "the takeover to block"
            )
            takeover.join()
    assert ended == [frozen.database.worker]
    assert (claims[0].epoch, claims[0].position) == (2, None)


def test_a_lease_passes_on_when_its_worker_dies_or_stops_renewing(postgres):
    with store_at(postgres) as one, store_at(postgres) as other:
        assert leases.hold(one.database, "influxdb")
        assert not leases.hold(other.database, "influxdb")
        with one.transaction() as connection:
            connection.execute(text("UPDATE leases SET until = 0"))
        assert leases.hold(other.database, "influxdb")
        assert not leases.hold(one.database, "influxdb")
        other.close()
        wait_until(lambda: leases.hold(one.database, "influxdb"), "the sessions to end")


def test_a_polled_source_runs_on_one_worker(tmp_path, postgres):
    site = load_site(write_config(tmp_path, store=postgres, sources=[sql_source()]))
    insert(tmp_path, ROWS[:60])
    with open_store(site) as one, open_store(site) as other:
        (leader,), (standby,) = Worker(one, Metrics()).feeds, Worker(other, Metrics()).feeds
        leader.poll()
        insert(tmp_path, ROWS[60:120])
        standby.poll()
        assert standby.standing_by
        assert sum(asset.readings for asset in other.assets()) == 60
        one.close()
        wait_until(lambda: standby.poll() or not standby.standing_by, "the takeover")
        assert sum(asset.readings for asset in other.assets()) == 120


def test_an_asset_on_two_partitions_is_reported_and_loses_no_reading(tmp_path, any_kafka, caplog):
    topic = any_kafka.new_topic(2)
    config = write_config(tmp_path, sources=[kafka_source(any_kafka, topic)])
    any_kafka.produce(topic, ROWS[:60], partition=0)
    any_kafka.produce(topic, ROWS[60:120:6], partition=1)
    assert run_once(config) == {}
    with open_store(load_site(config)) as store:
        assert "asset T101 has come on two partitions" in store.sources()[0].warning
        assert len(store.series("T101")) == 20
    assert caplog.text.count("two partitions") == 1
