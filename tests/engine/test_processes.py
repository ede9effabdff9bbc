import os
import subprocess
import sys
import time
from contextlib import closing
from functools import partial

import pytest

from connectors.errors import Unavailable
from monitor.engine.processes import OtherProcess, as_they_answer, prepare_processes
from monitor.reporting.results.of_replay import replay_file
from monitor.simulator.terminal import simulate
from tests.daemon.depot import story


@pytest.mark.parametrize(("size", "cores", "count"), [(3e6, 8, 1), (4e6, 8, 2), (1e9, 3, 3), (1e9, 1, 1)])
def test_a_larger_file_gets_more_processes_up_to_one_a_core(monkeypatch, size, cores, count):
    monkeypatch.setattr("polars.thread_pool_size", lambda: cores)
    monkeypatch.setattr("os.environ", os.environ.copy())
    assert prepare_processes(int(size)) == count


def test_every_file_is_the_same_however_the_assets_are_dealt(tmp_path, monkeypatch):
    monkeypatch.setattr("monitor.engine.replay._BATCH_CELLS", 1)
    monkeypatch.setattr("connectors.formats.text.BLOCK_BYTES", 80_000)
    readings, _ = story().write(tmp_path)
    site, tickets, results = story().site_in(tmp_path), tmp_path / "tickets.csv", []
    # Four leave one with nothing to do, as two of the four tanks share a rack.
    for processes in (1, 4):
        summary = replay_file(readings, site, tmp_path / str(processes), tickets=tickets, processes=processes)
        assert len(summary.incidents) > 3
        results.append({file.name: file.read_bytes() for file in summary.out.iterdir()})
    assert results[0] == results[1]


def test_with_other_processes_to_judge_the_command_does_not_load_the_detector(tmp_path):
    readings, config = simulate(2, 7).write(tmp_path, model={"warmup": 24})
    program = """
import atexit, sys
from monitor.cli import main
from monitor.engine import processes
processes._BYTES_FOR_A_PROCESS = 1
atexit.register(lambda: print({"numba", "monitor.engine.detector"} & set(sys.modules)))
main()
"""
    command = [sys.executable, "-c", program, "replay", readings, "-c", config, "-o", tmp_path / "out"]
    # The first run may have to compile.
    for _ in range(2):
        said = subprocess.check_output(command, env=os.environ | {"POLARS_MAX_THREADS": "2"}, text=True)
    assert said.startswith("168 readings") and said.endswith("set()\n")


def test_the_other_processes_start_without_the_readers_of_files():
    program = "import sys, monitor.cli, monitor.engine.preloaded\n"
    program += "print({'polars', 'typer'} & set(sys.modules), flush=True)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_an_error_in_another_process_is_raised_here():
    with closing(OtherProcess(partial(str, "nine"))) as other:
        other.ask(int)
        with pytest.raises(ValueError, match="nine"):
            other.answer()


def test_a_process_that_is_done_is_heard_before_one_that_is_not():
    with closing(OtherProcess(partial(int, 3600))) as slow, closing(OtherProcess(int)) as quick:
        for one in (slow, quick):
            one.ask(time.sleep)
        assert next(as_they_answer([slow, quick])) == 1


def test_a_process_that_dies_is_an_error_and_no_hang():
    with closing(OtherProcess(int)) as other:
        other.ask(os._exit)
        with pytest.raises(Unavailable, match="has died"):
            other.answer()
