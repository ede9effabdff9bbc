"""What tickets and daily corrections cost the daemon and `replay`, beside the same depot without them.

Run `python -m benchmarks.depot`. `--small` is a trial. Needs Linux.

The daemon's worker lives through the simulated days without waiting. For each round of readings it polls
its sources, does every chore once, and works ahead until nothing is left. The idle turns in between are left
out.
"""

import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from itertools import repeat
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import polars as pl
import yaml

from monitor.clock import DAY, HOUR, from_datetime
from monitor.config.loader import load_site
from monitor.daemon.jobs import ahead
from monitor.daemon.jobs.chores import AHEAD, CHORES
from monitor.daemon.metrics import Metrics
from monitor.daemon.service.worker import Worker
from monitor.engine.replay import Replay
from monitor.reporting.reconciliation.ahead import periods_to_keep
from monitor.simulator.realistic.depot.site import Depot, simulate_depot
from monitor.simulator.terminal import TIME_FORMAT
from monitor.store.amending import amendments
from monitor.store.settlement import ledgers
from monitor.store.store import open_store

# Long ago, so that no reading or ticket is from the future.
START = datetime(2015, 4, 1, tzinfo=UTC)
EVERY = 2 * HOUR
# A ticket's slip comes to light so much later, and a reading's a day later.
TICKET_AGE = 4 * DAY


@dataclass(frozen=True)
class Size:
    # In days. The history fills `movements.window`, so that a longer one adds nothing that must be judged.
    # The live days follow the longer one, and lie in the middle of a month.
    history: int = 71
    live: int = 3
    replayed: int = 365


SMALL = Size(history=20, live=1, replayed=60)


class Cost(NamedTuple):
    # The processor's seconds, each with those before: for the sources and the chores, for the work ahead on
    # what is recent, and for the check of every older report, which costs much the same without tickets.
    judging: float
    recent: float
    seconds: float
    megabytes: float


def at(day: float) -> int:
    return from_datetime(START) + round(day * DAY)


def with_slips(depot: Depot, days: int) -> Depot:
    """Beyond the office's own: each day one ticket is posted days late, and another is corrected."""
    tickets = list(depot.tickets)
    for day in range(1, days - TICKET_AGE // DAY):
        own = [n for n, one in enumerate(depot.tickets) if at(day - 1) < one.end <= at(day) and one.volume_m3]
        if len(own) > 1:
            late, wrong = own[day % len(own)], depot.tickets[own[(day + 1) % len(own)]]
            tickets[late] = replace(tickets[late], posted=at(day + 0.4) + TICKET_AGE)
            corrected = round(1.001 * (wrong.volume_m3 or 0), 3)
            tickets.append(replace(wrong, volume_m3=corrected, posted=at(day + 0.6) + TICKET_AGE))
    tickets.sort(key=lambda one: one.posted or 0)
    return replace(depot, tickets=tuple(replace(one, serial=n) for n, one in enumerate(tickets)))


def from_day(depot: Depot, day: int) -> Depot:
    table = depot.table.filter(pl.col("time").dt.epoch("us") >= at(day))
    return replace(depot, table=table, tickets=tuple(one for one in depot.tickets if one.start >= at(day)))


def write_plant(folder: Path, depot: Depot, times: Sequence[int], *, tickets: bool) -> None:
    """The config, and under `due` what the plant exports at each of the times. The first is the history."""
    readings = depot.table.with_columns(sent=pl.col("time").dt.epoch("us"))
    exports = {"readings": readings}
    if tickets:
        day = (pl.col("sent") - at(0)) // DAY
        dipped = readings.filter((pl.col("sent") % DAY == 8 * HOUR) & (pl.col("sent") + DAY > times[0]))
        dipped = dipped.filter(pl.col("tank").rank("dense") - 1 == day % pl.col("tank").n_unique())
        dipped = dipped.with_columns(pl.col("level_mm") + 2, pl.col("sent") + DAY)
        exports = {
            "readings": pl.concat([readings, dipped]),
            "movements": depot.ticket_table().with_columns(sent=pl.col("posted").dt.epoch("us")),
        }
    (folder / "due").mkdir()
    for name, table in exports.items():
        (folder / name).mkdir()
        for after, until in zip([0, *times], times, strict=False):
            rows = table.filter(pl.col("sent").is_between(after, until, "right")).drop("sent")
            if len(rows):
                rows.write_csv(folder / "due" / f"{until}.{name}.csv", datetime_format=TIME_FORMAT)
    sources = [{"name": name, "type": "file", "path": name, "carries": name} for name in exports]
    config = depot.config | {"sources": sources}
    if not tickets:
        del config["movements"], config["groups"]
    depot.write_tables(folder)
    (folder / "site.yaml").write_text(yaml.safe_dump(config, sort_keys=False))


@cache
def worker_in(folder: Path) -> Worker:
    """It lives as long as its process."""
    return Worker(open_store(load_site(folder / "site.yaml")), Metrics())


def take_round(folder: Path, now: int) -> list[float]:
    """The processor's seconds, as `Cost` has them."""
    worker = worker_in(folder)
    pipeline = worker.pipeline
    exports = [due.rename(folder / due.name.split(".")[1] / due.name) for due in folder.glob(f"due/{now}.*")]
    with patch("time.time_ns", lambda: 1000 * now), patch.object(ahead, "_REST", 0):
        began = time.process_time()
        for feed in worker.feeds:
            feed.poll()
        for job in CHORES:
            job.run(pipeline)
        judged = time.process_time()
        for job in AHEAD:
            job.run(pipeline)
        recent = time.process_time()
        # Each turn takes one of the older periods.
        for _ in periods_to_keep(pipeline.store):
            ahead.reports_ahead(pipeline)
        ended = time.process_time()
    for export in exports:
        export.unlink()
    return [until - began for until in (judged, recent, ended)]


def finish(folder: Path, now: int) -> float:
    """The process's memory, in MB."""
    worker = worker_in(folder)
    worker.pipeline.save_models()
    with worker.pipeline.store as store, store.reading() as connection:
        horizons, tallies = ledgers.horizons(connection).values(), amendments.tallies(connection)
    is_settled = min(horizons, default=0) > now - 2 * DAY or not store.site.movements
    if worker.failing() or not is_settled or any(one.stage != "done" for one in tallies):
        raise RuntimeError(f"the daemon has left work undone: {[one.error for one in worker.failing()]}")
    resident = Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0]
    return int(resident) * 1024 / 1e6


