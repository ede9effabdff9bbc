"""Repeated work, timed by the monotonic clock: a step of the wall clock neither stops nor hurries it."""

import logging
import threading
import time
from collections.abc import Callable

from monitor.clock import SECOND, in_words
from monitor.store.database import now

log = logging.getLogger(__name__)
# A time service slews the clock by far less than this between two looks.
_STEP_SECONDS, _LOOK_SECONDS = 30, 5


def repeat(work: Callable[[], float | None], seconds: float, stopping: threading.Event) -> None:
    """At once, and then at that interval. `work` may give a wait, after which it is to be done sooner."""
    due = time.monotonic()
    while not stopping.wait(min(max(due - time.monotonic(), 0), threading.TIMEOUT_MAX)):
        sooner = work()
        ended = time.monotonic()
        # Turns that the work has outlasted are left out, and the next keeps to the beat.
        due += (max(ended - due, 0) // seconds + 1) * seconds
        if sooner:
            due = min(due, ended + sooner)


def watch_clock(stopping: threading.Event) -> None:
    """Stored times follow the wall clock, so people must be able to find out that it has stepped."""
    before = now() / SECOND - time.monotonic()
    while not stopping.wait(_LOOK_SECONDS):
        offset = now() / SECOND - time.monotonic()
        step, before = offset - before, offset
        if abs(step) >= _STEP_SECONDS:
            way, length = "forward" if step > 0 else "back", in_words(abs(step) * SECOND)
            effect = "leave a gap" if step > 0 else "fall among earlier ones, which can raise false alerts"
            log.warning(f"the clock has stepped {way} by {length}; readings that are timed by it {effect}")
