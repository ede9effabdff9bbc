"""From level, volume or mass to the volume at 20 °C."""

import math

from monitor.arrays import Floats, Ints
from monitor.compiled import step
from monitor.inventory.state import Tank

ROLES = (
    "level", "volume", "mass", "temperature", "received", "shipped", "inlet", "outlet",
    "area", "density", "expansion", "density_slope", "buoyancy",
)  # fmt: skip
LEVEL, VOLUME, MASS, TEMPERATURE, RECEIVED, SHIPPED, INLET, OUTLET = range(8)
AREA, DENSITY, EXPANSION, DENSITY_SLOPE, BUOYANCY = range(8, 13)
REFERENCE_TEMPERATURE = 20.0


@step
def standard_volume(volume: float, temperature: float, coefficient: float, linear: bool) -> float:
    if math.isnan(temperature):
        return volume
    growth = coefficient * (temperature - REFERENCE_TEMPERATURE)
    return volume * (1 - growth) if linear else volume / (1 + growth)


@step
def read_sample(tank: Tank, time: int, row: Floats, columns: Ints, roles: Floats) -> None:
    """Take a reading into `tank.now`. `roles` holds the constants, and each setting until it is sent anew."""
    for role in range(len(columns)):
        if columns[role] >= 0 and (role < AREA or not math.isnan(row[columns[role]])):
            roles[role] = row[columns[role]]
    now = tank.now
    now.time, now.temperature, now.density = time, roles[TEMPERATURE], roles[DENSITY]
    now.received, now.shipped = roles[RECEIVED], roles[SHIPPED]
    now.coefficient = roles[DENSITY_SLOPE] / roles[DENSITY] if tank.linear else roles[EXPANSION]
    if not math.isfinite(now.coefficient):
        now.coefficient = 0.0
    if columns[VOLUME] >= 0:
        now.gauge = now.volume = roles[VOLUME]
    elif columns[LEVEL] >= 0 and not math.isnan(roles[AREA]):
        now.volume = roles[LEVEL] * roles[AREA]
    else:
        density = roles[DENSITY] * standard_volume(1.0, now.temperature, now.coefficient, tank.linear)
        now.gauge, now.volume = roles[MASS], roles[MASS] / (density - roles[BUOYANCY])
    if not math.isnan(roles[LEVEL]):
        now.gauge = roles[LEVEL]
