"""What the scorer is shown of a tank: only what flow, temperature and known losses do not explain."""

import math

from monitor.arrays import Floats, Ints
from monitor.compiled import step
from monitor.inventory.gauges import probe_is_dry
from monitor.inventory.state import Tank
from monitor.inventory.volume import LEVEL, MASS, RECEIVED, SHIPPED, TEMPERATURE

# In standard deviations. Level, volume and mass may disagree by the first, through rounding and tank shape.
DISAGREEMENT, LOUDEST = 6.0, 50.0


@step
def _own_error(tank: Tank, role: int, value: float, before: float) -> float:
    """The step's error as this field tells it."""
    this = tank.step
    if this.moving or value <= 0 or tank.now.volume <= 0:
        return this.error
    growth = this.change / this.stock if role == MASS else 1 - tank.anchor.volume / tank.now.volume
    disagreement = (1 - before / value - growth) * this.stock
    return this.error + (disagreement if disagreement**2 > DISAGREEMENT**2 * this.variance else 0.0)


@step
def show_gauges(
    tank: Tank, columns: Ints, roles: Floats, before: Floats, shown: Floats, strayed: Floats
) -> None:
    """Each gauge is shown as its error in standard deviations; `strayed` gets it in the field's unit."""
    this = tank.step
    for role in range(LEVEL, MASS + 1):
        if columns[role] >= 0 and not math.isnan(roles[role]):
            error = _own_error(tank, role, roles[role], before[role])
            shown[columns[role]] = min(max(error / math.sqrt(this.variance), -LOUDEST), LOUDEST)
            strayed[columns[role]] = error * roles[role] / this.stock if this.stock > 0 else 0.0


@step
def show_the_rest(tank: Tank, columns: Ints, roles: Floats, believed: bool, shown: Floats) -> None:
    """Meter totals say nothing new, and neither does the temperature of a transfer or an empty tank."""
    for role in (RECEIVED, SHIPPED):
        if columns[role] >= 0:
            shown[columns[role]] = 0.0 * roles[role]
    mixing, dry = tank.mixing, believed and probe_is_dry(tank)
    moving = (
        tank.step.moving or tank.step.unknown if believed else tank.inlet.opened or tank.transfer.under_way
    )
    mixing.pending = mixing.pending or moving or dry
    if columns[TEMPERATURE] < 0 or math.isnan(roles[TEMPERATURE]) or dry:
        return
    if tank.anchor.time >= tank.probe.latest:
        mixing.brought += roles[TEMPERATURE] - mixing.temperature if mixing.pending and mixing.known else 0.0
        mixing.temperature, mixing.known, mixing.pending = roles[TEMPERATURE], True, False
    shown[columns[TEMPERATURE]] = roles[TEMPERATURE] - mixing.brought
