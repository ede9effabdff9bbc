"""Capacity tables worked out from a tank's inside dimensions."""

from collections.abc import Callable

import numpy as np

from monitor.arrays import Floats
from monitor.gauging._arguments import floats, one_of, require_positive
from monitor.gauging._capacity import CapacityTable

# With these, a volume is within a millionth of the capacity of the exact one.
_ROWS, _SLICES = 2001, 96
# A head's depth, and its radius at each distance from the seam.
Profile = tuple[float, Callable[[Floats], Floats]]


def upright_cylinder(diameter: float, height: float) -> CapacityTable:
    """With a flat bottom."""
    require_positive(diameter=diameter, height=height)
    return CapacityTable([0, height], [0, np.pi * diameter**2 / 4 * height])


def sphere(diameter: float) -> CapacityTable:
    require_positive(diameter=diameter)
    levels = _levels(diameter)
    return CapacityTable(levels, np.pi * levels**2 * (diameter / 2 - levels / 3))


def horizontal_cylinder(
    diameter: float, length: float, heads: str = "flat", depth: float | None = None
) -> CapacityTable:
    """A level tank, `length` from seam to seam, with two like heads that each add `depth`.

    Heads are flat, ellipsoidal (by default 2:1), spherical (by default hemispheres), conical, or
    torispherical (with a crown radius of one diameter; by default with a knuckle radius of 6% of it).
    """
    require_positive(diameter=diameter, length=length)
    if depth is not None:
        require_positive(depth=depth)
    radius, levels = diameter / 2, _levels(diameter)
    depth, profile = one_of(_HEADS, heads, "kind of heads")(radius, depth)
    nodes, weights = np.polynomial.legendre.leggauss(_SLICES)
    slices = _wetted_area(profile(depth * (nodes + 1) / 2), levels[:, None] - radius)
    both_heads = depth * (slices * weights).sum(axis=1)
    return CapacityTable(levels, length * _wetted_area(floats(radius), levels - radius) + both_heads)


def _levels(diameter: float) -> Floats:
    """Closest at the bottom and the top, where the volume bends most."""
    return floats(diameter * (1 - np.cos(np.linspace(0, np.pi, _ROWS))) / 2)


def _wetted_area(radius: Floats, above_axis: Floats) -> Floats:
    height = np.clip(above_axis / radius, -1, 1)
    return floats(radius**2 * (np.arccos(-height) + height * np.sqrt(1 - height**2)))


def _flat(radius: float, depth: float | None) -> Profile:
    if depth is not None:
        raise ValueError("flat heads have no depth; remove it, or name the kind of heads")
    return 0, lambda x: np.full_like(x, radius)


def _ellipsoidal(radius: float, depth: float | None) -> Profile:
    deep = depth or radius / 2
    return deep, lambda x: radius * np.sqrt(1 - (x / deep) ** 2)


def _spherical(radius: float, depth: float | None) -> Profile:
    deep = depth or radius
    if deep > radius:
        raise ValueError("a spherical head is at most half the diameter deep; check the depth")
    crown = (radius**2 + deep**2) / (2 * deep)
    return deep, lambda x: np.sqrt(crown**2 - (x + crown - deep) ** 2)


def _conical(radius: float, depth: float | None) -> Profile:
    if depth is None:
        raise ValueError("conical heads have no usual depth; give it")
    return depth, lambda x: radius * (1 - x / depth)


def _torispherical(radius: float, depth: float | None) -> Profile:
    # The crown's centre lies `behind` the seam, where behind² = (crown − knuckle)² − (radius − knuckle)².
    crown = 2 * radius
    behind = crown - depth if depth else radius * np.sqrt(3 - 2 * 0.12)
    knuckle = (3 * radius**2 - behind**2) / (2 * radius)
    if not (behind > 0 and 0 <= knuckle <= radius):
        raise ValueError("a torispherical head is from 0.134 to 0.5 diameters deep; check the depth")
    joint = knuckle * behind / (crown - knuckle)

    def profile(x: Floats) -> Floats:
        in_knuckle = radius - knuckle + np.sqrt(np.maximum(knuckle**2 - x**2, 0))
        return np.where(x < joint, in_knuckle, np.sqrt(crown**2 - (x + behind) ** 2))

    return crown - behind, profile


_HEADS = {
    "flat": _flat,
    "ellipsoidal": _ellipsoidal,
    "spherical": _spherical,
    "conical": _conical,
    "torispherical": _torispherical,
}
