"""The balance, reading by reading."""

import math

from monitor.arrays import Floats, Ints
from monitor.clock import DAY, HOUR
from monitor.compiled import compiled, step
from monitor.inventory.booking import book, why_unbooked, write_entry
from monitor.inventory.expansion import forget_expansion, learn_expansion, note_receipt
from monitor.inventory.findings import end
from monitor.inventory.gauges import (
    do_without_probe,
    gauge_is_dead,
    gauge_is_frozen,
    probe_at_fault,
    probe_stands,
)
from monitor.inventory.jumps import RETURN_TIME, awaits_confirmation, carry_jump, follow_jump
from monitor.inventory.movement import learn_pumping, measure, note_valve
from monitor.inventory.noise import learn_idle_step, note_ticks
from monitor.inventory.showing import show_gauges, show_the_rest
from monitor.inventory.state import Tank
from monitor.inventory.transfers import follow_transfer
from monitor.inventory.trend import WEEK, follow_trend, gap_variance
from monitor.inventory.volume import INLET, MASS, OUTLET, read_sample, standard_volume
from monitor.records import Records

# A meter that misses this many readings is waited for, so that the gap can be judged when it is back.
METER_PATIENCE = 6
# A gauge that spiked is at fault until it has behaved for this long.
JUMPY_TIME = 12 * HOUR
# Columns of `results`.
RESIDUAL, IDLE_ERROR, TROUBLED = range(3)


@step
def _judge(tank: Tank, scales: Records) -> bool:
    """Put one step to every test. False when the reading is not believed, and the anchor stays."""
    this = tank.step
    probed = not tank.now.unprobed
    if (
        gauge_is_dead(tank)
        or (probed and (probe_stands(tank) or probe_at_fault(tank)))
        or gauge_is_frozen(tank)
    ):
        return False
    if not tank.transfer.under_way:
        end(tank, tank.mismatch)
    if this.moving:
        follow_transfer(tank)
        learn_pumping(tank)
    elif not (this.unknown or tank.sudden.active):
        settled_offset = 0.0 if tank.slow.active or tank.trend.broken else tank.trend.book - scales[1].fast
        if awaits_confirmation(tank, settled_offset):
            return False
    tank.jump.waited = 0
    note_receipt(tank)
    idle = not (this.moving or this.unknown)
    tank.trend.idle_share += (idle - tank.trend.idle_share) * this.length / (2 * WEEK + this.length)
    if idle and not tank.sudden.active:
        follow_trend(tank, scales)
        if probed:
            learn_idle_step(tank)
        if probed and not tank.slow.active:
            learn_expansion(tank)
        return True
    if idle:
        follow_jump(tank)
    else:
        carry_jump(tank)
    tank.trend.broken = True
    return True


@step
def _is_usable(tank: Tank) -> bool:
    anchor, now = tank.anchor, tank.now
    if not math.isfinite(tank.step.stock) or math.isnan(now.gauge):
        return False
    if not tank.anchored:
        return True
    lost_meter = math.isnan(now.received) > math.isnan(anchor.received)
    lost_meter = lost_meter or math.isnan(now.shipped) > math.isnan(anchor.shipped)
    lost_probe = math.isnan(now.temperature) > math.isnan(anchor.temperature)
    return not lost_probe and not (lost_meter and now.time - anchor.time <= METER_PATIENCE * tank.every)


@step
def _gauge_at_fault(tank: Tank) -> bool:
    return tank.frozen.active or tank.dead.active or tank.anchor.time < tank.probe.latest


@step
def _expire(tank: Tank) -> None:
    time = tank.now.time
    if time - tank.jumpy.latest > min(JUMPY_TIME, 120 * tank.every):
        end(tank, tank.jumpy)
    if time - tank.probe.latest > max(tank.adopt_after, DAY):
        end(tank, tank.probe)
    if time - tank.sudden.latest > RETURN_TIME and tank.transfer.under_way:
        end(tank, tank.sudden)


@step
def _take_reading(tank: Tank, scales: Records, result: Floats) -> bool:
    now, this = tank.now, tank.step
    _expire(tank)
    do_without_probe(tank)
    this.unseen, this.seen_at = max(this.unseen, now.time - this.seen_at), now.time
    this.stock = standard_volume(now.volume, now.temperature, now.coefficient, tank.linear)
    if not _is_usable(tank):
        return False
    believed = True
    if tank.anchored:
        if abs(now.coefficient - tank.anchor.coefficient) > 0.05 * now.coefficient:
            forget_expansion(tank)
        note_ticks(tank)
        measure(tank)
        this.variance += gap_variance(tank, scales)
        believed = _judge(tank, scales)
        unmatched = this.unknown or (this.moving and tank.transfer.out_of_step)
        if not (unmatched and believed):
            result[RESIDUAL] = this.error / math.sqrt(this.variance)
            # The warm-up sizes the noise by these errors, and a faulty gauge would leave the balance blunt.
            result[IDLE_ERROR] = math.nan if this.moving or _gauge_at_fault(tank) else this.error
    if not now.unprobed:
        tank.gauges.last_temperature = now.temperature
    return believed


@compiled
def follow_until_change(
    tanks: Records,
    scales: Records,
    columns: Ints,
    memory: Floats,
    times: Ints,
    values: Floats,
    start: int,
    results: Floats,
    shown: Floats,
    strayed: Floats,
    ledger: Records,
) -> int:
    """Follow the readings from `start` until a finding begins or ends. Returns where to go on from."""
    tank, roles, anchor_roles = tanks[0], memory[0], memory[1]
    tank.changed = False
    for row in range(start, len(times)):
        read_sample(tank, times[row], values[row], columns, roles)
        note_valve(tank.inlet, roles[INLET])
        note_valve(tank.outlet, roles[OUTLET])
        believed = _take_reading(tank, scales, results[row])
        if not math.isnan(results[row, RESIDUAL]):
            show_gauges(tank, columns, roles, anchor_roles, shown[row], strayed[row])
        if believed:
            book(tank)
            write_entry(tank, ledger[row])
            for role in range(MASS + 1):
                anchor_roles[role] = roles[role]
        else:
            ledger[row].unjudged = why_unbooked(tank)
        show_the_rest(tank, columns, roles, believed, shown[row])
        losing = tank.mismatch.active or (tank.sudden.active and tank.sudden.latest == times[row])
        results[row, TROUBLED] = _gauge_at_fault(tank) or losing or tank.jump.waited > 0 or tank.changed
        if tank.changed:
            return row + 1
    return len(times)
