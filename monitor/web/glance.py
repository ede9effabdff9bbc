"""An asset at a glance: how full it is, and what it is doing."""

from collections.abc import Sequence
from dataclasses import dataclass

from monitor.config.display import DisplayUnit
from monitor.config.inventory_rules import GAUGES
from monitor.config.site import Site
from monitor.operations.inventory.ahead import table_tops
from monitor.operations.inventory.site import approaches
from monitor.operations.inventory.wording import approach_in_words
from monitor.operations.views.assets import AssetView
from monitor.operations.views.incidents import IncidentView
from monitor.operations.views.inventory import ApproachView
from monitor.store.store import Store

_ACTIVITIES = {
    (False, False): "At rest",
    (True, False): "Receiving",
    (False, True): "Shipping",
    (True, True): "Receiving and shipping",
}


@dataclass(frozen=True)
class Glance:
    asset: AssetView
    # The first of `GAUGES` that it has, with its unit. None without an inventory.
    gauge: str | None
    unit: DisplayUnit | None
    amount: float | None
    # Whether it is known what a full tank reads, and the share of that. None for a value out of range.
    has_top: bool
    fill: float | None
    temperature: float | None
    activity: str | None
    # As in "High limit in about 3 h".
    approach: str | None

    @property
    def worst(self) -> IncidentView | None:
        return next(iter(self.asset.incidents), None)


def glances(store: Store, assets: Sequence[AssetView]) -> list[Glance]:
    ahead, tops = approaches(store, assets), table_tops(store, [asset.name for asset in assets])
    return [_glance(store.site, asset, ahead.get(asset.name), tops.get(asset.name)) for asset in assets]


def _ends(
    site: Site, asset: str, gauge: str, field: str, table_top: float | None
) -> tuple[float, float] | None:
    """What the gauge reads when empty and when full. Its `range` bounds only what is plausible."""
    height = site.tank_of(asset).gauge_height
    limits = (one for one in site.limits_of(asset) if one.field == field)
    if gauge == "ullage":
        return (height, height - (table_top or height)) if height else None
    top = (table_top or height) if gauge == "level" else None
    top = top or max((limit.value for limit in limits if limit.side > 0), default=0)
    return (0, top) if top > 0 else None


def _glance(site: Site, asset: AssetView, approach: ApproachView | None, table_top: float | None) -> Glance:
    roles, values = site.inventory_of(asset.name), asset.latest.values if asset.latest else {}
    numbers = {role: value for role, name in roles.items() if isinstance(value := values.get(name), float)}
    gauge = next((role for role in GAUGES if role in roles), "")
    amount, fill, activity = numbers.get(gauge), None, None
    ends = _ends(site, asset.name, gauge, roles[gauge], table_top) if gauge else None
    if ends and amount is not None:
        (empty, full), (low, high) = ends, site.field(roles[gauge], asset.name).range or (amount, amount)
        fill = min(max((amount - empty) / (full - empty), 0), 1) if low <= amount <= high else None
    if "inlet" in numbers and "outlet" in numbers:
        activity = _ACTIVITIES[numbers["inlet"] != 0, numbers["outlet"] != 0]
    if approach and activity == _ACTIVITIES[False, False]:
        activity = "Moving with its valves closed"
    unit = site.unit_of(roles[gauge], asset.name) if gauge else None
    ahead = approach_in_words(approach) if approach else None
    temperature = numbers.get("temperature")
    return Glance(asset, gauge or None, unit, amount, bool(ends), fill, temperature, activity, ahead)
