"""The liquid that a floating roof displaces: API MPMS 12.1.1."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from monitor.gauging._arguments import Numbers, floats, plain, require_positive
from monitor.gauging._density import api_gravity, mass_in_air


@dataclass(frozen=True)
class FloatingRoof:
    """A roof that stands on its legs up to the level `rests`, and floats freely from the level `floats`.

    Give its `weight` in kg. If the capacity table has the roof deducted already, add `deducted_at`, the
    density that the table assumes; the table's m³ `per_api_degree` may then stand in for the weight.
    """

    rests: float
    floats: float
    weight: float | None = None
    deducted_at: float | None = None
    per_api_degree: float | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.rests <= self.floats:
            raise ValueError("a roof rests below the level at which it floats; check rests and floats")
        if (self.weight is None) == (self.per_api_degree is None):
            raise ValueError("give the roof's weight or its per_api_degree, and not both")
        if self.per_api_degree is not None and self.deducted_at is None:
            raise ValueError("per_api_degree needs deducted_at, the gravity that the table assumes; add it")
        sizes = {name: getattr(self, name) for name in ("weight", "deducted_at", "per_api_degree")}
        require_positive(**{name: size for name, size in sizes.items() if size is not None})

    def is_critical(self, level: ArrayLike) -> Numbers:
        """Whether the legs carry an unknown share of the roof, so that the volume is unreliable."""
        return plain((floats(level) > self.rests) & (floats(level) < self.floats))

    def correction(
        self, level: ArrayLike, density: ArrayLike, ctl: ArrayLike = 1, *, rounded: bool = False
    ) -> Numbers:
        """What to add to the table's volume, from the base density and the CTL. 0 until the roof floats.

        `rounded` takes the observed gravity to 0.1 °API, as a ticket does.
        """
        if self.weight is None:
            gravity = api_gravity(floats(density) * floats(ctl))
            gravity = np.round(gravity, 1) if rounded else gravity
            term = (api_gravity(self.deducted_at or np.nan) - gravity) * self.per_api_degree
        else:
            allowed = self.weight / mass_in_air(1, self.deducted_at) if self.deducted_at else 0
            term = allowed - self.weight / floats(mass_in_air(ctl, density))
        return plain(np.where(floats(level) < self.floats, 0, term + 0 * floats(level)))
