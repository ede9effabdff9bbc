"""Sessions and tokens as the store last gave them, so that its outage can be shown to those logged in."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

from monitor.store.database import Connection, StoreError
from monitor.store.store import Store

T = TypeVar("T")
_MOST_KEPT = 10_000


class LastKnown(Generic[T]):
    def __init__(self, store: Store, find: Callable[[Connection, str], T | None]) -> None:
        self._store, self._find = store, find
        self._kept: OrderedDict[str, T] = OrderedDict()
        self._lock = threading.Lock()

    def look_up(self, digest: str, *, from_memory: bool) -> T | None:
        """Always asks the store, as another worker may have ended it. `from_memory` if that fails."""
        try:
            with self._store.reading() as connection:
                found = self._find(connection, digest)
        except StoreError:
            with self._lock:
                kept = self._kept.get(digest)
            if from_memory and kept:
                return kept
            raise
        self.note(digest, found)
        return found

    def note(self, digest: str, found: T | None) -> None:
        with self._lock:
            self._kept.pop(digest, None)
            if found:
                self._kept[digest] = found
            if len(self._kept) > _MOST_KEPT:
                self._kept.popitem(last=False)
