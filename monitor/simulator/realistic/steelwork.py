"""What a simulated tank's shell and floating roof do to its level."""

import numpy as np

from monitor.arrays import Floats
from monitor.gauging import CapacityTable, FloatingRoof, shell_temperature
from monitor.simulator.climate import lagged
from monitor.simulator.flows import Flows
from monitor.simulator.realistic.chance import TICK
from monitor.simulator.realistic.design import BASE_TEMPERATURE, TankDesign
from monitor.simulator.realistic.weather import Weather
from monitor.simulator.traffic import running_total

_STEEL_PER_C = 1.116e-5
# In °C at a clear noon, averaged around the shell. The liquid cools the part that it wets.
_SUN_ON_DRY, _SUN_ON_WET = 15, 2
_ROOF_KG_PER_M2 = 75
# In m: the critical zone, and the head that it takes to move the seal.
_RESTS, _FLOATS, _DRAG = 1.6, 1.8, 0.003
# In days: for rain to run off the roof, and for the seal to slip.
_RUN_OFF, _SLIPPING = 2 / 24, 0.5
_WATER_KG_PER_M3 = 1000


def wetted_shell(design: TankDesign, bulk: Floats, weather: Weather, sun: float) -> Floats:
    """Its temperature at each tick."""
    if design.grade.heated_to is not None:
        return bulk
    return np.asarray(shell_temperature(bulk, weather.air) + sun * _SUN_ON_WET * weather.sun)


def gauge_lift(design: TankDesign, level: Floats, wetted: Floats, weather: Weather) -> Floats:
    """In m at each tick. The gauge measures down from the top, so it reads low by as much as that rises."""
    dry = weather.air + _SUN_ON_DRY * weather.sun if design.grade.heated_to is None else wetted
    warmth = level * (wetted - BASE_TEMPERATURE) + (design.height - level) * (dry - BASE_TEMPERATURE)
    return _STEEL_PER_C * warmth


def roof_of(design: TankDesign) -> FloatingRoof | None:
    weight = round(_ROOF_KG_PER_M2 * np.pi / 4 * design.diameter**2, -2)
    return FloatingRoof(_RESTS, _FLOATS, weight) if design.floating_roof else None


def rain_on_roof(design: TankDesign, weather: Weather) -> Floats:
    """In kg at each tick."""
    return lagged(weather.rain * _RUN_OFF, TICK, _RUN_OFF) * _WATER_KG_PER_M3 * np.pi / 4 * design.diameter**2


def seal_drag(design: TankDesign, flows: Flows, ticks: Floats) -> Floats:
    """In kg at each tick. The seal bears down on a rising roof, holds up a falling one, and slips at rest."""
    travel = running_total(ticks, flows.transfers, np.array([t.volume for t in flows.transfers]))
    direction = np.sign(np.diff(travel, prepend=0))
    moved = np.maximum.accumulate(np.where(direction != 0, np.arange(len(ticks)), 0))
    head = _DRAG * direction[moved] * np.exp((ticks[moved] - ticks) / _SLIPPING)
    return np.asarray(head * design.grade.density * np.pi / 4 * design.diameter**2)


def level_under(roof: FloatingRoof, table: CapacityTable, volume: Floats, displaced: Floats) -> Floats:
    """Through the critical zone, the legs hand the roof's weight over to the liquid."""
    resting, afloat = table.volume([roof.rests, roof.floats])
    # A rise of the level in the zone takes less liquid than the table says, and never none.
    taken_up = np.maximum(afloat - resting - displaced, 1e-9)
    return level_of(table, volume + displaced * np.clip((volume - resting) / taken_up, 0, 1))


def level_of(table: CapacityTable, volume: Floats) -> Floats:
    """A tank that runs over stays full."""
    return np.interp(volume, table.volumes, table.levels)
