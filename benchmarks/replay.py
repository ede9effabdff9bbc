"""The whole `replay` command, start-up and outputs included, beside the bare loops of streaming libraries."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from river import anomaly, preprocessing

from monitor.simulator.terminal import Terminal, simulate

TANKS, DAYS = 280, 180
# A child's peak memory starts at its parent's, so a small process stands in between.
_PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def _replay(terminal: Terminal) -> tuple[float, float]:
    """Readings a second, and the peak memory in MB."""
    with TemporaryDirectory() as folder:
        readings, site = terminal.write(Path(folder))
        command = [sys.executable, "-m", "monitor", "replay", readings, "-c", site, "-o", folder]
        start = time.perf_counter()
        kilobytes = subprocess.check_output([sys.executable, "-c", _PEAK_MEMORY, *map(os.fspath, command)])
        return len(terminal.table) / (time.perf_counter() - start), int(kilobytes) / 1000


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
    rate, memory = _replay(terminal)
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
