"""The daemon, live from Kafka through the durable commit: rate, delay, a second worker, and memory.

Run `python -m benchmarks.live` after `scripts/servers install`, on an idle machine. `--small` is a trial.
"""

import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.neighbors import LocalOutlierFactor
from sqlalchemy import select

from benchmarks.live_rig import WARMUP, Rig
from monitor.clock import iso
from monitor.simulator.terminal import simulate
from monitor.store import schema
from tests.servers.fleet import borrowed
from tests.servers.influxdb import InfluxDatabase, InfluxServer
from tests.servers.kafka import KafkaServer
from tests.servers.postgres import PostgresServer
from tests.servers.topics import RealCluster

# As in the paper's own experiment.
PEER_REFERENCES = 703
MESSAGES_A_SECOND = 200
# It shares no factor with the number of tanks, so each probe falls on another.
PROBE_SPACING = 21
DEAD_GAUGE = 32.767
SPARE_ROUNDS = WARMUP + 24


@dataclass(frozen=True)
class Size:
    tanks: int = 1000
    # Long enough for the periodic snapshots to take their share of the time.
    rounds: int = 750
    probes: int = 300
    many_tanks: int = 10_000
    many_rounds: int = 150
    history_tanks: int = 100
    history_rounds: int = 2000


SMALL = Size(
    tanks=40, rounds=150, probes=20, many_tanks=200, many_rounds=20, history_tanks=8, history_rounds=500
)


def peer_rate() -> float:
    """scikit-learn's LOF, fitted once, scoring one reading at a time."""
    values = simulate(tanks=1, days=300).readings().numbers[:, :8]
    peer = LocalOutlierFactor(int(PEER_REFERENCES**0.5), novelty=True).fit(values[:PEER_REFERENCES])
    began = time.perf_counter()
    for reading in values[PEER_REFERENCES:]:
        peer.score_samples(reading[None])
    return (len(values) - PEER_REFERENCES) / (time.perf_counter() - began)


def delays(rig: Rig, probes: int) -> list[float]:
    """Seconds from sending a dead gauge's reading, in a steady flow of others, until its alert is stored."""
    column = schema.incidents.c
    rows, sent, found = rig.take(probes * PROBE_SPACING).to_dicts(), {}, []
    began, done = time.perf_counter(), 0
    while done < len(rows) or sent:
        while done < min(len(rows), (time.perf_counter() - began) * MESSAGES_A_SECOND):
            row, done = rows[done], done + 1
            if done % PROBE_SPACING == 0:
                row["level_m"], sent[row["tank"], row["time"]] = DEAD_GAUGE, time.perf_counter()
            rig.send(row)
        awaited = (column.kind == "sensor_fault") & column.asset.in_([tank for tank, _ in sent])
        with rig.store.reading() as connection:
            for tank, raised in connection.execute(select(column.asset, column.raised).where(awaited)):
                if (tank, iso(raised)) in sent:
                    found.append(time.perf_counter() - sent.pop((tank, iso(raised))))
        if sent and time.perf_counter() - min(sent.values()) > 120:
            raise RuntimeError(f"no alert came for {sent}")
        time.sleep(0.005)
    return found


def speed(kafka: RealCluster, size: Size) -> Iterator[str]:
    rounds = SPARE_ROUNDS + size.rounds
    with Rig(kafka, size.tanks, rounds + PROBE_SPACING * size.probes // size.tanks) as rig:
        rate, peer = rig.start().rate(size.rounds), peer_rate()
        yield f"scikit-learn's LOF, one reading at a time: {peer:,.0f} readings/s"
        yield f"live, {size.tanks:,} tanks, SQLite: {rate:,.0f} readings/s, {rate / peer:.1f} times that"
        median, worst = np.percentile(delays(rig, size.probes), [50, 99]) * 1000
        yield (
            f"message to stored alert, at {MESSAGES_A_SECOND} messages/s: median {median:.0f} ms, "
            f"99th percentile {worst:.0f} ms ({size.probes} alerts)"
        )
    with borrowed(InfluxServer) as server:
        server.start()
        output = {"url": server.url, "api": "v1", "database": InfluxDatabase(server).database}
        with Rig(kafka, size.tanks, rounds, outputs={"influxdb": output}) as rig:
            rate = rig.start().rate(size.rounds)
    yield f"the same, with every score delivered to InfluxDB: {rate:,.0f} readings/s, {rate / peer:.1f} times"
    with borrowed(PostgresServer) as server:
        server.start()
        rates = []
        for workers in (1, 2):
            with Rig(kafka, size.tanks, rounds, workers, store=server.new_database()) as rig:
                rates.append(rig.start().rate(size.rounds))
    yield f"PostgreSQL, one worker: {rates[0]:,.0f} readings/s, {rates[0] / peer:.1f} times"
    yield f"PostgreSQL, two workers: {rates[1]:,.0f} readings/s, {rates[1] / rates[0]:.2f} times one worker"


def memory(kafka: RealCluster, size: Size) -> Iterator[str]:
    with Rig(kafka, size.many_tanks, SPARE_ROUNDS + size.many_rounds) as rig:
        rate = rig.start().rate(size.many_rounds)
        peak = rig.megabytes("VmHWM")
        yield f"{size.many_tanks:,} tanks in one process: peak {peak:,.0f} MB, {rate:,.0f} readings/s"
    with Rig(kafka, size.history_tanks, SPARE_ROUNDS + 10 * size.history_rounds) as rig:
        rig.start()
        first, *_, last = [(rig.rate(size.history_rounds), rig.megabytes()) for _ in range(10)]
    yield (
        f"ten times the history ({10 * size.history_rounds * size.history_tanks:,} readings): "
        f"{first[0] / last[0]:.2f} times the time a reading, "
        f"{last[1] / first[1]:.2f} times the memory ({first[1]:.0f} to {last[1]:.0f} MB)"
    )


def measure(small: bool = False) -> Iterator[str]:
    """Lines to print, each as soon as it is known."""
    if missing := [kind.name for kind in (KafkaServer, PostgresServer, InfluxServer) if not kind.installed()]:
        yield f"live: not measured, for lack of {', '.join(missing)}; run scripts/servers install"
        return
    with borrowed(KafkaServer) as server:
        server.start()
        for part in (speed, memory):
            yield from part(RealCluster(server), SMALL if small else Size())


if __name__ == "__main__":
    for said in measure(small="--small" in sys.argv):
        print(said, flush=True)
