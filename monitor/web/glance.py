"""An asset at a glance: how full it is, and what it is doing."""

from dataclasses import dataclass

from monitor.config.site import Site
from monitor.operations.views import AssetView, IncidentView

_UNITS = {"level": "m", "volume": "m³", "mass": "t"}
_ACTIVITIES = {
    (False, False): "At rest",
    (True, False): "Receiving",
    (False, True): "Shipping",
    (True, True): "Receiving and shipping",
}


@dataclass(frozen=True)
class Glance:
    asset: AssetView
    # The level, or failing that the volume or mass. None without an inventory.
    unit: str | None
    amount: float | None
    # As a share of the gauge's range, where the config gives one and the value lies within it.
    fill: float | None
    temperature: float | None
    activity: str | None

    @property
    def worst(self) -> IncidentView | None:
        return next(iter(self.asset.incidents), None)


def glance(site: Site, asset: AssetView) -> Glance:
    roles, values = site.inventory_of(asset.name), asset.latest.values if asset.latest else {}
    numbers = {role: value for role, name in roles.items() if isinstance(value := values.get(name), float)}
    gauge = next((role for role in _UNITS if role in roles), "")
    amount, fill, activity = numbers.get(gauge), None, None
    if amount is not None and (limits := site.field(roles[gauge], asset.name).range):
        low, high = limits
        fill = (amount - low) / (high - low) if low <= amount <= high else None
    if "inlet" in numbers and "outlet" in numbers:
        activity = _ACTIVITIES[numbers["inlet"] != 0, numbers["outlet"] != 0]
    return Glance(asset, _UNITS.get(gauge), amount, fill, numbers.get("temperature"), activity)
