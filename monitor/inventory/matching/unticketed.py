"""The flows that the gauge shows where no ticket is."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from monitor.arrays import Bools, Floats
from monitor.clock import DAY
from monitor.inventory.matching.gauged import Gauged
from monitor.inventory.matching.stretches import LONGEST_CHAIN, Span, span_of
from monitor.inventory.movement import SETTLING
from monitor.inventory.noise import GATE, PLAIN


def flows_of(gauged: Gauged, noise: Floats, ticketed: Bools) -> Floats:
    """For each step, positive inwards."""
    # A truck may load between two readings, at both of which the valve is closed.
    at_rest = (gauged.inferred == 0) & (gauged.metered_in == 0) & (gauged.metered_out == 0)
    leaps = at_rest & (np.abs(gauged.change) > PLAIN * noise[:-1])
    return np.where(ticketed, 0.0, np.where(leaps, gauged.change, gauged.inferred))


def rests_by(gauged: Gauged, flows: Floats, time: int) -> int | None:
    """The reading which proves that no run of that time goes on, and that the one before was not wild."""
    first = int(gauged.times.searchsorted(time + SETTLING))
    still = np.flatnonzero(flows[first:-1] == 0)
    return int(gauged.times[first + still[0] + 2]) if len(still) else None


def runs(tank: str, gauged: Gauged, flows: Floats, noise: Floats, ticketed: Bools) -> Iterator[Span]:
    """Steps in one direction that together are beyond the noise. A short pause does not end a run."""
    edges = np.flatnonzero(np.diff(np.sign(flows), prepend=0, append=0)).tolist()
    found: list[tuple[int, int, float]] = []
    for first, last in pairwise(edges):
        if abs(amount := float(flows[first:last].sum())) <= GATE * math.hypot(noise[first], noise[last]):
            continue
        if found and amount * found[-1][2] > 0:
            paused = found[-1][1]
            if gauged.times[first] - gauged.times[paused] <= SETTLING and not ticketed[paused:first].any():
                first = found.pop()[0]
        found.append((first, last, amount))
    for first, last, _ in found:
        # Steady flow must fall due some time, so it is listed day by day.
        times, cuts = gauged.times[first : last + 1], {first, last}
        if times[-1] - times[0] > LONGEST_CHAIN:
            cuts.update((first + 1 + np.flatnonzero(np.diff(times // DAY))).tolist())
        for ends in pairwise(sorted(cuts)):
            yield span_of(tank, gauged, *ends)
