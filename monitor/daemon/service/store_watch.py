"""Find out whether the store can be written, and whether a failure is more than a blip."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from monitor.daemon.metrics import Metrics
from monitor.daemon.service.signals import Signals
from monitor.daemon.service.store_alarm import StoreAlarm
from monitor.daemon.trouble import Trouble
from monitor.store.database import StoreDown, StoreError, StoreFull
from monitor.store.room import try_writing
from monitor.store.store import Store

log = logging.getLogger(__name__)
T = TypeVar("T")
# Longer than a restart of PostgreSQL.
BLIP_SECONDS = 30.0
# A store that works for less than this between failures has not recovered.
CALM_SECONDS = 10.0
LOOK_SECONDS = 3.0


class StoreWatch:
    def __init__(self, store: Store, metrics: Metrics, feeds: Sequence[Trouble]) -> None:
        self._database, self._feeds = store.database, feeds
        self.trouble = Trouble("store", metrics)
        self.alarm = StoreAlarm(store.site, store.database, metrics)

    def try_store(self) -> None:
        # A full disk may still take a small write, into space that the store has already.
        for feed in self._feeds:
            if feed.kind is StoreFull:
                raise StoreFull(feed.error)
        try_writing(self._database)

    def follow(self, stopping: threading.Event) -> None:
        began: float | None = None
        failed = time.monotonic()
        while not stopping.wait(LOOK_SECONDS):
            with self.trouble.guard():
                self.try_store()
            if self.trouble.error:
                failed = time.monotonic()
                began = began or failed
                if failed - began >= BLIP_SECONDS:
                    self.alarm.tell(self.trouble.error)
            elif time.monotonic() - failed >= CALM_SECONDS:
                began = None
                self.alarm.tell(None)


def insist(attempt: Callable[[], T], alarm: StoreAlarm, signals: Signals) -> T:
    """For a process that ends if the store fails: wait out a blip, and otherwise tell people first."""
    began, said = time.monotonic(), False
    while True:
        try:
            return attempt()
        except StoreError as error:
            may_pass = isinstance(error, StoreDown) and alarm.listeners and not alarm.is_raised
            if not may_pass or time.monotonic() - began >= BLIP_SECONDS:
                alarm.tell(str(error))
                raise
            if not said:
                said = True
                log.error(f"{error}; trying for {BLIP_SECONDS:g} s before people are told")
            time.sleep(LOOK_SECONDS)
            if signals.stopped:
                raise
