"""`tankwatch` in a process of its own, forked from one that has already loaded the libraries.

That saves some seconds a start. It shows nothing of how an interpreter starts or ends, so the tests of
the daemon's start and stop, of the demo and of the getting-started page use a new one.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from monitor.cli import main

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.daemon.preloaded"])


class Fork:
    """As much of `subprocess.Popen` as the tests use. `stdout` and `stderr` are paths."""

    def __init__(self, arguments, stdout, stderr, cwd=".", prepare=None):
        self._process = _FORKS.Process(target=_command, args=(arguments, stdout, stderr, cwd, prepare))
        self._process.start()
        self.kill = self._process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self._process.pid, number)


def tankwatch(*arguments, **options):
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "stdout"), Path(folder, "stderr")
        fork = Fork(arguments, *outputs, **options)
        try:
            code = fork.wait()
        finally:
            fork.kill()
        return subprocess.CompletedProcess(arguments, code, *(path.read_text() for path in outputs))


def _command(arguments, stdout, stderr, cwd, prepare):
    assert "tests.daemon.preloaded" in sys.modules, "the fork server could not import it, and does not say so"
    for descriptor, path in ((1, stdout), (2, stderr)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    os.chdir(cwd)
    if prepare:
        prepare()
    sys.argv = ["tankwatch", *map(str, arguments)]
    main()
