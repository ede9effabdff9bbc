"""The store's size, and the time of a monthly report, for 70 tanks that are read each minute.

python -m benchmarks.store [--tanks N]
"""

import argparse
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from monitor.clock import DAY, from_datetime
from monitor.daemon.judging.pipeline import Pipeline
from monitor.daemon.work import Delivery
from monitor.ingest.readings import Readings
from monitor.reporting.reconciliation.on_demand import report_on
from monitor.simulator.realistic.terminal import simulate_realistic
from monitor.simulator.recording import START
from monitor.store.packing import pack_some
from monitor.store.room import room_of
from monitor.store.store import Store, open_store
from tests.servers.fleet import borrowed
from tests.servers.postgres import PostgresServer

TANKS = 70
# The warm-up lies before the month, and the report is asked for just after it, when the most are still rows.
_DAYS_BEFORE, _DAYS = 4, 34.05
_BATCH = DAY // 2


def _fastest(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds by the clock and of this process, in the best of three runs."""
    runs = []
    for _ in range(3):
        start, used = time.perf_counter(), time.process_time()
        work()
        runs.append((time.perf_counter() - start, time.process_time() - used))
    return min(runs)


def _peer(file: Path, readings: Readings) -> tuple[float, float]:
    """The least that a historian could do: a plain table. Gives its bytes a reading, and a summary's time."""
    fields = [f"field{number}" for number in range(readings.numbers.shape[1])]
    summary = ", ".join(f"avg({name})" for name in fields)
    with closing(sqlite3.connect(file)) as plain:
        plain.execute(
            f"CREATE TABLE plain (tank, time, {', '.join(fields)}, PRIMARY KEY (tank, time)) WITHOUT ROWID"
        )
        for tank in sorted(set(readings.assets.tolist())):
            own = readings[readings.assets == tank]
            rows = (
                (tank, at, *cells) for at, cells in zip(own.times.tolist(), own.numbers.tolist(), strict=True)
            )
            plain.executemany(f"INSERT INTO plain VALUES (?, ?{', ?' * len(fields)})", rows)
        plain.commit()
        query = f"SELECT tank, {summary} FROM plain WHERE time > ? GROUP BY tank"
        seconds, _ = _fastest(lambda: plain.execute(query, [from_datetime(START)]).fetchall())
    return file.stat().st_size / len(readings), seconds


def _fill(store: Store, readings: Readings) -> float:
    """As a daemon would. Gives the processor's seconds that the packing took."""
    pipeline, packing = Pipeline(store), 0.0
    batches = (readings.times - readings.times.min()) // _BATCH
    for batch in np.unique(batches):
        pipeline.take(Delivery("history", readings[batches == batch]))
        used = time.process_time()
        for asset in store.assets():
            while pack_some(store.database, asset.name):
                pass
        packing += time.process_time() - used
        if not store.database.file:
            # The server does this by itself, but not in the seconds that half a day takes here.
            with store.reading() as connection:
                connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql("VACUUM")
    pipeline.save_models()
    return packing


def _urls(folder: Path) -> Iterator[tuple[str, str]]:
    yield "SQLite", f"sqlite:///{folder}/tankwatch.db"
    with borrowed(PostgresServer) as server:
        server.start()
        yield "PostgreSQL", server.new_database()


def measure(tanks: int = TANKS) -> Iterator[str]:
    start = START - timedelta(days=_DAYS_BEFORE)
    terminal = simulate_realistic(tanks, _DAYS, timedelta(minutes=1), start=start)
    readings = terminal.readings()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        plain_bytes, plain_seconds = _peer(folder / "plain.db", readings)
        yield (
            f"store of {tanks} tanks read each minute, {len(readings):,} readings; in a plain table, without"
            f" scores or ledgers, each takes {plain_bytes:.0f} bytes,"
            f" and the month's means {plain_seconds:.2f} s"
        )
        for name, url in _urls(folder):
            site = terminal.site_in(folder, store=url)
            with open_store(site) as store:
                packing = _fill(store, readings)
            with open_store(site) as store:
                size = room_of(store.database).size / len(readings)
                seconds, used = _fastest(lambda: report_on(store, "monthly", START.date(), anew=True))
            yield (
                f"  {name}: {size:.0f} bytes a reading, {size / plain_bytes:.2f} times that, packed in"
                f" {1e6 * packing / len(readings):.1f} µs each; the monthly report from nothing takes"
                f" {seconds:.2f} s ({used:.2f} s of processor), {seconds / plain_seconds:.2f} times that"
            )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.store", description=__doc__)
    parser.add_argument("--tanks", type=int, default=TANKS)
    for line in measure(parser.parse_args().tanks):
        print(line, flush=True)


if __name__ == "__main__":
    main()
