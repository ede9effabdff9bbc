"""The sections that shape detection: `instances`, `inventory`, `model` and `assets`."""

from datetime import timedelta
from typing import Annotated, Literal

from pydantic import Field

from connectors.settings import Duration, Name, Settings
from monitor.config.fields import FieldSettings

# A field's name, or a number that stands for a constant.
Role = Annotated[Name | None, Field(json_schema_extra={"anyOf": [{"type": "string"}, {"type": "number"}]})]


class InstanceSettings(Settings):
    """Fields that belong together. A reading is a bag of such instances."""

    kind: Literal["state", "setting", "measurement"]
    """`state` for switches and valves, `setting` for what people enter, `measurement` for live values."""
    fields: list[Name] = Field(min_length=1)
    """The fields, by their column names."""
    weight: float | None = Field(None, ge=0, le=1e6)
    """An expert's weight, in place of the default share. All weights are then scaled to sum to one."""


class InventorySettings(Settings):
    """The fields that make up a tank's stock balance. A number stands for a constant."""

    level: Role = None
    """Level, in m."""
    volume: Role = None
    """Volume at the product's own temperature, in m³."""
    mass: Role = None
    """Mass in t, where a site reports no volume. Needs `density`."""
    area: Role = None
    """Cross-section in m², which makes a volume of `level`."""
    temperature: Role = None
    """Product temperature, in °C."""
    density: Role = None
    """Density at 20 °C, in t/m³."""
    expansion: Role = None
    """Growth of the volume, as a fraction per °C."""
    density_slope: Role = None
    """Fall of the density in t/m³ per °C, in place of `expansion`. Needs `density`."""
    buoyancy: Role = None
    """Air buoyancy in t/m³, which the site takes off the density to state masses."""
    received: Role = None
    """Inlet meter's total, in m³ at 20 °C. It may reset or roll over."""
    shipped: Role = None
    """Outlet meter's total, in m³ at 20 °C. It may reset or roll over."""
    inlet: Role = None
    """Inlet valve: 0 is closed, any other number open."""
    outlet: Role = None
    """Outlet valve: 0 is closed, any other number open."""

    def roles(self) -> dict[str, str]:
        return {role: value for role, value in self if value is not None}


class ModelSettings(Settings):
    """How the detector learns."""

    warmup: int = Field(168, ge=10, le=1_000_000)
    """Readings of an asset before scoring starts."""
    sensitivity: float = Field(1, ge=0.25, le=4)
    """2 alerts on about half the evidence, and more often falsely; 0.5 waits for twice as much."""
    adopt_after: Duration = timedelta(days=14)
    """How long an abrupt shift must last to become the new normal by itself. A loss never does."""


class AssetSettings(Settings):
    """The keys that differ for one asset."""

    fields: dict[Name, FieldSettings] = Field({})
    """As the site's `fields`."""
    inventory: InventorySettings = InventorySettings()
    """As the site's `inventory`. A role set to `null` is dropped for this asset."""
    model: ModelSettings = ModelSettings()
    """As the site's `model`."""
