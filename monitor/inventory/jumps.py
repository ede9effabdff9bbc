"""A loss or gain that a single step of an idle tank shows."""

import math

from monitor.clock import DAY, HOUR, MINUTE
from monitor.compiled import step
from monitor.inventory.findings import begin, end
from monitor.inventory.gauges import expected_gauge
from monitor.inventory.state import Tank

# In standard deviations of a step.
SUSPECT, CONFIRMED, CERTAIN, SPIKE, FURTHER = 4.5, 3.75, 7.0, 10.0, 3.0
# A drop of more than this part of the capacity is more often a lost echo than lost product.
LARGEST_UNCONFIRMED = 0.01
# With readings this close, waiting for three more costs little.
SHORT_SPACING = 10 * MINUTE
QUIET_READINGS, QUIET_TIME = 6, HOUR
# A jump that is undone within this time was the gauge's.
RETURN_TIME = 2 * DAY


@step
def _blame_gauge(tank: Tank, onset: int, error: float) -> None:
    tank.gauges.has_spiked = True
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
    jump.since_mark = jump.quiet_time = 0


@step
def awaits_confirmation(tank: Tank, settled_offset: float) -> bool:
    """Look for a jump, and say whether the next reading must decide.

    `settled_offset` is how far the anchor itself lay above the readings before it.
    """
    jump, this = tank.jump, tank.step
    noise = math.sqrt(this.variance) * tank.strictness
    size, settled_size = this.excess / noise, (this.excess + settled_offset) / noise
    if jump.waited and not (size * jump.first_size > 0 and min(abs(size), abs(settled_size)) > CONFIRMED):
        if abs(jump.first_size) > SPIKE:
            _blame_gauge(tank, tank.anchor.time, jump.first_size * noise)
        jump.waited = 0
    if not jump.waited:
        if abs(size) < SUSPECT:
            return False
        if _undoes_last_jump(tank):
            _blame_gauge(tank, tank.sudden.onset, this.error)
            jump.peak, this.unknown = 0.0, True
            return False
        jump.first_size = size
    plain_drop = size < -CERTAIN and -this.error < LARGEST_UNCONFIRMED * tank.capacity
    wait = 3 if tank.every <= SHORT_SPACING else 0 if plain_drop and not tank.gauges.has_spiked else 1
    if jump.waited < wait:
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
