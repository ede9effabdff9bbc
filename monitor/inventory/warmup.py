"""Start a tank's model from its warm-up."""

from typing import cast

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.clock import DAY
from monitor.inventory.causes import (
    EXPANSION_ERROR,
    LAYERING,
    STEEL,
    TABLE_ERROR,
    WET,
    doubt_table,
    draws_unseen,
    most_bias,
    most_drift,
    usual_draw,
)
from monitor.inventory.cutoff import is_running
from monitor.inventory.equipment import Equipment
from monitor.inventory.faults import HOLD, drop, release
from monitor.inventory.findings import end
from monitor.inventory.hypotheses import forget_evidence
from monitor.inventory.instruments import USUAL_EXPANSION
from monitor.inventory.kalman import move, widen
from monitor.inventory.noise import DISTURBANCE, FEW, GATE, SKEW, SMALL
from monitor.inventory.state import (
    AMBIENT,
    BANDS,
    BIAS,
    DRIFT,
    EXPANSION,
    FAULTS,
    FLOWING,
    INLET,
    JUMPY,
    LAYERS,
    MOVING,
    NO_LINE,
    OFFSET,
    OUTLET,
    QUICK,
    RATE,
    SLOW,
    STOCK,
    SUSPECT,
    WETNESS,
    WHITE,
    Tank,
)
from monitor.records import Records, copy_of, new_records

# As a part of the size: the tick of a gauge that has hardly moved, which is two centimetres in ten metres.
_COARSE_TICK = 2e-3
# The median size of the difference of two normal errors, in standard deviations of one.
_MEDIAN_DIFFERENCE = 0.954


def _live_size(samples: Records) -> float:
    """The most that the tank held by a live gauge, or 0. A code for a fault comes by a leap, and stands."""
    known = np.isfinite(samples["standard"])
    held = samples["observed"][known]
    smaller, change = np.minimum(held[1:], held[:-1]), abs(np.diff(held))
    live = (change > 0) & (change < SMALL * smaller) & (np.diff(samples["gauge"][known]) != 0)
    return float(held[1:][live].max(initial=0))


@np.errstate(all="ignore")  # `per_m3` is 0 where a level reads 0 beside a volume that does not
def _ticks(samples: Records) -> Floats:
    """The gauge's steps, the smallest first."""
    steps = abs(np.diff(samples["gauge"]) / samples["per_m3"][1:])
    return np.sort(steps[steps > 0])


def _unexplained_steps(samples: Records) -> Floats:
    """A busy tank moves in most of its steps, so those with a line in use and no total are left out."""
    unknown = np.isnan(samples["totals"])
    received, shipped = np.where(unknown, 0.0, samples["totals"]).T
    steps = np.diff(samples["standard"] - (received - shipped))
    in_use = (abs(samples["valves"]) > 0) | is_running(samples)
    uncounted = (in_use & unknown).any(axis=1)
    at_rest = np.isfinite(steps) & ~(uncounted[1:] | uncounted[:-1]) & (samples["doubt"][1:] == 0)
    return np.asarray(steps[at_rest if at_rest.sum() > FEW else np.isfinite(steps)])


def new_tank(equipment: Equipment, every: int, samples: Records) -> Records:
    """What is assumed before the first reading."""
    tanks = new_records(Tank)
    tank, capacity = cast(Tank, tanks[0]), equipment.capacity
    tank.every = every
    equipment.apply_to(tank)
    held, live = samples["observed"][samples["observed"] > 0], _live_size(samples)
    tank.size, tank.sized = live or (float(np.median(held)) if len(held) else 1.0), live > 0
    tank.warming_up, tank.most_draw = True, np.inf
    tank.band = (capacity if np.isfinite(capacity) else 2 * tank.size) / BANDS
    tank.warmth = tank.exposure = tank.ambient = np.nan
    tank.movement.shortest, tank.step.days = np.inf, np.inf
    for line in tank.lines:
        line.total = line.held = np.nan

    seen = tank.instruments
    ticks = _ticks(samples)
    recurs = len(ticks) > 2 and ticks[2] < 1.5 * ticks[0]
    seen.tick = ticks[0] if recurs else min([*ticks[:1], _COARSE_TICK * tank.size])
    seen.ticked, seen.probe_tick, seen.correction = len(ticks) > 0, np.inf, 1.0
    # A warm-up is too short to show that a gauge never strays.
    seen.gauge, seen.probe, seen.wildest = np.nan, np.nan, GATE
    steps = _unexplained_steps(samples)
    usual = np.median(steps) if len(steps) else 0.0
    white = np.median(abs(steps - usual)) / _MEDIAN_DIFFERENCE if len(steps) else DISTURBANCE * tank.size
    tank.noises[WHITE].variance = white**2
    for number in (INLET, OUTLET):
        # In steady flow, a spot rate is the same whenever it is read.
        skew = SMALL**2 * SKEW if equipment.rated[number] and not equipment.mean_rates else SKEW
        tank.noises[MOVING + number].variance, tank.noises[FLOWING + number].variance = 1.0, skew**2
    tank.noises[QUICK].variance = tank.noises[SLOW].variance = max(DISTURBANCE * tank.size, white) ** 2
    tank.step.noise = 2 * max(white, seen.ticked * seen.tick, DISTURBANCE * tank.size)
    _assume_causes(tank, samples, abs(usual) * DAY / every)
    return tanks


