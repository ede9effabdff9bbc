"""The `units` section: the units that people see, and how a number is written in them."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Literal

from pydantic import Field, field_validator

from connectors.settings import Settings
from monitor.config.inventory_rules import ROLE_UNITS
from monitor.config.units import QUANTITY_OF, Amount, from_metric, unit_named

FEET_AND_INCHES = "ft_in"
_SYMBOLS = {"m3": "m³", "US_gal": "US gal", "degC": "°C", "degF": "°F", "t/m3": "t/m³", "kg/m3": "kg/m³"}
_SYMBOLS |= {"API": "°API", "m2": "m²", "per_degC": "per °C", "t/m3_per_degC": "t/m³ per °C"}
# As finely as a gauge or a thermometer is read. Amounts have three significant digits instead.
_DECIMALS = {"m": 3, "cm": 1, "mm": 0, "ft": 3, "in": 2, "degC": 1, "degF": 1}


@cache
def _symbol(unit: str, per: str) -> str:
    parts = _SYMBOLS.get(unit, unit).split("/")
    return "/".join(_SYMBOLS.get(part, part) for part in (*parts, per) if part)


@dataclass(frozen=True)
class DisplayUnit:
    """Writes a quantity that is held in m, °C, m³ or t. Call it for the number with its symbol."""

    unit: str
    per: str = ""
    # In a sentence, feet come with inches and sixteenths. A column or an axis has decimal feet.
    with_inches: bool = False

    @property
    def symbol(self) -> str:
        return _symbol(self.unit, self.per)

    def convert(self, value: Amount) -> Amount:
        """A number or an array in this unit, for a plot."""
        return from_metric(value, self.unit) if self.unit in QUANTITY_OF else value

    def number(self, value: float, decimals: int | None = None) -> str:
        """Without the symbol, for a column whose heading has it."""
        if not math.isfinite(shown := self.convert(value)):
            return "unknown"
        if decimals is None:
            size = abs(shown)
            decimals = _DECIMALS.get(self.unit, sum(size < least for least in (99.5, 9.95, 0.0995)))
        return f"{shown:z,.{decimals}f}"

    def __call__(self, value: float, decimals: int | None = None) -> str:
        if not math.isfinite(value):
            return "unknown"
        if self.with_inches:
            return _feet_and_inches(from_metric(value, "in"))
        return f"{self.number(value, decimals)} {self.symbol}"

    def in_full(self, value: float) -> str:
        """To six digits, so that an instrument's reading is told from one that is close to it."""
        if self.with_inches and math.isfinite(value):
            return self(value)
        return f"{self.convert(value):z.6g} {self.symbol}"


def _feet_and_inches(length: float) -> str:
    sixteenths = round(length * 16)
    feet, rest = divmod(Fraction(abs(sixteenths), 16), 12)
    inches = " ".join(str(part) for part in divmod(rest, 1) if part) or "0"
    return f"{'-' if sixteenths < 0 else ''}{f'{feet} ft ' if feet else ''}{inches} in"


class UnitSettings(Settings):
    """The units that people see. Stored values, CSV columns and the API stay in m, °C, m³ and t."""

    volume_unit: Literal["m3", "L", "bbl", "US_gal"] = Field("m3", alias="volume")
    """Cubic metres, litres, barrels or US gallons."""
    mass_unit: Literal["t", "kg", "lb"] = Field("t", alias="mass")
    """Tonnes, kilograms or pounds."""
    level_unit: Literal["m", "cm", "mm", "ft_in", "ft", "in"] = Field("m", alias="level")
    """`ft_in` is feet and inches, to a sixteenth."""
    temperature_unit: Literal["degC", "degF"] = Field("degC", alias="temperature")
    """Celsius or Fahrenheit."""

    @field_validator("*", mode="before")
    @classmethod
    def _however_spelled(cls, unit: object) -> object:
        if str(unit).lower() in ("feet and inches", "ft in", "ft-in"):
            return FEET_AND_INCHES
        return unit_named(str(unit)) or unit

    @property
    def volume(self) -> DisplayUnit:
        return DisplayUnit(self.volume_unit)

    @property
    def daily_rate(self) -> DisplayUnit:
        """From m³ a day."""
        return DisplayUnit(self.volume_unit, per="day")

    @property
    def hourly_rate(self) -> DisplayUnit:
        """From m³ an hour."""
        return DisplayUnit(self.volume_unit, per="h")

    @property
    def mass(self) -> DisplayUnit:
        return DisplayUnit(self.mass_unit)

    @property
    def level(self) -> DisplayUnit:
        with_inches = self.level_unit == FEET_AND_INCHES
        return DisplayUnit("ft" if with_inches else self.level_unit, with_inches=with_inches)

    @property
    def temperature(self) -> DisplayUnit:
        return DisplayUnit(self.temperature_unit)

    def of_field(self, role: str | None, written_in: str | None) -> DisplayUnit | None:
        """From a field's inventory role and its unit in the data. None when neither tells its quantity."""
        chosen = {"volume": self.volume, "mass": self.mass, "temperature": self.temperature}
        unit = written_in or ROLE_UNITS.get(role or "")
        if unit is None:
            return None
        # Another length, such as a shaft's play, would vanish in the unit of a level.
        if role in ("level", "ullage", "water"):
            chosen["length"] = self.level
        return chosen.get(QUANTITY_OF.get(unit, ""), DisplayUnit(unit))
