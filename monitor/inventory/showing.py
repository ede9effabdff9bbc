"""What the scorer is shown of a tank: only what flow, temperature and known faults do not explain."""

import math

from monitor.arrays import Bools, Floats, Ints
from monitor.compiled import compiled, step
from monitor.inventory.kernel import INNOVATION, RESIDUAL, TROUBLED, WARMED
from monitor.records import Records

# The part that a field plays in the balance. `AS_MAIN_GAUGE` is the one nearest to the instrument.
NO_PART, AS_METER, AS_PROBE, AS_GAUGE, AS_MAIN_GAUGE = range(5)
# In standard deviations.
LOUDEST = 50.0
# Far from any temperature, and from any error in standard deviations.
_IMPOSSIBLE = -500.0
# In °C. Frequent readings show every turn of the weather or of a heater, and none of it needs a person.
HARMLESS_WARMTH = 1.0


@step
def _shown(part: int, trusted: float, residual: float, warmed: float) -> float:
    """In place of a field's value. A probe's level says nothing, as every receipt sets it anew."""
    if part >= AS_GAUGE:
        return (math.copysign(LOUDEST, residual) if abs(residual) > LOUDEST else residual) + 0 * trusted
    return warmed + 0 * trusted if part == AS_PROBE else 0 * trusted


@compiled
def show(
    parts: Ints, ranges: Floats, values: Floats, trusted: Floats, results: Floats, bag: Floats, hold: Bools
) -> None:
    """Fill the bag, whose last column is the step of the book error, and mark where a fault shows."""
    for row in range(len(values)):
        residual, troubled = results[row, RESIDUAL], results[row, TROUBLED] > 0
        for column in range(len(parts)):
            part, value = parts[column], values[row, column]
            if part == NO_PART:
                bag[row, column] = value
            elif value < ranges[column, 0] or value > ranges[column, 1]:
                # The balance never sees a value that is out of range, and the scorer should.
                bag[row, column] = _IMPOSSIBLE
            else:
                bag[row, column] = _shown(part, trusted[row, column], residual, results[row, WARMED])
            hold[row, column] |= troubled and part >= AS_PROBE
        bag[row, len(parts)], hold[row, len(parts)] = residual, troubled


@compiled
def translate_back(
    parts: Ints,
    values: Floats,
    trusted: Floats,
    samples: Records,
    results: Floats,
    of_bag: Floats,
    expected: Floats,
    explained: Bools,
) -> None:
    """From what the scorer expected of the bag to the fields' own units.

    Gauges that only repeat the book error, and slight warmth, are `explained`.
    """
    for row in range(len(values)):
        sample, residual = samples[row], results[row, RESIDUAL]
        for column in range(len(parts)):
            part, value, own = parts[column], values[row, column], trusted[row, column]
            usual = of_bag[row, column]
            if part != NO_PART:
                shown = _shown(part, own, residual, results[row, WARMED])
                usual = usual + value - shown
                explained[row, column] |= (
                    abs(value - usual) < HARMLESS_WARMTH if part == AS_PROBE else shown == residual
                )
            if part >= AS_GAUGE:
                per_m3 = sample.per_m3 if part == AS_MAIN_GAUGE else own / sample.standard
                strayed = results[row, INNOVATION] * (per_m3 if math.isfinite(per_m3) else 0.0)
                usual = usual if math.isnan(strayed) else value - strayed
            expected[row, column] = usual
