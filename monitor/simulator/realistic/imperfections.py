"""The ways in which a healthy tank's books fail to close."""

from dataclasses import dataclass, fields
from typing import Self


@dataclass(frozen=True)
class Imperfections:
    """Each is a strength: 1 is that of an ordinary terminal, and 0 turns it off."""

    # The capacity table is out by about 0.2%, differently in each shell course.
    table: float = 1
    # The level scatters by about 0.6 mm, and four times that during a transfer.
    noise: float = 1
    # The level is reported anew only when it has moved by 2 mm.
    deadband: float = 1
    # One level in 300 is out by some 10 mm, and now and then by far more.
    spikes: float = 1
    # The probe strays by 0.1 °C.
    probe: float = 1
    # Cargoes bring water, which settles and is drained. Its gauge strays by 1 mm.
    water: float = 1
    # The probe misses part of a cargo's warmth until the tank has mixed.
    layers: float = 1
    # The sun warms the shell, and the gauge rises and falls with the shell that it stands on.
    sun: float = 1
    # Rain stands on a floating roof for some hours.
    rain: float = 1
    # The seal holds a floating roof back by about 3 mm.
    drag: float = 1
    # Cargoes differ in density, and the tank's is entered 4 to 36 hours late.
    density: float = 1
    # Each meter is out by about 0.1%, never by more than 0.25%, and repeats to 0.03%.
    meters: float = 1
    # The pipe between meter and tank is not left equally full after each transfer.
    line_fill: float = 1
    evaporation: float = 1

    @classmethod
    def only(cls, *names: str) -> Self:
        """With no name, the books close to the instruments' last digit."""
        return cls(**{field.name: 0 for field in fields(cls)} | dict.fromkeys(names, 1))
