"""When to ask a source of tickets: on its schedule, and soon after readings, which wait for it."""

import math
from collections.abc import Callable

# Seconds between polls that readings bring on. The pause doubles while readings keep coming.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 1.0, 60.0
# Of the time, the share that such polls may keep a slow source busy.
_BUSY_SHARE = 0.05


class Pace:
    """Times are in seconds."""

    def __init__(self, every: float) -> None:
        self._every, self._pause = every, _SHORTEST_PAUSE
        self._began = self._ended = -math.inf
        self._rest = 0.0

    def is_due(self, now: float, readings_wait: Callable[[], bool]) -> bool:
        return now >= self._began + self._every or (now >= self._ended + self._rest and readings_wait())

    def polled(self, began: float, ended: float) -> None:
        after_a_lull = began - self._ended > 2 * _LONGEST_PAUSE + self._rest
        self._pause = _SHORTEST_PAUSE if after_a_lull else min(2 * self._pause, _LONGEST_PAUSE)
        self._began, self._ended, self._rest = began, ended, max(self._pause, (ended - began) / _BUSY_SHARE)
