"""The tankwatch of any checkout, used as its users use it, at a date that the test chooses.

Nothing private is imported, so the same calls work on a release and on today's code.
"""

import contextlib
import io
import json
import multiprocessing
import os
import runpy
import signal
import sys
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime
from pathlib import Path
from unittest import mock

import httpx
import time_machine

from tests.servers.ports import HOST
from tests.servers.process import wait_until

CHECKOUT = Path(__file__).resolve().parents[2]


def command_line(*arguments):
    """`python -m monitor` in this process. Gives what it printed."""
    out, errors = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
    sys.argv = ["tankwatch", *map(str, arguments)]
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(errors):
        try:
            runpy.run_module("monitor", run_name="__main__")
        except SystemExit as ending:
            assert not ending.code, f"{' '.join(sys.argv)} ended with {ending.code}:\n{errors.getvalue()}"
    return out.buffer.getvalue().decode()


def _command_line_at(now, folder, arguments):
    # The store names the host that wrote it, and a pin should not.
    elsewhere = mock.patch("socket.gethostname", return_value="localhost")
    with time_machine.travel(now), contextlib.chdir(folder), elsewhere:
        return command_line(*arguments, "--config", "site.yaml")


def _import_from(checkout):
    sys.path.insert(0, str(checkout))
    import monitor

    assert Path(monitor.__file__).is_relative_to(checkout), f"{checkout} holds no tankwatch"


class Product:
    """One process runs all the commands, because starting one costs more than most commands do."""

    def __init__(self, checkout=CHECKOUT):
        self._checkout = checkout

    def __enter__(self):
        spawn = multiprocessing.get_context("spawn")
        self._process = ProcessPoolExecutor(1, spawn, _import_from, (self._checkout,))
        self._pid = self.call(os.getpid)
        return self

    def __exit__(self, *_):
        # Asking it to end would wait for a command that hangs.
        self._signal(signal.SIGKILL)
        self._process.shutdown()

    def call(self, function):
        """Calls it where `monitor` is the checkout's."""
        return self._process.submit(function).result()

    def run(self, site, *arguments):
        return self._start(site, arguments).result()

    def show(self, site, *arguments):
        return json.loads(self.run(site, "show", *arguments, "--format", "json"))

    @contextlib.contextmanager
    def daemon(self, site):
        """Gives a client once the source has been polled. Use it last: a stopped daemon ends its process."""
        running = self._start(site, ["run"])

        def polled():
            assert not running.done(), running.result()
            with contextlib.suppress(httpx.TransportError):
                sources = client.get("/api/v1/system").raise_for_status().json()["sources"]
                return all(datetime.fromisoformat(source["last_poll"]) >= site.now for source in sources)

        with httpx.Client(base_url=f"http://{HOST}:{site.port}", timeout=60, trust_env=False) as client:
            wait_until(polled, "the daemon's first poll")
            yield client
        self._signal(signal.SIGTERM)
        running.result()

    def _start(self, site, arguments):
        return self._process.submit(_command_line_at, site.now, site.folder, arguments)

    def _signal(self, number):
        for child in multiprocessing.active_children():
            if child.pid == self._pid:
                os.kill(child.pid, number)
