"""Signals as requests that the main thread takes up when it is ready."""

import logging
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

log = logging.getLogger(__name__)
# A source that hangs may hold its thread for minutes, which is longer than a service manager waits.
GRACE_SECONDS = 20
# Python runs a handler only when the main thread runs, and a signal does not always wake it from a wait.
_WAKE_SECONDS = 0.5
_STOP = (signal.SIGTERM, signal.SIGINT)


class Signals:
    def __init__(self, exit_code: int) -> None:
        """`exit_code` is for a stop that has to be forced."""
        self.stopped, self._exit_code = False, exit_code
        self._on_stop: Callable[[], None] = lambda: None
        # The one queue that a signal handler may safely use.
        self._requests: SimpleQueue[None] = SimpleQueue()
        for number in _STOP:
            signal.signal(number, self._stop)
        if hasattr(signal, "SIGHUP"):
            signal.signal(signal.SIGHUP, lambda *_: self._requests.put(None))

    def _stop(self, *_: object) -> None:
        # A second signal ends the process at once, which loses nothing either.
        for number in _STOP:
            signal.signal(number, signal.SIG_DFL)
        self.stopped = True
        grace = threading.Timer(GRACE_SECONDS, self._give_up)
        grace.daemon = True
        grace.start()
        self._on_stop()
        self._requests.put(None)

    def _give_up(self) -> None:
        log.warning(f"still waiting after {GRACE_SECONDS} s, so stopped by force; nothing is lost")
        os._exit(self._exit_code)

    def on_stop(self, call: Callable[[], None]) -> None:
        self._on_stop = call
        if self.stopped:
            call()

    def wait_for_reload(self) -> bool:
        """False when it is time to stop instead."""
        while not self.stopped:
            with suppress(Empty):
                self._requests.get(timeout=_WAKE_SECONDS)
                break
        return not self.stopped
