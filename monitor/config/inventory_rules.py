"""Which combinations of inventory roles make a balance."""

import math
from collections.abc import Mapping

# What is physically possible. A value outside is in another unit, or an instrument's code for a fault.
_POSSIBLE = {
    "area": (0.001, 100_000, "m²"),
    "temperature": (-273, 800, "°C"),
    "density": (0.05, 25, "t/m³"),
    "expansion": (0, 0.02, "per °C"),
    "density_slope": (0, 0.02, "t/m³ per °C"),
    "buoyancy": (0, 0.01, "t/m³"),
}
_BEYOND_ANY_TANK = 1e9


def possible_range(role: str | None) -> tuple[float, float]:
    """For a field that states no `range` of its own."""
    if role in ("level", "volume", "mass"):
        return -_BEYOND_ANY_TANK, _BEYOND_ANY_TANK
    return _POSSIBLE[role][:2] if role in _POSSIBLE else (-math.inf, math.inf)


def constant_problem(role: str, value: float) -> str | None:
    if role not in _POSSIBLE:
        return f"{role} changes with each reading, so name its field"
    low, high, unit = _POSSIBLE[role]
    return None if low <= value <= high else f"a constant {role} is in {unit}, between {low} and {high}"


def combination_problem(roles: Mapping[str, str]) -> str | None:
    """What keeps these roles from making a balance, with the remedy."""
    if not ("volume" in roles or "mass" in roles or ("level" in roles and "area" in roles)):
        return "the stock is unknown: give volume, or level and area, or mass and density"
    if "expansion" in roles and "density_slope" in roles:
        return "expansion and density_slope say the same thing; keep one"
    if "density_slope" in roles and "density" not in roles:
        return "density_slope needs density"
    if "density" not in roles and "volume" not in roles and not ("level" in roles and "area" in roles):
        return "mass needs density"
    return None
