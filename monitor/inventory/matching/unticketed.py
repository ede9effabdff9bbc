"""The flows that the gauge shows where no ticket is, and the noise that they must stand out from."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from monitor.arrays import Bools, Floats
from monitor.clock import DAY
from monitor.inventory.matching.gauged import Gauged
from monitor.inventory.matching.stretches import LONGEST_CHAIN, Span, span_of
from monitor.inventory.movement import SETTLING
from monitor.inventory.noise import GATE

# A tank's scatter is taken from the quiet ones among this many steps, if there are at least so many.
MEMORY, _FEWEST = 150, 12
# Four in five normal errors are within 1.28 standard deviations. The rest may be trucks without a ticket.
_QUANTILE, _NORMAL = 0.8, 1.28
# A gauge with a deadband stands quite still at rest, so the scatter is never taken as less than this part.
_LEAST = 0.1


def noise_of(gauged: Gauged, ticketed: Bools) -> Floats:
    """Of each reading.

    Behind an outlet that is always open the balance books every step as a movement, so it never learns
    the noise, and its first guess would hide a truck. The steps without a ticket show it. Their whole
    scatter, which is that of two readings, is given to each, to leave room for errors that change slowly.
    """
    quiet = np.where(ticketed | (gauged.inferred == 0), np.nan, np.abs(gauged.change))
    sizes = pl.Series(np.append(np.nan, quiet), nan_to_null=True)
    scatter = sizes.rolling_quantile(_QUANTILE, "higher", MEMORY, min_samples=_FEWEST).to_numpy() / _NORMAL
    return np.asarray(np.fmin(gauged.noise, np.maximum(scatter[: len(gauged.noise)], _LEAST * gauged.noise)))


def runs(tank: str, gauged: Gauged, noise: Floats, ticketed: Bools) -> Iterator[Span]:
    """Steps in one direction that together are beyond the noise. A short pause does not end a run."""
    flows = _without_wild_readings(np.where(ticketed, 0.0, gauged.inferred), noise)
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


def _without_wild_readings(flows: Floats, noise: Floats) -> Floats:
    """One reading that leaps away and comes back is no pair of movements."""
    gate = GATE * np.hypot(noise[:-2], noise[2:])
    wild = np.flatnonzero(
        (flows[:-1] * flows[1:] < 0) & (np.abs(flows[:-1]) > gate) & (np.abs(flows[:-1] + flows[1:]) < gate)
    )
    flows[wild] = flows[wild + 1] = 0.0
    return flows
