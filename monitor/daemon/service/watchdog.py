"""Tell systemd that the daemon is ready, and go on telling it while no thread is stuck: see sd_notify(3)."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from monitor.daemon.logs import Throttle
from monitor.daemon.service.progress import Progress

log = logging.getLogger(__name__)
_LOOK_SECONDS = 5.0


class Watchdog:
    """Without systemd it still looks, for the log and /healthz."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._ended = progress, threading.Event()
        address, limit = os.environ.get("NOTIFY_SOCKET", ""), os.environ.get("WATCHDOG_USEC", "")
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        is_ours = os.environ.get("WATCHDOG_PID") in (None, str(os.getpid()))
        self._limit = int(limit) / 1e6 if is_ours and limit.isdecimal() else 0
        self._failures, self._warnings = Throttle(3600), Throttle()

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._follow, name="watchdog", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._ended.set()
            thread.join()

    def notify(self, state: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
                manager.settimeout(1)
                manager.sendto(state.encode(), self._address)
        except OSError as error:
            if self._failures.allows():
                log.warning(f"cannot reach systemd at NOTIFY_SOCKET: {error.strerror or error}")

    def _follow(self) -> None:
        while not self._ended.wait(min(self._limit / 4 or _LOOK_SECONDS, _LOOK_SECONDS)):
            self._progress.look()
            if stuck := self._progress.stuck():
                if self._warnings.allows():
                    log.error("stuck, so the daemon needs a restart", extra={"part": ", ".join(stuck)})
            elif self._limit:
                self.notify("WATCHDOG=1")
