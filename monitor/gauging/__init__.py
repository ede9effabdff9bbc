"""From a level to a standard volume and a mass, after API MPMS 11.1 and 12.1.1.

Units are m, m³, kg, kg/m³, °C and kPa. Every function takes numbers and arrays alike, and NaN gives NaN.
"""

from monitor.gauging._capacity import CapacityTable
from monitor.gauging._correction import VolumeCorrection, base_density, ctl
from monitor.gauging._density import (
    api_gravity,
    from_api_gravity,
    from_relative_density,
    mass_in_air,
    relative_density,
)
from monitor.gauging._roof import FloatingRoof
from monitor.gauging._shapes import horizontal_cylinder, sphere, upright_cylinder
from monitor.gauging._shell import ctsh, shell_temperature

__all__ = [
    "CapacityTable",
    "FloatingRoof",
    "VolumeCorrection",
    "api_gravity",
    "base_density",
    "ctl",
    "ctsh",
    "from_api_gravity",
    "from_relative_density",
    "horizontal_cylinder",
    "mass_in_air",
    "relative_density",
    "shell_temperature",
    "sphere",
    "upright_cylinder",
]
