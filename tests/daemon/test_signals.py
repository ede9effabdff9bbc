"""Signals reach the main thread's wait, whichever thread the system gives them to."""

import subprocess
import sys

import pytest

TO_ANOTHER_THREAD = """
import signal, sys, threading
from monitor.daemon.service.signals import Signals

signals = Signals(exit_code=1)
threading.Timer(0.3, signal.raise_signal, [getattr(signal, sys.argv[1])]).start()
print("reload" if signals.wait_for_reload() else "stop")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGHUP")
@pytest.mark.parametrize(("name", "outcome"), [("SIGHUP", "reload"), ("SIGTERM", "stop"), ("SIGINT", "stop")])
def test_a_signal_that_does_not_interrupt_the_wait_is_still_taken_up(name, outcome):
    command = [sys.executable, "-c", TO_ANOTHER_THREAD, name]
    assert subprocess.check_output(command, text=True, timeout=30).strip() == outcome
