"""How many of an asset's readings its warm-up takes, when that may be given as a length of time."""

from datetime import timedelta

import numpy as np

from monitor.arrays import Ints
from monitor.clock import span
from monitor.config.detection import LONGEST_WARMUP, SHORTEST_WARMUP


def warmup_length(warmup: int | timedelta, times: Ints) -> int:
    """Of a whole history, in time order. It may be more than there are."""
    return warmup if isinstance(warmup, int) else readings_within(warmup, int(times[0]), 0, times)


def readings_within(warmup: timedelta, first: int, seen: int, times: Ints) -> int:
    """The length so far, if `times` follow `seen` readings of the warm-up. A later reading makes it final."""
    return _bounded(seen + int(np.searchsorted(times, first + span(warmup))))


def expected_length(warmup: timedelta, seen: int, elapsed: int, every: timedelta) -> int:
    """Of one in progress, at its pace so far. Always more than `seen`, which would say that it is over."""
    steps, taken = (seen - 1, elapsed) if seen > 1 else (1, span(every))
    return max(_bounded(-(-span(warmup) * steps // taken)), seen + 1)


def _bounded(readings: int) -> int:
    return min(max(readings, SHORTEST_WARMUP), LONGEST_WARMUP)