def _assume_causes(tank: Tank, samples: Records, usual_daily: float) -> None:
    kalman, stated = tank.filter, samples["expansion"][samples["expansion"] > 0]
    for line in (INLET, OUTLET):
        widen(kalman, BIAS + line, (most_bias(tank) / 2) ** 2)
    unseen = draws_unseen(tank, INLET) or draws_unseen(tank, OUTLET)
    widen(kalman, DRIFT, (most_drift(tank) / 3) ** 2 + (unseen * 2 * usual_daily) ** 2)
    widen(kalman, AMBIENT, STEEL**2)
    widen(kalman, LAYERS, LAYERING**2)
    widen(kalman, WETNESS, WET**2)
    tank.expansion = stated[0] if len(stated) else 0.0
    kalman.mean[EXPANSION] = 0.0 if len(stated) else USUAL_EXPANSION
    widen(kalman, EXPANSION, (EXPANSION_ERROR if len(stated) else USUAL_EXPANSION / 2) ** 2)
    doubt_table(tank, TABLE_ERROR)


def learn_from(tank: Tank, earlier: Tank) -> None:
    """For another pass over the warm-up: what an earlier pass found of the noise and the pumps."""
    np.asarray(tank.noises)["variance"] = np.asarray(earlier.noises)["variance"]
    for line, old in zip(tank.lines, earlier.lines, strict=True):
        line.pumped, line.most_pumped, line.pumpings = old.pumped, old.most_pumped, old.pumpings
    tank.movement.shortest, tank.movement.longest = earlier.movement.shortest, earlier.movement.longest
    tank.instruments.probe_tick, tank.step.noise = earlier.instruments.probe_tick, earlier.step.noise
    tank.instruments.longest_stand = earlier.instruments.longest_stand


def restart(tanks: Records, equipment: Equipment, sample: Records) -> None:
    """Take the tank's scale from this reading, as its warm-up showed none."""
    old = copy_of(tanks)
    tanks[:] = new_tank(equipment, int(old["every"][0]), sample)
    for kept in ("findings", "books", "started", "threshold", "adopt_after", "most_draw"):
        tanks[kept] = old[kept]
    tanks["sized"], tanks["warming_up"] = True, False
    for fault in range(FAULTS):
        drop(cast(Tank, tanks[0]), fault)


def is_mismatched(tank: Tank) -> bool:
    """Its meters and its table disagreed."""
    mismatched = any(line.mismatched for line in tank.lines)
    return mismatched or any(tank.noises[MOVING + line].variance > 1 for line in (INLET, OUTLET))


def finish(tank: Tank, times: Ints) -> None:
    """What happened in the warm-up is past. A leak that still runs is a suspect, and must go on."""
    kalman, suspect = tank.filter, tank.findings[SUSPECT]
    leaking = [
        n for n, fault in enumerate(tank.findings[:FAULTS]) if fault.active and fault.ramp and fault.running
    ]
    for fault in range(SUSPECT + 1, FAULTS):
        if fault in leaking:
            move(kalman, RATE + SUSPECT, RATE + fault)
        release(tank, fault)
    if leaking:
        move(kalman, STOCK, OFFSET + SUSPECT)
        suspect.active = suspect.running = True
        suspect.onset = suspect.found = suspect.latest = int(times[-1])
        suspect.line, suspect.jumps, suspect.due = NO_LINE, 0, int(times[-1]) + HOLD // 2
    elif suspect.line == NO_LINE or not tank.movement.under_way:
        release(tank, SUSPECT)
    end(tank, tank.findings[JUMPY])
    forget_evidence(tank)
    tank.warming_up, tank.most_draw = False, FEW * abs(usual_draw(tank))
