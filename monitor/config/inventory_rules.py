"""Which combinations of inventory roles make a balance."""

from collections.abc import Mapping

# The constants that are physically possible; a value outside is nearly always in another unit.
_CONSTANT_RANGES = {
    "area": (0.001, 100_000, "m²"),
    "temperature": (-273, 1000, "°C"),
    "density": (0.05, 25, "t/m³"),
    "expansion": (0, 0.02, "per °C"),
    "density_slope": (0, 0.02, "t/m³ per °C"),
    "buoyancy": (0, 0.01, "t/m³"),
}


def constant_problem(role: str, value: float) -> str | None:
    if role not in _CONSTANT_RANGES:
        return f"{role} changes with each reading, so name its field"
    low, high, unit = _CONSTANT_RANGES[role]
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
