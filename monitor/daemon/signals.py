"""Signals as requests that the main thread takes up when it is ready."""

import signal
from collections.abc import Callable
from queue import SimpleQueue

_STOP = (signal.SIGTERM, signal.SIGINT)


class Signals:
    def __init__(self) -> None:
        self.stopped = False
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
        self._on_stop()
        self._requests.put(None)

    def on_stop(self, call: Callable[[], None]) -> None:
        self._on_stop = call
        if self.stopped:
            call()

    def wait_for_reload(self) -> bool:
        """False when it is time to stop instead."""
        if not self.stopped:
            self._requests.get()
        return not self.stopped
