"""The whole `replay` command, start-up and outputs included, beside the bare loops of streaming libraries."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from river import anomaly, preprocessing

from monitor.simulator.terminal import Terminal, simulate

TANKS, DAYS = 280, 180
_RUNS = 3
_SAMPLE_EVERY = 0.25  # seconds


def _megabytes(process: psutil.Process) -> float:
    """With its descendants. A page that they share counts once."""
    with suppress(psutil.NoSuchProcess):
        return sum(one.memory_full_info().pss for one in (process, *process.children(recursive=True))) / 1e6
    return 0.0


def _run(command: list[str]) -> tuple[float, float]:
    """Seconds, and the peak memory in MB."""
    start, peak = time.perf_counter(), 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as running:
        while running.returncode is None:
            peak = max(peak, _megabytes(psutil.Process(running.pid)))
            with suppress(subprocess.TimeoutExpired):
                running.wait(_SAMPLE_EVERY)
    if running.returncode:
        raise subprocess.CalledProcessError(running.returncode, command)
    return time.perf_counter() - start, peak


def _replay(terminal: Terminal, runs: int = 1) -> tuple[float, float]:
    """Readings a second and the peak memory, in the run of median length."""
    with TemporaryDirectory() as folder:
        readings, site = map(str, terminal.write(Path(folder)))
        command = [sys.executable, "-m", "monitor", "replay", readings, "-c", site, "-o", folder]
        seconds, memory = sorted(_run(command) for _ in range(runs))[runs // 2]
    return len(terminal.table) / seconds, memory


def _river_rate(terminal: Terminal, detector: Any, tanks: int, readings: int) -> float:
    tables = terminal.table.partition_by("tank")[:tanks]
    streams = [table.select(terminal.site().bag_fields).head(readings).to_dicts() for table in tables]
    start = time.perf_counter()
    for stream in streams:
        model = preprocessing.MinMaxScaler() | detector.clone()
        for reading in stream:
            model.score_one(reading)
            model.learn_one(reading)
    return sum(map(len, streams)) / (time.perf_counter() - start)


def measure() -> Iterator[str]:
    _replay(simulate(1, 20))  # compiles the detector
    terminal = simulate(TANKS, DAYS)
    rate, memory = _replay(terminal, _RUNS)
    yield f"replay of {len(terminal.table):,} readings: {rate:,.0f} a second, {memory:,.0f} MB"
    for name, detector, tanks, readings in (
        ("HalfSpaceTrees", anomaly.HalfSpaceTrees(seed=0), 20, 12 * DAYS),
        ("LocalOutlierFactor", anomaly.LocalOutlierFactor(), 1, 400),
    ):
        theirs = _river_rate(terminal, detector, tanks, readings)
        yield f"  {rate / theirs:,.1f} times River's {name} ({theirs:,.0f} a second)"
    long_rate, long_memory = _replay(simulate(TANKS, 10 * DAYS))
    slower, larger = rate / long_rate, long_memory / memory
    yield f"ten times the history: {slower:.2f} times the time a reading, {larger:.2f} times the memory"
