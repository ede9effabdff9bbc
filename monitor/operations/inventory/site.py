"""What the site holds: each tank, and the totals by product."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from monitor.alerts.rules.sensor_fault import SENSOR_FAULT
from monitor.alerts.wording import PRIORITIES
from monitor.config.inventory_rules import GAUGES
from monitor.config.site import Site
from monitor.operations.assets import list_assets, naturally
from monitor.operations.inventory.ahead import Held, holdings_of
from monitor.operations.views.assets import AssetView
from monitor.operations.views.inventory import (
    ApproachView,
    Doubt,
    DoubtView,
    HoldingView,
    InventoryView,
    OpenIncidentView,
    ProductView,
    TotalView,
)
from monitor.store.store import Store

# With one of these, the last readings say nothing of what moves now.
_NOT_MOVING: set[Doubt] = {"out_of_service", "stale", "gauge_fault"}
_FIGURES = ("standard_m3", "mass_t", "room_m3")


def inventory(store: Store) -> InventoryView:
    site, assets = store.site, list_assets(store)
    watched = [asset for asset in assets if asset.retired is None and _is_tank(site, asset)]
    tanks = _holdings(site, watched, holdings_of(store, [asset.name for asset in watched]))
    unheard = DoubtView(code="no_readings", reason="no reading has come")
    tanks += [
        _blank(site, name, [unheard])
        for name in set(store.listed) - {asset.name for asset in assets}
        if site.inventory_of(name)
    ]
    tanks.sort(key=lambda one: (not one.product, one.product or "", one.reference, naturally(one.name)))
    alike = groupby(tanks, lambda one: (one.product, one.reference))
    return InventoryView(tanks=tanks, products=[_product(list(own)) for _, own in alike])


def approaches(store: Store, assets: Sequence[AssetView]) -> dict[str, ApproachView]:
    """By name, for the tanks that are moving towards a limit."""
    site = store.site
    limited = [
        asset
        for asset in assets
        if (limits := site.limits_of(asset.name))
        and {limit.field for limit in limits} & _gauges(site, asset.name)
    ]
    held = holdings_of(store, [asset.name for asset in limited], only_moving=True)
    moving = [one for one in limited if one.name in held and held[one.name].movement.get("reaches")]
    return {one.name: one.reaches for one in _holdings(site, moving, held) if one.reaches}


def _gauges(site: Site, asset: str) -> set[str]:
    return {field for role, field in site.inventory_of(asset).items() if role in GAUGES}


def _is_tank(site: Site, asset: AssetView) -> bool:
    return bool(site.inventory_of(asset.name) or (asset.unjudged and asset.unjudged.code == "no_inventory"))


def _blank(site: Site, name: str, doubts: list[DoubtView], **known: object) -> HoldingView:
    tank = site.tank_of(name)
    labels = {"name": name, "product": tank.product, "reference": tank.reference, "doubts": doubts}
    return HoldingView.model_validate(labels | known)


def _holdings(site: Site, assets: Sequence[AssetView], held: Mapping[str, Held]) -> list[HoldingView]:
    found = []
    for asset in assets:
        name, holding = asset.name, held.get(asset.name)
        doubts = [DoubtView(code=code, reason=reason) for code, reason in _doubts(site, asset, holding)]
        figures = holding.stock if holding else {}
        if holding and not any(doubt.code in _NOT_MOVING for doubt in doubts):
            figures = figures | holding.movement
        if asset.out_of_service:
            figures = figures | {"room_m3": None, "room_to": None}
        found.append(_blank(site, name, doubts, last_time=asset.last_time, incident=_worst(asset), **figures))
    return found


def _worst(asset: AssetView) -> OpenIncidentView | None:
    still_open = (one for one in asset.incidents if one.cleared is None)
    if not (one := min(still_open, key=lambda one: PRIORITIES.index(one.priority), default=None)):
        return None
    return OpenIncidentView(id=one.id, kind=one.kind, limit=one.limit, priority=one.priority)


def _doubts(site: Site, asset: AssetView, holding: Held | None) -> Iterator[tuple[Doubt, str]]:
    if asset.out_of_service:
        yield "out_of_service", "out of service"
        return
    if asset.overdue:
        yield "stale", "its next reading is overdue"
    why = asset.unjudged if asset.unjudged and asset.unjudged.ongoing else None
    roles = site.inventory_of(asset.name)
    faults = (one for one in asset.incidents if one.kind == SENSOR_FAULT.name and one.cleared is None)
    faulty = {item.field for one in faults for item in one.evidence[:1]} & set(roles.values())
    if holding and not holding.is_gauged:
        yield "gauge_fault", "its gauge's value is missing or out of range"
        return
    if why and why.code in ("no_gauge", "gauge_fault"):
        yield "gauge_fault", why.reason
    elif why and why.code != "no_readings":
        yield "not_judged", f"not judged, as {why.reason}"
    if faulty:
        yield "sensor_fault", f"a sensor fault is open on {', '.join(sorted(faulty))}"
    if holding and (lacking := holding.lacking):
        yield "incomplete", f"its volume is worked out without {', '.join(roles[role] for role in lacking)}"


def _product(tanks: Sequence[HoldingView]) -> ProductView:
    def total(figure: str) -> TotalView:
        known = [value for tank in tanks if (value := getattr(tank, figure)) is not None]
        missing = [tank.name for tank in tanks if getattr(tank, figure) is None]
        return TotalView(value=sum(known) if known else None, missing=missing)

    counted = (tank for tank in tanks if any(getattr(tank, figure) is not None for figure in _FIGURES))
    return ProductView(
        product=tanks[0].product,
        reference=tanks[0].reference,
        tanks=len(tanks),
        doubtful=[tank.name for tank in counted if tank.doubts],
        **{figure: total(figure) for figure in _FIGURES},
    )
