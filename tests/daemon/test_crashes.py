"""Crashes and outages against real servers. Each must end as `replay` does, in the store and in InfluxDB."""

import json
import os
import random
import signal
import threading
import time
from contextlib import contextmanager

import pytest
from confluent_kafka import Producer

from monitor.config.loader import load_site
from monitor.store.store import open_store
from tests.daemon.plant import ROWS, delivered, influx_output, kafka_source, stored, write_config
from tests.daemon.process import Daemons

pytestmark = pytest.mark.long
KILLS = int(os.environ.get("TANKWATCH_KILLS", "3"))
THIRD, HALF = len(ROWS) // 3, len(ROWS) // 2


@pytest.fixture
def daemons(tmp_path):
    with Daemons(tmp_path, forked=True) as started:
        yield started


class Stream:
    """Each tank keeps to one of four partitions."""

    def __init__(self, folder, kafka, influxdb, reference, **sections):
        self._kafka, self._influxdb, self._reference = kafka, influxdb, reference
        self._topic, self.sent = kafka.new_topic(4), 0
        self._producer = Producer(kafka.client_config(**{"enable.idempotence": True}))
        sources = [kafka_source(kafka, self._topic)]
        self.config = write_config(folder, sources=sources, outputs=influx_output(influxdb), **sections)

    def send_until(self, end, pause=0.0):
        for row in ROWS[self.sent : end]:
            self._producer.produce(self._topic, json.dumps(row), partition=int(row["tank"][1:]) % 4)
            time.sleep(pause)
        assert self._producer.flush(120) == 0
        self.sent = end

    @contextmanager
    def flowing_until(self, end):
        """For about two seconds."""
        sender = threading.Thread(target=self.send_until, args=(end, 2 / (end - self.sent)))
        sender.start()
        yield
        sender.join()

    def wait_for(self, daemon, readings=None):
        readings = readings or self.sent
        daemon.wait_until(lambda: stored(self.config) >= readings, f"{readings} readings")

    def finish(self, *daemons):
        self.send_until(len(ROWS))
        daemons[0].wait_until(lambda: delivered(self.config, len(ROWS)), "every reading and point")
        for daemon in daemons:
            daemon.stop()
        with open_store(load_site(self.config)) as store:
            self._reference.assert_stored(store)
            assert store.rejected() == []
        self._reference.assert_in_influxdb(self._influxdb)


def two_workers(stream, daemons):
    """Both have partitions, and have stored readings from them."""
    workers = [daemons.start(stream.config) for _ in range(2)]
    workers[0].wait_until(
        lambda: all(len(worker.partitions()) == 2 for worker in workers), "an even assignment"
    )
    stream.send_until(THIRD)
    stream.wait_for(workers[0])
    return workers


@pytest.mark.timeout(300 + 60 * KILLS)
def test_sigkill_at_random_moments(tmp_path, daemons, any_kafka, influxdb, reference):
    stream, moments = Stream(tmp_path, any_kafka, influxdb, reference), random.Random(KILLS)
    for kill in range(1, KILLS + 1):
        daemon = daemons.start(stream.config)
        daemon.wait_until(daemon.partitions, "its partitions")
        with stream.flowing_until(kill * len(ROWS) // (KILLS + 1)):
            # Mostly once it is storing again, but sometimes while it still recovers.
            if moments.random() < 0.8:
                stream.wait_for(daemon, stored(stream.config) + 1)
            time.sleep(moments.uniform(0, 1))
            daemon.kill()
    stream.finish(daemons.start(stream.config))


def test_one_of_two_workers_is_killed(tmp_path, daemons, kafka, influxdb, postgres, reference):
    stream = Stream(tmp_path, kafka, influxdb, reference, store=postgres)
    doomed, survivor = two_workers(stream, daemons)
    with stream.flowing_until(2 * THIRD):
        stream.wait_for(doomed, HALF)
        doomed.kill()
    stream.finish(survivor)


def test_a_worker_is_paused_past_its_group_timeout(tmp_path, daemons, kafka, influxdb, postgres, reference):
    stream = Stream(tmp_path, kafka, influxdb, reference, store=postgres)
    paused, other = two_workers(stream, daemons)
    with stream.flowing_until(2 * THIRD):
        stream.wait_for(paused, HALF)
        paused.send(signal.SIGSTOP)
    stream.wait_for(other)
    assert len(other.partitions()) == 4
    with stream.flowing_until(len(ROWS) - 100):
        paused.send(signal.SIGCONT)
    other.wait_until(lambda: len(other.partitions()) == 2, "the paused worker to return")
    stream.finish(other, paused)


def test_the_broker_restarts(tmp_path, daemons, kafka, influxdb, reference):
    stream = Stream(tmp_path, kafka, influxdb, reference)
    daemon = daemons.start(stream.config)
    stream.send_until(THIRD)
    stream.wait_for(daemon)
    stream.send_until(HALF)
    kafka.stop()
    daemon.wait_to_say("cannot read Kafka")
    kafka.start()
    stream.finish(daemon)
    assert daemon.log.count("cannot read Kafka") == daemon.log.count("working again") == 1


def test_influxdb_is_down_for_the_first_half(tmp_path, daemons, any_kafka, influxdb, reference):
    stream = Stream(tmp_path, any_kafka, influxdb, reference)
    influxdb.stop()
    daemon = daemons.start(stream.config)
    stream.send_until(HALF)
    stream.wait_for(daemon)
    daemon.wait_to_say("part=influxdb")
    influxdb.start()
    stream.finish(daemon)
    assert [line.split()[1] for line in daemon.log.splitlines() if "part=influxdb" in line] == [
        "error",
        "info",
    ]
