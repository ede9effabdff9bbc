"""The parts of `inventory` that describe the tank itself: its capacity table or shape, and its roof."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from connectors.layout import DecimalMark, Encoding, Names
from connectors.settings import ConfigPath, Name, Settings
from monitor import gauging
from monitor.config.units import read_quantity, to_metric, unit_named


def _with_unit(quantity: str) -> BeforeValidator:
    """A number in m, °C, m³, t or t/m³, or one that is written with its own unit."""

    def metric(value: object) -> float:
        number, unit = read_quantity(str(value), quantity)
        return to_metric(number, unit) if unit else number

    return BeforeValidator(metric, json_schema_input_type=float | str)


Length = Annotated[float, _with_unit("length")]
Temperature = Annotated[float, _with_unit("temperature")]
Volume = Annotated[float, _with_unit("volume")]
Mass = Annotated[float, _with_unit("mass")]
Density = Annotated[float, _with_unit("density")]
# No tank is larger, so a length above this is in another unit than m.
LONGEST = 200


class TableSettings(Settings):
    """A tank's capacity table, in a CSV file or a workbook."""

    path: ConfigPath
    """The file. `{asset}` stands for the asset's name."""
    level_unit: Literal["m", "cm", "mm", "ft", "in"]
    """Unit of the levels. With `ft` or `in`, they may also be written as in `12-3-1/2` or `12' 3.5"`."""
    volume_unit: Literal["m3", "L", "bbl", "US_gal"]
    """Unit of the volumes."""
    index: Literal["innage", "ullage"] = "innage"
    """What the levels measure. `ullage` needs `gauge_height`."""
    level: Names = Field([], max_length=3)
    """Column of the levels, or the columns of feet, inches and sixteenths. Left out, it is looked for."""
    volume: Name | None = None
    """Column of the volumes. Left out, it is looked for."""
    asset: Name | None = None
    """Column that names the asset, where one table holds several."""
    sheet: Name | None = None
    """Sheet of a workbook. `{asset}` stands for the asset's name."""
    header_row: int | None = Field(None, ge=1, le=200)
    """As in `readings`."""
    encoding: Encoding = "utf-8"
    """As in `readings`."""
    decimal: DecimalMark | None = None
    """As in `readings`."""

    @field_validator("level_unit", "volume_unit", mode="before")
    @classmethod
    def _however_spelled(cls, unit: object) -> object:
        return "ft" if unit == "ft_in" else unit_named(str(unit)) or unit

    @model_validator(mode="after")
    def _keys_go_together(self) -> Self:
        if len(self.level) > 1 and self.level_unit != "ft":
            raise ValueError("several level columns are feet, inches and sixteenths; set level_unit: ft")
        return self

    def __hash__(self) -> int:
        # pydantic's own would fail on a list.
        return hash(self.path)


class ShapeSettings(Settings):
    """A tank's inside dimensions, in m or with a unit, such as `8ft 6in`."""

    type: Literal["upright", "horizontal", "sphere"]
    """An upright cylinder with a flat bottom, a level horizontal cylinder, or a sphere."""
    diameter: Length = Field(le=LONGEST)
    """Inside the shell."""
    height: Length | None = Field(None, le=LONGEST)
    """Of an upright tank's shell."""
    length: Length | None = Field(None, le=LONGEST)
    """Of a horizontal tank, from seam to seam."""
    heads: Literal["flat", "ellipsoidal", "spherical", "conical", "torispherical"] | None = None
    """The ends of a horizontal tank. Left out, they are flat."""
    depth: Length | None = Field(None, le=LONGEST)
    """Of each head. Left out: a 2:1 ellipsoid, a hemisphere, or a torisphere with a 6% knuckle."""

    def table(self) -> gauging.CapacityTable:
        if self.height is not None:
            return gauging.upright_cylinder(self.diameter, self.height)
        if self.length is not None:
            return gauging.horizontal_cylinder(self.diameter, self.length, self.heads or "flat", self.depth)
        return gauging.sphere(self.diameter)

    @model_validator(mode="after")
    def _keys_go_together(self) -> Self:
        own = {"upright": ["height"], "horizontal": ["length", "heads", "depth"], "sphere": []}[self.type]
        for key in ("height", "length", "heads", "depth"):
            if getattr(self, key) is None and key in own[:1]:
                raise ValueError(f"type {self.type} needs {key}; add it")
            if getattr(self, key) is not None and key not in own:
                raise ValueError(f"type {self.type} has no {key}; remove it")
        self.table()
        return self


class RoofSettings(Settings):
    """A floating roof, as the capacity table describes it. Each value may be written with a unit."""

    rests: Length = Field(le=LONGEST)
    """Level in m up to which the roof stands on its legs: the bottom of the critical zone."""
    floats: Length = Field(le=LONGEST)
    """Level in m from which it floats freely: the top of the critical zone."""
    weight: Mass | None = None
    """The roof's weight in t."""
    deducted_at: Density | None = Field(None, le=25)
    """Only if the table has the roof deducted already: the density that it assumes, such as `35 API`."""
    per_api_degree: Volume | None = None
    """With `deducted_at`, in place of `weight`: the table's correction for each degree, as in `24.59 bbl`."""

    def roof(self) -> gauging.FloatingRoof:
        kilograms = (None if tonnes is None else 1000 * tonnes for tonnes in (self.weight, self.deducted_at))
        weight, deducted_at = kilograms
        return gauging.FloatingRoof(self.rests, self.floats, weight, deducted_at, self.per_api_degree)

    @model_validator(mode="after")
    def _keys_go_together(self) -> Self:
        self.roof()
        return self