def read_history(folder: Path, now: int) -> None:
    take_round(folder, now)
    finish(folder, now)


def daemon_costs(plants: Sequence[tuple[Depot, bool]], first: int, live: int) -> list[Cost]:
    """Of the live days, for each depot with or without its tickets. The longest history comes last.

    Each has a process of its own. They take each round in turn, so a machine whose speed varies slows all
    alike. Other processes have read the histories, so their memory does not count.
    """
    history, *times = range(at(first - 1), at(first + live) + 1, EVERY)
    spawn = get_context("spawn")
    with ExitStack() as stack:
        folders = [Path(stack.enter_context(TemporaryDirectory())) for _ in plants]
        for folder, (depot, tickets) in zip(folders, plants, strict=True):
            write_plant(folder, depot, [history, *times], tickets=tickets)
        with ProcessPoolExecutor(2, spawn) as readers:
            list(readers.map(read_history, reversed(folders), repeat(history)))
        daemons = {folder: stack.enter_context(ProcessPoolExecutor(1, spawn)) for folder in folders}
        rounds = [
            [daemon.submit(take_round, folder, now).result() for folder, daemon in daemons.items()]
            for now in times
        ]
        memories = [daemon.submit(finish, folder, times[-1]).result() for folder, daemon in daemons.items()]
    # The first day loads the models and the compiled kernels.
    seconds = np.sum(rounds[DAY // EVERY :], axis=0).tolist()
    return [Cost._make([*own, memory]) for own, memory in zip(seconds, memories, strict=True)]


def replay_seconds(depot: Depot, *, tickets: bool) -> float:
    with TemporaryDirectory() as folder:
        site, readings, began = depot.site_in(Path(folder)), depot.readings(), time.process_time()
        replay = Replay(site, "depot", depot.tickets if tickets else None)
        for _ in replay.run([readings]):
            pass
        replay.incidents()
        return time.process_time() - began


def measure(small: bool = False) -> Iterator[str]:
    """Lines to print, each as soon as it is known."""
    size = SMALL if small else Size()
    first, days = 10 * size.history, 10 * size.history + size.live + 1
    depot = with_slips(simulate_depot(days=days, start=START), days)
    recent = from_day(depot, first - size.history)
    plain, full, long = daemon_costs([(recent, False), (recent, True), (depot, True)], first, size.live)
    yield (
        f"daemon, a depot with tickets and daily corrections: {full.seconds / plain.seconds:.2f} times the "
        f"processor time of one without; {full.recent / plain.recent:.2f} times leaving out the check of "
        f"older reports; {full.judging / plain.judging:.2f} times leaving out all work ahead for pages"
    )
    yield (
        f"the same days after ten times the tickets ({len(depot.tickets):,}): "
        f"{long.seconds / full.seconds:.2f} times the time, {long.megabytes / full.megabytes:.2f} times the "
        f"memory ({full.megabytes:.0f} to {long.megabytes:.0f} MB)"
    )
    depot = simulate_depot(days=size.replayed, start=START)
    runs = (depot, False), (depot, True), (with_slips(depot, size.replayed), True)
    # The better of two, as the first loads the compiled kernels.
    seconds = [[replay_seconds(one, tickets=has) for one, has in runs] for _ in range(2)]
    without, ordinary, daily = np.min(seconds, axis=0)
    yield (
        f"replay, a depot with tickets: {ordinary / without:.1f} times the processor time of one without; "
        f"{daily / without:.1f} times with one late and one corrected each day"
    )


if __name__ == "__main__":
    for said in measure(small="--small" in sys.argv):
        print(said, flush=True)
