"""Real daemons on a real Kafka topic of simulated tanks, for `benchmarks.live`. Needs Linux."""

import json
import signal
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

import polars as pl
import yaml
from confluent_kafka import Producer
from sqlalchemy import func, select

from monitor.config.loader import load_site
from monitor.simulator.terminal import simulate
from monitor.store import outbox, schema
from monitor.store.store import open_store
from tests.daemon.process import Daemons

PARTITIONS = 4
WARMUP = 168
DEAD_GAUGE = 32.767
_PATIENCE_SECONDS = 3600
# The group must not give up on workers that are held while a backlog is built.
_KAFKA_OPTIONS = {"session_timeout_ms": 300_000, "heartbeat_interval_ms": 500, "request_timeout_ms": 310_000}


@lru_cache(maxsize=1)
def _terminal(tanks, rounds):
    # Long ago, because the daemon refuses readings from the future.
    terminal = simulate(tanks, days=rounds / 12, start=datetime(2015, 4, 1, tzinfo=UTC))
    return terminal.table.with_columns(pl.col("time").dt.strftime("%Y-%m-%dT%H:%M:%SZ")), terminal.config


class Rig(ExitStack):
    """Sends the tanks' readings in rounds, one reading of every tank a round."""

    def __init__(self, kafka, tanks, rounds, workers=1, **sections):
        super().__init__()
        self.tanks, self._sent, self._workers = tanks, 0, workers
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.table, config = _terminal(tanks, rounds)
        self._topic = kafka.new_topic(PARTITIONS)
        self._producer = Producer(kafka.client_config(**{"queue.buffering.max.messages": 1_000_000}))
        source = {"type": "kafka", "servers": kafka.servers, "topic": self._topic, "group": self._topic}
        sections |= {"sources": [source | {"options": _KAFKA_OPTIONS}], "console": {"port": 0}}
        # Simulated days pass in seconds here, so reports would be written without end.
        sections["reports"] = {"periods": []}
        self._config = self._folder / "site.yaml"
        self._config.write_text(yaml.safe_dump(config | sections, sort_keys=False))
        self.store = self.enter_context(open_store(load_site(self._config)))

    def start(self):
        """Returns when the partitions are evenly assigned and every tank has ended its warm-up."""
        daemons = self.enter_context(Daemons(self._folder))
        self._daemons = [daemons.start(self._config) for _ in range(self._workers)]
        for daemon in self._daemons:
            daemon.wait_until(
                lambda d=daemon: len(d.partitions()) == PARTITIONS // self._workers, "its share"
            )
        self.rate(WARMUP + 12)
        return self

    def rate(self, rounds):
        """Readings a second through a backlog of so many rounds, until all is committed and delivered."""
        for daemon in self._daemons:
            daemon.send(signal.SIGSTOP)
        for part in self.take(rounds * self.tanks).iter_slices(100_000):
            for tank, message in zip(part["tank"], part.write_ndjson().splitlines(), strict=True):
                self._producer.produce(self._topic, message, partition=_partition(tank))
            self._producer.flush()
        began = time.perf_counter()
        for daemon in self._daemons:
            daemon.send(signal.SIGCONT)
        while not self._is_done():
            if time.perf_counter() - began > _PATIENCE_SECONDS or any(
                d.process.poll() for d in self._daemons
            ):
                raise RuntimeError(f"the daemon did not catch up:\n{self._daemons[0].log[-2000:]}")
            time.sleep(0.05)
        return rounds * self.tanks / (time.perf_counter() - began)

    def kill_gauges(self, spacing):
        """From now on each tank's gauge is dead for one round in so many, and the tanks take turns."""
        row = pl.int_range(pl.len())
        is_dead = (row // self.tanks + row % self.tanks) % spacing == 0
        self.table = self.table.with_columns(level_m=pl.when(is_dead).then(DEAD_GAUGE).otherwise("level_m"))

    def incidents(self):
        with self.store.reading() as connection:
            return connection.scalar(select(func.count()).select_from(schema.incidents))

    def take(self, count):
        """The next rows, which the caller sends."""
        self._sent += count
        return self.table[self._sent - count : self._sent]

    def send(self, row):
        self._producer.produce(self._topic, json.dumps(row), partition=_partition(row["tank"]))

    def megabytes(self, kind="VmRSS"):
        """Resident memory of the first worker; VmHWM is its peak."""
        status = Path(f"/proc/{self._daemons[0].process.pid}/status").read_text()
        return int(status.split(f"{kind}:")[1].split()[0]) * 1024 / 1e6

    def _is_done(self):
        with self.store.reading() as connection:
            stored = connection.scalar(select(func.sum(schema.assets.c.readings)))
            return stored == self._sent and not outbox.any_waiting(connection, outbox.INFLUXDB)


def _partition(tank):
    return int(tank[1:]) % PARTITIONS
