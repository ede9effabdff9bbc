"""The ways to state a density, and what a volume weighs."""

from numpy.typing import ArrayLike

from monitor.gauging._arguments import Numbers, floats, plain

# In kg/m³: water at 60 °F, and the air buoyancy that the trade takes off a density.
_WATER = 999.016
BUOYANCY = 1.1


def relative_density(density: ArrayLike) -> Numbers:
    """Against water at 60 °F, from kg/m³."""
    return plain(floats(density) / _WATER)


def from_relative_density(relative: ArrayLike) -> Numbers:
    """The density in kg/m³."""
    return plain(floats(relative) * _WATER)


def api_gravity(density: ArrayLike) -> Numbers:
    """Degrees API, from kg/m³."""
    return plain(141.5 * _WATER / floats(density) - 131.5)


def from_api_gravity(gravity: ArrayLike) -> Numbers:
    """The density in kg/m³."""
    return plain(141.5 * _WATER / (floats(gravity) + 131.5))


def mass_in_air(volume: ArrayLike, density: ArrayLike) -> Numbers:
    """What a scale would show in kg, for a standard volume and its base density in vacuum."""
    return plain(floats(volume) * (floats(density) - BUOYANCY))
