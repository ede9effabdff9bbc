"""The `readings` section: how a table from the plant is laid out."""

from datetime import timedelta

from connectors.settings import Duration, Name, Settings


class ReadingsSettings(Settings):
    """How the readings are laid out."""

    time: Name | None = None
    """Column that holds the time. Only `scan` can do without."""
    asset: Name | None = None
    """Column that names the asset. Left out, the whole table is one asset."""
    every: Duration = timedelta(hours=2)
    """Expected spacing of an asset's readings."""
    timezone: str = "UTC"
    """Zone of times that carry none, and of the times that people are shown."""
