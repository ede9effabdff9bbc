"""The `fields` section: what is known about a field."""

import re
import unicodedata
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from connectors.layout import Names
from connectors.settings import Name, Settings

# What to add to a value, then multiply and divide it by, to reach m, °C, m³, t or t/m³.
UNITS: dict[str, tuple[float, float, float]] = {
    "m": (0, 1, 1),
    "cm": (0, 1, 100),
    "mm": (0, 1, 1000),
    "ft": (0, 3048, 10_000),
    "in": (0, 254, 10_000),
    "degC": (0, 1, 1),
    "degF": (-32, 5, 9),
    "K": (-273.15, 1, 1),
    "m3": (0, 1, 1),
    "L": (0, 1, 1000),
    "bbl": (0, 0.158987294928, 1),
    "US_gal": (0, 0.003785411784, 1),
    "t": (0, 1, 1),
    "kg": (0, 1, 1000),
    "lb": (0, 0.45359237, 1000),
    "t/m3": (0, 1, 1),
    "kg/m3": (0, 1, 1000),
}
_SPELLINGS = {name.lower().replace("_", ""): name for name in UNITS} | {
    spelling: unit
    for unit, spellings in {
        "m": "metres meters",
        "ft": "feet",
        "in": "inch inches",
        "degC": "°c celsius",
        "degF": "°f fahrenheit",
        "L": "litres liters",
        "bbl": "bbls barrels",
        "t": "tonnes",
        "lb": "lbs",
        "t/m3": "g/cm3 g/ml kg/l",
    }.items()
    for spelling in spellings.split()
}


def unit_named(text: str) -> str | None:
    return _SPELLINGS.get(re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", text.replace("º", "°")).lower()))


class FieldSettings(Settings):
    """What is known about one field."""

    type: Literal["number", "category"] | None = None
    """Left out, a field is a category when most of its warm-up values are not numbers."""
    range: tuple[float, float] | None = None
    """Lowest and highest possible value, after `scale` and `unit`. Outside it, the gauge is at fault."""
    column: Name | None = None
    """The field's name in the data, where that differs: a column, a JSON path, or the `{field}` of a tag."""
    unit: str | None = None
    """Unit in the data, such as `mm`, `degF`, `bbl`, `kg` or `kg/m3`. Values become m, °C, m³, t or t/m³."""
    scale: float = 1
    """Multiplies the value as written, before `offset` and `unit`."""
    offset: float = 0
    """Added after `scale`."""
    states: dict[Name, float] = Field({})
    """Words or codes and the numbers they stand for, such as `{Open: 1, Closed: 0}`."""
    missing: Names = Field([])
    """Numbers or words that stand for no value, such as 32767, as written in the data."""
    quality: Name | None = None
    """Column that holds this field's quality code, in place of `readings.quality`."""
    good: Names = Field([])
    """Quality codes that are good for this field, in place of `readings.good`."""
    derived_from: Names = Field([])
    """Fields that this one is calculated from. It is missing whenever one of them is."""

    @field_validator("unit")
    @classmethod
    def _known_unit(cls, unit: str | None) -> str | None:
        if unit is not None and not unit_named(unit):
            raise ValueError(f"unknown unit; use scale and offset, or one of: {', '.join(UNITS)}")
        return unit and unit_named(unit)

    @model_validator(mode="after")
    def _keys_go_together(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("write range as [lowest, highest]")
        if self.scale == 0:
            raise ValueError("a scale of 0 would erase the field; use another")
        for key in ("range", "unit", "states"):
            if getattr(self, key) and self.type == "category":
                raise ValueError(f"a category has no {key}; remove one of the two")
        return self
