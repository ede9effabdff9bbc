"""What transfers and known losses did to each field. The scorer should not find it a second time."""

import math

from monitor.arrays import Floats
from monitor.compiled import step
from monitor.inventory.state import Tank
from monitor.inventory.volume import LEVEL, MASS, RECEIVED, SHIPPED, TEMPERATURE


@step
def account(tank: Tank, roles: Floats, anchor_roles: Floats, accounted: Floats) -> None:
    """Add this step's part to `accounted`, which has an entry for each role up to the meters."""
    this, trend = tank.step, tank.trend
    explained = this.moving or this.unknown or tank.sudden.active
    mixed_in = this.warming if this.moving and math.isfinite(this.warming) else 0.0
    # The scorer sees this change of temperature, so it must also see the level follow it.
    growth = tank.now.coefficient * (roles[TEMPERATURE] - anchor_roles[TEMPERATURE] - mixed_in)
    leaked = trend.base - trend.book - trend.accounted if tank.slow.active else 0.0
    trend.accounted += leaked
    accounted[TEMPERATURE] += mixed_in
    for role in range(len(accounted)):
        change, anchor_roles[role] = roles[role] - anchor_roles[role], roles[role]
        if not math.isfinite(change):
            continue
        if role in (RECEIVED, SHIPPED):
            accounted[role] += change
        elif LEVEL <= role <= MASS and explained:
            accounted[role] += change - (
                growth * roles[role] if role != MASS and math.isfinite(growth) else 0.0
            )
        elif LEVEL <= role <= MASS and this.stock > 0:
            accounted[role] -= leaked * roles[role] / this.stock
