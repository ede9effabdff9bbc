"""The tanks of the realistic terminal, and what they hold."""

from dataclasses import dataclass, field
from typing import Literal

from monitor.simulator.traffic import Traffic

REFERENCE, BASE_TEMPERATURE = "15 degC", 15


@dataclass(frozen=True)
class Grade:
    name: str
    liquid: Literal["crude", "refined"]
    # In kg/m³ at the reference, and its spread from cargo to cargo.
    density: float
    spread: float
    # The usual part of a cargo that settles out as water.
    water: float
    # The liquid in a volume of saturated vapour at the reference, as a part of that volume.
    vapour: float
    # In °C, in an insulated tank.
    heated_to: float | None = None


GASOLINE = Grade("gasoline", "refined", 742, 6, 1e-4, 1.2e-3)
JET = Grade("jet fuel", "refined", 801, 4, 1e-4, 1e-5)
DIESEL = Grade("diesel", "refined", 838, 4, 2e-4, 5e-6)
FUEL_OIL = Grade("fuel oil", "refined", 965, 8, 5e-4, 0, heated_to=50)
CRUDE = Grade("crude", "crude", 858, 12, 2e-3, 4e-4)


@dataclass(frozen=True)
class TankDesign:
    """Lengths are in m."""

    grade: Grade
    diameter: float
    # Of the shell: an upright tank's height.
    length: float
    horizontal: bool = False
    floating_roof: bool = False
    # A slope of which the capacity table knows nothing. It matters little unless the tank is horizontal.
    tilt: float = 0
    traffic: Traffic = field(default_factory=Traffic)

    def __post_init__(self) -> None:
        if self.horizontal and self.floating_roof:
            raise ValueError("a horizontal tank has no floating roof")

    @property
    def height(self) -> float:
        return self.diameter if self.horizontal else self.length


DESIGNS = (
    TankDesign(DIESEL, 15, 14),
    TankDesign(GASOLINE, 18, 16, floating_roof=True),
    TankDesign(JET, 12, 12),
    TankDesign(CRUDE, 24, 16, floating_roof=True),
    TankDesign(FUEL_OIL, 14, 12),
    TankDesign(GASOLINE, 10, 10),
)
