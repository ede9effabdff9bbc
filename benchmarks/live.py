"""The daemon, live from Kafka through the durable commit: rate, delay, a second worker, and memory.

Run `python -m benchmarks.live` after `scripts/servers install`, on an idle machine. `--small` is a trial,
and `--only` names the parts to run.
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import harmonic_mean

import numpy as np
from sklearn.neighbors import LocalOutlierFactor
from sqlalchemy import select

from benchmarks.live_rig import DEAD_GAUGE, WARMUP, Rig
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
SPARE_ROUNDS = WARMUP + 24
# A gauge leaps beyond a limit once in so many rounds, and each leap is an incident.
FAULT_SPACING = 12
LIMITED = {"level_m": {"limits": {"high": DEAD_GAUGE - 1}}}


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
    incident_rounds: int = 480

    @property
    def all_rounds(self) -> int:
        return SPARE_ROUNDS + self.rounds + PROBE_SPACING * self.probes // self.tanks


SMALL = Size(
    tanks=40, rounds=150, probes=20, many_tanks=200, many_rounds=20, history_tanks=8, history_rounds=500
)


def peer_rate() -> float:
    """scikit-learn's LOF, fitted once, scoring one reading at a time."""
    values = simulate(tanks=1, days=900).readings().numbers[:, :8]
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
    with Rig(kafka, size.tanks, size.all_rounds) as rig:
        # On both sides, as a shared machine's speed varies.
        before, rate, after = peer_rate(), rig.start().rate(size.rounds), peer_rate()
        peer = harmonic_mean([before, after])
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
        with Rig(kafka, size.tanks, size.all_rounds, outputs={"influxdb": output}) as rig:
            attached = rig.start().rate(size.rounds)
    yield (
        f"the same, with every score delivered to InfluxDB: {attached:,.0f} readings/s, "
        f"{attached / peer:.1f} times the peer, {attached / rate:.2f} times the rate without"
    )


def workers(kafka: RealCluster, size: Size) -> Iterator[str]:
    with borrowed(PostgresServer) as server:
        server.start()
        rates = []
        for count in (1, 2):
            with Rig(kafka, size.tanks, size.all_rounds, count, store=server.new_database()) as rig:
                rates.append(rig.start().rate(size.rounds))
    yield f"PostgreSQL, one worker: {rates[0]:,.0f} readings/s, {rates[0] / peer_rate():.1f} times the peer"
    yield f"PostgreSQL, two workers: {rates[1]:,.0f} readings/s, {rates[1] / rates[0]:.2f} times one worker"


def memory(kafka: RealCluster, size: Size) -> Iterator[str]:
    with Rig(kafka, size.many_tanks, SPARE_ROUNDS + size.many_rounds) as rig:
        rate = rig.start().rate(size.many_rounds)
        peak = rig.megabytes("VmHWM")
    yield f"{size.many_tanks:,} tanks in one process: peak {peak:,.0f} MB, {rate:,.0f} readings/s"


def history(kafka: RealCluster, size: Size) -> Iterator[str]:
    with Rig(kafka, size.history_tanks, SPARE_ROUNDS + 10 * size.history_rounds) as rig:
        rig.start()
        tenths = [(1 / rig.rate(size.history_rounds), rig.megabytes()) for _ in range(10)]
    readings = 10 * size.history_rounds * size.history_tanks
    yield f"ten times the history ({readings:,} readings): {_growth('a reading', tenths)}"


def incidents(kafka: RealCluster, size: Size) -> Iterator[str]:
    """All the time is put down to the incidents, of which each tenth has as many."""
    with Rig(kafka, size.history_tanks, SPARE_ROUNDS + 10 * size.incident_rounds, fields=LIMITED) as rig:
        rig.start().kill_gauges(FAULT_SPACING)
        tenths, before = [], rig.incidents()
        for _ in range(10):
            rate, raised = rig.rate(size.incident_rounds), rig.incidents()
            tenths.append((1 / (rate * (raised - before)), rig.megabytes()))
            before = raised
    yield f"ten times the incidents ({raised:,}): {_growth('an incident', tenths)}"


def _growth(each: str, tenths: Sequence[tuple[float, float]]) -> str:
    """Of times and memories. A chore may fall into any one tenth, so the times' trend is given too."""
    times, (first, *_, last) = zip(*tenths, strict=True)
    trend = np.polynomial.Polynomial.fit(range(len(times)), times, 1)
    return (
        f"{times[-1] / times[0]:.2f} times the time for {each} "
        f"({trend(len(times) - 1) / trend(0):.2f} by the trend), "
        f"{last / first:.2f} times the memory ({first:.0f} to {last:.0f} MB)"
    )


PARTS = {part.__name__: part for part in (speed, workers, memory, history, incidents)}


def measure(parts: Sequence[str] = (), small: bool = False) -> Iterator[str]:
    """Lines to print, each as soon as it is known. Without `parts`, of all."""
    if missing := [kind.name for kind in (KafkaServer, PostgresServer, InfluxServer) if not kind.installed()]:
        yield f"live: not measured, for lack of {', '.join(missing)}; run scripts/servers install"
        return
    with borrowed(KafkaServer) as server:
        server.start()
        for name in parts or PARTS:
            yield from PARTS[name](RealCluster(server), SMALL if small else Size())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.live", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=())
    parser.add_argument("--small", action="store_true")
    arguments = parser.parse_args()
    for said in measure(arguments.only, arguments.small):
        print(said, flush=True)
