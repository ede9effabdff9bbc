"""Workers that write the same assets overtake each other, and the slower might never finish a batch."""

import threading
from collections.abc import Callable
from typing import Any

from monitor.clock import MINUTE
from monitor.daemon.judging.pipeline import Stopping
from monitor.store import memos
from monitor.store.assets import Outdated
from monitor.store.database import now
from monitor.store.store import Store

# So long do the others wait for a worker that has died with it.
_TERM = MINUTE
_WAIT_SECONDS = 0.05
# Each of the others may have had a batch under way.
_ATTEMPTS = 10
Holder = dict[str, Any]


class RightOfWay:
    """A worker that has been overtaken takes it. The others of its source then wait until it is through."""

    def __init__(self, store: Store, source: str, stopping: threading.Event) -> None:
        self._store, self._stopping, self._memo = store, stopping, f"right of way:{source}"

    def run(self, write: Callable[[], None]) -> None:
        self._wait_until(self._is_clear)
        try:
            write()
        except Outdated:
            try:
                self._insist(write)
            finally:
                self._give_up()

    def _insist(self, write: Callable[[], None]) -> None:
        for left in reversed(range(_ATTEMPTS)):
            self._wait_until(self._take)
            try:
                write()
            except Outdated:
                if not left:
                    raise
            else:
                return

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            if self._stopping.wait(_WAIT_SECONDS):
                raise Stopping

    def _is_clear(self) -> bool:
        with self._store.reading() as connection:
            return self._is_free(memos.recall(connection, self._memo))

    def _take(self) -> bool:
        return self._set({"worker": self._store.database.worker, "until": now() + _TERM})

    def _give_up(self) -> None:
        self._set({})

    def _set(self, holder: Holder) -> bool:
        with self._store.transaction() as connection:
            if free := self._is_free(memos.recall_locked(connection, self._memo)):
                memos.remember(connection, self._memo, holder)
        return free

    def _is_free(self, holder: Holder | None) -> bool:
        if not holder or holder["worker"] == self._store.database.worker:
            return True
        # A term that ends too far ahead is from before a step back of the clock.
        return not 0 <= holder["until"] - now() <= 2 * _TERM
