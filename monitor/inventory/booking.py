"""Keep the tank's accounts, and write them in its ledger."""

import math

from monitor.clock import DAY, HOUR
from monitor.compiled import step
from monitor.inventory.ledger import Entry, Unjudged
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
def write_entry(tank: Tank, entry: Entry) -> None:
    entry.stock_m3, entry.density = tank.booked_stock, tank.now.density
    entry.received_m3, entry.shipped_m3 = tank.inlet.booked, tank.outlet.booked
    entry.book_error_m3, entry.expected_error_m3 = tank.book_error, tank.expected_error
    entry.book_noise_m3 = math.sqrt(max(idle_variance(tank), tank.step.variance) / 2)
    entry.detectable_m3_per_day, entry.judged_hours = _detectable_rate(tank) * DAY, tank.judged_time / HOUR
    entry.inferred_m3 = entry.unconfirmed_m3 = 0.0
    entry.unjudged = Unjudged.UNDOCUMENTED_MOVEMENT.value if tank.step.unknown else 0


@step
def why_unbooked(tank: Tank) -> int:
    anchor, now = tank.anchor, tank.now
    if not math.isfinite(tank.step.stock) or math.isnan(now.gauge):
        return Unjudged.NO_GAUGE.value
    lost_meter = math.isnan(now.received + now.shipped) > math.isnan(anchor.received + anchor.shipped)
    return Unjudged.NO_METER.value if lost_meter else Unjudged.GAUGE_FAULT.value
