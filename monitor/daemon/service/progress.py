"""Whether the daemon's threads get on with their work.

Every loop and every long task keeps asking whether it is time to stop, so that question is the sign of life.
A thread whose source, output or store is away still asks it.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

# Longer than a poll of a gateway whose 247 units all time out in turn.
PATIENCE_SECONDS = 20 * 60.0
# A compile or a report asks nothing while it lasts, and holds up others. So time in which the process uses
# this share of a core counts only a twelfth: an endless loop is found too, after four hours.
_BUSY_SHARE, _BUSY_WEIGHT = 0.25, 1 / 12


@dataclass
class _Watched:
    name: str
    patience: float
    # Seconds since its last sign of life.
    silent: float = 0
    resting: bool = False
    crashed: bool = False


class Progress:
    def __init__(self) -> None:
        self._watched: dict[threading.Thread, _Watched] = {}
        self._looked = time.monotonic(), time.process_time()

    @contextmanager
    def watching(self, name: str, timeout: float = 0) -> Iterator[None]:
        """The calling thread, which may also wait that long for one answer."""
        thread = threading.current_thread()
        self._watched[thread] = watched = _Watched(name, PATIENCE_SECONDS + timeout)
        try:
            yield
        except BaseException:
            watched.crashed = True
            raise
        del self._watched[thread]

    def note(self, resting: bool = False) -> None:
        """A sign of life from the calling thread."""
        if watched := self._watched.get(threading.current_thread()):
            watched.silent, watched.resting = 0, resting

    def look(self) -> None:
        """Count the time since the last look against each thread that is at work."""
        (then, used), self._looked = self._looked, (time.monotonic(), time.process_time())
        passed = self._looked[0] - then
        weight = _BUSY_WEIGHT if self._looked[1] - used > _BUSY_SHARE * passed else 1
        for watched in self._watched.copy().values():
            if not watched.resting:
                watched.silent += weight * passed

    def stuck(self) -> list[str]:
        return [one.name for one in self._watched.copy().values() if one.crashed or one.silent > one.patience]


class StopEvent(threading.Event):
    """Takes each question for a sign of life."""

    def __init__(self, progress: Progress) -> None:
        super().__init__()
        self._progress = progress

    def is_set(self) -> bool:
        self._progress.note()
        return super().is_set()

    def wait(self, timeout: float | None = None) -> bool:
        self._progress.note(resting=True)
        try:
            return super().wait(timeout)
        finally:
            self._progress.note()
