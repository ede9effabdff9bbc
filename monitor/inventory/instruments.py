"""Whether to believe the gauge and the probe, before their reading goes into the filter.

A settlement is given only readings whose gauges are believed, as a wrong ticket would look like their fault.
"""

import math

from monitor.clock import DAY, HOUR
from monitor.compiled import step
from monitor.inventory.faults import drop
from monitor.inventory.findings import begin, end
from monitor.inventory.flows import plain_net_flow
from monitor.inventory.hypotheses import forget_evidence
from monitor.inventory.kalman import predicted, scale, widen
from monitor.inventory.movement import is_lined_up
from monitor.inventory.noise import FEW, GATE, SMALL, SURE, skew_variance, variance_of
from monitor.inventory.state import (
    BY_TEMPERATURE,
    DEAD,
    FAULTS,
    FROZEN,
    INLET,
    NO_LINE,
    OFFSET,
    OUTLET,
    PROBE,
    SLOW,
    STOCK,
    SUSPECT,
    UNPROBED,
    Sample,
    Tank,
)

# In °C. A probe that jumps by less is not doubted, and an unseen temperature wanders this far in a day.
DEGREE = 1.0
# In °C: how far a cargo may be from the tank's temperature.
CARGO_WARMTH = 5.0
# Per °C, of a liquid for which the site gives no coefficient.
USUAL_EXPANSION = 1e-3
# A gauge that stands behind a valve which has been open for this long is stuck.
LINING_UP = HOUR


@step
def expansion_of(sample: Sample) -> float:
    return sample.expansion or USUAL_EXPANSION


@step
def _unexplained(tank: Tank, sample: Sample, stock: float) -> float:
    return stock - predicted(tank.filter) - plain_net_flow(tank, sample)


@step
def gauge_is_dead(tank: Tank, sample: Sample) -> bool:
    """It jumped to nothing, or by more than the tank holds, and has not moved since."""
    if tank.settles:
        return False
    seen, jump = tank.instruments, _unexplained(tank, sample, sample.observed * tank.instruments.correction)
    draining = tank.lines[OUTLET].latest == tank.anchor
    for fault in range(FAULTS):
        draining = draining or (tank.findings[fault].active and tank.findings[fault].latest == tank.anchor)
    # A gauge that has never moved may have been showing a code for a fault.
    low = 0.0 if tank.sized else SMALL**2 * tank.size
    emptied = sample.observed <= low and not draining and jump < -SMALL * tank.size
    if not (
        emptied or abs(jump) > max(tank.size, tank.books.stock) * (FEW if tank.lines[INLET].opened else 1)
    ):
        end(tank, tank.findings[DEAD])
        return False
    # A gauge that goes on from there in small steps is alive, and the balance must judge its jump.
    moved = abs(sample.gauge - seen.implausible)
    if tank.findings[DEAD].active and 0 < moved < SMALL * abs(jump * sample.per_m3):
        end(tank, tank.findings[DEAD])
        tank.anchor = tank.anchor if tank.sized else 0
        return not tank.sized
    seen.implausible = sample.gauge
    begin(tank, tank.findings[DEAD], tank.anchor, sample.gauge, seen.gauge)
    return True


@step
def read_probe(tank: Tank, sample: Sample) -> None:
    """Set the step's stock: by the probe if that can be believed, or else by the last good temperature."""
    this, seen, finding = tank.step, tank.instruments, tank.findings[PROBE]
    carried, jump = sample.observed * seen.correction, sample.temperature - seen.probe
    # What the probe, or the last good temperature, would leave unexplained.
    wrong = _unexplained(tank, sample, sample.standard) + tank.filter.mean[UNPROBED]
    right, flow = _unexplained(tank, sample, carried), plain_net_flow(tank, sample)
    tolerance = GATE * math.sqrt(this.noise**2 + skew_variance(tank, flow))
    jumped = abs(jump) > DEGREE + SURE * CARGO_WARMTH * max(flow, 0.0) / sample.observed
    if finding.active:
        seen.probe_error += jump if jumped else 0.0
    elif jumped and not this.unprobed and _is_counted(tank) and abs(wrong) > max(2 * abs(right), tolerance):
        begin(tank, finding, tank.anchor, sample.temperature, seen.temperature)
        seen.probe_error = jump
    overdue = finding.active and this.time - finding.found > max(tank.adopt_after, DAY)
    back = abs(seen.probe_error) < abs(finding.observed - finding.expected) / 2
    if overdue or back or abs(wrong) < SURE * this.noise:
        end(tank, finding)
    seen.probe_since = seen.probe_since if jump == 0 else this.time
    if math.isfinite(sample.temperature):
        seen.probe = sample.temperature
        seen.probe_tick = min(seen.probe_tick, abs(jump)) if abs(jump) > 0 else seen.probe_tick
    this.unprobed = finding.active or math.isnan(sample.temperature + sample.standard)
    this.stock = carried if this.unprobed else sample.standard
    if this.unprobed or sample.observed <= 0:
        return
    if overdue or not seen.probed:
        # Another probe, or a first one, values the same product anew.
        revalue(tank, sample.standard - carried)
    seen.probed, seen.temperature, seen.correction = (
        True,
        sample.temperature,
        sample.standard / sample.observed,
    )


