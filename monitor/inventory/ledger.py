"""The tank's running accounts, from which reports reconcile any period."""

import math

from monitor.arrays import Floats
from monitor.clock import DAY, HOUR
from monitor.compiled import step
from monitor.inventory.movement import metered
from monitor.inventory.noise import idle_variance
from monitor.inventory.state import Tank
from monitor.inventory.transfers import METER_ALLOWANCE, meter_doubt

# With less idle time than this, only the meters can show a leak.
LEAST_IDLE_SHARE = 0.1


@step
def book(tank: Tank) -> None:
    """Enter a believed reading in the accounts, and make it the anchor."""
    this, inlet, outlet, anchor, now = tank.step, tank.inlet, tank.outlet, tank.anchor, tank.now
    if tank.anchored:
        received, shipped = metered(inlet), metered(outlet)
        rest = this.stock - tank.booked_stock - received + shipped
        inlet.booked += received + (max(rest, 0.0) if this.unknown else 0.0)
        outlet.booked += shipped + (max(-rest, 0.0) if this.unknown else 0.0)
        if not this.unknown:
            tank.book_error += rest
            # Without the probe, the weather would fail a healthy tank's reconciliation.
            tank.expected_error += rest if now.unprobed else rest - this.error + this.leaked
            tank.judged_time += 0 if now.unprobed else this.length
    tank.anchored, tank.booked_stock, tank.capacity = True, this.stock, max(tank.capacity, this.stock)
    this.unseen = 0
    inlet.opened, outlet.opened = abs(inlet.valve) > 0, abs(outlet.valve) > 0
    anchor.time, anchor.gauge, anchor.volume = now.time, now.gauge, now.volume
    anchor.temperature, anchor.coefficient, anchor.density = now.temperature, now.coefficient, now.density
    anchor.received, anchor.shipped, anchor.unprobed = now.received, now.shipped, now.unprobed


@step
def _detectable_rate(tank: Tank) -> float:
    if tank.trend.idle_share >= LEAST_IDLE_SHARE and tank.trend.detectable > 0:
        return tank.trend.detectable
    if tank.step.unknown or not tank.step.length:
        return math.nan
    doubt = METER_ALLOWANCE * math.sqrt(meter_doubt(tank, tank.step.flow / 2, tank.step.flow / 2))
    return doubt / tank.step.length + math.sqrt(tank.step.variance) / DAY


@step
def write_ledger(tank: Tank, row: Floats) -> None:
    """In the order of `monitor.engine.outcome.LEDGER`."""
    row[0], row[1], row[2], row[3] = tank.booked_stock, tank.inlet.booked, tank.outlet.booked, tank.book_error
    row[4] = math.sqrt(max(idle_variance(tank), tank.step.variance) / 2)
    row[5], row[6], row[7] = _detectable_rate(tank) * DAY, tank.judged_time / HOUR, tank.now.density
    row[8] = tank.expected_error
