"""A loss or gain that a single step of an idle tank shows."""

import math

from monitor.clock import DAY, HOUR, MINUTE
from monitor.compiled import step
from monitor.inventory.findings import begin, end
from monitor.inventory.gauges import expected_gauge
from monitor.inventory.movement import is_blind
from monitor.inventory.noise import MEMORY
from monitor.inventory.state import Tank

# In standard deviations of a step.
SUSPECT, CONFIRMED, CERTAIN, SPIKE, FURTHER = 4.5, 3.75, 7.0, 10.0, 3.0
# A drop of more than this part of the capacity is more often a lost echo than lost product.
LARGEST_UNCONFIRMED = 0.01
# Spikes of up to this part of the capacity can be a habit of the gauge.
HARMLESS_SPIKE = 0.005
# With readings this close, waiting for three more costs little.
SHORT_SPACING = 10 * MINUTE
QUIET_READINGS, QUIET_TIME = 6, HOUR
# A jump that is undone within this time was the gauge's.
RETURN_TIME = 2 * DAY


@step
def confirming_readings(tank: Tank) -> int:
    """Real gauges give the odd wild reading, so one alone proves little."""
    return 3 if tank.every <= SHORT_SPACING else 1


@step
def _note_spike(tank: Tank, size: float, noise: float) -> None:
    """Small spikes are this gauge's habit once it has shown their like."""
    gauges, height = tank.gauges, abs(size) * noise
    habit = (
        gauges.worst_spike * math.exp((gauges.spiked_at - tank.now.time) / MEMORY)
        if gauges.worst_spike
        else 0.0
    )
    if abs(size) > SPIKE and height > min(3 * habit, HARMLESS_SPIKE * tank.capacity):
        _blame_gauge(tank, tank.anchor.time, size * noise)
    if height > habit:
        gauges.worst_spike, gauges.spiked_at = height, tank.now.time


@step
def _blame_gauge(tank: Tank, onset: int, error: float) -> None:
    tank.gauges.worst_spike, tank.gauges.spiked_at = abs(error), tank.now.time
    before = tank.anchor.gauge
    begin(tank, tank.jumpy, onset, before + tank.now.gauge - expected_gauge(tank, error), before)


@step
def _undoes_last_jump(tank: Tank) -> bool:
    recent = tank.sudden.count > 0 and tank.now.time - tank.sudden.latest < RETURN_TIME
    return recent and abs(tank.step.error - tank.jump.peak) < abs(tank.jump.peak) / 4


@step
def _begin_jump(tank: Tank, lost: float) -> None:
    jump = tank.jump
    begin(tank, tank.sudden, tank.anchor.time, tank.now.gauge, expected_gauge(tank, tank.step.error))
    # `follow_jump` adds this step.
    jump.running = lost + tank.step.excess
    jump.mark = jump.peak = tank.sudden.lost = lost
    jump.marks = jump.since_mark = jump.quiet_time = 0


@step
def _is_plain_drop(tank: Tank, size: float) -> bool:
    """Too clear for noise, unlike this gauge's spikes, and not the start of a transfer that nothing shows."""
    clear = (
        size < -CERTAIN
        and 2 * tank.gauges.worst_spike < -tank.step.error < LARGEST_UNCONFIRMED * tank.capacity
    )
    return clear and tank.every > SHORT_SPACING and not is_blind(tank.outlet)


@step
def awaits_confirmation(tank: Tank, settled_offset: float) -> bool:
    """Look for a jump, and say whether the next reading must decide.

    `settled_offset` is how far the anchor itself lay above the readings before it.
    """
    jump, this = tank.jump, tank.step
    noise = math.sqrt(this.variance) * tank.strictness
    size, settled_size = this.excess / noise, (this.excess + settled_offset) / noise
    if jump.waited and not (size * jump.first_size > 0 and min(abs(size), abs(settled_size)) > CONFIRMED):
        _note_spike(tank, jump.first_size, noise)
        jump.waited = 0
    if not jump.waited:
        if abs(size) < SUSPECT:
            return False
        if _undoes_last_jump(tank):
            _blame_gauge(tank, tank.sudden.onset, this.error)
            jump.peak, this.unknown = 0.0, True
            return False
        jump.first_size = size
    if jump.waited < (0 if _is_plain_drop(tank, size) else confirming_readings(tank)):
        jump.waited += 1
        return True
    jump.waited = 0
    _begin_jump(tank, -(this.excess + settled_offset))
    return False


@step
def follow_jump(tank: Tank) -> None:
    """Add up a sudden loss or gain until the stock holds again."""
    jump, sudden, this = tank.jump, tank.sudden, tank.step
    jump.running -= this.excess
    if (jump.running - jump.mark) * math.copysign(1.0, jump.peak) > FURTHER * math.sqrt(this.variance):
        jump.mark = jump.peak = jump.running
        jump.marks += 1
        jump.since_mark = jump.quiet_time = 0
        sudden.latest = tank.now.time
    if jump.running / jump.peak < 0.25 and abs(this.error) > SUSPECT * math.sqrt(this.variance):
        _blame_gauge(tank, sudden.onset, this.error)
        sudden.lost = jump.peak = 0.0
        end(tank, sudden)
        return
    jump.since_mark += 1
    jump.quiet_time += this.length
    sudden.lost += (jump.running - sudden.lost) / jump.since_mark
    sudden.rate = sudden.lost / (sudden.latest - sudden.onset)
    if jump.since_mark > QUIET_READINGS and jump.quiet_time > QUIET_TIME:
        end(tank, sudden)


@step
def carry_jump(tank: Tank) -> None:
    """A loss that ran on until a transfer began is taken to run on during it."""
    jump, sudden, leaked = tank.jump, tank.sudden, tank.step.leaked
    if sudden.active and leaked and not tank.slow.active:
        jump.running += leaked
        jump.mark += leaked
        sudden.lost += leaked
        sudden.latest = tank.now.time