@step
def _is_counted(tank: Tank) -> bool:
    """Nothing can have moved that a meter did not count, so the gauge can speak for the probe."""
    inlet, outlet = tank.lines[INLET], tank.lines[OUTLET]
    return not ((inlet.opened and inlet.uncounted) or (outlet.opened and outlet.uncounted))


@step
def revalue(tank: Tank, change: float) -> None:
    tank.filter.mean[STOCK] += change
    tank.books.expected[BY_TEMPERATURE] += change


@step
def doubt_temperature(tank: Tank, sample: Sample) -> None:
    """A probe that is dead, or has long stood still, hides a change of temperature."""
    this, kalman, per_degree = tank.step, tank.filter, expansion_of(sample) * tank.step.stock
    stood = 1.0 if this.unprobed else min((this.time - tank.instruments.probe_since) / DAY, 1.0)
    if not tank.swells:
        return
    if not stood:
        scale(kalman, UNPROBED, 0.0)
        widen(kalman, UNPROBED, (min(tank.instruments.probe_tick, DEGREE) * per_degree) ** 2 / 12)
        return
    # Of a tank that never had a live probe, the weather's pace is learned with the slow disturbance.
    daily = (stood * DEGREE * per_degree) ** 2
    if not math.isfinite(tank.instruments.probe_tick):
        daily = variance_of(tank, SLOW) / SMALL**2
    received, flow = tank.lines[INLET].moved, max(tank.lines[INLET].flow, 0.0)
    mixed = (CARGO_WARMTH * expansion_of(sample)) ** 2 * flow * max(2 * received - flow, flow)
    widen(kalman, UNPROBED, daily * this.days + (mixed if this.unprobed else 0.0))


@step
def may_be_idle(tank: Tank) -> bool:
    """Only an open valve speaks against the standing gauge. The tickets will say whether product moved."""
    return tank.defers and math.isnan(tank.findings[FROZEN].expected)


@step
def gauge_is_frozen(tank: Tank, sample: Sample) -> bool:
    """It stands, though flow, temperature or an open valve should have moved it."""
    this, seen, finding = tank.step, tank.instruments, tank.findings[FROZEN]
    flow = plain_net_flow(tank, sample)
    if sample.gauge != seen.gauge:
        tick = abs((sample.gauge - seen.gauge) / sample.per_m3)
        seen.tick = tick if tick < seen.tick else seen.tick
        if not finding.active and seen.gauge_since:
            seen.longest_stand = max(seen.longest_stand, tank.anchor - seen.gauge_since)
        seen.gauge, seen.gauge_since, seen.owed = sample.gauge, this.time, 0.0
        seen.correction_then = this.stock - sample.observed
        # A meter may still count, or post at the end, what the gauge has shown already.
        seen.slack = GATE * math.sqrt(skew_variance(tank, flow))
        seen.ahead = _unexplained(tank, sample, this.stock)
        for fault in range(FAULTS):
            if fault == SUSPECT or tank.findings[fault].line != NO_LINE:
                seen.ahead += tank.filter.mean[OFFSET + fault]
        end(tank, finding)
        return False
    warmed = seen.correction_then - (this.stock - sample.observed)
    # A deadband holds the gauge still for a tick either way, and layers move the probe but not the level.
    tolerance = GATE * this.noise + 2 * seen.tick
    stuck = abs(seen.ahead - seen.owed - flow) > abs(seen.ahead) + tolerance + seen.slack
    stuck = stuck or (
        abs(warmed) > tolerance and this.time - seen.gauge_since > 2 * seen.longest_stand + tank.every
    )
    waiting = False
    for number in (INLET, OUTLET):
        line = tank.lines[number]
        if line.uncounted and line.pumpings and line.open_since and is_lined_up(tank, line):
            waiting = waiting or this.time - max(line.open_since, seen.gauge_since) >= LINING_UP
    if finding.active or ((stuck or waiting) and sample.observed > 0 and not tank.settles):
        expected = sample.gauge + (seen.owed + flow + warmed) * sample.per_m3 if stuck else math.nan
        if stuck and may_be_idle(tank):
            end(tank, finding)
        begin(tank, finding, seen.gauge_since, sample.gauge, expected)
        # What the standing gauge has said so far is no evidence of a loss.
        forget_evidence(tank)
        for number in (INLET, OUTLET):
            tank.lines[number].opened |= tank.lines[number].open_at >= seen.gauge_since
        if tank.findings[SUSPECT].line != NO_LINE:
            drop(tank, SUSPECT)
    else:
        seen.owed += flow
    return finding.active
