"""A simulated tank's capacity table as it was issued, and what the tank truly holds."""

import numpy as np

from monitor.arrays import Floats
from monitor.gauging import CapacityTable, horizontal_cylinder
from monitor.simulator.realistic.chance import Chance
from monitor.simulator.realistic.design import TankDesign

# In m: the width of a shell plate, and how much wider the tank is inside at each thinner course.
_COURSE, _WIDER = 2.4, 0.004
# From, to, and the part of the cross-section taken up: by the coned bottom, pipework and a manway.
_DEADWOOD = ((0, 0.1, 0.3), (0.3, 0.9, 0.004), (0.5, 1.1, -0.001))
# The error that all courses share, and each one's own. Together, the 0.2% of a tank strapped at one ring.
_ERROR = 0.0014
# How far the gauge stands from the middle, as a part of the way to the end or the wall.
_GAUGE_AT = 0.8


def issued_table(design: TankDesign) -> CapacityTable:
    """To the litre, with a row for each cm."""
    levels = np.arange(round(100 * design.height) + 1) / 100
    if design.horizontal:
        # The last row may be rounded to beyond the top.
        wetted = np.minimum(levels, design.diameter)
        volumes = horizontal_cylinder(design.diameter, design.length).volume(wetted)
    else:
        middles = (levels[1:] + levels[:-1]) / 2
        areas = np.pi / 4 * (design.diameter + _WIDER * (middles // _COURSE)) ** 2
        taken = sum(share * ((low < middles) & (middles < high)) for low, high, share in _DEADWOOD)
        volumes = np.r_[0, np.cumsum(areas * (1 - taken) * np.diff(levels))]
    return CapacityTable(levels, np.round(volumes, 3))


def true_table(design: TankDesign, issued: CapacityTable, chance: Chance, strength: float) -> CapacityTable:
    courses = (issued.levels[:-1] // _COURSE).astype(int)
    shared, *own = chance.of("table").normal(0, _ERROR * strength, courses[-1] + 2)
    volumes = np.r_[0, np.cumsum(np.diff(issued.volumes) * (1 + shared + np.array(own)[courses]))]
    return CapacityTable(issued.levels, _tilted(design, issued.levels, volumes) if design.tilt else volumes)


def _tilted(design: TankDesign, levels: Floats, volumes: Floats) -> Floats:
    """The tank is cut into slices across the slope, each filled to its own depth."""
    places = np.linspace(-1, 1, 41)
    widths = np.ones_like(places) if design.horizontal else np.sqrt(1 - places**2)
    reach = (design.length if design.horizontal else design.diameter) / 2
    depths = levels[:, None] + design.tilt * reach * (places - _GAUGE_AT)
    return np.asarray((np.interp(depths, levels, volumes) * widths).sum(axis=1) / widths.sum())
